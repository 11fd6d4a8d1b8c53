"""From bits to a node's own values: the probabilities of terms, a `Model`, and equations to read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal
from fractions import Fraction
from itertools import count, islice, product
from math import prod
from typing import Final

import numpy as np

from docalc import limits
from docalc.data.domains import Domains, as_number, same_number
from docalc.data.evaluation import aligned
from docalc.data.model import Model
from docalc.data.models.mechanisms import Response
from docalc.data.tensors.dense import Tensor
from docalc.data.tensors.sparse import Factor
from docalc.errors import QueryError, listing
from docalc.graph.graph import Graph
from docalc.graph.variables import Event, Setting, Symbol, label, quoted, reading_order
from docalc.language.tree import Expr, Term
from docalc.solve.counterexample.equations import FAIR, Bit, Equations, Source


class Coding:
    """Each node's values, in the order of the numbers that its bits spell.

    Where a node has more values than numbers, those left over share the last, and a die picks among them.
    """

    def __init__(self, graph: Graph, query: Expr, bits: Iterable[Bit]) -> None:
        self.graph: Final = graph
        self.widths: Final = Counter(bit.node for bit in bits)
        limits.CELLS.check(1 << max(self.widths.values()), "A hidden cause of the hedge would need that many values.")
        stated: dict[str, set[str]] = {}
        for node, value in (pair for term in query.terms() for pair in term.assignments()):
            if isinstance(value, str):
                stated.setdefault(node, set()).add(value)
        symbols = Counter(symbol.node for symbol in query.free)
        self.domains: Final = Domains({n: self._values(n, stated.get(n, set()), symbols[n]) for n in graph.nodes})

    def _values(self, node: str, stated: set[str], symbols: int) -> tuple[str, ...]:
        graph, needed = self.graph, 1 << self.widths[node]
        is_switch = graph.mask(node) & (graph.marked["selection"] | graph.marked["transport"])
        values = graph.domains.get(node, ("0", "1") if is_switch else ())
        if 0 < len(values) < needed:
            raise QueryError(
                f"The counter-example that docalc finds needs {needed} values of {node}, which has {len(values)}. "
                "The verdict is for general domains: declare more values, or none."
            )
        if not values:
            spare = (str(k) for k in count() if not same_number(str(k), tuple(stated)))
            values = (*stated, *islice(spare, max(0, max(2, needed, symbols) - len(stated))))
            values = tuple(sorted(values, key=reading_order))
        if len(values) == needed or needed == 1:
            return values
        # Values that the query compares need different numbers, and so does the least one, for a mean to change.
        return tuple(sorted(values, key=lambda value: (value not in stated, as_number(value) or 0)))

    def last(self, node: str) -> int:
        return (1 << self.widths[node]) - 1

    def bits(self, items: Iterable[Event | Setting]) -> tuple[dict[Bit, int], int]:
        """The bits that stated values have, and how many ways there are to pick values with those bits."""
        bits: dict[Bit, int] = {}
        ways = 1
        for item in items:
            node, last = item.node, self.last(item.node)
            code = min(self.domains.position(node, str(item.value)), last)
            bits |= {Bit(node, place): code >> place & 1 for place in range(self.widths[node])}
            ways *= len(self.domains[node]) - last if code == last else 1
        return bits, ways

    def name(self, source: Source) -> str:
        if isinstance(source, str):
            return source
        return quoted(source.node) + (f"[{source.place}]" if self.widths[source.node] > 1 else "")

    def legend(self) -> Iterator[str]:
        """A sentence for each node whose one bit is not simply its value."""
        for node, width in self.widths.items():
            values, last = [label(value) for value in self.domains[node]], self.last(node)
            if values != ["0", "1"]:
                number = " + ".join(f"{1 << k} " * (k > 0) + self.name(Bit(node, k)) for k in range(width))
                meanings = [*values[:last], " or ".join(values[last:]) + " at random" * (len(values) > last + 1)]
                codes = listing(map(str, range(last + 1)))
                same = meanings == list(map(str, range(last + 1)))
                yield f"{node} is {number}." if same else f"{number} = {codes} stand for {listing(meanings)}."


class Coded:
    """Equations with a coding. It is a distribution that evaluates terms of the do-calculus in polynomial time."""

    exact: Final = True

    def __init__(self, coding: Coding, equations: Equations) -> None:
        self.coding, self.equations, self.domains = coding, equations, coding.domains

    def masses(self, term: Term) -> tuple[Factor, Factor | None]:
        if not term.is_regular:
            return self.model().masses(term)
        graph = self.coding.graph
        given = frozenset(event for event in term.given if not graph.mask(event.node) & graph.marked["transport"])
        above = self._mass(Term(term.outcomes | given, do=term.do))
        return above, self._mass(Term(given, do=term.do)) if given else None

    def _mass(self, term: Term) -> Tensor:
        symbols: list[Symbol] = sorted(term.free)
        domains = [self.domains[symbol.node] for symbol in symbols]
        limits.SUMMANDS.check(prod(map(len, domains)))
        cells = []
        for values in product(*domains):
            stated = term.substitute(dict(zip(symbols, values, strict=True)))
            assert isinstance(stated, Term)
            seen, ways = self.coding.bits(stated.outcomes)
            cells.append(self.equations.chance(seen, self.coding.bits(stated.do)[0]) / ways)
        return Tensor(tuple(symbols), np.array(cells, object).reshape([len(values) for values in domains]))

    def model(self) -> Model:
        graph = self.coding.graph
        noise = {name: [1 - chance, chance] for name, chance in self.equations.noise.items()}
        nodes = graph.names(graph.all & ~graph.marked["transport"])
        mechanisms = {node: self._mechanism(node, noise) for node in nodes}
        return Model(graph, domains=self.domains, noise=noise, mechanisms=mechanisms)

    def _mechanism(self, node: str, noise: dict[str, list[Fraction]]) -> Response:
        """The node's table. Its die, if it needs one, is added to the noises."""
        coding, last = self.coding, self.coding.last(node)
        sums = [self.equations.sources[Bit(node, place)] for place in range(coding.widths[node])]
        inputs = list(dict.fromkeys(s if isinstance(s, str) else s.node for sources in sums for s in sources))
        if (faces := len(self.domains[node]) - last) > 1:
            inputs.append(f"U[{node}]")
            while inputs[-1] in self.domains or inputs[-1] in noise:
                inputs[-1] += "*"
            noise[inputs[-1]] = [Fraction(1, faces)] * faces
        shape = [len(noise[name] if name in noise else self.domains[name]) for name in inputs]
        limits.CELLS.check(prod(shape), f"In the counter-example, {node} depends on {len(inputs)} others.")
        axes = dict(zip(inputs, np.indices(shape, np.int32, sparse=True), strict=True))
        table = np.zeros(shape, np.int32)
        for place, sources in enumerate(sums):
            for s in sources:
                value = axes[s] if isinstance(s, str) else np.minimum(axes[s.node], coding.last(s.node)) >> s.place & 1
                table ^= value << place
        return Response(tuple(inputs), table + (table == last) * axes[inputs[-1]] if faces > 1 else table)


