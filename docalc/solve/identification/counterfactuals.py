"""Counterfactual terms, reduced to terms of the do-calculus.

This follows Correa, Lee and Bareinboim (2021), with the merged copies of `Worlds` in the place of their minimised
variables. A joint event factorises over districts; a district is a c-factor if it needs each node at one value, and
is otherwise not identifiable. Districts that agree on every value stay together, which keeps the formula short.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from docalc.calculus.kernel import check
from docalc.calculus.steps import HOLE, Rule, Step, differ, fill
from docalc.errors import QueryError
from docalc.graph.graph import Graph
from docalc.graph.masks import Mask, closure, components, members, neighbours
from docalc.graph.variables import Event, Setting, Symbol, Value, Variable, fresh, joined, label, reading_order
from docalc.graph.worlds import Outcome, Worlds
from docalc.language.sources import roles
from docalc.language.tree import ONE, ZERO, Expr, Ratio, Sum, Term, factors_of, product, summed, term
from docalc.solve.chain import Chain, in_children
from docalc.solve.identification.witnesses import Clash, Undecided, Unmeasured, Witness

Events = frozenset[Event]
Differ = Callable[[Value, Value], bool]


def reduce(
    graph: Graph, hidden: Mask, query: Term, bound: frozenset[Symbol], free: frozenset[Symbol]
) -> Chain | Witness:
    """A chain from the term to a formula of simpler terms, which name no `hidden` node.

    Sums around the term bind `bound`. No new sum reuses one of those, or of the `free` symbols.
    """
    population = [Event(event.node, "1") for event in query.given if graph.mask(event.node) & graph.marked["transport"]]
    local = term(query.outcomes, query.given.difference(population), query.do) if population else query
    if local.is_regular:
        return Chain(query).then(Rule.EXCLUSION, Term(local.outcomes, local.given.union(population), local.do))
    chain = _reduced(graph, hidden, local, partial(differ, bound=bound), free | bound)
    if isinstance(chain, Witness):
        return chain
    return _in_population(query, chain, population) if population else _divided_through(graph, chain)


def _in_population(query: Term, chain: Chain, population: list[Event]) -> Chain:
    """The chain with the transport nodes among the conditions of every term: all populations have one graph."""

    def moved(expr: Expr) -> Expr:
        if not isinstance(expr, Term):
            return expr.with_children([moved(child) for child in expr.children])
        outcomes, given = expr.in_worlds()
        return term(outcomes, given.union(population))

    whole = Chain(query).then(Rule.EXCLUSION, moved(chain.start))
    whole.steps += [
        step._replace(left=moved(step.left), right=moved(step.right), context=tuple(map(moved, step.context)))
        for step in chain.steps
    ]
    whole.end = moved(chain.end)
    return whole


def _reduced(graph: Graph, hidden: Mask, query: Term, differ: Differ, taken: frozenset[Symbol]) -> Chain | Witness:
    outcomes, given = query.in_worlds()
    evidence = Worlds(graph, _sorted(given))
    if evidence.contradicts(differ):
        raise QueryError(f"The evidence {joined(given, ', ')} is impossible: it gives one variable two values.")
    chain = Chain(query)
    if Worlds(graph, outcomes | given).contradicts(differ):
        return chain.then(Rule.CONSISTENCY, ZERO)
    outcomes = frozenset(event for event in outcomes if evidence.outcome(event.variable) != event.value)
    is_possible = not given or check(graph, Step(Rule.CANCELLING, term(given) / term(given), ONE)).holds
    if not outcomes:
        return chain.then(Rule.CONSISTENCY, ONE) if is_possible else _uncertain(query)
    if _compares_two_values(query):
        if given:
            return _uncertain(query)
        observed = [Event(node, held) for node, held in query.do if not isinstance(held, Variable)]
        return chain.then(Rule.INDEPENDENCE, term(outcomes, observed)).then(
            Rule.CONSISTENCY, term(query.outcomes, observed)
        )
    given = frozenset(event for event in given if isinstance(evidence.copy(event.variable), int) or evidence.clashes)
    cones = {event: _minimal(evidence, event.variable) for event in outcomes | given}
    outcomes, given, linked = (
        frozenset(event._replace(world=cones[event][0].world) for event in events)
        for events in (outcomes, given, _linked(graph, cones, outcomes, given))
    )
    if linked != given and is_possible:
        chain.then(Rule.CONSISTENCY, term(outcomes, given)).then(Rule.INDEPENDENCE, term(outcomes, linked))
    else:
        linked = given
    if (reduced := term(outcomes, linked)).is_regular:
        return chain.then(Rule.CONSISTENCY, reduced)
    unmeasured = graph.mask(node for node, _ in reduced.assignments()) & ~graph.measured
    if unmeasured & hidden:
        return Unmeasured(graph.names(unmeasured & hidden))
    if unmeasured:
        return Undecided(f"No method is known for {query}, which crosses worlds and depends on the selection.")
    return _ratio(graph, hidden | graph.marked["selection"], chain, taken)


def _ratio(graph: Graph, hidden: Mask, chain: Chain, taken: frozenset[Symbol]) -> Chain | Witness:
    assert isinstance(chain.end, Term)
    outcomes, given = chain.end.in_worlds()
    above = _joint(graph, hidden, outcomes | given, taken)
    if isinstance(above, Witness):
        return above
    if not given:
        return chain.extend(above)
    below = _joint(graph, hidden, given, taken)
    if isinstance(below, Witness):
        return below
    ratio = Ratio(above.start, below.start)
    return chain.then(Rule.CONDITIONING, ratio).extend(in_children(ratio, [above, below]))


def _divided_through(graph: Graph, chain: Chain) -> Chain:
    """Where one factor of the numerator holds all of the evidence, condition it on that, and so lose the quotient."""
    if not isinstance(chain.end, Ratio):
        return chain
    above, below = chain.end.children
    if not (isinstance(below, Term) and below.is_regular):
        return chain
    symbols, body = (above.symbols, above.body) if isinstance(above, Sum) else (frozenset(), above)
    evidence, held, _ = roles(graph, below)
    factors, causes = factors_of(body), graph.ancestors(evidence, ~held)
    for place, factor in enumerate(factors):
        if (
            isinstance(factor, Term)
            and factor.is_regular
            and factor.outcomes >= below.outcomes
            and factor.do >= below.do
        ):
            context = summed(symbols, HOLE), product([*factors[:place], HOLE, *factors[place + 1 :]])
            quotient, rest = Chain(factor / below), factor.outcomes - below.outcomes
            if roles(graph, factor)[1] & causes:
                break
            quotient.extend(Chain(below).then(Rule.THREE, term(below.outcomes, do=factor.do)), (factor / HOLE,))
            if rest:
                quotient.then(Rule.CONDITIONING, term(rest, below.outcomes, factor.do))
            else:
                quotient.then(Rule.CANCELLING, ONE)
            return chain.then(Rule.ALGEBRA, fill(context, factor / below)).extend(quotient, context)
    return chain


def _compares_two_values(query: Term) -> bool:
    """Whether the term is P(x|do(x')) or P(x|x'): 1 if the two values of the node are equal, and 0 if not."""
    nodes = [node for node, _ in query.assignments()]
    return query.is_single_world and len(query.outcomes) == 1 and len(nodes) == 2 and nodes[0] == nodes[1]


def _sorted(events: Events) -> list[Event]:
    return sorted(events, key=reading_order)


def _uncertain(query: Term) -> Undecided:
    return Undecided(f"Whether the events of {query} can hold together depends on their values. State each value.")


def _minimal(evidence: Worlds, variable: Variable) -> tuple[Variable, Mask]:
    """The variable with just the subscripts that matter, what the evidence fixes among them; and its random causes."""
    graph, held = evidence.graph, dict(variable.world)
    if variable.node in held:
        inner = held[variable.node]
        return _minimal(evidence, inner) if isinstance(inner, Variable) else (variable, 0)
    own = graph.mask(variable.node)
    for position in members(graph.mask(graph.order[evidence.copies[n].position] for n in evidence.values) & ~own):
        if graph.lineage[graph.index[variable.node]] >> position & 1:
            value = evidence.outcome(Variable(graph.order[position], variable.world))
            if not isinstance(value, int):
                held[graph.order[position]] = value
    cone = closure(graph.parents, own, ~graph.mask(held) & ~graph.marked["transport"])
    inputs, settings = neighbours(graph.parents, cone), []
    for node, source in held.items():
        if inputs & graph.mask(node):
            source, causes = _minimal(evidence, source) if isinstance(source, Variable) else (source, 0)
            settings.append(Setting(node, source))
            cone |= causes
    return Variable(variable.node, frozenset(settings)), cone


def _linked(graph: Graph, cones: dict[Event, tuple[Variable, Mask]], outcomes: Events, given: Events) -> Events:
    """The conditions that share noise with the outcomes, directly or through each other: one ancestral component."""
    linked: set[Event] = set()
    frontier, tied = set(outcomes), 0
    while frontier:
        for event in frontier:
            tied |= cones[event][1] | neighbours(graph.siblings, cones[event][1])
        frontier = {event for event in given - linked if cones[event][1] & tied or not cones[event][1]}
        linked |= frontier
    return frozenset(linked)


@dataclass
class _Group:
    """Copies that can stand in one world, and for each node that they need, its outcome and who needs it."""

    copies: list[int] = field(default_factory=list)
    needs: dict[int, tuple[Outcome, int]] = field(default_factory=dict)

    def conflict(self, needs: dict[int, tuple[Outcome, int]]) -> int | None:
        return next((p for p, (outcome, _) in needs.items() if self.needs.get(p, (outcome,))[0] != outcome), None)

    def add(self, other: _Group) -> None:
        self.copies += other.copies
        self.needs.update(other.needs)


def _groups(worlds: Worlds, hidden: Mask) -> list[_Group] | Clash:
    """A hidden node is in the district of its children, since no term can show it or set it."""
    graph = worlds.graph
    alone: dict[int, list[_Group]] = {}
    for number, (position, inputs) in enumerate(worlds.copies):
        if not graph.marked["transport"] >> position & 1:
            needs = {p: (source, number) for p, source in zip(members(graph.parents[position]), inputs, strict=True)}
            needs[position] = worlds.values.get(number, number), number
            alone.setdefault(position, []).append(_Group([number], needs))
    ties = list(graph.siblings)
    for position in alone if hidden else ():
        ties[position] |= graph.parents[position] & hidden | graph.children[position] * (hidden >> position & 1)
    groups: list[_Group] = []
    for district in components(ties, sum(1 << position for position in alone)):
        together = _Group()
        for copy in (copy for position in members(district) for copy in alone[position]):
            if (torn := together.conflict(copy.needs)) is not None:
                return _clash(worlds, torn, together.needs[torn], copy.needs[torn])
            together.add(copy)
        if (home := next((group for group in groups if group.conflict(together.needs) is None), None)) is None:
            groups.append(together)
        else:
            home.add(together)
    return groups


def _clash(worlds: Worlds, position: int, one: tuple[Outcome, int], other: tuple[Outcome, int]) -> Clash:
    def described(outcome: Outcome) -> str:
        if isinstance(outcome, int):
            return f"whatever {worlds.variable(outcome)} is"
        return label(outcome) if isinstance(outcome, str) else str(outcome)

    node = worlds.graph.order[position]
    variables = worlds.variable(one[1]), worlds.variable(other[1])
    return Clash(
        variables, node, (described(one[0]), described(other[0])), len(worlds.graph.domains.get(node, ())) == 2
    )


def _joint(graph: Graph, hidden: Mask, events: Events, taken: frozenset[Symbol]) -> Chain | Witness:
    """P(events) as a sum of products with one regular term for each group."""
    chain, worlds = Chain(term(events)), Worlds(graph, _sorted(events))
    groups = _groups(worlds, hidden)
    if isinstance(groups, Clash):
        return groups
    seen = graph.measured & ~hidden
    inputs = [{p: outcome for p, (outcome, _) in group.needs.items() if seen >> p & 1} for group in groups]
    symbols: dict[int, Symbol] = {}
    used = set(taken)
    for group, needs in zip(groups, inputs, strict=True):
        for number in group.copies:
            needs.pop(worlds.copies[number].position, None)
        for position, outcome in sorted(needs.items()):
            if isinstance(outcome, int) and outcome not in symbols:
                symbols[outcome] = fresh(graph.order[position], used)
                used.add(symbols[outcome])
    values = {**worlds.values, **symbols}
    factors = []
    for group, needs in zip(groups, inputs, strict=True):
        shown = [Event(graph.order[worlds.copies[n].position], values[n]) for n in group.copies if n in values]
        do = [Setting(graph.order[p], symbols[o] if isinstance(o, int) else o) for p, o in needs.items()]
        factors.append(term(shown, do=do))
    # Where one variable has two values that may be equal, a factor is 1 if they are and 0 if not.
    factors[:0] = [
        term([Event(n, claimed)], do=[Setting(n, known)]) for n, known, claimed in sorted(worlds.clashes, key=str)
    ]
    summed_over = [Event(symbol.node, symbol, worlds.variable(number).world) for number, symbol in symbols.items()]
    inner = Chain(term([*events, *summed_over]))
    chain.then(Rule.MARGINALISING, summed(symbols.values(), inner.start), folded=True)
    return chain.extend(_factorised(inner, factors[::-1]), (summed(symbols.values(), HOLE),))


def _factorised(chain: Chain, factors: list[Term]) -> Chain:
    """Put each event in the world of its group, and part the groups, which share no noise, one at a time."""

    def joint(terms: list[Term]) -> Term:
        return term(event for factor in terms for event in factor.in_worlds()[0])

    if not factors:
        return chain.then(Rule.CONSISTENCY, ONE)
    chain.then(Rule.CONSISTENCY, joint(factors))
    for place in range(1, len(factors)):
        parting = Chain(joint(factors[place - 1 :])).then(
            Rule.INDEPENDENCE, factors[place - 1] * joint(factors[place:])
        )
        chain.extend(parting, (product([*factors[: place - 1], HOLE]),))
    return chain
