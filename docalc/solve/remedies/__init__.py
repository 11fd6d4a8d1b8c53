"""What would make a query identifiable: a measurement, the absence of an edge, or an experiment.

Each of the `kinds` tries a change, and from the hedges that it leaves (`identification.hedges`) names the items of
which a remedy must take one. `hitting` finds the smallest sets that do. The `result` lists what `identify`
confirms.
"""

from __future__ import annotations

from numbers import Integral

from docalc.errors import QueryError
from docalc.graph.graph import Graph, Names
from docalc.language.tree import Expr
from docalc.solve.identify import Status, identify
from docalc.solve.remedies.kinds import Experiments, Measurements, Removals
from docalc.solve.remedies.result import Link, Options, Remedies, Remedy

__all__ = ["Link", "Options", "Remedies", "Remedy", "remedies"]


def remedies(
    graph: Graph, query: str | Expr | None = None, *, exclude: Names = (), limit: int = 10, budget: int = 300
) -> Remedies:
    """The smallest sets to measure, the single edges to do without, and the smallest experiments that identify it.

    An experiment sets some nodes and records all the others, and comes on top of the observations. Nodes in `exclude`
    can be neither measured nor set. Each kind lists at most `limit` remedies, from about `budget` trials. A remedy
    must break every hedge, so only what lies on one is tried; and `identify` confirms each.

    >>> print(dc.remedies(dc.Graph.parse("X -> Y; X <-> Y"), "P(y|do(x))"))
    P(y|do(x)) is unidentifiable. Any one of these would identify it.
    Measurements:
      measure U1 (the hidden parent of X <-> Y): sum_u1 P(y|u1,x) P(u1)
    Absent edges:
      without X -> Y: P(y)
      without X <-> Y: P(y|x)
    Experiments:
      experiment on X: P(y|do(x))
    """
    if not all(isinstance(number, Integral) and number >= 1 for number in (limit, budget)):
        raise QueryError(f"The limit and the budget must be whole numbers, 1 or more; got {limit!r} and {budget!r}.")
    asked = identify(graph, query)
    excluded = graph.mask(exclude)
    if asked.status is Status.IDENTIFIED:
        return Remedies(asked, Options(), Options(), Options())
    kinds = (Measurements, Removals, Experiments)
    return Remedies(asked, *(kind(graph, asked.query, excluded).options(limit, budget) for kind in kinds))
