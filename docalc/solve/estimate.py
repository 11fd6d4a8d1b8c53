"""The result of `evaluate`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from docalc.data.estimation.empirical import Stratum
from docalc.data.estimation.intervals import Interval
from docalc.data.evaluation import Labels, ValueTable, aligned, shown
from docalc.display import Displayable
from docalc.errors import DataError, QueryError
from docalc.graph.variables import joined
from docalc.language.tree import Expr, Term
from docalc.solve.identify import Identification


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Displayable):
    """A query's value, with the identification that it rests on."""

    identification: Identification
    values: ValueTable
    """By the values of the query's free symbols. Without any, its one key is ()."""
    intervals: dict[Labels, Interval] = field(default_factory=dict)
    no_interval: str | None = None
    """Why an interval that was asked for is missing."""
    rows: dict[Term, int | None] = field(default_factory=dict)
    """The units in each source that was used, or None for a table without a sample size."""
    dropped: int = 0
    """The rows left out for their missing cells."""
    thinnest: Stratum | None = None

    @property
    def query(self) -> Expr:
        return self.identification.query

    @property
    def formula(self) -> Expr:
        assert self.identification.formula is not None
        return self.identification.formula

    @property
    def value(self) -> Any:
        """A float or a sympy expression or, for free symbols, a `ValueTable` of them."""
        return self.values if self.values.symbols else self.values[()]

    @property
    def interval(self) -> Interval | None:
        """That of a single value. `intervals` has those of a table."""
        return self.intervals.get(())

    def __float__(self) -> float:
        if self.values.symbols:
            raise QueryError(
                f"{self.query} has a value for each {joined(self.values.symbols, ', ')}. "
                "State their values, or read `.values`."
            )
        if symbols := getattr(self.value, "free_symbols", None):
            raise QueryError(f"The value depends on {joined(symbols, ', ')}, so it is no number. Read `.value`.")
        return float(self.value)

    def to_frame(self, backend: str | None = None) -> Any:
        """A column for each free symbol, then value, lower and upper, in pandas, polars or pyarrow."""
        from importlib.util import find_spec

        import narwhals

        usable = [name for name in ("pandas", "polars", "pyarrow") if backend in (None, name) and find_spec(name)]
        if not usable:
            raise DataError(
                f"A frame needs pandas, polars or pyarrow to be installed{f'; got {backend}' * bool(backend)}."
            )
        symbolic = any(getattr(value, "free_symbols", None) for value in self.values.values())
        results: dict[str, list[Any]] = {"value": list(map(str if symbolic else float, self.values.values()))}
        for end in ("lower", "upper") if self.intervals else ():
            results[end] = [getattr(self.intervals.get(key), end, None) for key in self.values]
        names = [symbol.node + "'" * symbol.primes for symbol in self.values.symbols]
        labels = {name + "_" * (name in results): [key[k] for key in self.values] for k, name in enumerate(names)}
        return narwhals.from_dict(labels | results, backend=usable[0]).to_native()  # type: ignore[arg-type]

    def __str__(self) -> str:
        arbitrary = joined(self.identification.arbitrary, ", ")
        lines = [f"Formula: {self.formula}" + (f"   averaged over {arbitrary}" if arbitrary else "")]
        return "\n".join([self._answer(), *lines, f"Method: {self.identification.method}", *self.notes])

    __repr__ = __str__

    def _answer(self) -> str:
        levels = [f"{100 * interval.level:g}% interval" for interval in self.intervals.values()][:1]
        if not self.values.symbols:
            return f"{self.query} = {shown(self.value)}" + "".join(f"   {level} {self.interval}" for level in levels)
        rows = [[*map(str, self.values.symbols), str(self.query), *levels]]
        for key, value in self.values.items():
            rows.append([*key, shown(value), *(str(self.intervals.get(key, "none")) for _ in levels)])
        return aligned(rows)

    @property
    def notes(self) -> list[str]:
        several = len(self.rows) > 1
        notes = []
        if sizes := [f"{size:,}" + f" from {source}" * several for source, size in self.rows.items() if size]:
            notes.append(f"Rows: {'; '.join(sizes)}")
        if self.dropped:
            notes.append(f"Left out for missing cells: {self.dropped:,} row{'s' * (self.dropped > 1)}")
        graph = self.identification.graph
        selection = graph.names(graph.marked["selection"])
        if selection and len(self.rows) == 1 and not next(iter(self.rows)).given:
            notes.append(
                f"The table is taken to be of the whole population. If it was selected by {selection[0]}, "
                f"give it as the source P(...|{selection[0]})."
            )
        if stratum := self.thinnest:
            count = f"{stratum.weight:,.0f} row{'s' * (stratum.weight > 1)}"
            size = count if self.rows[stratum.source] else f"weight {stratum.weight:.3g}"
            notes.append(f"Thinnest stratum: {stratum}{f' in {stratum.source}' * several}, with {size}")
        if worst := max((i for i in self.intervals.values() if i.undefined), key=lambda i: i.undefined, default=None):
            notes.append(
                f"{worst.undefined:,} of {worst.replicates:,} replicates left a stratum empty and were set aside, "
                "so the interval may be too narrow."
            )
        return notes + [f"No interval: {self.no_interval}."] * bool(self.no_interval)
