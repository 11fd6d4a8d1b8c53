"""The results of `bounds`."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from docalc.data.estimation.intervals import Interval
from docalc.data.evaluation import ValueTable, aligned, shown
from docalc.display import Displayable
from docalc.graph.graph import Graph
from docalc.language.claims import Claim
from docalc.language.tree import Expr

if TYPE_CHECKING:
    from docalc.data.model import Model
    from docalc.solve.bounds.attaining import Attaining
    from docalc.solve.bounds.ends import Certificate
    from docalc.solve.identify import Identification


@dataclass(frozen=True, eq=False, repr=False)
class Bounds(Displayable):
    """The query lies between `lower` and `upper` in every model that fits the graph, the data and the assumptions."""

    query: Expr
    lower: Any
    """A float or, without a table, a sympy expression."""
    upper: Any
    sharp: bool
    """Whether it is proved that no narrower bounds hold. If not, a note says why."""
    assumptions: tuple[Claim, ...] = ()
    notes: tuple[str, ...] = ()
    relaxed: bool = False
    """Whether the data fit no model exactly, so that the bounds are those of the nearest data that do."""
    interval: Interval | None = None
    """A confidence interval for the whole range, if one was asked for."""
    identification: Identification | None = None
    """If the query is identified, its formula and proof, which stand in for the certificates."""
    certificates: tuple[Certificate, ...] = ()
    """The proofs of the finite numeric bounds, the lower first."""
    attaining: Attaining | None = None
    graph: Graph = field(kw_only=True)

    @cached_property
    def models(self) -> tuple[Model, Model] | None:
        """Two models of the graph that fit the data and attain `lower` and `upper`. They are built when first read.

        Sharp numeric bounds that differ always have them. Every model that fits attains a single value, and it has
        them unless finding one takes more than a linear program, or the data fit none exactly.
        """
        return self.attaining.models() if self.attaining else None

    def __str__(self) -> str:
        assuming = f", assuming {' and '.join(map(str, self.assumptions))}" if self.assumptions else ""
        verdict = "identified" if self.identification else "sharp" if self.sharp else "not known to be sharp"
        lower, upper = shown(self.lower), shown(self.upper)
        if lower == upper:
            lines = [f"{self.query} = {lower}   ({verdict}{assuming})"]
        elif isinstance(self.lower, float):
            lines = [f"{lower} ≤ {self.query} ≤ {upper}   ({verdict}{assuming})"]
        else:
            lines = [f"{self.query}   ({verdict}{assuming})", f"  ≥ {lower}", f"  ≤ {upper}"]
        if self.interval:
            lines.append(f"{100 * self.interval.level:g}% interval {self.interval}")
        return "\n".join([*lines, *self.notes])

    __repr__ = __str__


class BoundsTable(ValueTable):
    """The `Bounds` at each value of a query's free symbols."""

    def _ends(self, end: str) -> ValueTable:
        return ValueTable(self.symbols, {key: getattr(bounds, end) for key, bounds in self.items()}, self.undefined)

    @property
    def lower(self) -> ValueTable:
        return self._ends("lower")

    @property
    def upper(self) -> ValueTable:
        return self._ends("upper")

    @property
    def sharp(self) -> bool:
        """Whether each pair of bounds is, on its own."""
        return all(bounds.sharp for bounds in self.values())

    def __str__(self) -> str:
        levels = [f"{100 * b.interval.level:g}% interval" for b in self.values() if b.interval][:1]
        rows = [[*map(str, self.symbols), "lower", "upper", "sharp", *levels]]
        for key, bounds in self.items():
            ends = shown(bounds.lower), shown(bounds.upper), "yes" if bounds.sharp else "no"
            rows.append([*key, *ends, *(str(bounds.interval or "none") for _ in levels)])
        rows += [[*key, "undefined", "", "", *("" for _ in levels)] for key in self.undefined]
        return "\n".join([aligned(rows), *dict.fromkeys(note for bounds in self.values() for note in bounds.notes)])

    __repr__ = __str__
