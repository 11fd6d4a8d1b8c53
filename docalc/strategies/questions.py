"""Questions about a graph, built by a series of choices in which the first option is always the simplest."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypeVar

from docalc.errors import QueryError
from docalc.graph.graph import Graph
from docalc.graph.variables import Event, Setting, Symbol, Value, Variable, World, joined
from docalc.graph.worlds import Worlds
from docalc.language.claims import Independence
from docalc.language.tree import Term, term

Option = TypeVar("Option")


class Choose(Protocol):
    def __call__(self, options: Sequence[Option], /) -> Option: ...


class RuleInstance(NamedTuple):
    """Disjoint sets of nodes, of which y and z are not empty, named as in `docalc.rule`."""

    y: tuple[str, ...]
    z: tuple[str, ...]
    x: tuple[str, ...] = ()
    w: tuple[str, ...] = ()

    def term(self, *, do: Sequence[str] = (), given: Sequence[str] = ()) -> Term:
        """P(y|do(x),w), with further interventions and conditions."""
        outcomes, conditions = ([Event(n, Symbol(n)) for n in nodes] for nodes in (self.y, (*self.w, *given)))
        return term(outcomes, conditions, [Setting(n, Symbol(n)) for n in (*self.x, *do)])

    def equation(self, rule: int) -> tuple[Term, Term]:
        """The two sides of rule 1, 2 or 3."""
        if rule not in (1, 2, 3):
            raise QueryError(f"There is no rule {rule!r}. The rules are 1, 2 and 3.")
        plain, seen, done = self.term(), self.term(given=self.z), self.term(do=self.z)
        return ((seen, plain), (done, seen), (done, plain))[rule - 1]

    def __str__(self) -> str:
        return ", ".join(
            f"{role} = {{{joined(nodes, ', ')}}}" for role, nodes in zip("yzxw", self, strict=True) if nodes
        )


def rule_instance(graph: Graph, choose: Choose) -> RuleInstance:
    """One node for y and one for z, and then any role, or none, for each of the others."""
    rest = list(graph.observed)
    rest.remove(outcome := choose(rest[::-1]))
    rest.remove(cause := choose(rest))
    roles = {outcome: "y", cause: "z"} | {node: choose("--wwxzy") for node in rest}
    return RuleInstance(*(tuple(node for node in graph.observed if roles[node] == role) for role in "yzxw"))


def effect(graph: Graph, choose: Choose, *, conditional: bool = True) -> Term:
    instance = rule_instance(graph, choose)
    return (instance if conditional else instance._replace(w=())).term(do=instance.z)


def _values(graph: Graph, node: str) -> Sequence[str]:
    return graph.domains.get(node, ("0", "1"))


def _world(graph: Graph, choose: Choose, node: str, *, nested: bool) -> World:
    """Up to two other nodes set, more often ancestors of the node than not."""
    others = [other for other in graph.observed if other != node]
    causes = [other for other in others if graph.mask(other) & graph.ancestors(graph.mask(node))]
    held: dict[str, Value | Variable] = {}
    for _ in range(choose((0, 1, 1, 2))):
        other = choose([*causes, *causes, *others])
        inner = _world(graph, choose, other, nested=False) if nested and choose((False, False, False, True)) else None
        held[other] = Variable(other, inner) if inner else choose(_values(graph, other))
    return frozenset(Setting(*pair) for pair in held.items())


def _variables(graph: Graph, choose: Choose, counts: Sequence[int], *, worlds: bool, nested: bool) -> list[Variable]:
    nodes = (choose(graph.observed[::-1]) for _ in range(choose(counts)))
    return [Variable(n, _world(graph, choose, n, nested=nested)) if worlds else Variable(n) for n in nodes]


def counterfactual(graph: Graph, choose: Choose, *, conditional: bool = True, nested: bool = True) -> Term:
    """Stated events in any worlds. A condition that would contradict those before it is left out."""

    def events(counts: Sequence[int]) -> list[Event]:
        variables = _variables(graph, choose, counts, worlds=True, nested=nested)
        return [Event(node, choose(_values(graph, node)), world) for node, world in variables]

    outcomes, given = events((1, 2, 3)), list[Event]()
    for event in events((0, 1, 2)) if conditional else ():
        given += [] if event in outcomes or Worlds(graph, [*given, event]).clashes else [event]
    return term(outcomes, given)


def claim(graph: Graph, choose: Choose, *, counterfactual: bool = True) -> Independence:
    """A claim whose three sets share no variable."""
    first = rule_instance(graph, choose)
    sides: list[set[Variable]] = []
    if counterfactual and choose((False, True, True)):
        for counts, spare in (((1, 1, 2), first.y), ((1, 1, 2), first.z), ((0, 1, 2), ())):
            drawn = set(_variables(graph, choose, counts, worlds=True, nested=False)).difference(*sides)
            sides.append(drawn or set(map(Variable, spare)).difference(*sides))
    if not sides or not sides[1]:
        sides = [set(map(Variable, nodes)) for nodes in (first.y, first.z, first.x + first.w)]
    left, right, given = map(frozenset, sides)
    return Independence(left, right, given)
