"""The three rules of the do-calculus, on sets."""

from __future__ import annotations

from docalc.calculus.steps import Rule, Site
from docalc.errors import QueryError
from docalc.graph.graph import Graph, Names, require_graph
from docalc.graph.masks import Mask
from docalc.graph.separation import Separation
from docalc.graph.variables import Event
from docalc.language.sources import roles
from docalc.language.tree import Expr, Term

DO_RULES = (Rule.ONE, Rule.TWO, Rule.THREE)


def cuts(graph: Graph, which: Rule, z: Mask, x: Mask, w: Mask) -> tuple[Mask, Mask]:
    """The nodes whose incoming and outgoing arrows the rule cuts, before it asks that Y ⫫ Z | X, W."""
    if which is Rule.THREE:
        return x | z & ~graph.ancestors(w, within=~x), 0
    return x, z if which is Rule.TWO else 0


def rule(graph: Graph, number: int, *, y: Names, z: Names, x: Names = (), w: Names = ()) -> Separation:
    """The separation that a rule needs, with `.holds`, the mutilated `.graph` and any open `.path`.

    1. P(y|do(x),z,w) = P(y|do(x),w)
    2. P(y|do(x,z),w) = P(y|do(x),z,w)
    3. P(y|do(x,z),w) = P(y|do(x),w)

    The cost is linear in the size of the graph.

    >>> graph = dc.Graph.parse("X -> Z -> Y; X <-> Y")
    >>> dc.rule(graph, 2, y="Y", z="Z", x="X").holds
    True
    >>> print(dc.rule(graph, 2, y="Y", z="X").path)
    Y <-> X
    """
    if number not in (1, 2, 3):
        raise QueryError(f"There is no rule {number!r}. The rules are 1, 2 and 3.")
    ys, zs, xs, ws = map(require_graph(graph).mask, (y, z, x, w))
    if not ys or not zs:
        raise QueryError("A rule needs at least one node in y and one in z.")
    if shared := ys & zs | xs & ws | (ys | zs) & (xs | ws):
        raise QueryError(f"The sets y, z, x and w must be disjoint, but {graph.names(shared)[0]} is in two of them.")
    return Separation(graph, ys, zs, xs | ws, *cuts(graph, DO_RULES[int(number) - 1], zs, xs, ws))


def do_calculus(site: Site, left: Expr, right: Expr) -> bool:
    """The step's rule, with the side that has Z among its interventions (rule 1: conditions) on the left."""
    if not (isinstance(left, Term) and isinstance(right, Term) and left.is_regular):
        return False
    which, graph = site.step.rule, site.graph
    if which is Rule.ONE:
        shaped = left.do == right.do and left.given > right.given
    else:
        observed = {Event(node, value) for node, value in left.do - right.do} if which is Rule.TWO else set()  # type: ignore[arg-type]
        shaped = left.do > right.do and right.given == left.given | observed
    if not shaped or left.outcomes != right.outcomes:
        return False
    y, do, given = roles(graph, left)
    z = graph.mask(item.node for item in (left.given - right.given if which is Rule.ONE else left.do - right.do))
    x, w = do & ~z, given & ~z
    site.require(Separation(graph, y, z, x | w, *cuts(graph, which, z, x, w)))
    return True
