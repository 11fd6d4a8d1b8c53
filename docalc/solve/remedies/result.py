"""The results of `remedies`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final, NamedTuple

from docalc.display import Displayable
from docalc.solve.identify import Identification, Status

_LONGEST_SHOWN: Final = 6


class Link(NamedTuple):
    """An edge of the graph: `mark` is "->" or "<->"."""

    tail: str
    mark: str
    head: str

    def __str__(self) -> str:
        return " ".join(self)


@dataclass(frozen=True, repr=False)
class Remedy(Displayable):
    """One change, to `nodes` and `edges`, and the `identification` in the graph or from the sources that it gives."""

    action: str
    nodes: tuple[str, ...]
    edges: tuple[Link, ...]
    identification: Identification

    def __str__(self) -> str:
        formula = self.identification.formula
        assert formula is not None
        terms = len(formula.terms())
        return f"{self.action}: {formula if terms <= _LONGEST_SHOWN else f'a formula of {terms:,} terms'}"

    def __repr__(self) -> str:
        return f"<Remedy {self}>"


class Options(NamedTuple):
    """The remedies of one kind. `note` says why there are none, or why the list is not `complete`."""

    found: tuple[Remedy, ...] = ()
    complete: bool = True
    note: str = ""


@dataclass(frozen=True, repr=False)
class Remedies(Displayable):
    """The query's own `identification`, and three kinds of remedy. A loop gives every remedy."""

    identification: Identification
    measurements: Options
    removals: Options
    experiments: Options

    def __iter__(self) -> Iterator[Remedy]:
        return iter(self.measurements.found + self.removals.found + self.experiments.found)

    def __str__(self) -> str:
        query, status = self.identification.query, self.identification.status
        if status is Status.IDENTIFIED:
            return f"{query} is identified as it stands, and needs no remedy."
        lines = [f"{query} is {status}." + " Any one of these would identify it." * any(self)]
        kinds = {"Measurements": self.measurements, "Absent edges": self.removals, "Experiments": self.experiments}
        for heading, (found, _, note) in kinds.items():
            lines += [f"{heading}:", *(f"  {line}" for line in (*found, note) if line)]
        return "\n".join(lines)

    __repr__ = __str__
