"""Counter-models: exact evaluation on seeded models of subgraphs, shrunk until they can be checked by hand."""

from __future__ import annotations

import random
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from itertools import count, islice, pairwise
from typing import NamedTuple

from docalc.data.model import Model
from docalc.errors import DocalcError
from docalc.graph import twin
from docalc.graph.graph import Graph
from docalc.graph.separation import Path
from docalc.graph.variables import Symbol, Value, Variable, settings_in
from docalc.language.claims import Claim, Independence, Monotone
from docalc.language.tree import Expr, Magnitude, Sum, Term, Use
from docalc.solve.rewrite.bench import Bench, Budget, Exhausted, everywhere, named_values
from docalc.solve.rewrite.shorten import trimmed
from docalc.solve.verify.coincidences import holds, tuned, tuning_nodes
from docalc.solve.verify.models import cost, made_monotone, nodes_of, plain_model

Link = tuple[str, str, bool]
"""An edge: its ends, and whether it is an arc."""

_TABULATED = 5
"""So many nodes' free symbols are tried at all their values, and the rest at seeded ones."""
_CHEAP = 1500
_SHRINKING = 12_000
_TRIES = [(2, False), (3, False)] * 2
"""For each model, its number of values, and whether assumed independences may hold in it by coincidence."""
_UNDER_ASSUMPTIONS = [(2, False), (2, True), (3, False), (2, True)] * 3 + [(3, True)]


class Refutation(NamedTuple):
    model: Model
    at: tuple[tuple[Symbol, str], ...]
    numbers: tuple[Fraction, Fraction]


def refutation(
    graph: Graph,
    assumptions: Sequence[Claim],
    left: Expr,
    right: Expr,
    paths: Iterable[Path | None],
    budget: Budget,
    *,
    glance: bool = False,
) -> Refutation | None:
    """A positive model of a subgraph, in which the assumptions hold and the sides differ.

    A model of a subgraph is a model of the graph, with any mechanisms for the nodes that it leaves out. Where the
    whole graph is too dense to evaluate, it is thinned at random, but for the edges on the open `paths`.
    A `glance` tries only the first model.
    """
    search, too_dense = _Search(graph, assumptions, left, right, budget), False
    suspects = {frozenset(ends) for path in paths if path for ends in pairwise(path.nodes)}
    for seed, (levels, by_coincidence) in enumerate(
        (_UNDER_ASSUMPTIONS if assumptions else _TRIES)[: 1 if glance else None]
    ):
        rng = random.Random(seed)
        claims = search.untunable if by_coincidence else search.independences
        if (links := search.links(rng, claims)) is None:
            continue
        for share in (1, 0, 0.15, 0.3, 0.5, 0.7):
            thin = [link for link in links if frozenset(link[:2]) in suspects or rng.random() < share]
            try:
                if found := search.compared(thin, levels, seed):
                    return search.shrunk(found, levels, seed)
            except _TooDense:
                too_dense = True
                continue
            if share == 1:
                break
    if too_dense:
        raise Exhausted
    return None


class _TooDense(Exception):
    """One evaluation would take too much of the budget."""


