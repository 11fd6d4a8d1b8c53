"""Causal Bayesian networks from BIF text, read by `grammar/bif.lark`."""

from __future__ import annotations

from math import prod
from os import PathLike
from typing import Final

import numpy as np
from lark import Token, Tree

from docalc import limits
from docalc.data.counts import Array
from docalc.data.mechanisms import Chances
from docalc.data.model import ROUNDING, Model
from docalc.errors import DataError, DocalcError, ParseError, listing, suggestion
from docalc.graph.graph import Graph
from docalc.graph.syntax import error_at, parse_text, parser

_WORDING: Final = {
    "WORD": "a name",
    "QUOTED": "a name",
    "COUNT": "a count",
    "NUMBERS": "a number",
    "_PROPERTY": "a property",
}


def read_bif(path: str | PathLike[str], encoding: str) -> Model:
    try:
        with open(path, encoding=encoding) as file:
            text = file.read(limits.TEXT.most + 1)
    except UnicodeError:
        raise DataError(f"{path} is not {encoding} text. Save it as UTF-8, or name its encoding.") from None
    except (OSError, LookupError, ValueError) as error:
        raise DataError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None
    try:
        return _Reader(text).model()
    except DocalcError as error:
        raise type(error)(f"{path}: {error}") from None


def _tokens(tree: Tree[Token]) -> list[Token]:
    return list(tree.scan_values(lambda _: True))


def _name(token: Token) -> str:
    return token.strip('"')


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.domains: dict[str, dict[str, int]] = {}
        self.tables: dict[str, Chances] = {}

    def _error(self, token: Token, message: str) -> ParseError:
        return error_at(self.text, token.start_pos or 0, message)

    def model(self) -> Model:
        blocks = parse_text(parser("bif", ("network",)), self.text, "network", _WORDING).children
        for block in blocks:
            if block.data == "variable":
                self._variable(*_tokens(block))
        if not self.domains:
            raise DataError("The file declares no variable.")
        for block in blocks:
            if block.data == "probability":
                self._probability(block.children[0], _tokens(block.children[1]), block.children[2:])
        if missing := [node for node in self.domains if node not in self.tables]:
            raise DataError(f"There is no probability block for {listing(missing)}.")
        arrows = [(parent, node) for node, table in self.tables.items() for parent in table.inputs]
        declared = {node: labels for node, labels in self.domains.items() if len(labels) > 1}
        graph = Graph(arrows, nodes=self.domains, domains=declared)
        return Model(graph, domains=self.domains, noise={}, mechanisms=self.tables)

    def _variable(self, name: Token, count: Token, *values: Token) -> None:
        node, labels = _name(name), {_name(value): k for k, value in enumerate(values)}
        if node in self.domains:
            raise self._error(name, f"{node} is declared twice.")
        if not int(count) == len(labels) == len(values) > 0:
            found = listing(map(_name, values)) or "none"
            raise self._error(
                count, f"{node} should have {count} different values, but has {found}. Quote one with spaces."
            )
        self.domains[node] = labels

    def _declared(self, token: Token) -> str:
        if (name := _name(token)) not in self.domains:
            raise self._error(token, f"no variable {name} is declared. {suggestion(name, self.domains)}")
        return name

    def _probability(self, name: Token, given: list[Token], entries: list[Tree[Token]]) -> None:
        node, parents = self._declared(name), tuple(map(self._declared, given))
        if node in self.tables:
            raise self._error(name, f"{node} has two probability blocks.")
        shape, size = [len(self.domains[parent]) for parent in parents], len(self.domains[node])
        limits.CELLS.check(prod(shape) * size)
        table, default = np.full([*shape, size], np.nan), np.full(size, np.nan)
        for entry in entries:
            numbers = [token for token in _tokens(entry) if token.type == "NUMBERS"]
            if entry.data == "default":
                default = self._chances(node, numbers, [])
                continue
            case = self._case(parents, _tokens(entry)[: -len(numbers)], numbers[0]) if entry.data == "row" else ()
            if not np.isnan(table[case]).all():
                raise self._error(numbers[0], f"these chances of {node} are given twice.")
            table[case] = self._chances(node, numbers, shape[len(case) :])
        table = np.where(np.isnan(table), default, table)
        for absent in np.argwhere(np.isnan(table))[:1]:
            at = ", ".join(f"{p}={list(self.domains[p])[k]}" for p, k in zip(parents, absent, strict=False))
            raise self._error(name, f"{node} has no chances{at and ' for ' + at}.")
        self.tables[node] = Chances(parents, table)

    def _case(self, parents: tuple[str, ...], values: list[Token], place: Token) -> tuple[int, ...]:
        if len(values) != len(parents):
            raise self._error(place, f"the row needs one value for each of ({', '.join(parents)}).")
        for parent, value in zip(parents, values, strict=True):
            if (label := _name(value)) not in self.domains[parent]:
                raise self._error(value, f"{parent} has no value {label}. {suggestion(label, self.domains[parent])}")
        return tuple(self.domains[parent][_name(value)] for parent, value in zip(parents, values, strict=True))

    def _chances(self, node: str, numbers: list[Token], shape: list[int]) -> Array:
        """In a whole `table` the node's value changes slowest, and the last parent's fastest."""
        listed, size = np.array(" ".join(numbers).replace(",", " ").split(), float), len(self.domains[node])
        if len(listed) != size * prod(shape):
            raise self._error(numbers[0], f"{node} needs {size * prod(shape)} chances here, but has {len(listed)}.")
        chances = listed.reshape(size, -1).T
        totals = chances.sum(1)
        if (wrong := totals[abs(totals - 1) > ROUNDING]).size:
            raise self._error(numbers[0], f"the chances of {node} add up to {wrong[0]:g}, not to 1.")
        return chances.reshape(*shape, size)
