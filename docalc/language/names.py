"""What a name means in a graph: a node, a symbol, a stated value, a potential outcome."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from unicodedata import normalize

from docalc import limits
from docalc.errors import listing, suggestion
from docalc.graph.graph import Graph
from docalc.graph.variables import ACTUAL, Event, Setting, Symbol, Value, Variable, World, settings_in
from docalc.language.written import Intervention, Item, Mention, Mistake

SUBSCRIPTS = limits.Limit(25, "levels of nested subscripts")
_PLACEHOLDER = 1_000_000_000


@dataclass(slots=True)
class Index:
    """A name that a sum or a definition binds.

    `own` is the symbol that it spells, if any. `lent` stands in for it where it is the value of some other node,
    as in `sum_k P(Y=k)`, until the sum has been read and a symbol that captures nothing can be chosen.
    """

    mention: Mention
    spelling: str
    own: Symbol | None
    lent: Symbol | None = None


class Names:
    """Resolves mentions against a graph and the indices in scope."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.scope: dict[str, list[Index]] = defaultdict(list)
        self._depth = 0
        self.loans = 0
        """How often an index has been looked up by its spelling. A reading that did so holds in that scope only."""

    def find(self, name: str, at: int) -> str | None:
        """The exact node, else the only one that differs in case or in its Unicode form."""
        graph = self.graph
        if name in graph.index:
            return graph.order[graph.index[name]]
        alike = graph.by_folded_name.get(name.casefold()) or self._by_plain_name.get(_plain(name), [])
        if len(alike) > 1:
            raise Mistake(at, f"{name} could be {' or '.join(alike)}. Write the node's exact name.")
        return alike[0] if alike else None

    @cached_property
    def _by_plain_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for node in self.graph.nodes:
            found.setdefault(_plain(node), []).append(node)
        return found

    def unknown(self, mention: Mention) -> Mistake:
        name = mention.name
        if mention.form == "number":
            return Mistake(mention.at, f"{name} is the value of which node? Write it as in X={name}.")
        return Mistake(mention.at, f"the graph has no node {name}. {suggestion(name, self.graph.nodes)}")

    def read(self, mention: Mention) -> Mention | None:
        """The mention with its node's exact name, and with a subscript that was part of the name split off."""
        name, at, form, primes, subscripts, values, digits = mention
        if form == "number":
            return None
        if digits:
            if node := self.find(name + digits, at) or self.find(f"{name}_{digits}", at):
                return Mention(node, at, form, primes, subscripts, values)
            subscripts = ((Mention(digits, at + len(name), "number"),), *subscripts)
        if node := self.find(name, at):
            return Mention(node, at, form, primes, subscripts, values)
        return (
            self._split(Mention(name, at, form, primes, subscripts, values)) if form == "name" and "_" in name else None
        )

    def _split(self, mention: Mention) -> Mention | None:
        name, at = mention.name, mention.at
        if name.count("_") > SUBSCRIPTS.most:
            return None
        stem, _, digits = name.rpartition("_")
        if digits.isdigit() and (node := self.find(stem + digits, at)):
            return mention._replace(name=node)
        readings = []
        for cut in (position for position, character in enumerate(name) if character == "_"):
            if node := self.find(name[:cut], at):
                rest = name[cut + 1 :]
                inner = Mention(rest, at + cut + 1, "number" if rest[:1].isdigit() else "name", mention.primes)
                readings.append((node, inner))
        if len(readings) > 1:
            readings = [(node, inner) for node, inner in readings if self.find(inner.name, at)] or readings[-1:]
        if len(readings) > 1:
            ways = " or ".join(f"{node}_{{{inner.name}}}" for node, inner in readings)
            raise Mistake(at, f"{name} could be {ways}. Write the one that you mean.")
        if not readings:
            return None
        node, inner = readings[0]
        nested = self.read(inner)
        if inner.form == "name" and not (nested or self._is_dose(inner) or self._letters(inner)):
            return None
        if nested and nested.subscripts and not inner.name.startswith(nested.name):
            held, rest = inner.name[: len(nested.name)], inner.name[len(nested.name) + 1 :]
            ways = f"{node}_{{{held},{rest}}} or {node}_{{{nested.name}_{rest}}}"
            raise Mistake(at, f"{name} could be {ways}. Write the one that you mean.")
        return Mention(node, at, "name", 0, ((inner,), *mention.subscripts), mention.values)

    def resolved(self, item: Item) -> Mention:
        if isinstance(item, Intervention):
            raise Mistake(item.at, "do(...) belongs among the conditions, after '|', as in P(y|do(x)).")
        if mention := self.read(item):
            return self._unambiguous(item, mention)
        if self._index(item):
            raise Mistake(item.at, f"{item.name} is a value of which node? Write it as in X={item.name}.")
        raise self.unknown(item)

    def _unambiguous(self, written: Mention, read: Mention) -> Mention:
        """Many authors write x_1 for X=1, and so only the Y_1 of an outcome is a potential outcome."""
        number = read.subscripts[0][0] if len(read.subscripts) > len(written.subscripts) else None
        if isinstance(number, Mention) and number.form == "number":
            node, value = read.name, number.name
            if node in self.graph.exposure or not written.name.startswith(node):
                both = f"the value {node}={value} or the potential outcome {node}({value})"
                raise Mistake(written.at, f"this could be {both}. Write the one that you mean.")
        return read

    def symbol(self, item: Item) -> Symbol:
        """A symbol that stands alone, or a name that is bound."""
        if isinstance(item, Mention) and not item.values and (index := self._index(item)):
            return index.own or self._lend(index, "", item.at)
        mention = self.resolved(item)
        if mention.subscripts or mention.values:
            raise Mistake(item.at, "expected a symbol such as x, with no subscript or value. Is P( ) or E[ ] missing?")
        return Symbol(mention.name, mention.primes)

    def indices(self, items: Iterable[Item]) -> list[Index]:
        """The indices of a sum, or the parameters of a definition."""
        indices: dict[object, Index] = {}
        for item in items:
            if isinstance(item, Intervention) or item.form == "number" or item.subscripts:
                raise Mistake(item.at, "expected a symbol such as x, with no subscript or value.")
            read = self.read(item)
            domain = self.graph.domains.get(read.name) if read else None
            if item.values and domain and sorted(domain) != sorted(value.name for value in item.values):
                raise Mistake(item.at, f"a sum runs over every value of its node: {listing(domain)}.")
            index = Index(
                item, _spelling(item), Symbol(read.name, read.primes) if read and not read.subscripts else None
            )
            if indices.setdefault(index.own or index.spelling, index) is not index:
                raise Mistake(item.at, f"{item.name} is named twice here. Give one of them a prime.")
        return list(indices.values())

    def bind(self, indices: list[Index]) -> list[Index]:
        for index in indices:
            self.scope[index.spelling].append(index)
        return indices

    def unbind(self, indices: list[Index]) -> None:
        for index in indices:
            self.scope[index.spelling].pop()

    def _index(self, mention: Mention) -> Index | None:
        found = self.scope.get(_spelling(mention)) if mention.form == "name" and not mention.subscripts else None
        self.loans += bool(found)
        return found[-1] if found else None

    def _lend(self, index: Index, node: str, at: int) -> Symbol:
        """The index as a value of the node, or of a node that is not known yet."""
        if index.own and index.own.node == node:
            return index.own
        index.lent = index.lent or Symbol("", _PLACEHOLDER + self.loans)
        if node and index.lent.node not in ("", node):
            raise Mistake(at, f"{index.mention.name} is a value of both {index.lent.node} and {node}. Use two symbols.")
        if node:
            index.lent = Symbol(node, index.lent.primes)
        return index.lent if node else Symbol("", index.lent.primes)

    def value(self, node: str, mention: Mention) -> Value:
        """What follows `node=`."""
        read = self._spelling_of(node, mention)
        if read and not read.subscripts:
            return Symbol(node, read.primes)
        if index := self._index(mention):
            return self._lend(index, node, mention.at)
        if mention.primes or mention.subscripts or mention.digits:
            raise Mistake(mention.at, f"expected a value of {node}, or its symbol, such as {Symbol(node, 1)}.")
        return self.stated(node, mention.name, mention.at)

    def _spelling_of(self, node: str, mention: Mention) -> Mention | None:
        """The mention, if it spells the node. Quotes force a value, unless primes or a subscript follow them."""
        if mention.form == "quoted" and not (mention.primes or mention.subscripts):
            return None
        if mention.form == "number" or _plain(mention.name)[:1] != _plain(node)[:1]:
            return None
        read = self.read(mention)
        return read if read and read.name == node else None

    def stated(self, node: str, value: str, at: int) -> str:
        domain = self.graph.domains.get(node)
        if domain and value not in domain:
            raise Mistake(at, f"{node} has no value {value!r}. Its values are {listing(domain)}.")
        return value

    def _assigned(self, mention: Mention) -> Value:
        if not mention.values:
            return Symbol(mention.name, mention.primes)
        if len(mention.values) > 1:
            raise Mistake(mention.values[1].at, "'vs' belongs in a shorthand, as in ATE(X=2 vs 0, Y).")
        if mention.primes:
            raise Mistake(mention.at, f"a prime belongs on the value, as in {mention.name}={Symbol(mention.name, 1)}.")
        return self.value(mention.name, mention.values[0])

    def event(self, item: Item) -> Event:
        mention = self.resolved(item)
        return Event(mention.name, self._assigned(mention), self._subscript(mention))

    def argument(self, node: str, item: Item) -> Value:
        """A value of the node, passed to a definition: `x'`, `X=1` or just `1`."""
        if isinstance(item, Mention) and not item.values:
            read = self.read(item)
            if item.form == "number" or (not (read and read.name == node) and self._index(item)):
                return self.value(node, item)
        event = self.event(item)
        if event.node != node or event.world:
            raise Mistake(item.at, f"expected a value of {node}, such as {Symbol(node)} or {node}=1.")
        return event.value

    def variable(self, item: Item) -> Variable:
        mention = self.resolved(item)
        if mention.primes or mention.values:
            raise Mistake(item.at, f"expected a variable, such as {mention.name}, but found one of its values.")
        return Variable(mention.name, self._subscript(mention))

    def averaged(self, mention: Mention) -> Variable:
        """A variable inside E[ ], where the symbol of a sum outside would be a constant."""
        variable = self.variable(mention)
        if mention.name != variable.node and self._index(mention):
            both = f"the variable {variable.node} or the value that the sum binds"
            raise Mistake(mention.at, f"this could be {both}. Write {variable.node}, or move the value out of E[ ].")
        return variable

    def _subscript(self, mention: Mention) -> World:
        parts = [subscript for subscript in mention.subscripts if not self._is_unit(subscript)]
        return self.world([item for subscript in parts for item in subscript]) if parts else ACTUAL

    def _is_unit(self, subscript: tuple[Item, ...]) -> bool:
        """Whether this is the (u) of Y_x(u), which names the unit and sets nothing."""
        if len(subscript) != 1 or subscript[0] != (unit := Mention("u", subscript[0].at)):
            return False
        return not self.read(unit) and not self._index(unit)

    def world(self, items: Iterable[Item]) -> World:
        self._depth += 1
        SUBSCRIPTS.check(self._depth)
        settings: dict[str, Setting] = {}
        for item in items:
            for setting in self._settings(item):
                if settings.setdefault(setting.node, setting) != setting:
                    both = f"{settings[setting.node]} and {setting}"
                    raise Mistake(item.at, f"{setting.node} is set twice, as {both}. One world gives it one value.")
        self._depth -= 1
        return frozenset(settings.values())

    def _settings(self, item: Item) -> Iterable[Setting]:
        if isinstance(item, Intervention):
            return self.world(item.items)
        if mention := self.read(item):
            return [self._setting(self._unambiguous(item, mention))]
        if self._is_dose(item):
            exposure = self._exposure(item)
            return [Setting(exposure, self.value(exposure, item))]
        if letters := self._letters(item):
            return [self._setting(self.resolved(letter)) for letter in letters]
        raise self.unknown(item)

    def _is_dose(self, mention: Mention) -> bool:
        """Whether this is a bare value, which sets the exposure as the 0 of Y(0) does."""
        if mention.values or mention.form == "number":
            return not mention.values
        doses = [self.graph.domains.get(node, ()) for node in self.graph.exposure]
        return bool(self._index(mention)) or any(mention.form == "quoted" or mention.name in d for d in doses)

    def _setting(self, mention: Mention) -> Setting:
        node = mention.name
        if mention.subscripts:
            return Setting(node, self.variable(mention))
        nested = self._spelling_of(node, mention.values[0]) if len(mention.values) == 1 else None
        return Setting(node, self.variable(nested) if nested and nested.subscripts else self._assigned(mention))

    def _letters(self, mention: Mention) -> list[Mention]:
        """The x and z of Y_{xz}: distinct nodes of one letter each, written with no comma."""
        name, at = mention.name, mention.at
        if mention.form != "name" or not 1 < len(name) == len(set(name)) or not all(self.find(c, at) for c in name):
            return []
        return [*(Mention(c, at + k) for k, c in enumerate(name[:-1])), mention._replace(name=name[-1])]

    def _exposure(self, mention: Mention) -> str:
        if len(self.graph.exposure) != 1:
            raise Mistake(
                mention.at,
                f"{mention.name} is the value of which node? Write it as in X={mention.name}, "
                "or mark one node of the graph as X [exposure].",
            )
        return self.graph.exposure[0]


def _spelling(mention: Mention) -> str:
    """What tells one index from another."""
    return (f"{mention.name}_{mention.digits}" if mention.digits else mention.name) + "'" * mention.primes


def check_worlds(worlds: Iterable[World]) -> None:
    distinct = set(worlds)
    nested = {held.world for world in distinct for _, held in settings_in(world) if isinstance(held, Variable)}
    limits.WORLDS.check(len(distinct | nested), "Ask about fewer interventions at once.")


def check_symbols(free: Iterable[Symbol], graph: Graph, at: int = 0) -> None:
    if graph.domains and (node := graph.crowded(free := sorted(free))):
        symbols = [str(symbol) for symbol in free if symbol.node == node]
        has = f"{node} has only {len(graph.domains[node])}"
        raise Mistake(at, f"{listing(symbols)} are {len(symbols)} different values, but {has}. Is a sum missing?")


def _plain(name: str) -> str:
    return normalize("NFKC", name).casefold()
