"""What a call asks about, the graphs to try it on, and when a program loses nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple, TypeVar

from docalc.data.domains import as_number
from docalc.errors import DataError, LimitError, QueryError, listing
from docalc.graph.graph import Graph
from docalc.graph.masks import Mask, members
from docalc.graph.variables import Setting, Variable, settings_in
from docalc.language.claims import Claim, Monotone
from docalc.language.sources import roles
from docalc.language.tree import Expr, Term
from docalc.solve.bounds import reduction
from docalc.solve.bounds.problem import Problem
from docalc.solve.bounds.sources import Source

Answer = TypeVar("Answer")


class Stage(NamedTuple):
    """A graph to build the program on, and what it gives up, if anything."""

    graph: Graph
    left_out: tuple[str, ...] = ()
    confounded: bool = False


class Question:
    """`graph` is the user's, projected onto the nodes that some source measures or that something names."""

    def __init__(self, graph: Graph, query: Expr, sources: Sequence[Term], claims: Sequence[Claim]) -> None:
        self.whole, self.query, self.sources, self.claims = graph, query, sources, claims
        seen = [_variables(source) for source in sources]
        asked = [variable for part in (*query.terms(), *claims) for variable in _variables(part)]
        asked += [Variable(symbol.node) for symbol in query.free]
        in_sources, in_query = _nodes(graph, [v for each in seen for v in each])[0], _nodes(graph, asked)[0]
        if latent := graph.names(in_query & graph.marked["latent"]):
            raise QueryError(
                f"{listing(latent)} is latent, so no data bound it. Remove its [latent] mark, or ask without it."
            )
        if missing := graph.names(in_query & graph.measured & ~in_sources):
            raise DataError(f"The data have no column {listing(missing)}, which the query or an assumption names.")
        self.graph = reduction.onto(graph, in_sources | in_query)
        own = [Source(self.graph, source) for source in sources]
        self._named, self._treated = _nodes(self.graph, asked)
        for source in sources:
            _, do, given = roles(self.graph, source)
            self._named |= do | given
        self.is_plain = len(own) == 1 and own[0].outcomes == self.graph.all
        """Whether there is just one table, of all the nodes."""
        # A source that is no product of c-factors is expanded like a term of the query.
        expanded = [v for source, each in zip(own, seen, strict=True) if not source.factorises for v in each]
        named, treated = _nodes(self.graph, asked + expanded)
        is_reducible = not expanded or any(s.outcomes == self.graph.measured and s.factorises for s in own)
        self._needed = reduction.needed(self.graph, self._named | named, treated) if is_reducible else self.graph.all

    def answers(self, solve: Callable[[Stage], Answer]) -> Iterator[Answer]:
        """One for each graph whose program is within the limits, finest first. Bounds on any of them hold."""
        answered = False
        for kept in reduction.subsets(self.graph, self._named, self._needed):
            with suppress(LimitError):
                yield solve(Stage(reduction.onto(self.graph, kept), self.graph.names(self._needed & ~kept)))
                answered = True
        if not answered:
            try:
                yield solve(self.coarsest)
            except LimitError as error:
                raise LimitError(f"{error} A query over fewer nodes, values or worlds needs less.") from None

    @cached_property
    def coarsest(self) -> Stage:
        return Stage(reduction.all_confounded(reduction.onto(self.graph, self._named)), confounded=True)

    def pooled(self, graph: Graph) -> Graph:
        """The stage's graph, with its covariates as one table if there is a joint one."""
        treated = graph.mask(self.graph.names(self._treated))
        return reduction.with_joint_covariates(graph, treated) if self.is_plain else graph

    def intact(self, graph: Graph) -> Mask:
        """The nodes of a reduced graph whose districts have the same members and parents as before."""

        def surroundings(within: Graph, node: str) -> tuple[set[str], set[str]]:
            position = within.index[node]
            return set(within.names(within.parents[position])), set(within.names(within.siblings[position]))

        changed = (node for node in graph.order if surroundings(graph, node) != surroundings(self.graph, node))
        return graph.all & ~graph.district(graph.mask(changed))

    def constrained(self, graph: Graph, open_nodes: Mask) -> Mask:
        """The nodes that get unknowns: the open ones, and those for which some data would fit no model."""
        if not self.is_plain:
            return graph.all
        return open_nodes | sum(1 << position for position in members(self.intact(graph)) if graph.siblings[position])

    @cached_property
    def freedom(self) -> str | None:
        """Why a free distribution of response types for each district may be no model of the graph; else None."""
        graph, whole = self.graph, self.whole
        if graph.marked["selection"]:
            return "selection nodes are involved"
        hidden = whole.all & ~whole.mask(graph.nodes) & ~whole.marked["transport"]
        finite = whole.mask(whole.domains) | whole.marked["selection"]
        if narrow := whole.names(hidden & finite & whole.ancestors(whole.all & ~hidden)):
            return f"the hidden {listing(narrow)} may have too few values"
        for district in map(graph.names, graph.districts(graph.all)):
            if not reduction.cover(whole, hidden, whole.mask(district)):
                return f"no one hidden parent covers the district {{{listing(district)}}}"
        return None

    def doubt(self, stage: Stage, problem: Problem, open_nodes: Mask) -> str | None:
        """Why a solution of this program may be no model of the graph that fits the data; else None."""
        if stage.confounded:
            return "the program was too large unless all nodes were taken to be confounded"
        if stage.left_out:
            return f"{listing(stage.left_out)} had to be left out of the program"
        if self.freedom:
            return self.freedom
        if changed := problem.graph.names(open_nodes & ~self.intact(problem.graph)):
            return f"the data leave the mechanism of {listing(changed)} open, and its causes were merged"
        unknown = (source for source in problem.evidence.sources if not problem.knows_strata(source))
        return next((f"the sizes of the strata of {source.whole} are not known" for source in unknown), None)

    def notes(self, doubt: str | None, weakened: Iterable[object] = ()) -> tuple[str, ...]:
        """`weakened` are the reasons of the constraints that were left out."""
        unused = listing(dict.fromkeys(str(reason) for reason in weakened if isinstance(reason, Claim)))
        unseen = listing(node for node in self.whole.observed if node not in self.graph.index)
        ordered = (node for c in self.claims if isinstance(c, Monotone) for node in (c.cause, c.effect))
        declared = {node: self.graph.domains.get(node, ()) for node in ordered}
        orders = "; ".join(
            f"{node} as {' < '.join(values)}" for node, values in declared.items() if None in map(as_number, values)
        )
        notes = {
            "Narrower bounds may hold": doubt,
            "Not used in full": unused,
            "monotone orders values as declared": orders,
            "Not in the data": unseen,
        }
        return tuple(f"{heading}: {text}." for heading, text in notes.items() if text)


def _variables(part: Term | Claim) -> list[Variable]:
    if isinstance(part, Term):
        return [event.variable for events in part.in_worlds() for event in events]
    if isinstance(part, Monotone):
        return [Variable(part.effect, frozenset([Setting(part.cause, "")]))]
    return [*part.left, *part.right, *part.given, *(event.variable for event in part.stated)]


def _nodes(graph: Graph, variables: list[Variable]) -> tuple[Mask, Mask]:
    """All the nodes that the variables name, and those that they set."""
    named = graph.mask(node for node, _ in variables)
    treated = graph.mask(s.node for world in {world for _, world in variables} for s in settings_in(world))
    return named | treated, treated | named & graph.marked["transport"]
