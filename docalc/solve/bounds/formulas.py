"""Bounds as formulas.

The least value of a linear program is the greatest value of its dual, which is reached at a vertex. The dual's
vertices do not depend on the data, so the bound is the Max of one linear expression in the data for each of them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache
from itertools import product
from math import lcm, prod
from typing import Any, NamedTuple

import sympy

from docalc.data.domains import Domains
from docalc.errors import QueryError
from docalc.graph.masks import Mask
from docalc.language.claims import Independence
from docalc.language.tree import Expr, Term, factors_of
from docalc.limits import Limit
from docalc.solve.bounds.diagram import Block, blocks_of
from docalc.solve.bounds.polynomials import STEPS, Constraint, Pattern, Quotient, Weight, is_constant, patterns_in
from docalc.solve.bounds.sources import Cell, Conditional, Source
from docalc.solve.bounds.vertices import Vector, cone

TYPES = Limit(300, "response types for a formula")
_DEGREE = Limit(1, "districts in one product, for a formula")
_ADVICE = "Pass a table to get the bounds as numbers."


class Symbols:
    """Sources whose cells are unknown and positive."""

    def __init__(self, sources: list[Source], domains: Domains) -> None:
        self.sources, self.domains = sources, domains
        self._symbols: dict[Expr, Any] = {}

    def number(self, value: Fraction) -> Weight:
        return sympy.Rational(value.numerator, value.denominator)

    def cells(self, source: Source, chain: Sequence[Conditional]) -> Iterator[Cell]:
        nodes = (*chain[-1].given, *chain[-1].outcomes)
        STEPS.check(200 * prod(len(self.domains[node]) for node in nodes), _ADVICE)
        for labels in product(*(self.domains[node] for node in nodes)):
            cell = Cell(source, chain, dict(zip(nodes, labels, strict=True)))
            yield cell._replace(weight=prod(map(self.probability, factors_of(cell.formula(self.domains)))))

    def probability(self, term: Term | Expr) -> Weight:
        if term not in self._symbols:
            self._symbols[term] = sympy.Dummy(positive=True)
        return self._symbols[term]

    def written(self, weight: Weight) -> Any:
        """The weight in terms of P(...)."""
        weight = sympy.sympify(weight, strict=True)
        used = weight.free_symbols
        return weight.xreplace({dummy: term.to_sympy() for term, dummy in self._symbols.items() if dummy in used})


class Formulas(NamedTuple):
    lower: Any
    upper: Any
    exact: bool
    """False if a constraint was left out, or one block was bounded in several parts."""
    unused: list[object]
    """The reasons of the constraints that were left out."""


def formulas(
    query: Quotient, constraints: Sequence[Constraint], values: Sequence[tuple[str, ...]], symbols: Symbols
) -> Formulas:
    numerator, denominator = query
    if not is_constant(denominator):
        raise QueryError(f"The data do not fix the query's condition or denominator, so it has no formula. {_ADVICE}")
    _DEGREE.check(max(map(len, numerator), default=0), _ADVICE)
    rows = [row for row in constraints if _has_fixed_coefficients(row)]
    unused = [row.reason for row in constraints if not _has_fixed_coefficients(row)]
    for claim in (reason for reason in unused if isinstance(reason, Independence)):
        raise QueryError(f"Formulas cannot use the assumption {claim}. Draw it in the graph. {_ADVICE}")
    lower = upper = symbols.written(numerator.get((), 0))
    exact = not unused
    for block in blocks_of(patterns_in([numerator, *(row.polynomial for row in rows)]), values):
        parts = _by_weight({pattern: numerator[pattern,] for pattern in block.patterns if (pattern,) in numerator})
        exact &= len(parts) <= 1
        for weight, costs in parts.items():
            dual = _Dual(block, rows, symbols)
            lower += symbols.written(weight) * sympy.Max(*dual.terms(costs, 1), evaluate=False)
            upper += symbols.written(weight) * sympy.Min(*dual.terms(costs, -1), evaluate=False)
    return Formulas(lower, upper, exact, unused)


def _has_fixed_coefficients(row: Constraint) -> bool:
    """Whether the row sets one pattern's probability. Only then is the dual the same for all data."""
    return [(len(monomial), weight) for monomial, weight in row.polynomial.items() if monomial] == [(1, 1)]


