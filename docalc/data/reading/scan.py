"""A text file too large to hold, grouped by DuckDB as it streams by.

DuckDB guesses nothing here: every cell is text, and `layout` finds the table. A file that it cannot take as it stands
is first copied through Python's reader, so the size of a file never changes what it means.
"""

from __future__ import annotations

import codecs
import csv
import io
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from docalc.data.counts import Array, code_type
from docalc.data.progress import progress
from docalc.data.reading.engine import Unreadable, answer, literal, only
from docalc.data.reading.files import File, Scratch
from docalc.data.reading.groups import (
    BANDS,
    MARK,
    SAMPLE_ROWS,
    TINY,
    Column,
    Groups,
    InMemory,
    Request,
    representatives,
)
from docalc.data.reading.layout import Layout, data_rows, is_blank, split_lines
from docalc.data.reading.summaries import may_hold_mark
from docalc.errors import DataError

Answer = TypeVar("Answer")
_PYTHON_BYTES = 8_000_000
"""Python counts this many bytes of lines in the time that starting DuckDB takes."""
_FEW_LINES = 50_000
_FEW_LABELS = 16
_REPEATS = 4
_BUFFER_BYTES = 4_000_000
_JOINER = "\x1f"


class LargeText:
    def __init__(self, file: File, encoding: str, separator: str, layout: Layout) -> None:
        self.header = layout.header
        self._file, self._encoding, self._separator = file, encoding, separator
        head = list(islice(layout.rows, SAMPLE_ROWS))
        rows = [row for _, row in head]
        self._above = head[0][0] - 1 if head else 0
        """The number of lines before the first row."""
        self._head = InMemory.of(self.header, rows)
        self._repetitive = bool(rows) and _REPEATS * len(set(map(tuple, rows))) <= len(rows)
        utf8 = codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")
        self._scanned: File | None = file if utf8 and self._above == 1 and separator != " " else None

    def sample(self, column: int) -> Sequence[Any]:
        return self._head.sample(column)

    def place(self, column: int, cell: Any) -> str:
        wanted = str(cell or "").strip()
        with self._file.text(self._encoding) as text:
            # Other lines are emptied, which keeps their numbers and saves splitting them.
            lines = (line if wanted in line or '"' in line else "" for line in text)
            for line, row in split_lines(lines, self._separator, self._file.name):
                if len(row) > column and row[column].strip() == wanted and line > self._above and not is_blank(row):
                    return f"line {line}"
        return ""

    def summary_marks(self, columns: Sequence[int]) -> dict[int, str]:
        if self._distinct_lines is not None:
            return self._distinct_lines.summary_marks(columns)
        with self._scannable().open("rb") as file:
            file.readline(_BUFFER_BYTES)
            if not may_hold_mark(file):
                return {}
        cells = ", ".join(f"min(c{k}) FILTER (regexp_matches(c{k}, {literal(MARK)}))" for k in columns)
        found = self._tidied_if_need_be(lambda: self._fetched(f"SELECT {cells} FROM {self._cells()}")[0])
        return {k: cell for k, cell in zip(columns, found, strict=True) if cell}

    def group(self, request: Request) -> Groups:
        if self._distinct_lines is not None:
            return self._distinct_lines.group(request)
        return self._tidied_if_need_be(lambda: self._group(request))

    def _tidied_if_need_be(self, ask: Callable[[], Answer]) -> Answer:
        if self._scanned is self._file:
            try:
                return ask()
            except Unreadable:
                self._scanned = None
        return ask()

    def _scannable(self) -> File:
        self._file.require_unchanged()
        if self._scanned is None:
            self._scanned = Scratch(self._tidied(), self._file.name)
        return self._scanned

    def _reader(self, columns: Sequence[str], separator: str, quote: str) -> str:
        file, types = self._scannable(), ", ".join(f"{column}: 'VARCHAR'" for column in columns)
        return (
            f"read_csv({only(file.path)}, auto_detect = false, header = true, strict_mode = true, "
            f"columns = {{{types}}}, delim = {literal(separator)}, quote = '{quote}', escape = '{quote}', "
            f"buffer_size = {_BUFFER_BYTES}, compression = '{'gzip' if file.gzipped else 'none'}')"
        )

    def _cells(self) -> str:
        return self._reader([f"c{k}" for k in range(len(self.header))], self._separator, '"')

    def _fetched(self, query: str) -> list[tuple[Any, ...]]:
        return answer(self._file.name, query, lambda engine: engine.fetchall())

    def _tidied(self) -> Iterator[bytes]:
        with self._file.layout(self._encoding, self._separator) as (layout, _):
            rows = (row for _, row in progress(layout.rows, f"Reading {self._file.name}"))
            batch: list[Sequence[str]] = [[f"c{k}" for k in range(len(self.header))]]
            while batch:
                text = io.StringIO()
                csv.writer(text, delimiter=self._separator).writerows(batch)
                yield text.getvalue().encode()
                batch = list(islice(rows, 500))

    @cached_property
    def _distinct_lines(self) -> InMemory | None:
        """Counting whole lines takes half the time of splitting them, and then answers every request."""
        if not self._repetitive or not 0 < len(found := self._line_counts()) < _FEW_LINES:
            return None
        split = ((n, row) for line, n in found for _, row in split_lines([line or ""], self._separator, ""))
        try:
            rows = list(data_rows((pair for pair in split if not is_blank(pair[1])), self.header, "", ""))
        except DataError:  # a cell that spans lines, or a fault whose line only a full reading can name
            return None
        rows.sort(key=lambda pair: pair[1])
        held = InMemory.of(self.header, [row for _, row in rows])
        held.repeats = np.array([n for n, _ in rows], np.int64)
        return held

    def _line_counts(self) -> list[tuple[Any, ...]]:
        if self._file.size <= _PYTHON_BYTES and not self._file.gzipped:
            with self._file.text(self._encoding) as text:
                return list(Counter(islice(text, self._above, None)).items())
        lines = self._reader(["line"], _JOINER, "")
        try:
            return self._fetched(f"SELECT line, count(*) FROM {lines} GROUP BY ALL LIMIT {_FEW_LINES}")
        except Unreadable:
            return []

    def _group(self, request: Request) -> Groups:
        reader = self._cells()
        groups = self._query(request, reader)
        texts = (str(cell).lstrip() for key in groups.keys for cell in key.values)
        if self._scanned is self._file and any(text.startswith('"') for text in texts):
            raise Unreadable("Padding hides a quotation mark from DuckDB.")
        used = [column for column in (*groups.keys, groups.weight, groups.outcome) if column is not None]
        blank = np.ones(len(groups.rows), bool)
        for values, codes in used:
            blank &= np.array([is_blank(["" if cell is None else cell]) for cell in values], bool)[codes]
        if blank.any():  # an empty row is no unit with missing cells, and only its other columns tell which it is
            return self._query(request, f"(FROM {reader} WHERE regexp_matches(concat(*COLUMNS(*)), '\\S'))")
        return groups

    def _query(self, request: Request, reader: str) -> Groups:
        """Keys are grouped as small codes, which is quicker and far smaller than text. A cell that has no code,
        since the first rows did not show it, is spelt out in one further key."""
        known = [self._known(k, request) for k in request.keys]
        fields = {f"k{j}": _code(f"c{k}", known[j], k, request) for j, k in enumerate(request.keys)}
        cells = [f"c{k}" for k in request.keys]
        factors = {}
        for role, k in (("w", request.weight), ("y", request.outcome)):
            factors[role] = "1::DOUBLE" if k is None else f"coalesce({role}, 1)"
            if k is not None:
                number = "NULL::DOUBLE" if request.exact else _number(f"c{k}", request.marks[k])
                fields[role] = f"CASE WHEN {number} >= 0 THEN {number} END" if role == "w" else number
                known.append([1])
                cells.append(f"c{k}")
        codes = [f"coalesce({name}, -1)" if name[0] == "k" else f"-({name} IS NULL)::TINYINT" for name in fields]
        unknown = (
            f"CASE WHEN {name} IS NULL THEN coalesce({c}, '') END" for name, c in zip(fields, cells, strict=True)
        )
        spelt = (
            f"CASE WHEN {' OR '.join(f'{name} IS NULL' for name in fields)} "
            f"THEN concat_ws({literal(_JOINER)}, {', '.join(unknown)}) END"
            if fields
            else "NULL::VARCHAR"
        )
        w, y = factors.values()
        summed = not request.exact and len(fields) > len(request.keys)
        sums = [f"fsum({w})", f"fsum({w} * {y})", f"fsum({w} * {y} * {y})", f"sum({w} - floor({w}))"] if summed else []
        selected = [*codes, spelt, "count(*)", *sums, *_bands(request)]
        inner = ", ".join(["*", *(f"{sql} AS {name}" for name, sql in fields.items())])
        outer = ", ".join(f"{sql} AS r{j}" for j, sql in enumerate(selected))
        query = f"SELECT {outer} FROM (SELECT {inner} FROM {reader}) GROUP BY ALL"
        result = answer(self._file.name, query, lambda engine: engine.fetchnumpy())
        arrays: list[Array] = [np.asarray(array) for array in result.values()]
        columns = self._decoded(known, arrays[: len(codes)], arrays[len(codes)])
        outcome = None if request.outcome is None else columns.pop()
        weight = None if request.weight is None else columns.pop()
        rows, *totals = arrays[len(codes) + 1 :]
        return Groups(columns, rows, weight, outcome, totals[: len(sums)])

    def _known(self, column: int, request: Request) -> list[Any]:
        if column in request.cuts:
            return representatives(request.cuts[column])
        return [cell for cell in self.sample(column) if cell and "\0" not in cell]

    def _decoded(self, known: list[list[Any]], codes: list[Array], spelt: Array) -> list[Column]:
        if not known:
            return []
        lacking = np.stack([column < 0 for column in codes], axis=1)
        odd = lacking.any(axis=1)
        cells = np.array(_JOINER.join(spelt[odd]).split(_JOINER) if odd.any() else [], object)
        owners = np.nonzero(lacking[odd])[1]
        if len(cells) != len(owners):
            raise DataError(f"{self._file.name} has the control character U+001F in a cell. Remove it.")
        columns = []
        for j, (values, coded) in enumerate(zip(known, codes, strict=True)):
            new = Column.of(cells[owners == j].tolist())
            values = [*values, *new.values]
            coded = coded.astype(code_type([values]))
            coded[lacking[:, j]] = new.codes.astype(coded.dtype) + len(known[j])
            columns.append(Column(values, coded).trimmed())
        return columns


