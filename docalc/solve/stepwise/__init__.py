"""Deriving step by step: list what the last line allows, apply one, and so build a proof.

`places` visits each part of the line. There `ordinary` and `counterfactual` propose families of rewrites. Those are
only proposals: the kernel checks each, and one that holds is an `Application`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, combinations, islice, product
from typing import Any, Final

from docalc.calculus.kernel import Verdict, check
from docalc.calculus.proof import Proof
from docalc.calculus.rules import DO_RULES
from docalc.calculus.steps import Rule, Step
from docalc.display import Displayable
from docalc.errors import QueryError, listing, suggestion
from docalc.graph.graph import Graph, Names
from docalc.graph.separation import Separation
from docalc.language.claims import Claim
from docalc.language.parser import parse, parse_claims
from docalc.language.tree import Expr, Term
from docalc.solve.chain import Chain
from docalc.solve.stepwise.counterfactual import counterfactual
from docalc.solve.stepwise.ordinary import ordinary
from docalc.solve.stepwise.places import TOTAL_PROBABILITY, UN_NESTING, Family, Place, places

RULES: Final = (*(str(r) for r in Rule if r not in (Rule.LEMMA, Rule.DOMAIN)), TOTAL_PROBABILITY, UN_NESTING)
_COMPARED: Final = 200
_SHOWN: Final = 8


@dataclass(frozen=True, repr=False)
class Application(Displayable):
    """One use of a rule on some nodes. It rewrites `part` of the line, and the whole line becomes `result`.

    `separation` licenses it, if the rule needs one. `provisos` are cross-world terms that it takes to be positive.
    """

    rule: str
    nodes: tuple[str, ...]
    part: Expr
    result: Expr
    steps: tuple[Step, ...]
    separation: Separation | None = None
    provisos: tuple[Term, ...] = ()

    def __str__(self) -> str:
        on = f" on {listing(self.nodes)}" if self.nodes else ""
        since = f", since {self.separation.claim}" if self.separation is not None else ""
        provided = "".join(f", if {proviso} > 0" for proviso in self.provisos)
        return f"{self.rule}{on}: {self.result}{since}{provided}"

    def __repr__(self) -> str:
        return f"<{self}>"


@dataclass(frozen=True, repr=False)
class Derivation(Displayable):
    """A derivation in progress. `apply` gives a longer one, and leaves this one as it is."""

    proof: Proof

    @property
    def line(self) -> Expr:
        return self.proof.end

    def applications(
        self, rule: int | str | None = None, nodes: Names | None = None, *, on: str | Expr | None = None
    ) -> Iterator[Application]:
        """Every use of a rule that the last line allows, lazily: those on one node first, then on two, and so on.

        `rule` is 1, 2, 3 or one of `RULES`. `nodes` is the exact set that it moves, and `on` the part it rewrites.
        """
        return _Search(self, rule, nodes, on).applications()

    def apply(
        self,
        rule: int | str | Application,
        nodes: Names | None = None,
        *,
        on: str | Expr | None = None,
        to: str | Expr | None = None,
    ) -> Derivation:
        """Go on by a listed application, or by the one that fits the description. `to` is the next line.

        A use that stays within one world is meant, if there is one. If none fits, or several do, the `QueryError`
        gives the open path or lists them. "algebra" needs `to`, and is any rearrangement of sums and products.
        """
        if isinstance(rule, Application):
            if rule.steps[0].before != self.line:
                raise QueryError(f"That application is for the line {rule.steps[0].before}, not for {self.line}.")
            steps = rule.steps
            if refused := [verdict for verdict in self._verdicts(steps) if not verdict.holds]:
                raise QueryError(f"That application is for another graph or other assumptions: {refused[0].reason}.")
        else:
            search = _Search(self, _rule_named(rule), nodes, on)
            steps = search.only(None if to is None else parse(to, self.proof.graph)).steps
        return Derivation(replace(self.proof, steps=self.proof.steps + steps))

    def _verdicts(self, steps: Iterable[Step]) -> list[Verdict]:
        return [check(self.proof.graph, step, self.proof.assumptions) for step in steps]

    def __str__(self) -> str:
        return str(self.proof)

    __repr__ = __str__


def derive(graph: Graph, expr: str | Expr, *, assume: str | Claim | Iterable[str | Claim] = ()) -> Derivation:
    """Begin a derivation at an expression, under any assumed independence or monotonicity claims.

    >>> start = dc.derive(dc.Graph.parse("X -> Z -> Y; X <-> Y"), "P(z|do(x))")
    >>> list(start.applications(2))
    [<rule 2 on X: P(z|x), since Z ⫫ X in the graph without the arrows out of X>]
    >>> start.apply(2, "X").proof
    <Proof of P(z|do(x)) = P(z|x)>
    """
    start = parse(expr, graph)
    return Derivation(Proof(graph, start, assumptions=parse_claims(assume, graph)))


class _Search:
    """The applications that pass some filters, and why the first few others do not hold."""

    def __init__(self, derivation: Derivation, rule: object, nodes: Names | None, on: str | Expr | None) -> None:
        self.derivation, self.line, graph = derivation, derivation.line, derivation.proof.graph
        self.rule = None if rule is None else _rule_named(rule)
        self.nodes = None if nodes is None else graph.names(graph.mask(nodes))
        self.on = None if on is None else parse(on, graph)
        self.refusals: list[str] = []

    def _families(self) -> Iterator[tuple[Place, Family]]:
        proof = self.derivation.proof
        for proposals in (ordinary,) if self.rule in DO_RULES else (ordinary, counterfactual):
            for place in places(proof.graph, proof.assumptions, proof.start, self.line):
                for family in proposals(place):
                    is_there = self.on is None or self.on == (family.part or place.expr)
                    if is_there and self.rule in (None, family.rule):
                        yield place, family

    def applications(self) -> Iterator[Application]:
        seen: set[tuple[str, Expr]] = set()
        for application in self._by_size() if self.nodes is None else self._on_nodes(self.nodes):
            # Consistency can do all that exclusion does, and is listed only for the rest.
            rule = Rule.EXCLUSION if application.rule == Rule.CONSISTENCY else application.rule
            if (key := (rule, application.result)) not in seen:
                seen.add(key)
                yield application

    def _on_nodes(self, nodes: tuple[str, ...]) -> Iterator[Application]:
        for place, family in self._families():
            if family.choices.keys() >= set(nodes) and not (family.whole and len(family.choices) > len(nodes)):
                yield from self._tried(place, family, nodes) if nodes or family.whole else ()

    def _by_size(self) -> Iterator[Application]:
        """A rule that holds for a set holds for each of its nodes, so only nodes that pass alone are combined."""
        live = []
        for place, family in self._families():
            passed = []
            for node in family.choices if not family.whole or len(family.choices) == 1 else ():
                found = [] if node in family.hopeless else list(self._tried(place, family, (node,)))
                passed += [node] * bool(found)
                yield from found
            if family.whole and not family.choices:
                yield from self._tried(place, family, ())
            live.append((place, family, list(family.choices) if family.whole else passed))
        size = 2
        while live := [entry for entry in live if len(entry[2]) >= size]:
            for place, family, pool in live:
                for nodes in () if family.whole and len(pool) > size else combinations(pool, size):
                    yield from self._tried(place, family, nodes)
            size += 1

    def _tried(self, place: Place, family: Family, nodes: tuple[str, ...]) -> Iterator[Application]:
        for items in product(*(family.choices[node] for node in nodes)):
            if application := self._checked(place, family, nodes, family.make(frozenset[Any](items))):
                yield application

    def _checked(self, place: Place, family: Family, nodes: tuple[str, ...], local: Chain) -> Application | None:
        whole = Chain(self.line).extend(local, place.context).as_one_line()
        verdicts = self.derivation._verdicts(whole.steps)
        if refused := next((verdict for verdict in verdicts if not verdict.holds), None):
            if len(self.refusals) < _SHOWN:
                self.refusals.append(f"{refused.step.left} = {refused.step.right}: {refused.reason}")
            return None
        if not verdicts:
            return None
        separation = next((v.separation for v in verdicts if v.separation is not None), None)
        provisos = tuple(dict.fromkeys(chain.from_iterable(verdict.provisos for verdict in verdicts)))
        part = family.part or place.expr
        return Application(str(family.rule), nodes, part, whole.end, tuple(whole.steps), separation, provisos)

    def only(self, result: Expr | None) -> Application:
        """The one application that is meant."""
        if self.rule == Rule.ALGEBRA:
            return self._algebra(result)
        listed = islice(self.applications(), _COMPARED if result is None else 100 * _COMPARED)
        found = list(listed) if result is None else list(islice((a for a in listed if a.result == result), 1))
        found = [a for a in found if all(term.is_regular for term in a.steps[-1].right.terms())] or found
        if len(found) == 1:
            return found[0]
        described = f"{self.rule}{f' on {listing(self.nodes)}' if self.nodes else ''}"
        if found:
            raise QueryError(
                f"There are several uses of {described}. Choose with nodes, on= or to=.{_indented(map(str, found))}"
            )
        where = "" if self.on is None else f" at {self.on}"
        goal = "" if result is None else f" to give {result}"
        raise QueryError(f"{self.line} allows no use of {described}{where}{goal}.{_indented(self.refusals)}")

    def _algebra(self, result: Expr | None) -> Application:
        if result is None:
            raise QueryError('Say where algebra should lead, as in apply("algebra", to="sum_z P(z) P(y|z)").')
        step = Step(Rule.ALGEBRA, self.line, result)
        if not self.derivation._verdicts([step])[0].holds:
            raise QueryError(f"Algebra alone does not turn {self.line} into {result}.")
        return Application(str(Rule.ALGEBRA), (), self.line, result, (step,))


def _indented(lines: Iterable[str]) -> str:
    first = list(islice(lines, _SHOWN + 1))
    return "".join(f"\n  {line}" for line in first[:_SHOWN] + ["and more"] * (len(first) > _SHOWN))


def _rule_named(rule: object) -> str:
    name = " ".join(str(rule).lower().replace("marginaliz", "marginalis").split())
    name = f"rule {name}" if name.isdigit() else name
    if name not in RULES:
        known = f"The rules are {listing(RULES, len(RULES))}."
        raise QueryError(f"There is no rule {rule!r}. {known if name[-1:].isdigit() else suggestion(name, RULES)}")
    return name
