"""Data frames of any library that narwhals knows, and Parquet files. The group-by runs in the frame's own engine."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from operator import methodcaller
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np

from docalc.data.counts import Array, code_type
from docalc.data.reading.cells import missing_among, text_of
from docalc.data.reading.engine import cursor, only
from docalc.data.reading.groups import (
    BANDS,
    MARK,
    SAMPLE_ROWS,
    TINY,
    Column,
    Groups,
    InMemory,
    Request,
    first_mark,
    representatives,
)
from docalc.errors import DataError

if TYPE_CHECKING:
    from docalc.data.reading.files import File

_SUMS = ("weights", "totals", "squares", "parts")
_PANDAS_KEYS = 8
"""pandas spends 16 bytes on each cell of a key, and numpy one. With more keys, numpy is left to merge the rows."""


class Frame:
    def __init__(self, native: Any) -> None:
        self._native = _with_index(native) if nw.dependencies.is_pandas_dataframe(native) else native
        with self._opened() as frame:
            self.header = tuple(text_of(name) for name in frame.collect_schema().names())

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        try:
            frame = nw.from_native(self._native)
        except TypeError:
            raise DataError(
                f"Expected a pandas, polars, PyArrow, DuckDB, Dask or Spark frame; got {type(self._native).__name__}."
            ) from None
        except nw.exceptions.DuplicateError as error:
            raise DataError(f"The frame has two columns of one name. {error}") from None
        yield frame

    def __reduce__(self) -> Any:
        """A DuckDB relation cannot leave its connection, so its rows travel instead."""
        if nw.dependencies.is_duckdb_relation(self._native):
            return InMemory.of, (self.header, self._native.fetchall())
        return super().__reduce__()

    def place(self, column: int, cell: Any) -> str:
        return ""

    def sample(self, column: int) -> Sequence[Any]:
        with self._opened() as frame:
            if frame.implementation.is_spark_like():
                return ()  # even the first rows may take a whole job
            if frame.implementation.is_dask():
                frame = nw.from_native(self._first_partition)
            return _column(_collected(_selected(frame, [column]).head(SAMPLE_ROWS))[f"c{column}"]).values

    @cached_property
    def _first_partition(self) -> Any:
        """Its first rows show that a column is continuous, before a group-by brings back every value."""
        return self._native.partitions[0].map_partitions(methodcaller("head", SAMPLE_ROWS)).compute()

    def summary_marks(self, columns: Sequence[int]) -> dict[int, str]:
        with self._opened() as frame:
            kinds = frame.collect_schema().dtypes()
            objects = (nw.Object,) if frame.implementation.is_pandas_like() else ()
            worded = [k for k in columns if kinds[k] in (nw.String, nw.Categorical, nw.Enum, *objects)]
            if isinstance(frame, nw.LazyFrame):  # one job for all
                return _marks(_selected(frame, worded), worded) if worded else {}
            marks: dict[int, str] = {}
            for k in worded:
                cells = _selected(frame, [k])
                marks |= _marks(cells if kinds[k] == nw.Object else cells.unique(), [k])
            return marks

    def group(self, request: Request) -> Groups:
        measures = {role: k for role, k in (("w", request.weight), ("y", request.outcome)) if k is not None}
        with self._opened() as frame:
            frame = _selected(frame, sorted({*request.keys, *measures.values()}) or [0])
            schema = frame.collect_schema()
            numeric = {int(name[1:]) for name, kind in schema.items() if kind.is_numeric()}
            binned = {k: cuts for k, cuts in request.cuts.items() if k in numeric}
            summed = {role: k for role, k in measures.items() if k in numeric and not request.exact}
            keys = [f"c{k}" for k in (*request.keys, *measures.values())]
            fields: dict[str, nw.Expr] = {} if keys else {"all": nw.lit(0)}
            for j, k in enumerate(request.keys):
                if k in binned:
                    keys[j] = f"bin{k}"
                    fields[keys[j]] = _snapped(k, binned[k])
            for j, role in enumerate(measures, len(request.keys)):
                if role in summed:
                    keys[j] = f"odd{role}"
                    fields[role], fields[keys[j]] = _split(summed[role], signed=role == "y")
            frame = frame.with_columns(**fields) if fields else frame
            if summed:
                w, y = (nw.col(role) if role in summed else nw.lit(1.0) for role in "wy")
                frame = frame.with_columns(weights=w, totals=w * y, squares=w * y * y, parts=w % 1)
            bands = _bands(request) if "y" in summed else {}
            by, sums = [*dict.fromkeys(keys or ["all"]), *bands], _SUMS if summed else ()
            frame = frame.with_columns(**bands) if bands else frame
            if frame.implementation.is_pandas() and len(by) > _PANDAS_KEYS:
                result = _collected(frame.with_columns(rows=nw.lit(1)))
            else:
                result = _collected(frame.group_by(by).agg(nw.len().alias("rows"), *(nw.col(s).sum() for s in sums)))
        columns = [_column(result[key]) for key in keys]
        outcome = None if request.outcome is None else columns.pop()
        weight = None if request.weight is None else columns.pop()
        rows = np.asarray(result["rows"]).astype(np.int64, copy=False)
        return Groups(
            columns, rows, weight, outcome, [np.asarray(result[name]).astype(float, copy=False) for name in sums]
        )


class Parquet(Frame):
    def __init__(self, file: File) -> None:
        self._file = file
        super().__init__(None)

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        self._file.require_unchanged()
        with cursor(self._file.name) as engine:
            yield nw.from_native(engine.sql(f"FROM read_parquet({only(self._file.path)})"))


def _with_index(frame: Any) -> Any:
    """pandas keeps the keys of a group-by, and the word Total, in the index. Such an index counts as columns."""
    names = frame.index.names
    if (any(names) or frame.index.dtype.kind == "O") and not any(name in frame.columns for name in names):
        with suppress(ValueError):
            return frame.reset_index()
    return frame


def _selected(frame: Any, columns: Sequence[int]) -> Any:
    """These columns as c0, c1, ... To DuckDB and Spark a dot in a name is a path, so they rename by position."""
    names, native = frame.collect_schema().names(), frame.to_native()
    if frame.implementation.is_duckdb():
        return nw.from_native(native.project(", ".join(f"#{k + 1} AS c{k}" for k in columns)))
    if frame.implementation.is_spark_like():
        return nw.from_native(native.toDF(*(f"c{k}" for k in range(len(names)))).select(*(f"c{k}" for k in columns)))
    selected = frame.select(nw.nth(k).alias(f"c{k}") for k in columns)
    if frame.implementation.is_pandas():  # it cannot group by half-precision floats
        halves = [name for name, kind in selected.to_native().dtypes.items() if kind == np.float16]
        return nw.from_native(selected.to_native().astype(dict.fromkeys(halves, np.float32))) if halves else selected
    return selected


def _marks(frame: Any, columns: Sequence[int]) -> dict[int, str]:
    texts = frame.select(nw.all().cast(nw.String).fill_null(""))
    marked = texts.filter(nw.any_horizontal(nw.all().str.contains(MARK), ignore_nulls=True))
    marks = marked.select(nw.when(nw.col(f"c{k}").str.contains(MARK)).then(f"c{k}") for k in columns)
    found = _collected(marks.unique())
    return {k: cell for k in columns if (cell := first_mark(_column(found[f"c{k}"]).values))}


def _finite(column: int) -> tuple[nw.Expr, nw.Expr]:
    value = nw.col(f"c{column}").cast(nw.Float64)
    return value, ~value.is_null() & value.fill_null(0.0).is_finite()


def _split(column: int, *, signed: bool) -> tuple[nw.Expr, nw.Expr]:
    """The column as a product: the plain numbers, to be added up, and the odd ones, to be grouped by."""
    value, plain = _finite(column)
    plain = plain if signed else plain & (value.fill_null(0.0) >= 0)
    return nw.when(plain).then(value).otherwise(1.0), nw.when(plain).then(1.0).otherwise(value)


def _snapped(column: int, cuts: Sequence[float]) -> nw.Expr:
    """Each finite number replaced by the representative of its bin."""
    value, plain = _finite(column)
    inside = representatives(cuts)

    def among(low: int, high: int) -> nw.Expr:
        if high - low == 1:
            return nw.lit(inside[low], nw.Float64)
        middle = (low + high) // 2
        return nw.when(value < inside[middle]).then(among(low, middle)).otherwise(among(middle, high))

    return nw.when(plain).then(among(0, len(inside))).otherwise(value)


def _bands(request: Request) -> dict[str, nw.Expr]:
    """The further keys that keep outcomes apart."""
    y = nw.col("y")
    if request.apart is None or request.apart == "all":
        return {"own": y} if request.apart else {}
    band = ((y.abs() + TINY).log() * BANDS).round().cast(nw.Int64)
    own = {"own": nw.when(band.is_in(list(request.apart))).then(y).otherwise(0.0)} if request.apart else {}
    return {"band": band, "sign": y > 0, **own}


def _collected(frame: Any) -> Any:
    """Something that gives each column by its name, as an array or a series."""
    if frame.implementation.is_duckdb():  # narwhals would need PyArrow
        return frame.to_native().fetchnumpy()
    return frame.collect() if isinstance(frame, nw.LazyFrame) else frame


def _column(cells: Any) -> Column:
    if isinstance(cells, nw.Series):
        if cells.dtype.is_float() or (cells.dtype.is_integer() and not cells.null_count()):
            return _coded(cells.to_numpy())
        if cells.implementation.is_pandas():
            with suppress(TypeError):  # a list in a cell, which is refused below
                codes, values = cells.to_native().factorize(use_na_sentinel=False)
                return Column(values.tolist(), codes.astype(code_type([values])))
        return Column.of(cells.to_list())
    if cells.dtype.kind == "f":
        return _coded(np.ma.filled(cells, np.nan))
    return _coded(cells) if type(cells) is np.ndarray and cells.dtype.kind in "iu" else Column.of(cells.tolist())


def _coded(cells: Array) -> Column:
    if cells.dtype.kind in "iu" and len(cells) and cells.min() >= 0 and cells.max() < 128:  # no need to sort
        return Column(range(128), cells.astype(np.int8)).trimmed()
    values, codes = np.unique(cells, return_inverse=True)
    return Column(
        list(values) if cells.dtype == np.float32 else values.tolist(), codes.astype(code_type([range(len(values))]))
    )


def frame_of(columns: Mapping[str, Column], repeats: Array, backend: str) -> Any:
    """A frame in which entry i of each column is repeated `repeats[i]` times."""
    if backend not in ("pandas", "polars", "pyarrow") or find_spec(backend) is None:
        raise DataError(f"The backend must be pandas, polars or pyarrow, and be installed; got {backend!r}.")
    cells = {
        name: np.repeat(np.array(_typed(values), object)[codes], repeats).tolist()
        for name, (values, codes) in columns.items()
    }
    return nw.from_dict(cells, backend=import_module(backend)).to_native()


def _typed(cells: Sequence[Any]) -> list[Any]:
    """Numbers where that loses nothing, and otherwise text: 01 stays 01."""
    gaps = missing_among(cells, numeric=False, verbatim=True)
    texts = ["" if gap else text_of(cell) for cell, gap in zip(cells, gaps, strict=True)]
    for kind in (int, float):
        with suppress(ValueError):
            numbers = [kind(text) if text else None for text in texts]
            if all(text in (str(n), text_of(n)) for text, n in zip(texts, numbers, strict=True)):
                return numbers
    return [text or None for text in texts]
