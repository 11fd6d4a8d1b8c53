"""Why a query is not identified."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from docalc.display import Displayable
from docalc.errors import listing
from docalc.graph.graph import Graph
from docalc.graph.variables import Variable, reading_order
from docalc.language.tree import Term


def braced(names: Iterable[str]) -> str:
    return "{" + listing(sorted(names, key=reading_order)) + "}"


@dataclass(frozen=True, repr=False)
class Witness(Displayable):
    """The reason, which prints as a sentence. If it is not `conclusive`, the query is undecided."""

    conclusive: ClassVar[bool] = True

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self}>"


@dataclass(frozen=True, repr=False)
class Hedge(Witness):
    """Two nested sets of nodes, each joined by arcs, in which every node is an ancestor of the `inner` set.

    The `outer` one holds `treatments`; the inner one holds none, and reaches the outcome. `graph` has no latent nodes.
    """

    graph: Graph
    inner: tuple[str, ...]
    outer: tuple[str, ...]
    treatments: tuple[str, ...]

    def __str__(self) -> str:
        return (
            f"{braced(self.outer)} and {braced(self.inner)} form a hedge: hidden causes tie all of the first set "
            f"together, and all of it leads into the second, so the data cannot tell what {listing(self.treatments)} "
            f"{'do' if len(self.treatments) > 1 else 'does'} to {listing(self.inner)} from what those causes do."
        )


@dataclass(frozen=True, repr=False)
class MissingFactor(Witness):
    """A district whose mechanism the query needs, and what keeps each source from giving it."""

    district: tuple[str, ...]
    obstacles: tuple[tuple[Term, Hedge | str], ...]

    def __str__(self) -> str:
        reasons = "".join(f"\n  {source}: {obstacle}" for source, obstacle in self.obstacles)
        return f"The query needs the mechanism of {braced(self.district)}, and no source gives it.{reasons}"


@dataclass(frozen=True, repr=False)
class Clash(Witness):
    """Two variables that share noise, and need `node` at two different values."""

    variables: tuple[Variable, Variable]
    node: str
    values: tuple[str, str]
    declared_binary: bool = False

    def __str__(self) -> str:
        (one, other), (this, that) = self.variables, self.values
        general = f" That is for general domains: with a binary {self.node}, `bounds` may still meet at one value."
        return (
            f"Two worlds clash: {one} and {other} share noise, but the first needs {self.node} at {this} and the "
            f"second at {that}. No experiment shows both in one unit.{general if self.declared_binary else ''}"
        )


@dataclass(frozen=True, repr=False)
class Unmeasured(Witness):
    """Nodes that the query depends on and that no source measures."""

    nodes: tuple[str, ...]

    def __str__(self) -> str:
        return f"The query depends on the value of {listing(self.nodes)}, which no source measures."


@dataclass(frozen=True, repr=False)
class Undecided(Witness):
    """What was tried, where no complete method is known or its budget ran out."""

    conclusive: ClassVar[bool] = False
    tried: str

    def __str__(self) -> str:
        return self.tried
