"""Events as polynomials in the probabilities of patterns."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from docalc.data.domains import Domains
from docalc.graph.graph import Graph
from docalc.graph.masks import members
from docalc.graph.variables import Event
from docalc.graph.worlds import Worlds
from docalc.solve.bounds.polynomials import STEPS, Coordinate, Monomial, Pattern, Polynomial, Weight, constant

_State = tuple[tuple[tuple[int, str], ...], Pattern, Monomial]
"""The values of the copies that are still to be read, the responses in districts still open, and the closed ones."""


class Events:
    """Expands events on one graph. `known` gives the probability of a pattern, or None if the data leave it open."""

    def __init__(self, graph: Graph, domains: Domains, known: Callable[[Pattern], Weight | None]) -> None:
        self._graph, self._domains, self._known = graph, domains, known
        self._district = {p: district for district in graph.districts(graph.all) for p in members(district)}
        self._done: dict[frozenset[Event], Polynomial] = {}
        self.steps = 0

    def probability(self, events: Iterable[Event]) -> Polynomial:
        """The probability that all the events hold. Their values are stated."""
        if (key := frozenset(events)) not in self._done:
            worlds = Worlds(self._graph, sorted(key, key=str))  # sorted, or the columns' order would follow the hashes
            self._done[key] = {} if worlds.clashes else self._summed(worlds)
        return self._done[key]

    def _summed(self, worlds: Worlds) -> Polynomial:
        """Sum over the values of the copies, ancestors first, merging the partial sums that have the same future."""
        copies = worlds.copies
        order = sorted(range(len(copies)), key=lambda number: copies[number].position)
        last_reader = {source: n for n in order for source in copies[n].inputs if isinstance(source, int)}
        closing = set({self._district[copies[number].position]: number for number in order}.values())
        states: dict[_State, Weight] = {((), (), ()): 1}
        for number in order:
            position, sources = copies[number]
            district = self._district[position]
            domain = self._domains[self._graph.order[position]]
            choices = [str(worlds.values[number])] if number in worlds.values else domain
            self.steps += len(states) * len(choices)
            STEPS.check(self.steps)
            earlier, states = states, {}
            for (live, responses, closed), weight in earlier.items():
                value_of = dict(live)
                coordinate = Coordinate(position, tuple(value_of[s] if isinstance(s, int) else str(s) for s in sources))
                still_live = tuple(pair for pair in live if last_reader[pair[0]] != number)
                decided = dict(responses).get(coordinate)
                for value in choices if decided is None else {decided} & {*choices}:
                    opened = tuple(sorted({*responses, (coordinate, value)}))
                    monomial, share = closed, weight
                    if number in closing:
                        pattern = tuple(r for r in opened if district >> r[0].position & 1)
                        opened = tuple(r for r in opened if not district >> r[0].position & 1)
                        if (probability := self._known(pattern)) is None:
                            monomial = tuple(sorted((*closed, pattern)))
                        elif constant(probability):
                            share = weight * probability
                        else:
                            continue
                    state = ((*still_live, (number, value)) if number in last_reader else still_live), opened, monomial
                    states[state] = states[state] + share if state in states else share
        return {monomial: weight for (_, _, monomial), weight in states.items()}
