"""The normal form: every term through the truncated factorisation, then cancelled and summed out."""

from __future__ import annotations

from contextlib import suppress
from itertools import count

from docalc.calculus.steps import HOLE, Rule
from docalc.errors import DocalcError
from docalc.graph.graph import Graph
from docalc.graph.separation import mutilated_ancestors
from docalc.graph.variables import Event, Setting, Symbol, Value, World, fresh
from docalc.graph.worlds import Outcome, Worlds
from docalc.language.tree import Expr, Product, Term, Use, summed, term
from docalc.solve.chain import Chain
from docalc.solve.rewrite.bench import Bench, everywhere, unfolded
from docalc.solve.rewrite.flat import cancel, joint_form, settled, sum_out, switches_of
from docalc.solve.rewrite.terms import conditioned, decided, independent_factors, pairs

_FEW = 4


def with_latents(graph: Graph) -> Graph:
    """The graph with each arc drawn as the latent node that it stands for: U1, U2, ..."""
    if not graph.bidirected:
        return graph
    unused = (name for number in count(1) if (name := f"U{number}").casefold() not in graph.by_folded_name)
    arcs = {next(unused): arc for arc in graph.bidirected}
    marks = {mark: graph.names(on) for mark, on in graph.marked.items()}
    return Graph(
        [*graph.directed, *((latent, end) for latent, ends in arcs.items() for end in ends)],
        nodes=[*arcs, *graph.nodes],
        marks=marks | {"latent": (*graph.latent, *arcs)},
        domains=graph.domains,
    )


def written_out(bench: Bench, expr: Expr) -> Chain:
    """The expression without definitions."""
    chain = Chain(expr)
    while any(isinstance(node, Use) for node in chain.end.walk()):
        chain.extend(unfolded(bench, chain.end))
        if len(chain.steps) > _FEW:
            # Cancelling on the way keeps a long chain of definitions from growing deep.
            chain.extend(settled(bench, chain.end, (cancel, sum_out)))
    return chain