def _by_weight(objective: dict[Pattern, Weight]) -> dict[Weight, dict[Pattern, Fraction]]:
    """The objective as a sum of positive weights, each times a combination of patterns that holds no data."""
    parts: dict[Weight, dict[Pattern, Fraction]] = {}
    for pattern, weight in objective.items():
        STEPS.check(200 * _length(weight, {}), _ADVICE)
        whole = sympy.factor_terms(weight)
        for summand in [whole] if whole.is_positive or whole.is_negative else sympy.Add.make_args(whole.expand()):
            if not (summand.is_positive or summand.is_negative):
                raise QueryError(f"The query divides by a difference, whose sign depends on the data. {_ADVICE}")
            times, rest = summand.as_coeff_Mul()
            times, rest = (times, rest) if rest.is_positive else (-times, -rest)
            costs = parts.setdefault(rest, {})
            costs[pattern] = costs.get(pattern, 0) + Fraction(times.p, times.q)
    return parts


def _length(weight: Weight, known: dict[int, int]) -> int:
    """The size of the weight when written out. A chain of sums shares its parts, and doubles this at each link."""
    if id(weight) not in known:
        known[id(weight)] = 1 + sum(_length(part, known) for part in getattr(weight, "args", ()))
    return known[id(weight)]


class _Dual:
    """One block's program over whole response types. Its data are the block's known patterns, and then 1."""

    def __init__(self, block: Block, rows: Sequence[Constraint], symbols: Symbols) -> None:
        self._bit = {pattern: 1 << place for place, pattern in enumerate(block.patterns)}
        given: dict[Pattern, Any] = {}
        never = 0
        for row in rows:
            if (pattern := patterns_in([row.polynomial])[0]) in self._bit:
                if () in row.polynomial:
                    given.setdefault(pattern, symbols.written(-row.polynomial[()]))
                else:
                    never |= self._bit[pattern]
        known = sorted(given, key=len)
        self._data = [*(given[pattern] for pattern in known), sympy.Integer(1)]
        types = [holding for holding in sorted(_types(block)) if not holding & never]
        self._types = {holding: (*(int(holding & self._bit[p] > 0) for p in known), 1) for holding in types}

    def terms(self, costs: dict[Pattern, Fraction], side: int) -> list[Any]:
        """One for each vertex y of {y · column ≤ cost, for each type}, as a ray (y, t) with t > 0 of a cone."""
        scale = lcm(*(cost.denominator for cost in costs.values()))
        normals = [(*[0] * len(self._data), 1)]
        for holding, column in self._types.items():
            cost = side * scale * sum(cost for pattern, cost in costs.items() if holding & self._bit[pattern])
            normals.append((*(-entry for entry in column), int(cost)))
        lines, rays = cone(list(dict.fromkeys(normals)))
        identities = _echelon([line[:-1] for line in lines])
        vertices = ([Fraction(side * entry, scale * ray[-1]) for entry in ray[:-1]] for ray in rays if ray[-1])
        return [
            sympy.Add(*(times * cell for times, cell in zip(_shortest(y, identities), self._data, strict=True)))
            for y in vertices
        ]


def _types(block: Block) -> set[Mask]:
    """The sets of patterns that can hold together."""
    diagram = block.diagram
    TYPES.check(len(diagram.leaving), _ADVICE)
    completed = [0] * len(diagram.branches)
    for place, branches in enumerate(diagram.completing):
        for number in branches:
            completed[number] |= 1 << place

    @cache
    def below(node: int) -> set[Mask]:
        found: set[Mask] = set()
        for number in diagram.leaving[node]:
            options = [below(target) for target in diagram.branches[number].targets]
            TYPES.check(len(found) + prod(map(len, options)), _ADVICE)
            found |= {completed[number] | sum(parts) for parts in product(*options)}
        return found

    return below(0)


def _echelon(lines: list[Vector]) -> list[list[Fraction]]:
    rows = sympy.Matrix(lines).rref(pivots=False).tolist() if lines else []
    return [[Fraction(entry.p, entry.q) for entry in row] for row in rows]


def _shortest(vertex: list[Fraction], identities: list[list[Fraction]]) -> list[Fraction]:
    """The same expression with few terms. Each identity is zero on the data, such as P(y|x) + P(y'|x) − 1."""

    def cancelling(identity: list[Fraction], place: int) -> list[Fraction]:
        times = vertex[place] / identity[place]
        return [own - times * entry for own, entry in zip(vertex, identity, strict=True)]

    for identity in identities:
        vertex = cancelling(identity, identity.index(Fraction(1)))
    while True:
        moves = (cancelling(each, place) for each in identities for place, n in enumerate(each) if n and vertex[place])
        if (best := max([vertex, *moves], key=lambda terms: terms.count(Fraction(0)))) is vertex:
            return vertex
        vertex = best
