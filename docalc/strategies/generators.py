"""The strategies. Each checks its arguments at once, and shrinks towards what can be read at a glance."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import partial
from itertools import combinations, count, islice
from math import prod
from string import ascii_uppercase
from typing import TypeVar

import numpy as np
from hypothesis import strategies as st

from docalc import limits
from docalc.data.model import Model, Response
from docalc.errors import QueryError
from docalc.graph.graph import Graph
from docalc.language.claims import Independence
from docalc.language.tree import Term
from docalc.strategies import questions
from docalc.strategies.questions import Choose, RuleInstance

Question = TypeVar("Question")
GRAPH_NODES = limits.Limit(40, "nodes in a drawn graph")
MODEL_CASES = limits.Limit(4_096, "cases in a drawn model's tables")


def graphs(
    *, min_nodes: int = 2, max_nodes: int = 5, max_arcs: int = 3, max_latent: int = 0, nodes: Iterable[str] = ()
) -> st.SearchStrategy[Graph]:
    """Acyclic graphs, with `min_nodes` or more observed. They shrink to fewer nodes, latent nodes and edges.

    Nodes are A, B, C, ... in topological order. The names in `nodes` are always there, observed, at any places.
    """
    named = tuple(dict.fromkeys([nodes] if isinstance(nodes, str) else nodes))
    least = max(min_nodes, len(named))
    if not 1 <= least <= max_nodes or min(max_arcs, max_latent) < 0:
        raise QueryError(
            f"No graph has from {least} to {max_nodes} nodes, with at most {max_arcs} arcs and {max_latent} latent."
        )
    GRAPH_NODES.check(max_nodes)
    # P and E are left out, as they would read like the operators.
    letters = (f"{letter}{k or ''}" for k in count() for letter in ascii_uppercase if letter not in "EP")
    spare = list(islice((name for name in letters if name not in map(str.upper, named)), max_nodes))

    @st.composite
    def graph(draw: st.DrawFn) -> Graph:
        size = draw(st.integers(least, max_nodes))
        order = spare[: size - len(named)]
        for name in named:
            order.insert(draw(st.integers(0, len(order))), name)
        pairs = [(order[i], order[j]) for j in range(size) for i in range(j)]
        arrows = [pair for pair in pairs if draw(st.booleans())]
        arcs = draw(st.sets(st.sampled_from(list(combinations(order, 2))), max_size=max_arcs)) if pairs else ()
        room = min(max_latent, size - least)
        latent = draw(st.sets(st.sampled_from(spare[: size - len(named)]), max_size=room)) if room else ()
        return Graph(arrows, sorted(arcs), nodes=order, marks={"latent": latent})

    return graph()


def models(graph: Graph, *, levels: int = 2) -> st.SearchStrategy[Model]:
    """Strictly positive structural models in fractions. They shrink to fair coins, with few responses to others.

    A node has its declared values, or else 0 to `levels` - 1. Its noise picks a constant, or one of up to three
    functions of its parents and its arcs' coins.
    """
    template = Model.random(graph, levels=levels)
    own = {node: mechanism.inputs[-1] for node, mechanism in template.mechanisms.items() if mechanism.inputs}
    shapes = {node: template.mechanisms[node].table.shape[:-1] for node in own}
    MODEL_CASES.check(sum(map(prod, shapes.values())), "Use Model.random for such a graph.")

    @st.composite
    def model(draw: st.DrawFn) -> Model:
        states, mechanisms = {name: len(chances) for name, chances in template.noise.items()}, {}
        for node, shape in shapes.items():
            size, cases = len(template.domains[node]), prod(shape)
            # A function is a number with a digit for each case, since one large choice is far quicker than many.
            functions = draw(st.lists(st.integers(0, size**cases - 1), max_size=3)) if shape else []
            table = [[*range(size), *(f // size**case % size for f in functions)] for case in range(cases)]
            mechanisms[node] = Response(template.mechanisms[node].inputs, np.reshape(table, (*shape, -1)))
            states[own[node]] = size + len(functions)
        shares = {name: [draw(st.integers(1, 9)) for _ in range(size)] for name, size in states.items()}
        noise = {name: [Fraction(share, sum(parts)) for share in parts] for name, parts in shares.items()}
        return Model(graph, domains=template.domains, noise=noise, mechanisms=mechanisms)

    return model()


def _drawn(graph: Graph, build: Callable[[Graph, Choose], Question]) -> st.SearchStrategy[Question]:
    if not isinstance(graph, Graph) or len(graph.observed) < 2:
        raise QueryError(f"A question needs a Graph with two or more observed nodes; got {graph!r}.")

    @st.composite
    def question(draw: st.DrawFn) -> Question:
        return build(graph, lambda options: options[draw(st.integers(0, len(options) - 1))])

    return question()


def rule_instances(graph: Graph) -> st.SearchStrategy[RuleInstance]:
    """The sets y, z, x and w of a rule, among the observed nodes. They shrink to one y and one z."""
    return _drawn(graph, questions.rule_instance)


def queries(graph: Graph, *, conditional: bool = True) -> st.SearchStrategy[Term]:
    """Effects such as P(y|do(x),w), on sets of observed nodes. They shrink to one outcome and one treatment."""
    return _drawn(graph, partial(questions.effect, conditional=conditional))


def counterfactual_queries(graph: Graph, *, conditional: bool = True, nested: bool = True) -> st.SearchStrategy[Term]:
    """Terms such as P(Y_{X=1}=0|X=0), with conditions that agree. They shrink to fewer events and subscripts."""
    return _drawn(graph, partial(questions.counterfactual, conditional=conditional, nested=nested))


def independence_claims(graph: Graph, *, counterfactual: bool = True) -> st.SearchStrategy[Independence]:
    """Claims, true or not, such as Y_{X=1} ⫫ X | Z. They shrink to two variables with no subscript."""
    return _drawn(graph, partial(questions.claim, counterfactual=counterfactual))
