"""The verdict on one equation: look for a proof, replay it, and failing that look for a counter-model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple, TypeVar

from docalc.calculus.kernel import Verdict, replay
from docalc.calculus.proof import Lemma, Proof
from docalc.calculus.steps import Refusal, Rule, Step
from docalc.errors import LimitError
from docalc.graph.graph import Graph
from docalc.language.claims import Claim
from docalc.language.tree import ONE, ZERO, Expr, Ratio, Sum, Term, factors_of, term
from docalc.solve.rewrite.bench import Bench, Budget, Exhausted, weight
from docalc.solve.rewrite.normal import with_latents
from docalc.solve.verify import reasons
from docalc.solve.verify.citations import LAWS, Citation
from docalc.solve.verify.matching import Matcher, Tactic
from docalc.solve.verify.report import CheckedStep, Status
from docalc.solve.verify.tactics import LEAP, SHORT, SIMPLIFYING, WHEN_CITED, has_arithmetic

Found = TypeVar("Found")
_SMALL = 40
"""Up to this weight, a step that simplifying explains is spared the normal form, whose proofs are long."""
_HURRIED = 3000
"""The budget of an attempt that another may make needless."""
_PATIENCE = 2
"""Once so many budgets are wasted, later steps are hurried: many hard steps then cost little more than one."""
_READING = 40
"""Each attempt may read its own equation this many times before it draws on the budget."""


class Proved(NamedTuple):
    """A lemma, the graph that its steps are in, and what they take to be positive."""

    lemma: Lemma
    graph: Graph
    provisos: tuple[Term, ...]


@dataclass
class Judge:
    """What all the steps of a derivation share."""

    graph: Graph
    assumptions: tuple[Claim, ...]
    budget: int
    proved: dict[str, Proved] = field(default_factory=dict)
    wasted: int = 0
    """The work of the long attempts that settled nothing."""

    @cached_property
    def explicit(self) -> Graph:
        return with_latents(self.graph)

    def check(self, left: Expr, right: Expr, citation: Citation | None = None) -> CheckedStep:
        is_patient = self.wasted < _PATIENCE * self.budget
        trial = _Trial(self, left, right, self.budget if is_patient else min(self.budget, _HURRIED))
        if citation is None:
            return trial.uncited()
        found = trial.cited(citation)
        if found is not None and citation.licenses(found.proof):
            return found
        refusal, finished = trial.refusal(citation.named), not trial.stopped
        step = trial.uncited() if found is None else found
        if citation.licenses(step.proof):
            return step
        why = f"{refusal.step.rule} does not apply, as {reasons.refused(refusal)}" if refusal else ""
        failed = refusal.separation if refusal else step.failed
        # Between worlds the search is incomplete, and a leap does not show that other rules are needed.
        is_unsure = trial.leapt and not citation.named.isdisjoint(WHEN_CITED) and not failed
        if step and finished and not is_unsure:
            has_a_part = step.proof and not failed and any(s.rule in citation.named - LAWS for s in step.proof.steps)
            fault = " alone" if has_a_part else f": {why}" if why else ""
            reason = f"true, but not by the cited rule{fault}. It follows {step.reason}"
            return replace(step, status=Status.INVALID, reason=reason, failed=failed)
        if step:
            return replace(step, status=Status.UNDECIDED, reason=f"true, but {trial.tried}. It follows {step.reason}")
        if step.status is Status.UNDECIDED and refusal and finished:
            reason = f"{why}. Whether the equation holds is undecided: {step.reason}"
            return replace(step, status=Status.INVALID, reason=reason, failed=failed)
        return trial.refuted(step, refusal) if refusal and step.model else step


@dataclass
class _Trial:
    """The attempts on one equation."""

    judge: Judge
    left: Expr
    right: Expr
    budget: int
    refusals: list[Verdict] = field(default_factory=list)
    ran_out: dict[str, bool] = field(default_factory=dict)
    leapt: bool = False

    @property
    def stopped(self) -> list[str]:
        return [name for name, stopped in self.ran_out.items() if stopped]

    @cached_property
    def reading(self) -> int:
        return _READING * (weight(self.left) + weight(self.right))

    def funded(self, name: str, search: Callable[[Budget], Found | None], *, hurried: bool = False) -> Found | None:
        """Run one search within its budget, and record how it failed."""
        granted = min(self.budget, _HURRIED) if hurried else self.budget
        budget = Budget(self.reading + granted)
        try:
            if (found := search(budget)) is not None:
                return found
        except (Exhausted, LimitError):
            budget.left = -1
        except Refusal:
            pass
        self.ran_out[name] = budget.left < 0
        self.judge.wasted += max(0, granted - budget.left - _HURRIED)
        return None

    @property
    def tried(self) -> str:
        cut = ", all that earlier steps left," * (self.budget < self.judge.budget)
        ran_out = (
            f"the budget of {self.budget:,}{cut} ran out on {reasons.listed(self.stopped)}" if self.stopped else ""
        )
        finished = [name for name, stopped in self.ran_out.items() if not stopped]
        nothing = f"nothing came of {reasons.listed(finished)}" if finished else ""
        return "; ".join(filter(None, [nothing, ran_out]))

    def cited(self, citation: Citation) -> CheckedStep | None:
        tactics = (*SHORT, *(tactic for rule, tactic in WHEN_CITED.items() if rule in citation.named))
        return self.attempt("the cited rules", tactics, citation) or self.simplifying(citation)

    def simplifying(self, citation: Citation | None = None) -> CheckedStep | None:
        if weight(self.left) + weight(self.right) > _SMALL:
            return None
        count = len(self.refusals)
        found = self.attempt("simplifying", SIMPLIFYING, citation, hurried=True)
        del self.refusals[count:]
        self.ran_out.pop("simplifying", None)
        return found

    def leap(self, *, hurried: bool = False) -> CheckedStep | None:
        """The normal form, unless a proof that is easier to read can be had."""
        found = self.attempt("the normal form", LEAP, hurried=hurried)
        simpler = found and self.simplifying()
        self.leapt = bool(found) and not simpler
        return simpler or found

    def uncited(self) -> CheckedStep:
        # Spelling out declared domains is exponential, so there a false equation is not given the whole budget first.
        hurried = bool(self.judge.graph.domains) and self.budget > _HURRIED
        if found := self.attempt("the rules", SHORT, hurried=hurried):
            return found
        written = {*self.left.terms(), *self.right.terms()}
        blocked = [v for v in self.refusals if v.separation is not None and written & {v.step.left, v.step.right}]
        refute = partial(self.counter_model, blocked[0] if blocked else None)
        stages: list[Callable[[], CheckedStep | None]] = [partial(self.leap, hurried=hurried), refute]
        if blocked and written >= {blocked[0].step.left, blocked[0].step.right}:
            # The step has the form of one rule, whose path is open: most likely it is false.
            stages.reverse()
        elif self.judge.assumptions or has_arithmetic(self.left, self.right):
            # Here the normal form costs much more than a look at one model.
            stages.insert(0, partial(refute, glance=True))
        stages += [self.simplifying]
        if hurried:
            stages += [lambda: (self.attempt("the rules", SHORT) or self.leap()) if self.stopped else None]
        for stage in stages:
            if (found := stage()) is not None:
                return found
        if divisor := self.impossible_divisor():
            return CheckedStep(Status.INVALID, f"it divides by {divisor}, which is 0.", self.left, self.right)
        stuck = self.refusal(frozenset({Rule.CANCELLING}))
        reason = f"{self.tried}." + (f" Cancelling was refused, as {stuck.reason}." if stuck else "")
        return CheckedStep(Status.UNDECIDED, reason, self.left, self.right)

    def impossible_divisor(self) -> Expr | None:
        """A denominator or condition that is 0 in every model, whatever values its symbols have."""
        nodes = [node for side in (self.left, self.right) for node in side.walk()]
        divisors = [f for node in nodes if isinstance(node, Ratio) for f in factors_of(node.denominator)]
        divisors += [term(node.given, (), node.do) for node in nodes if isinstance(node, Term) and node.given]
        bound = frozenset(symbol for node in nodes if isinstance(node, Sum) for symbol in node.symbols)
        bench = Bench(self.judge.graph, Budget(self.reading), assumptions=self.judge.assumptions, bound=bound)
        with suppress(Exhausted, LimitError, Refusal):
            for divisor in divisors:
                if bench.any_step((Rule.CONSISTENCY, Rule.ASSUMPTION, Rule.ALGEBRA), divisor, ZERO):
                    return divisor
        return None

    def attempt(
        self, name: str, tactics: Sequence[Tactic], citation: Citation | None = None, *, hurried: bool = False
    ) -> CheckedStep | None:
        """A valid step, if the tactics find a chain and the kernel accepts the whole of it."""
        judge, leap = self.judge, tactics is LEAP
        graph = judge.explicit if leap else judge.graph
        rules, names = (citation.allowed, citation.lemmas) if citation else (frozenset(Rule), tuple(judge.proved))
        ends = {name: (judge.proved[name].lemma.start, judge.proved[name].lemma.end) for name in names}

        def search(budget: Budget) -> CheckedStep | None:
            bench = Bench(graph, budget, rules, judge.assumptions, ends, refusals=self.refusals)
            if not (chain := Matcher(tactics).match(bench, self.left, self.right)):
                return None
            steps = tuple(chain.steps)
            verdicts = replay(graph, self.left, steps, judge.assumptions, ends)
            accepted = all(verdict.holds for verdict in verdicts) and Lemma("", self.left, steps).end == self.right
            return self._valid(graph, steps, verdicts, leap) if accepted else None

        return self.funded(name, search, hurried=hurried)

    def _valid(self, graph: Graph, steps: tuple[Step, ...], verdicts: list[Verdict], leap: bool) -> CheckedStep:
        judge = self.judge
        provisos = [proviso for verdict in verdicts for proviso in verdict.provisos]
        cited = [step for step in steps if step.rule is Rule.LEMMA]
        for step in cited:
            inherited = (p.substitute(dict(step.values)) for p in judge.proved[str(step.source)].provisos)
            provisos += [proviso for proviso in inherited if isinstance(proviso, Term)]
        earlier = judge.proved.values() if cited else ()
        graph = next((p.graph for p in earlier if p.graph is not judge.graph), graph)
        proof = Proof(graph, self.left, steps, tuple(p.lemma for p in earlier), judge.assumptions)
        separations = tuple(dict.fromkeys(v.separation for v in verdicts if v.separation is not None))
        unique = tuple(dict.fromkeys(provisos))
        reason = reasons.by_leap(judge.graph, steps) if leap else reasons.by_rules(steps, separations)
        reason += f", provided that {' and '.join(f'{p} > 0' for p in unique)}." if unique else "."
        return CheckedStep(
            Status.VALID, reason, self.left, self.right, proof=proof, separations=separations, provisos=unique
        )

    def refusal(self, rules: frozenset[Rule]) -> Verdict | None:
        """The first failed use of these rules, preferring one with an open path, and consistency to exclusion."""
        # The search asks of many terms whether they are 0 or 1, which the writer need not have claimed.
        unclaimed = {ZERO, ONE} - {
            node for side in (self.left, self.right) for node in side.walk() if not node.children
        }
        failures = [
            v
            for v in self.refusals
            if v.step.rule in rules and not (isinstance(v.step.left, Term) and v.step.right in unclaimed)
        ]
        return min(failures, key=lambda v: (v.separation is None, v.step.rule is Rule.EXCLUSION), default=None)

    def counter_model(self, refusal: Verdict | None, *, glance: bool = False) -> CheckedStep | None:
        from docalc.solve.verify.refutation import refutation

        paths = [v.separation.path for v in self.refusals[:8] if v.separation is not None]
        search = partial(
            refutation, self.judge.graph, self.judge.assumptions, self.left, self.right, paths, glance=glance
        )
        if (found := self.funded("a search for a counter-model", search)) is None:
            return None
        model, at, numbers = found
        step = CheckedStep(Status.INVALID, "", self.left, self.right, model=model, numbers=numbers, at=at)
        return self.refuted(step, refusal)

    def refuted(self, step: CheckedStep, refusal: Verdict | None) -> CheckedStep:
        return replace(step, reason=reasons.false(step, refusal), failed=refusal.separation if refusal else None)
