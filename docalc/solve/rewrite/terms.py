"""From one term to another: by the rules of the do-calculus, by those that relate worlds, and by the chain rule."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from docalc.calculus.algebra import Monomial
from docalc.calculus.steps import HOLE, Rule
from docalc.graph.variables import Event, Setting, Symbol, Value, Variable, World, reading_order
from docalc.graph.worlds import Worlds
from docalc.language.tree import ONE, ZERO, Expr, Product, Sum, Term, product, summed, term
from docalc.solve.chain import Chain
from docalc.solve.rewrite.bench import Bench, first, linked
from docalc.solve.rewrite.flat import apart, multiplied_out, written

Pair = tuple[str, Value]
SAME_UNITS = (Rule.EXCLUSION, Rule.CONSISTENCY)
INDEPENDENT = (Rule.INDEPENDENCE, Rule.ASSUMPTION)
_MOST_DIFFERING = 5


def pairs(items: Iterable[Event | Setting]) -> frozenset[Pair]:
    return frozenset((item.node, item.value) for item in items if not isinstance(item.value, Variable))


def conditioned(base: Term, do: Iterable[Pair], given: Iterable[Pair]) -> Term:
    """The outcomes of a single-world term, with other interventions and conditions."""
    return Term(base.outcomes, frozenset(Event(*pair) for pair in given), frozenset(Setting(*pair) for pair in do))


def in_order(bench: Bench, items: Iterable[Pair]) -> list[Pair]:
    """Descendants first."""
    return sorted(items, key=lambda pair: (-bench.graph.index[pair[0]], str(pair[1])))


def bridge(bench: Bench, left: Term, right: Term) -> Chain | None:
    """A few steps from one term to the other."""
    if left == right:
        return Chain(left)
    if left.is_regular and right.is_regular:
        if left.outcomes != right.outcomes:
            return None
        if (chain := _by_do_calculus(bench, left, right)) or not bench.assumptions:
            return chain
    return _across_worlds(bench, left, right)


def _by_do_calculus(bench: Bench, left: Term, right: Term) -> Chain | None:
    """Give each node that differs its role on the right: whole sets at a time if the rules allow, else one by one."""
    chain, here = Chain(left), left
    while here != right:
        found = first(bench.step(rule, here, there) for rule, there in _approaches(bench, here, right))
        if not found:
            return None
        assert isinstance(found.end, Term)
        chain, here = chain.extend(found), found.end
    return chain


def _approaches(bench: Bench, here: Term, goal: Term) -> Iterator[tuple[Rule, Term]]:
    do, given, goal_do, goal_given = pairs(here.do), pairs(here.given), pairs(goal.do), pairs(goal.given)
    named = {node for node, _ in do | given}
    groups = [
        (Rule.TWO, do & goal_given),
        (Rule.TWO, given & goal_do),
        (Rule.THREE, do - goal_do - goal_given),
        (Rule.ONE, given - goal_do - goal_given),
        (Rule.THREE, frozenset(pair for pair in goal_do if pair[0] not in named)),
        (Rule.ONE, frozenset(pair for pair in goal_given if pair[0] not in named)),
    ]
    singles = ((rule, frozenset([pair])) for rule, group in groups if len(group) > 1 for pair in in_order(bench, group))
    for moves in (groups, singles):
        yield from ((rule, moved(here, rule, group)) for rule, group in moves if group and rule in bench.rules)


def moved(here: Term, rule: Rule, group: frozenset[Pair]) -> Term:
    """The other side of a do-calculus rule whose set Z is `group`."""
    do, given = pairs(here.do), pairs(here.given)
    return conditioned(here, do if rule is Rule.ONE else do ^ group, given if rule is Rule.THREE else given ^ group)


def moved_where_possible(bench: Bench, here: Term, rule: Rule, group: frozenset[Pair]) -> Chain:
    """Use the rule on as much of the group as it allows, in one line."""
    if group and (whole := bench.step(rule, here, moved(here, rule, group))):
        return whole
    chain = Chain(here)
    for pair in in_order(bench, group) if len(group) > 1 else ():
        if step := bench.step(rule, here, there := moved(here, rule, frozenset([pair]))):
            chain, here = chain.extend(step), there
    return (chain.steps[1:] and bench.step(rule, chain.start, here)) or chain.as_one_line()


def as_effect(bench: Bench, here: Term) -> Chain:
    """Turn what conditions can be into interventions, and drop the interventions that do nothing."""
    chain = moved_where_possible(bench, here, Rule.TWO, pairs(here.given))
    assert isinstance(chain.end, Term)
    return chain.extend(moved_where_possible(bench, chain.end, Rule.THREE, pairs(chain.end.do)))


def _across_worlds(bench: Bench, left: Term, right: Term) -> Chain | None:
    """Search the terms that have the outcomes of either side, and conditions between those of the two."""
    if chain := bench.any_step((*SAME_UNITS, *INDEPENDENT), left, right):
        return chain
    (outcomes, given), (goal_outcomes, goal_given) = left.in_worlds(), right.in_worlds()
    differing = sorted(given ^ goal_given, key=reading_order)
    if pairs(outcomes) != pairs(goal_outcomes):
        return None
    sizes = range(len(differing) + 1) if len(differing) <= _MOST_DIFFERING else (0, len(differing))
    options = [given & goal_given | set(extra) for size in sizes for extra in combinations(differing, size)]
    unseen = dict.fromkeys((o, g) for o in (goal_outcomes, outcomes) for g in (goal_given, given, *options))
    del unseen[outcomes, given]
    reached = [(outcomes, given, Chain(left))]
    for a, c, chain in reached:
        for b, d in list(unseen):
            is_goal = (b, d) == (goal_outcomes, goal_given)
            rules = (
                INDEPENDENT if a == b and (c < d or d < c) else SAME_UNITS if pairs(c) == pairs(d) or is_goal else ()
            )
            if step := bench.any_step(rules, chain.end, term(b, d)):
                further = linked(left, [chain, step])
                if is_goal:
                    return further
                del unseen[b, d]
                reached.append((b, d, further))
    return None


def free_outcomes(expr: Expr) -> frozenset[Pair]:
    """What an expression is a distribution of, if it is one."""
    if isinstance(expr, Term):
        return pairs(expr.outcomes)
    found = frozenset[Pair]().union(*map(free_outcomes, expr.children))
    return frozenset(pair for pair in found if pair[1] not in expr.symbols) if isinstance(expr, Sum) else found


def expansion(bench: Bench, whole: Term, other: Expr) -> Chain | None:
    """Total probability and the chain rule, in the order that `other` suggests, and then rules on each factor.

    That is how adjustment, the g-formula and the truncated factorisation are derived. A sum over a node that the
    term already names, as in the front-door formula, stays inside its factor and is expanded in turn.
    """
    if isinstance(other, Term):
        return bridge(bench, whole, other)
    polynomial = multiplied_out(bench, other)
    if len(polynomial) != 1 or polynomial[0].coefficient != 1 or polynomial[0].below:
        return None
    monomial = apart(polynomial[0], whole.free)
    if not all(isinstance(factor, Term) for factor in monomial.above):
        return None
    named = {node for node, _ in whole.assignments()}
    new = frozenset({s.node: s for s in sorted(monomial.bound, reverse=True) if s.node not in named}.values())
    attempts = dict.fromkeys([(new, whole.do or None), (monomial.bound, None)])
    if all(factor.is_regular for factor in (whole, *other.terms())) and not bench.assumptions:
        # A reader of the do-calculus is not sent through potential outcomes, unless they are all that is allowed.
        bench = replace(bench, rules=bench.rules - {*SAME_UNITS, *INDEPENDENT}) if Rule.ONE in bench.rules else bench
    else:
        attempts = dict.fromkeys(reversed(attempts))
    chain = first(_expanded(bench.inside(outer), whole, monomial, outer, world) for outer, world in attempts)
    return chain and linked(whole, [chain], other)


def _expanded(
    bench: Bench, whole: Term, monomial: Monomial, outer: frozenset[Symbol], world: World | None
) -> Chain | None:
    """The expansion over the `outer` symbols, whose events are put in `world` if there is one."""
    pieces = _dependence_order(bench, [written(p) for p in monomial._replace(bound=monomial.bound - outer).parts()])
    if not outer and len(pieces) < 2:
        return None
    outcomes, given = whole.in_worlds()
    by_pair = {(event.node, event.value): event for event in sorted(outcomes, key=reading_order)}
    factors, so_far = [], frozenset[Event]()
    for piece in pieces:
        own = piece.in_worlds()[0] if isinstance(piece, Term) else [Event(*pair) for pair in free_outcomes(piece)]
        events = frozenset(
            e._replace(world=world or e.world) if e.value in outer else e if e in outcomes else by_pair.get(e[:2], e)
            for e in own
        )
        if not events:
            return None
        factors.append(term(events, given | so_far))
        so_far |= events
    joint = term(so_far, given)
    chain = bench.step(Rule.MARGINALISING, whole, Sum(outer, joint)) if outer else Chain(whole)
    split = bench.step(Rule.CHAIN, joint, Product(tuple(factors))) if len(factors) > 1 else Chain(joint)
    if not (chain and split and (outer or joint == whole)):
        return None
    inner = []
    for factor, piece in zip(factors, pieces, strict=True):
        if not (found := expansion(bench, factor, piece) or _as_effect_then_expanded(bench, factor, piece)):
            return None
        inner.append(found)
    context = (summed(outer, HOLE),)
    return chain.extend(split, context).as_one_line().extend(bench.together(Product(()), inner), context)


def _as_effect_then_expanded(bench: Bench, factor: Term, piece: Expr) -> Chain | None:
    if not factor.is_regular or isinstance(piece, Term):
        return None
    chain = as_effect(bench, factor)
    assert isinstance(chain.end, Term)
    rest = expansion(bench, chain.end, piece) if chain.steps else None
    return rest and chain.extend(rest)


def _dependence_order(bench: Bench, pieces: Sequence[Expr]) -> list[Expr]:
    """Each piece after those whose outcomes it is conditioned on, and otherwise causes first."""
    bench.budget.spend(len(pieces) ** 2 // 2)
    rows = []
    for piece in pieces:
        own = free_outcomes(piece)
        named = frozenset(pair for factor in piece.terms() for pair in factor.assignments())
        needs = pairs(piece.given) | named - own if isinstance(piece, Term) else named - own
        rows.append((piece, own, needs))
    rows.sort(key=lambda row: max((bench.graph.index[node] for node, _ in row[1]), default=0))
    ordered = []
    while rows:
        pending = frozenset[Pair]().union(*(own for _, own, _ in rows))
        place = min(range(len(rows)), key=lambda k: len(rows[k][2] & pending))
        ordered.append(rows.pop(place)[0])
    return ordered


def unnesting(bench: Bench, whole: Term, other: Expr) -> Chain | None:
    """P(Y_{x,M_{x'}}=y) = sum_m P(Y_{x,m}=y, M_{x'}=m): sum over variables, then put their values in subscripts."""
    if not (isinstance(other, Sum) and isinstance(other.body, Term)) or Rule.CONSISTENCY not in bench.rules:
        return None
    monomial = apart(Monomial(bound=other.symbols, above=(other.body,)), whole.free)
    (body,), (outcomes, given) = monomial.above, whole.in_worlds()
    assert isinstance(body, Term)
    worlds, names = Worlds(bench.graph, outcomes | given), dict[Value | Variable, Variable]()
    summands = [event for event in body.in_worlds()[0] if event.value in monomial.bound]
    for node, value, world in sorted(summands, key=lambda event: (bench.graph.index[event.node], str(event))):
        # A symbol that has no name yet belongs to a later node, whose setting changes nothing.
        settings = (
            Setting(n, names.get(held, held)) for n, held in world if held in names or held not in monomial.bound
        )
        variable = Variable(node, frozenset(settings))
        copy = worlds.copy(variable)
        names[value] = worlds.variable(copy) if isinstance(copy, int) and variable.world != world else variable
    joint = term(outcomes | {Event(e.node, e.value, names[e.value].world) for e in summands}, given)
    chain = bench.step(Rule.MARGINALISING, whole, Sum(monomial.bound, joint))
    inner = chain and bench.inside(monomial.bound).step(Rule.CONSISTENCY, joint, body)
    return chain and inner and chain.extend(inner, (Sum(monomial.bound, HOLE),)).as_one_line()


def independent_factors(bench: Bench, whole: Term, factors: Sequence[Term]) -> Chain | None:
    """P(a,b,c|w) = P(a|w) P(b|w) P(c|w), splitting off one factor at a time."""
    chain, (outcomes, given) = Chain(whole), whole.in_worlds()
    for place, factor in enumerate(factors[:-1]):
        if not (outcomes := outcomes - factor.in_worlds()[0]):
            return None
        if not (step := bench.any_step(INDEPENDENT, whole, factor * (whole := term(outcomes, given)))):
            return None
        chain.extend(step, (product([*factors[:place], HOLE]),))
    return chain.as_one_line() if whole == factors[-1] else None


def decided(bench: Bench, event: Term) -> Chain | None:
    """0 for a term that is impossible, and 1 for one that is certain."""
    if event.is_regular:
        return None
    return bench.any_step((*SAME_UNITS, Rule.ASSUMPTION), event, ZERO) or bench.any_step(SAME_UNITS, event, ONE)
