"""Expectations and the named effects, as the sums and terms that they stand for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from docalc.graph.variables import Event, Setting, Symbol, Value, Variable, assignments, fresh
from docalc.language.terms import Conditions, Terms
from docalc.language.tree import Expr, Magnitude, Term, product, summed
from docalc.language.written import Item, Mention, Mistake

SHORTHANDS = ("PN", "PS", "PNS", "ATE", "ATT", "ETT", "NDE", "NIE", "CDE")
_MEDIATED = ("NDE", "NIE", "CDE")
_OPPOSITES = {"0": "1", "yes": "no", "no": "yes", "true": "false", "false": "true"}


def mean_events(variables: Sequence[Variable], conditions: Conditions) -> dict[Variable, Event]:
    """Each variable at a symbol of its own, which neither a subscript nor a condition uses."""
    context = [*conditions.given, *(Event("", "", world) for world in (conditions.do, *(v.world for v in variables)))]
    taken = {value for _, value in assignments(context) if isinstance(value, Symbol)}
    events = {}
    for variable in dict.fromkeys(variables):
        taken.add(symbol := fresh(variable.node, taken))
        events[variable] = Event(variable.node, symbol, variable.world)
    return events


def weighted(events: Sequence[Event], probability: Term) -> Expr:
    """The sum, over the events' symbols, of their product times the probability."""
    symbols = [event.value for event in events if isinstance(event.value, Symbol)]
    return summed(symbols, product([*map(Magnitude, symbols), probability]))


def mean(terms: Terms, variables: Sequence[Variable], conditions: Conditions, at: int) -> Expr:
    """The expectation of a product of variables."""
    events = mean_events(variables, conditions)
    return weighted([events[variable] for variable in variables], terms.term(list(events.values()), conditions, at))


class _Contrast(NamedTuple):
    node: str
    on: Value
    off: Value


def expand(terms: Terms, name: str, items: Sequence[Item], conditions: Conditions, at: int) -> Expr:
    """A shorthand, such as NDE(X,Y,M), under these further conditions."""
    mentions = [terms.resolved(item) for item in items]
    _check_arguments(name, mentions, at)
    cause, effect, *mediators = mentions
    x = _contrast(terms, cause)

    def under(value: Value, *more: Setting) -> Variable:
        return Variable(effect.name, frozenset([Setting(x.node, value), *more]))

    def also(*events: Event) -> Conditions:
        return conditions._replace(given=[*conditions.given, *events])

    def natural(value: Value) -> list[Setting]:
        return [Setting(m.name, Variable(m.name, frozenset([Setting(x.node, value)]))) for m in mediators]

    def level(variable: Variable, among: Conditions) -> Expr:
        if effect.values:
            return terms.term([terms.event(effect)._replace(world=variable.world)], among, at)
        return mean(terms, [variable], among, at)

    if name in ("PN", "PS", "PNS"):
        y = _contrast(terms, effect)
        responds, spared = Event(y.node, y.on, under(x.on).world), Event(y.node, y.off, under(x.off).world)
        if name == "PN":
            return terms.term([spared], also(Event(x.node, x.on), Event(y.node, y.on)), at)
        if name == "PS":
            return terms.term([responds], also(Event(x.node, x.off), Event(y.node, y.off)), at)
        return terms.term([responds, spared], conditions, at)
    held = terms.world(mediators) if name == "CDE" else ()
    treated = (
        under(x.off, *natural(x.on)) if name == "NIE" else under(x.on, *(natural(x.off) if name == "NDE" else held))
    )
    among = also(Event(x.node, x.on)) if name in ("ETT", "ATT") else conditions
    return level(treated, among) - level(under(x.off, *held), among)


def _check_arguments(name: str, mentions: Sequence[Mention], at: int) -> None:
    if name in _MEDIATED and len(mentions) < 3:
        raise Mistake(at, f"{name} takes a treatment, an outcome and one or more mediators, as in {name}(X,Y,M).")
    if name not in _MEDIATED and len(mentions) != 2:
        raise Mistake(at, f"{name} takes a treatment and an outcome, as in {name}(X,Y).")
    seen = set()
    for position, mention in enumerate(mentions):
        if mention.name in seen:
            raise Mistake(mention.at, f"{name} names {mention.name} twice. Each node has one role.")
        if mention.subscripts or (mention.primes and (position < 2 or name != "CDE")):
            raise Mistake(mention.at, f"expected a node, with no subscript or prime, such as {mention.name}.")
        if mention.values and position > 1 and name != "CDE":
            raise Mistake(mention.at, f"a mediator of {name} takes its natural value. To hold it at one, use CDE.")
        seen.add(mention.name)


def _contrast(terms: Terms, mention: Mention) -> _Contrast:
    """The two values that are compared: those given, else 1 and 0."""
    node, at = mention.name, mention.at
    values = [terms.value(node, value) for value in mention.values] or ["1"]
    on, off = values if len(values) == 2 else (values[0], _other(values[0], terms.graph.domains.get(node, ())))
    domain = terms.graph.domains.get(node)
    if off is None or on == off or (domain and any(isinstance(v, str) and v not in domain for v in (on, off))):
        first, second = domain[:2][::-1] if domain else ("high", "low")
        raise Mistake(at, f"say which two values of {node} to compare, as in {node}={first} vs {second}.")
    return _Contrast(node, on, off)


def _other(value: Value, domain: Sequence[str]) -> Value | None:
    if isinstance(value, Symbol):
        return Symbol(value.node, 0 if value.primes else 1)
    if len(domain) == 2 and value in domain:
        return domain[1 - domain.index(value)]
    for case in (str.lower, str.upper, str.title):
        if value.lower() in _OPPOSITES and case(value) == value:
            return case(_OPPOSITES[value.lower()])
    return "0" if value.lstrip("-").replace(".", "", 1).lstrip("0").isdigit() else None