class _Search:
    """`sides` are the two expressions less the conditions that no model still to be tried depends on."""

    def __init__(self, graph: Graph, assumptions: Sequence[Claim], left: Expr, right: Expr, budget: Budget) -> None:
        self.graph, self.assumptions, self.budget = graph, assumptions, budget
        self.nodes, self.free = nodes_of(left, right), sorted(left.free | right.free)
        self.monotone = [claim for claim in assumptions if isinstance(claim, Monotone)]
        self.independences = [claim for claim in assumptions if isinstance(claim, Independence)]
        self.untunable = [part for c in self.independences for node, part in tuning_nodes(graph, c) if node is None]
        self.crosses_worlds = any(isinstance(node, Term) and not node.is_single_world for node in self.nodes)
        self.sides: Sequence[Expr] = left, right
        self.whole = self.subgraph(_links(graph), 2)
        self.sides = self.narrowed(self.whole)

    @cached_property
    def named(self) -> dict[str, list[Value]]:
        """The nodes that the equation or the assumptions name, with the values that they are given."""
        named = named_values(node for node in self.nodes if not node.children)
        variables = [event.variable for t in self.nodes if isinstance(t, Term) for event in t.outcomes | t.given]
        for node in self.nodes:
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
        symbols = sum(symbol.node == node for symbol in self.free)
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

    def links(self, rng: random.Random, claims: Sequence[Independence]) -> list[Link] | None:
        """As many edges as the claims allow. None if no subgraph implies them."""

        def implied(links: Sequence[Link]) -> bool:
            return not claims or not self.unimplied(self.subgraph(links, 2), claims)

        links, kept = _links(self.whole), list[Link]()
        if implied(links):
            return links
        for link in rng.sample(links, len(links)):
            kept += [link] if implied([*kept, link]) else []
        return kept if implied(kept) else None

    def unimplied(self, graph: Graph, claims: Sequence[Independence]) -> list[Independence]:
        self.budget.spend(len(claims) * (len(graph.directed) + len(graph.bidirected) + len(self.graph.nodes)))
        return [c for c in claims if not twin.separation(graph, c.left, c.right, c.given, c.stated).holds]

    def model(self, graph: Graph, seed: int, claims: Sequence[Independence], *, plain: bool) -> Model | None:
        """A seeded model that is monotone where that is assumed, and is tuned towards the claims."""
        by_node: dict[str, list[Independence]] = {}
        for node, part in (pair for claim in claims for pair in tuning_nodes(graph, claim)):
            if node is not None and self.unimplied(graph, [part]):
                by_node.setdefault(node, []).append(part)
        if plain or claims:
            functional = self.crosses_worlds or bool(self.monotone or claims)
            start = plain_model(graph, random.Random(seed), functional, by_node)
        else:
            start = Model.random(graph, seed)
        model: Model | None = made_monotone(start, self.monotone, self.graph)
        for node in graph.names(graph.mask(by_node)):
            model = model and tuned(model, node, by_node[node], self.budget)
        return model

    def narrowed(self, graph: Graph) -> Sequence[Expr]:
        """The sides, in terms that the kernel finds equal in this graph, if that is needed to keep tables small."""
        self.budget.spend(len(graph.nodes))
        if cost(graph, *self.sides) <= _CHEAP:
            return self.sides
        bench = Bench(graph, self.budget)
        return [
            everywhere(bench, side, lambda b, t: trimmed(b, t) if t.is_regular else None).end for side in self.sides
        ]

    def compared(self, links: Sequence[Link], levels: int, seed: int, *, plain: bool = False) -> Refutation | None:
        graph, rng = self.subgraph(links, levels), random.Random(seed)
        left, right = sides = self.narrowed(graph)
        if (work := cost(graph, left, right)) > self.budget.left // 4:
            raise _TooDense
        self.budget.spend(work)
        tabulated = list(dict.fromkeys(symbol.node for symbol in sorted(left.free | right.free)))[:_TABULATED]
        at, claims = dict[Symbol, str](), self.unimplied(graph, self.independences)
        # An undefined value, a label that is no number or a table past the limit: this model shows nothing.
        with suppress(DocalcError):
            if (model := self.model(graph, seed, claims, plain=plain)) is None:
                return None
            self.complete(at, [symbol for symbol in self.free if symbol.node not in tabulated], graph, rng)
            gaps = model.values((left - right).substitute(at))
            if differing := [key for key, gap in gaps.items() if gap]:
                at |= zip(gaps.symbols, max(differing, key=lambda key: abs(gaps[key])), strict=True)
                self.complete(at, self.free, graph, rng)
                one, other = (model.probability(side.substitute(at)) for side in sides)
                if one != other and all(holds(model, claim, self.budget) for claim in claims):
                    self.sides = sides
                    return Refutation(model, tuple(sorted(at.items())), (one, other))
        return None

    @staticmethod
    def complete(at: dict[Symbol, str], symbols: Sequence[Symbol], graph: Graph, rng: random.Random) -> None:
        """Give each symbol that has no value one that no other symbol of its node has."""
        for symbol in symbols:
            if symbol not in at:
                taken = {label for other, label in at.items() if other.node == symbol.node}
                at[symbol] = rng.choice([label for label in graph.domains[symbol.node] if label not in taken])

    def shrunk(self, found: Refutation, levels: int, seed: int) -> Refutation:
        """Remove edges in ever smaller runs, and then look for round numbers, for a small part of the budget."""
        self.budget.left = min(self.budget.left, _SHRINKING + 8 * cost(found.model.graph, *self.sides))
        links = _links(found.model.graph)
        with suppress(Exhausted, _TooDense):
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
