"""Trees and steps from stored parts. The kernel trusts what it is given to be well formed, so that is checked here."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any, Final, NamedTuple

from docalc import limits
from docalc.calculus.proof import Lemma
from docalc.calculus.steps import HOLE, Rule, Step
from docalc.errors import ParseError, suggestion
from docalc.graph.graph import Graph
from docalc.graph.variables import Event, Setting, Symbol, Variable
from docalc.io.json.shapes import Data, each, field, pair, refuse_others, string, typed, within
from docalc.language import tree
from docalc.language.claims import Claim
from docalc.language.names import check_symbols
from docalc.language.parser import parse, parse_claim
from docalc.language.tree import Expr
from docalc.language.written import Mistake
from docalc.limits import Limit

UNFOLDED = Limit(200_000_000, "symbols in the proof, once its shared parts are written out")
PRIMES = Limit(1_000, "primes on a symbol")
DEPTH = Limit(limits.NESTING.most + 20, limits.NESTING.of)

_VALUES: Final = frozenset({"symbol", "value"})
_SETTINGS: Final = _VALUES | {"variable"}
_EVENTS: Final = _VALUES | {"event"}
_FORMULAS: Final = frozenset({"term", "number", "magnitude", "use", "product", "addition", "ratio", "negative", "sum"})
_OPERANDS: Final = _FORMULAS | {"hole"}
# The kinds that each field of a part may refer to, in a list if it is a list of them, or else the type that it has.
_FIELDS: Final[dict[str, list[Any]]] = {
    "symbol": [str, int],
    "value": [str, str],
    "variable": [str, {"world"}],
    "world": [[_SETTINGS]],
    "event": [_VALUES, {"world"}],
    "term": [[_EVENTS], [_EVENTS], {"world"}],
    "number": [str],
    "magnitude": [{"symbol"}],
    "definition": [[{"symbol"}], _FORMULAS],
    "use": [{"definition"}, [_VALUES]],
    "product": [_OPERANDS - {"product"}] * 2,
    "addition": [_OPERANDS - {"addition"}] * 2,
    "ratio": [_OPERANDS] * 2,
    "negative": [_OPERANDS],
    "sum": [[{"symbol"}], _OPERANDS],
    "hole": [],
}


class _Part(NamedTuple):
    """A few parts can stand for a vast tree, so `size` and `depth` are known before anything walks it.

    One with a hole for an operand has the kind "frame", and can stand only in a context.
    """

    kind: str
    value: Any
    size: int
    depth: int


class Trees:
    """The parts of a document, each built by its constructor and checked against the graph."""

    def __init__(self, graph: Graph, document: Data) -> None:
        self._graph, self._unfolded = graph, 0
        self._parts: list[_Part] = []
        self._claims: dict[str, Claim] = {}
        each(document, "parts", lambda part: self._parts.append(self._read(typed(part, list))), optional=False)

    def _spend(self, size: int) -> None:
        self._unfolded += size
        UNFOLDED.check(self._unfolded)

    def _part(self, position: object, kinds: Iterable[str]) -> _Part:
        if type(position) is not int or not 0 <= position < len(self._parts):
            raise ParseError(f"{typed(position, int)} is not the position of an earlier part.")
        if (part := self._parts[position]).kind not in kinds:
            raise ParseError(f"part {position}, of the kind {part.kind}, cannot stand here.")
        return part

    def _read(self, written: list[Any]) -> _Part:
        kind, *fields = written or [None]
        if string(kind) not in _FIELDS:
            raise ParseError(f"there is no kind of part {kind[:30]}. {suggestion(kind[:30], _FIELDS)}")
        shapes = _FIELDS[kind]
        if kind in ("product", "addition"):
            shapes = shapes + shapes[:1] * (len(fields) - 2)
        if len(fields) != len(shapes):
            raise ParseError(f"a part of the kind {kind} needs {len(shapes)} fields, and has {len(fields)}.")
        values: list[Any] = []
        inner: list[_Part] = []
        for value, shape in zip(fields, shapes, strict=True):
            if isinstance(shape, type):
                values.append(typed(value, shape))
            elif isinstance(shape, list):
                inner += (listed := [self._part(position, shape[0]) for position in typed(value, list)])
                values.append([part.value for part in listed])
            else:
                inner.append(self._part(value, shape))
                values.append(inner[-1].value)
        # A use leaves its definition folded. As in text, a product is no level of nesting, and a subscript is one.
        inner = [part for part in inner if part.kind != "definition"]
        size = 1 + sum([part.size for part in inner])
        depth = max([part.depth for part in inner], default=0) + (kind not in ("product", "world", "event", "term"))
        limits.FORMULA.check(size)
        DEPTH.check(depth)
        if kind in ("term", "definition", "sum"):
            self._spend(size)
        is_frame = any(part.kind == "hole" for part in inner)
        return _Part("frame" if is_frame else kind, self._built(kind, values), size, depth)

    def _built(self, kind: str, values: list[Any]) -> Any:
        """A value of a node is held as its `Setting`."""
        match kind, values:
            case "symbol", [node, primes]:
                PRIMES.check(primes)
                if primes < 0:
                    raise ParseError("a symbol cannot have fewer than no primes.")
                return Setting(node := self._node(node), Symbol(node, primes))
            case "value", [node, label]:
                if label not in self._graph.domains.get(node := self._node(node), [label]):
                    raise ParseError(f"{node} has no value {label}.")
                return Setting(node, label)
            case "variable", [node, world]:
                return Setting(node := self._node(node), Variable(node, world))
            case "world", [settings]:
                return frozenset(settings)
            case "event", [(node, value), world]:
                return Event(node, value, world)
            case "term", [outcomes, given, do]:
                return self._term(outcomes, given, do)
            case "number", [digits]:
                if not re.fullmatch(r"[0-9]{1,2000}(\.[0-9]{1,2000})?", digits):
                    raise ParseError('a number is a decimal without a sign, such as "0.25".')
                return tree.number(Fraction(digits))
            case "magnitude", [symbol]:
                return tree.Magnitude(*self._symbols([symbol]))
            case "definition", [parameters, body]:
                return tree.Definition(self._symbols(parameters), body)
            case "use", [definition, arguments]:
                if [node for node, _ in arguments] != [parameter.node for parameter in definition.parameters]:
                    raise ParseError("a use needs one value for each parameter, and of that parameter's node.")
                return tree.Use(definition, tuple(value for _, value in arguments))
            case "sum", [symbols, body]:
                if not symbols:
                    raise ParseError("a sum needs a symbol.")
                return tree.summed(self._symbols(symbols), body)
        return _OPERATIONS[kind](*values)

    def _node(self, name: str) -> str:
        if name not in self._graph.index:
            raise ParseError(f"the graph has no node {name}. {suggestion(name, self._graph.nodes)}")
        return self._graph.node(name)

    def _symbols(self, settings: list[Setting]) -> list[Symbol]:
        for node in self._graph.names(self._graph.mask(dict(settings)) & self._graph.marked["transport"]):
            raise ParseError(f"{node} is a transport node, and has no symbol.")
        return [value for _, value in settings if isinstance(value, Symbol)]

    def _term(self, outcomes: list[Any], given: list[Any], do: frozenset[Setting]) -> Expr:
        if len(dict(do)) < len(do):
            raise ParseError("a node is set twice.")
        term = tree.term((Event(*event) for event in outcomes), (Event(*event) for event in given), do)
        # Sums further out may bind its symbols, which then need not differ.
        closed = tree.summed(term.free, term) if self._graph.domains or self._graph.marked["selection"] else term
        if (read := parse(closed, self._graph)) is not closed and read != closed:
            raise ParseError(f"{term} is no term of this graph.")
        return term

    def line(self, data: Data, key: str) -> Expr:
        """A formula that stands on its own."""
        expr: Expr = self._side(data, key).value
        self._require_room_for(expr.free)
        return expr

    def _side(self, data: Data, key: str) -> _Part:
        part = within(key, self._part, field(data, key, int), _FORMULAS)
        self._spend(part.size)
        return part

    def _require_room_for(self, free: Iterable[Symbol]) -> None:
        try:
            check_symbols(free, self._graph)
        except Mistake as mistake:
            raise ParseError(mistake.message) from None

    def claim(self, written: object) -> Claim:
        if (text := string(written)) not in self._claims:
            self._claims[text] = parse_claim(text, self._graph)
        return self._claims[text]

    def lemma(self, written: object) -> Lemma:
        refuse_others(data := typed(written, dict), "name", "start", "steps")
        if not re.fullmatch(r"[^\s\[\]:]+(?: [^\s\[\]:]+)*", name := field(data, "name", str)):
            raise ParseError("a lemma's name is a few words on one line.")
        return Lemma(name, *self.chain(data))

    def chain(self, data: Data) -> tuple[Expr, tuple[Step, ...]]:
        start, steps = self.line(data, "start"), each(data, "steps", self._step, optional=False)
        if self._graph.domains:
            # The kernel takes free symbols of one node to differ all along a chain, so there must be values enough.
            free = set(start.free)
            for step in steps:
                free |= step.before.free | step.after.free
            self._require_room_for(free)
        return start, steps

    def _step(self, written: object) -> Step:
        refuse_others(data := typed(written, dict), "rule", "left", "right", "context", "source", "values", "folded")
        if (name := field(data, "rule", str)) not in _RULES:
            raise ParseError(f"there is no rule {name[:30]}. {suggestion(name[:30], _RULES)}")
        sides = self._side(data, "left"), self._side(data, "right")
        frames = each(data, "context", lambda position: self._part(position, ("frame", "hole")))
        # The whole line, which is what the kernel walks.
        size, depth = max(side.size for side in sides), max(side.depth for side in sides)
        for frame in reversed(frames):
            if sum([child is HOLE for child in frame.value.children]) > 1:
                raise ParseError("a frame of a context has more than one hole.")
            size += frame.size
            depth = max(frame.depth, depth + (not isinstance(frame.value, tree.Product) and frame.value is not HOLE))
        limits.FORMULA.check(size)
        DEPTH.check(depth)
        self._spend(size)
        source = field(data, "source", str, optional=True) or None
        return Step(
            Rule(name),
            sides[0].value,
            sides[1].value,
            tuple(frame.value for frame in frames),
            within("source", self.claim, source) if name == Rule.ASSUMPTION else source,
            each(data, "values", self._instance),
            field(data, "folded", bool, optional=True),
        )

    def _instance(self, written: object) -> tuple[Symbol, Any]:
        symbol, value = pair(written, lambda position: self._part(position, _VALUES).value)
        if not isinstance(symbol.value, Symbol) or symbol.node != value.node:
            raise ParseError("expected a symbol, and a value of the same node.")
        return symbol.value, value.value


_RULES: Final = [rule.value for rule in Rule]
_OPERATIONS: Final[dict[str, Callable[..., Expr]]] = {
    "product": lambda *factors: tree.product(factors),
    "addition": lambda *summands: tree.addition(summands),
    "ratio": tree.Ratio,
    "negative": tree.Negative,
    "hole": lambda *_: HOLE,
}