def identified(bench: Bench, expr: Expr) -> Chain | None:
    """The proof of the identified formula, unless it is so long as to need lemmas."""
    from docalc.solve.identify import identify

    bench.budget.spend(len(bench.graph.order) ** 2 // 4)
    with suppress(DocalcError):
        if (proof := identify(bench.graph, expr).proof) and not proof.lemmas:
            chain = Chain(expr)
            chain.steps, chain.end = list(proof.steps), proof.end
            return chain
    return None


def normal_form(bench: Bench, expr: Expr) -> Chain:
    """Sums of products of P(v|parents), and for a node in several worlds P(V_{parents}=v, V_{parents'}=v').

    The bench's graph must have no arcs. Equal forms prove an equation; different ones do not refute it.
    """
    chain = joint_form(bench, expr) if not all(_is_factor(bench, t) for t in expr.terms()) else Chain(expr)
    while True:
        chain.extend(everywhere(bench, chain.end, _factorised))
        chain.extend(rest := settled(bench, chain.end, (cancel, sum_out)))
        if not rest.steps or all(_is_factor(bench, t) for t in chain.end.terms()):
            return chain


def _is_factor(bench: Bench, candidate: Term) -> bool:
    if candidate.do or not candidate.is_regular or len(candidate.outcomes) > 1:
        return False
    graph, (event,) = bench.graph, candidate.outcomes
    parents, given = graph.parents[graph.index[event.node]], graph.mask([e.node for e in candidate.given])
    return parents & (given | ~graph.marked["transport"]) == given


def _factorised(bench: Bench, joint: Term) -> Chain | None:
    if _is_factor(bench, joint) or joint.given != switches_of(bench, joint):
        return None
    if joint.is_regular:
        return _truncated(bench, joint)
    return decided(bench, joint) or _unnested(bench, joint)


def _truncated(bench: Bench, joint: Term) -> Chain:
    """Sum over the ancestors, use the chain rule in topological order, and leave each factor only its parents."""
    graph, values, taken = bench.graph, dict(pairs(joint.outcomes)), joint.free
    held = graph.mask([setting.node for setting in joint.do])
    ancestors = mutilated_ancestors(graph, graph.mask(values), cut_in=held)
    order = graph.names(ancestors & ~held & ~graph.marked["transport"])
    bench.budget.spend(len(order) * (32 + len(order)) // 4)
    summands = {node: fresh(node, taken) for node in order if node not in values}
    events = [Event(node, (summands if node in summands else values)[node]) for node in order]
    do = frozenset(setting for setting in joint.do if graph.mask(setting.node) & ancestors)
    factors = [Term(frozenset([event]), joint.given.union(events[:place]), do) for place, event in enumerate(events)]
    symbols = summands.values()
    chain = Chain(joint).then(Rule.THREE, Term(joint.outcomes, joint.given, do))
    chain.then(Rule.MARGINALISING, summed(symbols, Term(frozenset(events), joint.given, do)), folded=True)
    context, inner = (summed(symbols, HOLE),), bench.together(Product(()), [_local(graph, f) for f in factors])
    chain.extend(Chain(Term(frozenset(events), joint.given, do)).then(Rule.CHAIN, inner.start), context)
    return chain.extend(inner, context)


def _local(graph: Graph, factor: Term) -> Chain:
    """P(v|do(x),predecessors) = P(v|parents)."""
    (event,) = factor.outcomes
    parents = set(graph.names(graph.parents[graph.index[event.node]]))
    do, given = ({pair for pair in pairs(part) if pair[0] in parents} for part in (factor.do, factor.given))
    chain = Chain(factor).then(Rule.ONE, conditioned(factor, pairs(factor.do), given))
    return chain.then(Rule.THREE, conditioned(factor, do, given)).then(Rule.TWO, conditioned(factor, (), do | given))


def _unnested(bench: Bench, joint: Term) -> Chain | None:
    """Sum over every copy that the events rest on, subscript each by its parents' values, and part the nodes."""
    graph, (events, switches) = bench.graph, joint.in_worlds()
    worlds = Worlds(graph, events)
    bench.budget.spend(len(worlds.copies) * (8 + len(worlds.copies)))
    if switches or any(graph.marked["transport"] >> copy.position & 1 for copy in worlds.copies):
        return None
    taken, values, summands = set(joint.free), dict(worlds.values), []
    for number in sorted(set(range(len(worlds.copies))) - values.keys(), key=lambda n: str(worlds.variable(n))):
        node, world = worlds.variable(number)
        taken.add(symbol := fresh(node, taken))
        values[number] = symbol
        summands.append(Event(node, symbol, world))

    def value_of(source: Outcome) -> Value:
        return values[source] if isinstance(source, int) else source

    def subscript(node: str, subject: Outcome) -> World:
        if not isinstance(subject, int):
            return frozenset({Setting(node, subject)})
        position, inputs = worlds.copies[subject]
        return frozenset(map(Setting, graph.names(graph.parents[position]), map(value_of, inputs)))

    by_node: dict[str, set[Event]] = {}
    for event in (*events, *summands):
        if (subject := worlds.copy(event.variable)) != event.value:
            by_node.setdefault(event.node, set()).add(event._replace(world=subscript(event.node, subject)))
    factors = [term(by_node[node]) for node in graph.names(graph.mask(by_node))]
    symbols = frozenset(event.value for event in summands if isinstance(event.value, Symbol))
    wide, local = term([*events, *summands]), term(set().union(*by_node.values()))
    if not (parted := independent_factors(bench.inside(symbols), local, factors)):
        return None
    chain, context = Chain(joint).then(Rule.MARGINALISING, summed(symbols, wide)), (summed(symbols, HOLE),)
    chain.extend(Chain(wide).then(Rule.CONSISTENCY, local), context).as_one_line().extend(parted, context)
    return chain.extend(everywhere(bench, chain.end, lambda b, t: _factorised(b, t) if t.is_regular else None))