def _number(cell: str, mark: str | None) -> str:
    """SQL for the cell's value if it is a plain finite number, and otherwise NULL."""
    foreign = {".": "_", ",": "_.", None: "_.,"}[mark]
    value = f"try_cast({f'replace({cell}, chr(44), chr(46))' if mark == ',' else cell} AS DOUBLE)"
    plain = "".join(f" AND NOT contains({cell}, '{character}')" for character in foreign)
    return f"(CASE WHEN isfinite({value}){plain} THEN {value} END)"


def _bands(request: Request) -> list[str]:
    """SQL for the further keys that keep outcomes apart."""
    if request.apart is None or request.apart == "all":
        return ["y"] if request.apart else []
    band = f"({BANDS} * ln(abs(y) + {TINY}))::INTEGER"
    return [band, "y > 0", f"CASE WHEN {band} IN ({', '.join(map(str, request.apart)) or 'NULL'}) THEN y END"]


def _code(cell: str, known: list[Any], column: int, request: Request) -> str:
    """SQL for the cell's position among the known values, and otherwise NULL."""
    if column in request.cuts:
        number = _number(cell, request.marks[column])
        steps = "".join(f" WHEN x < '{cut!r}'::DOUBLE THEN {k}" for k, cut in enumerate(request.cuts[column]))
        return f"(CASE{steps} WHEN x IS NOT NULL THEN {len(known) - 1} END)::SMALLINT".replace(" x ", f" {number} ")
    if not known:
        return "NULL::SMALLINT"
    if len(known) <= _FEW_LABELS:
        return f"CASE {cell} {' '.join(f'WHEN {literal(v)} THEN {k}::TINYINT' for k, v in enumerate(known))} END"
    return f"enum_code(try_cast({cell} AS ENUM({', '.join(map(literal, known))})))::SMALLINT"