def side_by_side(coding: Coding, first: Equations, second: Equations) -> str:
    """The equations of two models, and what their letters mean."""
    rows = [["First model", " ", "Second model"]]
    for bit in first.sources:
        one, other = (f"{coding.name(bit)} = {' ⊕ '.join(map(coding.name, m.sources[bit]))}" for m in (first, second))
        rows.append([one, " ", "the same" if one == other else other])
    alike: dict[tuple[Fraction, Fraction], list[str]] = {}
    for name in sorted(first.noise, key=reading_order):
        alike.setdefault((first.noise[name], second.noise[name]), []).append(name)
    lines = ["  " + row for row in aligned(rows).splitlines()]
    lines.append("⊕ is exclusive or, and the noises are independent bits:")
    for (a, b), names in sorted(alike.items(), reverse=True):
        chance = f"{fraction(a)} in the first model and {fraction(b)} in the second" if a != b else fraction(a)
        shown = listing(names, len(names))
        lines.append(f"  {shown}: {'fair' if a == b == FAIR else f'1 with chance {chance}'}")
    lines += coding.legend()
    graph = coding.graph
    if rest := [node for node in graph.names(graph.all & ~graph.marked["transport"]) if not coding.widths[node]]:
        lines.append(f"Uniform, and independent of all else: {listing(rest)}.")
    return "\n".join(lines)


def fraction(number: Fraction) -> str:
    """A fraction in full if it is short. Else a decimal, or what it adds to a short one if digits would hide that."""
    if number.denominator < 10**12:
        return str(number)
    near = number.limit_denominator(10**4)
    if not near or abs(number - near) * 10**12 > 1:
        return f"about {Decimal(number.numerator) / number.denominator:.13g}"
    rest = abs(number - near)
    return f"{near} {'+' if number > near else '-'} about {Decimal(rest.numerator) / rest.denominator:.3e}"
