"""The textbook formulas for P(y|do(x))."""

from docalc.errors import QueryError, listing
from docalc.graph.graph import Graph, Names, require_graph
from docalc.graph.masks import Mask, members, neighbours
from docalc.graph.variables import Event, Symbol
from docalc.language.tree import ONE, Expr, product, summed, term
from docalc.solve.criteria.effect import Effect, effect_of, marked_or_named


def _symbols(graph: Graph, nodes: Mask) -> list[Symbol]:
    return [Symbol(name) for name in graph.names(nodes)]


def _probability(graph: Graph, of: Mask, given: Mask = 0) -> Expr:
    outcomes, conditions = ([Event(s.node, s) for s in _symbols(graph, nodes)] for nodes in (of, given))
    return term(outcomes, conditions) if of else ONE


def adjustment_formula(effect: Effect, covariates: Mask) -> Expr:
    """sum_z P(y|x,z) P(z)"""
    graph = effect.graph
    factors = _probability(graph, effect.effects, effect.causes | covariates), _probability(graph, covariates)
    return summed(_symbols(graph, covariates), product(factors))


def front_door_formula(effect: Effect, mediators: Mask) -> Expr:
    """sum_z P(z|x) sum_x' P(y|x',z) P(x')"""
    graph = effect.graph
    if not mediators:
        return _probability(graph, effect.effects)
    primed = {symbol: Symbol(symbol.node, 1) for symbol in _symbols(graph, effect.causes)}
    second_stage = _probability(graph, effect.effects, effect.causes | mediators) * _probability(graph, effect.causes)
    first_stage = _probability(graph, mediators, effect.causes)
    return summed(_symbols(graph, mediators), first_stage * summed(primed.values(), second_stage.substitute(primed)))


def truncated_factorisation(graph: Graph, exposure: Names | None = None, outcome: Names | None = None) -> Expr:
    """P(y|do(x)) as the product of each node's probability given its parents, less the exposure's own factors.

    With no outcome, named or marked, it is the distribution of all the other observed nodes. Factors that sum to
    one are left out. A hidden common cause that spoils a factor is a `QueryError`.

    >>> print(truncated_factorisation(Graph.parse("Z -> X -> Y; Z -> Y"), "X"))
    P(z) P(y|x,z)
    """
    if outcome is None and not require_graph(graph).outcome:
        outcome = graph.names(graph.measured & ~marked_or_named(graph, "exposure", exposure))
    asked = effect_of(graph, exposure, outcome)
    graph, effects = graph.visible, asked.effects
    kept = graph.ancestors(effects, graph.measured & ~asked.causes)
    factors = []
    for position in members(kept):
        for other in graph.names(graph.siblings[position] & (kept | graph.lineage[position])):
            raise QueryError(
                f"The truncated factorisation does not apply: {graph.order[position]} and {other} have a hidden "
                "common cause. Use identify, which allows for that."
            )
        factors.append(_probability(graph, 1 << position, graph.parents[position] & graph.measured))
    return summed(_symbols(graph, kept & ~effects), product(factors))


def adjust_for_direct_causes(graph: Graph, exposure: Names | None = None, outcome: Names | None = None) -> Expr:
    """P(y|do(x)) by adjustment for the exposure's parents. A `QueryError` says why, if they do not suffice.

    A latent parent is replaced by its own observed causes.

    >>> print(adjust_for_direct_causes(Graph.parse("W -> Z -> X -> Y; W -> Y"), "X", "Y"))
    sum_z P(y|x,z) P(z)
    """
    asked = effect_of(graph, exposure, outcome)
    parents = neighbours(graph.visible.parents, asked.causes) & graph.measured & ~asked.causes
    if unusable := parents & (asked.effects | asked.forbidden):
        obstacle = f"they include {listing(graph.names(unusable))}, an outcome or affected on the way to one"
    elif path := asked.open_path(parents):
        obstacle = f"the path {path} stays open"
    else:
        return adjustment_formula(asked, parents)
    raise QueryError(f"Adjusting for the direct causes does not give {asked}: {obstacle}. Use identify.")
