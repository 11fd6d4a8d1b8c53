"""Testable implications: the conditional independences that a graph implies among its observed nodes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Final

from docalc.errors import QueryError, suggestion
from docalc.graph.graph import Graph, require_graph
from docalc.graph.masks import Mask, members
from docalc.graph.separation import reach
from docalc.graph.variables import Variable
from docalc.language.claims import Independence
from docalc.solve.criteria.listing import Listing
from docalc.solve.criteria.subsets import minimal_separators

_HEADINGS: Final = {
    "pairs": "Testable implications, one for each pair of nodes that can be separated",
    "minimal": "Testable implications, with every minimal set of conditions",
    "local": "Testable implications, of each node and those before it",
}


@dataclass(frozen=True, repr=False)
class Implications(Listing[Independence]):
    kind: str

    def __iter__(self) -> Iterator[Independence]:
        graph = self.graph
        for position in members(graph.measured):
            for sides in self._local(position) if self.kind == "local" else self._pairs(position):
                left, right, given = (frozenset(map(Variable, graph.names(side))) for side in sides)
                yield Independence(left, right, given)

    def _local(self, position: int) -> Iterator[tuple[Mask, Mask, Mask]]:
        node = 1 << position
        earlier = self.graph.measured & node - 1
        boundary = reach(self.graph, node, earlier, within=node - 1) & earlier
        if earlier != boundary:
            yield node, earlier ^ boundary, boundary

    def _pairs(self, position: int) -> Iterator[tuple[Mask, Mask, Mask]]:
        graph, node = self.graph, 1 << position
        # Among a node's ancestors every collider is open, so what it meets there cannot be separated from it.
        inseparable = reach(graph, node, graph.measured, within=graph.lineage[position], ancestral=True)
        dependent = reach(graph, node, 0)
        for other in members(graph.measured & node - 1 & ~(inseparable | graph.siblings[position])):
            separators = minimal_separators(graph, node, 1 << other, graph.measured) if dependent >> other & 1 else [0]
            for given in islice(separators, 1 if self.kind == "pairs" else None):
                yield 1 << other, node, given

    @property
    def heading(self) -> str:
        return _HEADINGS[self.kind]

    @property
    def absence(self) -> str:
        if self.kind == "local" and Implications(self.graph, "pairs"):
            return 'None of this kind. Hidden causes make the local ones incomplete: kind="pairs" finds some.'
        return "The graph implies no conditional independence among its observed nodes."


def testable_implications(graph: Graph, *, kind: str = "pairs") -> Implications:
    """The independences to test a graph by, lazily.

    - "pairs": for each two nodes that some observed set separates, one claim with a minimal such set. Without
      hidden causes these imply all the others, wherever independence of pairs gives that of sets (as for Gaussians).
    - "local": each node is independent of the earlier ones, given those that it needs. Without hidden causes
      these imply all the others in any distribution.
    - "minimal": every minimal set for every pair, of which there can be exponentially many.

    >>> [str(claim) for claim in testable_implications(Graph.parse("A -> B -> C; D -> C"))]
    ['A ⫫ D', 'B ⫫ D', 'A ⫫ C | B']
    """
    if str(kind) not in _HEADINGS:
        raise QueryError(f"There is no kind of implication '{kind}'. {suggestion(str(kind), _HEADINGS)}")
    return Implications(require_graph(graph), kind)


# The name starts with "test", so pytest would collect it from any module that imports it.
testable_implications.__test__ = False  # type: ignore[attr-defined]
