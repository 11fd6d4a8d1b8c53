"""Reading what stands inside P( ) and after the bar."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from docalc.graph.graph import Graph
from docalc.graph.variables import ACTUAL, Event, Setting, Symbol, World, assignments
from docalc.language.names import Names, check_worlds
from docalc.language.tree import Term, term
from docalc.language.written import Intervention, Item, Mistake, plain_mention, plain_mentions


class Conditions(NamedTuple):
    """What follows the bar."""

    given: Sequence[Event] = ()
    do: World = ACTUAL


class Terms(Names):
    """Builds terms, with the conventions for selection and transport nodes."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        marked = graph.marked
        self.selection = graph.names(marked["selection"]) if marked["selection"] else ()
        self.transport = graph.names(marked["transport"]) if marked["transport"] else ()
        self._events: dict[str, Event] = {}

    def conditions(self, items: Sequence[Item] | None) -> Conditions:
        do = self.world(item for item in items or () if isinstance(item, Intervention))
        return Conditions([self.event(item) for item in items or () if not isinstance(item, Intervention)], do)

    def term(self, outcomes: Sequence[Event], conditions: Conditions, at: int) -> Term:
        given, do = conditions
        if self.selection:
            given = [event._replace(value="1") if self._is_selection(event) else event for event in given]
        if self.transport:
            given, do = self._transported(outcomes, conditions._replace(given=given), at)
        built = term(outcomes, given, do)
        if not built.is_single_world:
            check_worlds(event.world for event in built.outcomes | built.given)
        return built

    def varying(self, symbol: Symbol, at: int) -> Symbol:
        """The symbol, if its node can be summed over or stand for a number."""
        if symbol.node in self.transport:
            raise _misplaced(symbol.node, at)
        return symbol

    def _is_selection(self, event: Event) -> bool:
        """Whether this is a bare selection node. Under a sum over that node it is a symbol like any other."""
        if event.node not in self.selection or event.value != Symbol(event.node):
            return False
        self.loans += 1
        return not any(index.own == event.value for indices in self.scope.values() for index in indices)

    def _transported(self, outcomes: Sequence[Event], conditions: Conditions, at: int) -> Conditions:
        """The conditions, with each transport node that is on as the event T=1, and those that are off left out."""
        given, do = conditions
        named = [(node, value) for node, value, *_ in (*given, *do) if node in self.transport]
        given = [event for event in given if event.node not in self.transport]
        do = frozenset(setting for setting in do if setting.node not in self.transport)
        on = {node for node, value in named if value in ("1", Symbol(node))}
        misplaced = [node for node, value in named if value not in (("1", Symbol(node)) if node in on else ("0",))]
        misplaced += [node for node, _ in assignments([*outcomes, *given, Event("", "", do)]) if node in self.transport]
        if misplaced:
            raise _misplaced(min(misplaced), at)
        return Conditions([*given, *(Event(node, "1") for node in on)], do)

    def simple_term(self, found: re.Match[str]) -> Term:
        """The term that `SIMPLE_TERM` matched."""
        outcomes, do, given = (self._plain_events(found[k], found.start(k)) if found[k] else [] for k in (1, 2, 3))
        world = frozenset([Setting(node, value) for node, value, subscript in do if not subscript])
        if len({node for node, _ in world}) < len(do):
            world = self.world(plain_mentions(found[2], found.start(2)))
        return self.term(outcomes, Conditions(given, world), 0)

    def _plain_events(self, text: str, at: int) -> list[Event]:
        items = text.split(",")
        try:
            return [self._events[item] for item in items]
        except KeyError:
            return list(self._new_events(items, at))

    def _new_events(self, items: list[str], at: int) -> Iterable[Event]:
        for item in items:
            event = self._events.get(item) or self.event(plain_mention(item, at))
            if not event.world:
                self._events[item] = event
            yield event
            at += len(item) + 1


def _misplaced(node: str, at: int) -> Mistake:
    advice = f"It can only stand once among the conditions, as in P(y|do(x),{node})."
    return Mistake(at, f"{node} is a transport node, which says what population a term is about. {advice}")
