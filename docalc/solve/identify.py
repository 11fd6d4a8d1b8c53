"""`identify`: a formula with its proof, or the reason why there is none."""

from __future__ import annotations

from collections.abc import Iterable, Set
from contextlib import suppress
from enum import StrEnum
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Final

from docalc.calculus.proof import Lemma, Proof
from docalc.display import Displayable
from docalc.errors import DocalcError, QueryError
from docalc.graph.graph import Graph, require_graph
from docalc.graph.variables import Event, Setting, Symbol, joined
from docalc.language.parser import parse
from docalc.language.sources import provider, read_source
from docalc.language.tree import Expr, Term
from docalc.solve.identification.effects import DEFAULT_BUDGET, Given, Sources
from docalc.solve.identification.method import method_of
from docalc.solve.identification.routes import Router
from docalc.solve.identification.verdict import overall_witness
from docalc.solve.identification.witnesses import Witness

if TYPE_CHECKING:
    from docalc.solve.counterexample import Counterexample


class Status(StrEnum):
    IDENTIFIED = "identified"
    UNIDENTIFIABLE = "unidentifiable"
    UNDECIDED = "undecided"


class Identification(Displayable):
    """The answer of `identify`. It has a `formula` and a `proof` if it is identified, and else a `witness`."""

    def __init__(self, sources: Sources, query: Expr) -> None:
        self.graph: Final = sources.graph
        self.query: Final = query
        self._sources, self._router = sources, Router(sources, query)
        self._route = self._router.route(query)
        failures = self._router.failures
        self.witness: Witness | None = overall_witness(self.graph, self._route.formula, failures) if failures else None
        if self.witness and not self.witness.conclusive and not isinstance(query, Term):
            self._settle(failures[0].witness)
        self.formula: Final[Expr | None] = None if self.witness else self._route.formula

    def _settle(self, of_one_term: Witness) -> None:
        """Failing terms may cancel. Two models that differ on the whole expression show that they do not."""
        if route := self._router.after_cancelling():
            self._route, self.witness = route, None
        elif of_one_term.conclusive and self._sources.given is None:
            with suppress(DocalcError):
                self.counterexample()
                self.witness = of_one_term

    @property
    def status(self) -> Status:
        if self.witness is None:
            return Status.IDENTIFIED
        return Status.UNIDENTIFIABLE if self.witness.conclusive else Status.UNDECIDED

    @cached_property
    def proof(self) -> Proof | None:
        """The steps from the query to the formula, built when first asked for and replayed by the kernel."""
        if self.formula is None:
            return None
        lemmas: list[Lemma] = []
        steps = self._route.prove(lemmas).steps
        proof = Proof(self.graph, self.query, tuple(steps), tuple(lemmas))
        if not proof.holds or proof.end != self.formula:
            reason = next((verdict.reason for verdict in proof.verdicts if not verdict.holds), "it ends elsewhere")
            raise AssertionError(f"docalc has a fault: the kernel refuses its proof for {self.query}, as {reason}.")
        return proof

    @property
    def method(self) -> str | None:
        """How the formula was found, such as "back-door over {W, Z}"."""
        if self.formula is None:
            return None
        if self._router.crosses_worlds:
            return "counterfactual factorisation"
        return (
            "; ".join(dict.fromkeys(method_of(self.graph, plan) for plan in self._router.plans)) or "the data as given"
        )

    @property
    def arbitrary(self) -> tuple[Symbol, ...]:
        """The free symbols of the formula that its value does not depend on."""
        return () if self.formula is None else tuple(sorted(self.formula.free - self.query.free))

    @property
    def sources(self) -> tuple[Term, ...]:
        """The terms that were given; none if every experiment was."""
        return self._sources.terms

    @property
    def provenance(self) -> dict[Term, Term]:
        """For each term of the formula, the listed source that gives it."""
        if self.formula is None or not isinstance(self._sources.given, tuple):
            return {}
        return {t: source for t in self.formula.terms() if (source := provider(self.graph, self.sources, t))}

    def counterexample(self) -> Counterexample:
        """Two positive models of the graph that agree on all that is observed, and differ on the query."""
        from docalc.solve.counterexample import counterexample

        return counterexample(self)

    def __str__(self) -> str:
        if self.formula is None:
            return f"{self.query} is {self.status}.\n{self.witness}"
        any_value = f"   for any {joined(self.arbitrary, ', ')}" if self.arbitrary else ""
        origins = "".join(f"\n  {term} from {source}" for term, source in self.provenance.items())
        return f"{self.query} = {self.formula}{any_value}\nMethod: {self.method}{origins}"

    def __repr__(self) -> str:
        return str(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(identify, given=self._sources.given, budget=self._sources.budget), (self.graph, self.query)


def identify(
    graph: Graph,
    query: str | Expr | None = None,
    *,
    given: str | Iterable[str | Expr] | None = None,
    budget: int = DEFAULT_BUDGET,
) -> Identification:
    """Write the query with only what the sources provide, or show that it cannot be done.

    The query is any expression, by default the effect of the graph's exposure on its outcome. `given` lists the
    sources, or is "experiments" for all of them; by default there is one, the joint of the observed nodes. From
    joints the answer is decided in polynomial time. From other sources a search derives at most `budget` terms.

    >>> print(dc.identify(dc.Graph.parse("X -> Z -> Y; X <-> Y"), "P(y|do(x))"))
    P(y|do(x)) = sum_z P(z|x) sum_x' P(y|x',z) P(x')
    Method: front-door through {Z}
    """
    parsed = marked_effect(graph) if query is None else parse(query, graph)
    return Identification(Sources(graph, None if given is None else _sources(graph, given), budget), parsed)


def marked_effect(graph: Graph) -> Term:
    """P(outcome|do(exposure)), by the graph's marks."""
    if not (require_graph(graph).exposure and graph.outcome):
        raise QueryError("There is no query. Give one, or mark nodes of the graph [exposure] and [outcome].")
    outcomes = frozenset(Event(node, Symbol(node)) for node in graph.outcome)
    return Term(outcomes, do=frozenset(Setting(node, Symbol(node)) for node in graph.exposure))


def _sources(graph: Graph, given: str | Iterable[str | Expr]) -> Given:
    if given == "experiments":
        return "experiments"
    listed = [given] if isinstance(given, str) or not isinstance(given, Iterable) else given
    # A set has no order of its own, and the order of the sources chooses between formulas.
    sources = tuple(
        read_source(graph, written) for written in (sorted(listed, key=str) if isinstance(listed, Set) else listed)
    )
    if not sources:
        raise QueryError("The list of sources is empty. Leave it out to use the joint of the observed nodes.")
    return sources
