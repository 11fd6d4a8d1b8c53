"""Counter-models: exact evaluation on seeded models of subgraphs, shrunk until they can be checked by hand."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import count, islice, pairwise
from math import prod
from typing import NamedTuple

import numpy as np

from docalc.data.model import Chances, Model, Response
from docalc.errors import DocalcError
from docalc.graph import twin
from docalc.graph.graph import Graph
from docalc.graph.masks import Mask, members
from docalc.graph.separation import Path
from docalc.graph.variables import Symbol, Value, Variable, settings_in
from docalc.language.claims import Claim, Independence, Monotone
from docalc.language.tree import Expr, Magnitude, Sum, Term, Use, definitions_in, magnitude
from docalc.solve.rewrite.bench import Budget, Exhausted, named_values

Link = tuple[str, str, bool]
"""An edge: its ends, and whether it is an arc."""

_TABULATED = 6
"""So many free symbols are tried at all their values, and the rest at seeded ones."""
_CELLS_PER_UNIT = 100


class Refutation(NamedTuple):
    model: Model
    at: tuple[tuple[Symbol, str], ...]
    numbers: tuple[Fraction, Fraction]


def refutation(
    graph: Graph, assumptions: Sequence[Claim], left: Expr, right: Expr, budget: Budget, paths: Iterable[Path | None]
) -> Refutation | None:
    """A positive model of a subgraph that implies the assumptions, in which the sides differ.

    A model of a subgraph is a model of the graph, with any mechanisms for the nodes that it leaves out. Where the
    whole graph is too dense to evaluate, the edges on the open `paths` are the ones kept.
    """
    search = _Search(graph, assumptions, left, right, budget)
    suspects = {frozenset(ends) for path in paths if path for ends in pairwise(path.nodes)}
    for seed, levels in enumerate((2, 3, 2, 3) * (3 if assumptions else 1)):
        for links in search.subgraphs(seed, levels, suspects):
            if found := search.compared(links, levels, seed):
                return search.shrunk(found, links, levels, seed)
    return None


def side_by_side(left: Fraction, right: Fraction) -> tuple[str, str]:
    """Two different numbers as text: fractions if they are short, else decimals that tell them apart."""

    def shown(number: Fraction, digits: int) -> str:
        if 10**6 % number.denominator == 0:
            return f"{float(number):.12g}"
        return str(number) if number.denominator < 1000 else f"about {float(number):.{digits}g}"

    for digits in range(4, 16):
        if f"{float(left):.{digits}g}" != f"{float(right):.{digits}g}":
            return shown(left, digits), shown(right, digits)
    return shown(left, 6), f"{'more' if right > left else 'less'} by a little"


@dataclass
class _Search:
    graph: Graph
    assumptions: Sequence[Claim]
    left: Expr
    right: Expr
    budget: Budget

    @cached_property
    def bodies(self) -> list[Expr]:
        return [self.left, self.right, *(d.body for d in definitions_in([self.left, self.right]))]

    @cached_property
    def terms(self) -> list[Term]:
        return [node for body in self.bodies for node in body.walk() if isinstance(node, Term)]

    @cached_property
    def named(self) -> dict[str, list[Value]]:
        """The nodes that the equation or the assumptions name, with the values that they are given."""
        named = named_values(self.bodies)
        variables = [event.variable for t in self.terms for event in t.outcomes | t.given]
        for node in (node for body in self.bodies for node in body.walk()):
            symbols = node.symbols if isinstance(node, Sum) else node.free if isinstance(node, Magnitude | Use) else ()
            variables += [Variable(symbol.node) for symbol in symbols]
        for claim in self.assumptions:
            if isinstance(claim, Monotone):
                variables += [Variable(claim.cause), Variable(claim.effect)]
            else:
                variables += [*claim.left, *claim.right, *claim.given, *(event.variable for event in claim.stated)]
        for name, world in variables:
            for node_name in (name, *(setting.node for setting in settings_in(world))):
                named.setdefault(node_name, [])
        return named

    def labels(self, node: str, levels: int) -> tuple[str, ...]:
        """The declared values; or else those stated, and numbers until there is room for every free symbol."""
        if node in self.graph.domains:
            return self.graph.domains[node]
        if not self.graph.mask(node) & (self.graph.measured | self.graph.marked["latent"]):
            return "0", "1"
        stated = [value for value in self.named.get(node, ()) if isinstance(value, str)]
        symbols = sum(symbol.node == node for symbol in self.left.free | self.right.free)
        spare = (label for label in map(str, count()) if label not in stated)
        size = max(levels if node in self.named else 2, symbols, len(stated) + levels - 2)
        return tuple(sorted([*stated, *islice(spare, size - len(stated))]))

    def subgraph(self, links: Sequence[Link], levels: int) -> Graph:
        """The named nodes and their ancestors, joined by these edges."""
        graph = self.graph.rewired([e[:2] for e in links if not e[2]], [e[:2] for e in links if e[2]])
        graph = graph.rewired(graph.directed, graph.bidirected, keep=graph.ancestors(graph.mask(self.named)))
        marks = {mark: graph.names(on) for mark, on in graph.marked.items()}
        domains = {node: self.labels(node, levels) for node in graph.nodes}
        return Graph(graph.directed, graph.bidirected, nodes=graph.nodes, marks=marks, domains=domains)

    def subgraphs(self, seed: int, levels: int, suspects: set[frozenset[str]]) -> Iterator[list[Link]]:
        """Edge sets that imply the assumptions and can be afforded: one, unless the graph must be thinned."""
        rng, whole = random.Random(seed), _links(self.graph)
        links = _links(self.subgraph(whole, levels))
        independences = [claim for claim in self.assumptions if isinstance(claim, Independence)]
        if not self.implied(links, independences):
            rng.shuffle(links)
            kept: list[Link] = []
            for link in links:
                kept += [link] if self.implied([*kept, link], independences) else []
            if not self.implied(links := kept, independences):
                return
        if self.cost(self.subgraph(links, levels)) <= self.budget.left // 16:
            yield links
            return
        for share in (0, 0.1, 0.3, 0.5, 0.7):
            thin = [
                e
                for e in links
                if frozenset(e[:2]) in suspects or {*e[:2]} <= self.named.keys() or rng.random() < share
            ]
            thin = thin if share else [link for link in thin if frozenset(link[:2]) in suspects]
            if self.cost(self.subgraph(thin, levels)) <= self.budget.left // 4:
                yield thin

    def implied(self, links: Sequence[Link], claims: Sequence[Independence]) -> bool:
        if not claims:
            return True
        self.budget.spend(len(claims) * (len(links) + len(self.graph.nodes)))
        graph = self.subgraph(links, 2)
        return all(twin.separation(graph, c.left, c.right, c.given, c.stated).holds for c in claims)

    def cost(self, graph: Graph) -> int:
        """The work of evaluating both sides, from the tables that eliminating nodes in a greedy order would build."""
        size = max(map(len, graph.domains.values()), default=2)
        worlds = max((len({event.world for event in t.outcomes | t.given}) for t in self.terms), default=1)
        families = [1 << k | parents | graph.siblings[k] for k, parents in enumerate(graph.parents)]
        cliques = {
            graph.mask(s.node for s in node.free) for body in self.bodies for node in body.walk() if not node.children
        }
        tables = sum(size ** family.bit_count() for family in families) * 16 * worlds
        cells = sum(size**width for width in _widths([*families, *cliques], len(families)))
        return (len(self.terms) + 2) * (4 + len(families) * worlds + (tables + cells * worlds**2) // _CELLS_PER_UNIT)

    def compared(self, links: Sequence[Link], levels: int, seed: int, *, plain: bool = False) -> Refutation | None:
        graph, rng = self.subgraph(links, levels), random.Random(seed)
        self.budget.spend(self.cost(graph))
        free = sorted(self.left.free | self.right.free)
        nodes = list(dict.fromkeys(symbol.node for symbol in free))[_TABULATED:]
        at: dict[Symbol, str] = {}
        # An undefined value, a label that is no number or a table past the limit: this model shows nothing.
        with suppress(DocalcError):
            crosses = not all(t.is_single_world for t in self.terms) or any(
                isinstance(c, Monotone) for c in self.assumptions
            )
            model = self.monotone(_plain_model(graph, rng, crosses) if plain else Model.random(graph, seed))
            for node in nodes:
                symbols = [symbol for symbol in free if symbol.node == node]
                at |= zip(symbols, rng.sample(graph.domains[node], len(symbols)), strict=False)
            gaps = model.values((self.left - self.right).substitute(at))
            if differing := [key for key, gap in gaps.items() if gap]:
                at |= zip(gaps.symbols, max(differing, key=lambda key: abs(gaps[key])), strict=True)
                one, other = (model.probability(side.substitute(at)) for side in (self.left, self.right))
                return Refutation(model, tuple(sorted(at.items())), (one, other)) if one != other else None
        return None

    def monotone(self, model: Model) -> Model:
        """Make every mechanism between a monotone cause and its effect rise with its inputs."""
        graph, domains, mechanisms = model.graph, dict(model.domains), dict(model.mechanisms)
        claims = [claim for claim in self.assumptions if isinstance(claim, Monotone)]
        for cause, effect in ((claim.cause, claim.effect) for claim in claims):
            for node in (cause, effect):
                domains[node] = tuple(sorted(domains[node], key=lambda label: magnitude(node, label)))
            between = graph.names(graph.descendants(graph.mask(cause)) & graph.ancestors(graph.mask(effect)))
            for node in between[1:]:
                inputs, table = mechanisms[node]
                for axis in (axis for axis, name in enumerate(inputs) if name in between):
                    table = np.sort(table, axis)
                mechanisms[node] = Response(inputs, table)
        return Model(graph, domains=domains, noise=model.noise, mechanisms=mechanisms) if claims else model

    def shrunk(self, found: Refutation, links: list[Link], levels: int, seed: int) -> Refutation:
        """Remove edges in ever smaller runs, and then look for round numbers, for as long as the budget lasts."""
        with suppress(Exhausted):
            run = len(links)
            while run:
                start = 0
                while start < len(links):
                    if smaller := self.compared(links[:start] + links[start + run :], levels, seed, plain=True):
                        kept = set(_links(smaller.model.graph))
                        found, start = smaller, sum(link in kept for link in links[:start])
                        links = [link for link in links if link in kept]
                    else:
                        start += run
                run = min(run // 2, len(links))
            tries = (self.compared(links, size, again, plain=True) for size in (2, levels) for again in range(4))
            found = next(filter(None, tries), found)
        return found


def _links(graph: Graph) -> list[Link]:
    return [*((*arrow, False) for arrow in graph.directed), *((*arc, True) for arc in graph.bidirected)]


def _widths(cliques: Iterable[Mask], size: int) -> Iterator[int]:
    """How many nodes each step of an elimination joins, taking nodes with few neighbours first."""
    near = [1 << position for position in range(size)]
    for clique in cliques:
        for position in members(clique):
            near[position] |= clique
    left = sorted(range(size), key=lambda position: near[position].bit_count())
    while left:
        left.remove(position := min(left[:32], key=lambda position: near[position].bit_count()))
        yield near[position].bit_count()
        for other in members(joined := near[position]):
            near[other] = (near[other] | joined) & ~(1 << position)


def _plain_model(graph: Graph, rng: random.Random, crosses_worlds: bool) -> Model:
    """Chances in tenths where they fit: probability tables, or a few response functions if worlds are crossed."""

    def chances(size: int) -> list[Fraction]:
        whole = 10 if size < 7 else 10 * size
        return [Fraction(b - a, whole) for a, b in pairwise([0, *sorted(rng.sample(range(1, whole), size - 1)), whole])]

    def unused(name: str) -> str:
        return unused(name + "*") if name in graph.index else name

    arcs = {unused(f"U[{a},{b}]"): (a, b) for a, b in graph.bidirected}
    noise = {name: [Fraction(1, 2)] * 2 for name in arcs}
    mechanisms: dict[str, Response | Chances] = {}
    for node in graph.names(graph.all & ~graph.marked["transport"]):
        inputs = (*graph.names(graph.parents[graph.index[node]]), *(name for name in arcs if node in arcs[name]))
        shape, size = [len(noise.get(name) or graph.domains[name]) for name in inputs], len(graph.domains[node])
        if crosses_worlds and inputs:
            rows = [[*range(size), *rng.choices(range(size), k=2)] for _ in range(prod(shape))]
            noise[own := unused(f"U[{node}]")] = chances(size + 2)
            mechanisms[node] = Response((*inputs, own), np.reshape(rows, (*shape, -1)))
        else:
            table = np.array([chances(size) for _ in range(prod(shape))], object)
            mechanisms[node] = Chances(inputs, table.reshape(*shape, size))
    return Model(graph, domains=graph.domains, noise=noise, mechanisms=mechanisms)
