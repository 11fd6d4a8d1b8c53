"""Independence claims, ordinary and counterfactual, decided on the twin network."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from docalc.calculus.steps import differ
from docalc.display import Displayable
from docalc.errors import QueryError
from docalc.graph import twin
from docalc.graph.graph import Graph
from docalc.graph.separation import Path, Separation
from docalc.graph.variables import joined
from docalc.graph.worlds import Worlds
from docalc.language.claims import Independence
from docalc.language.parser import parse_claim


@dataclass(frozen=True, repr=False)
class IndependenceResult(Displayable):
    """A claim, and the separation that decides it."""

    claim: Independence
    separation: Separation

    @property
    def holds(self) -> bool:
        return self.separation.holds

    def __bool__(self) -> bool:
        return self.holds

    @property
    def path(self) -> Path | None:
        return self.separation.path

    @property
    def graph(self) -> Graph:
        """Where it was decided: the graph itself, or the part of the twin network that the claim needs."""
        return self.separation.whole

    @property
    def reason(self) -> str:
        claim = self.claim
        crosses_worlds = any(
            item.world for side in (claim.left, claim.right, claim.given, claim.stated) for item in side
        )
        where = "the twin network" if crosses_worlds else "the graph"
        if self.path is None:
            return f"every path between the two sides is blocked in {where}"
        if not self.path.edges:
            return f"both sides have the variable {self.path}"
        return f"the path {self.path} is open in {where}"

    def __str__(self) -> str:
        return f"{self.claim} {'holds' if self.holds else 'does not hold'}: {self.reason}."

    def __repr__(self) -> str:
        return f"<{self}>"


def independent(graph: Graph, claim: str | Independence) -> IndependenceResult:
    """Whether the claim holds in every model of the graph, with an open path if it does not.

    Variables with subscripts are placed in a network with one world for each subscript, where copies of a node
    that have the same inputs are merged. The cost is linear in the size of that network.

    >>> graph = dc.Graph.parse("A -> T -> Y; A -> Y")
    >>> print(dc.independent(graph, "<Y_t,Y_t'> ⫫ T | A"))
    <Y_{t'}, Y_{t}> ⫫ T | A holds: every path between the two sides is blocked in the twin network.
    >>> print(dc.independent(graph, "Y_t ⫫ T").path)
    Y_{t} <- A -> T
    """
    parsed = parse_claim(claim, graph)
    if not isinstance(parsed, Independence):
        raise QueryError(f"{parsed} is no independence claim. Write one such as Y ⫫ X | Z.")
    if parsed.stated and Worlds(graph, parsed.stated).contradicts(partial(differ, bound=())):
        raise QueryError(
            f"The condition {joined(parsed.stated, ', ')} is impossible: it gives one variable two values."
        )
    return IndependenceResult(parsed, twin.separation(graph, parsed.left, parsed.right, parsed.given, parsed.stated))
