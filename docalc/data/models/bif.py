"""Causal Bayesian networks from BIF text, read by `grammar/bif.lark`."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from itertools import product
from math import prod
from os import PathLike
from typing import Final, TypeAlias

import numpy as np
from lark import Token

from docalc import limits
from docalc.data.model import ROUNDING, Model
from docalc.data.models.mechanisms import Chances
from docalc.errors import DataError, DocalcError, ParseError, listing, suggestion
from docalc.graph.graph import Graph
from docalc.graph.syntax import error_at, parse_text, parser

_Case: TypeAlias = tuple[str, ...]
_WORDING: Final = {
    "WORD": "a name",
    "QUOTED": "a name",
    "COUNT": "a count",
    "ENTRIES": "a row of chances that ends with ';'",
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


def _name(token: str) -> str:
    return token.strip('"')


class _Reader:
    def __init__(self, text: str) -> None:
        self.text, self.parser = text, parser("bif", ("network",))
        self.domains: dict[str, tuple[str, ...]] = {}
        self.tables: dict[str, Chances] = {}
        word, quoted, comment = (self.parser.get_terminal(t).pattern.to_regexp() for t in ("WORD", "QUOTED", "COMMENT"))
        self.names, self.comments = re.compile(f"{quoted}|{word}"), re.compile(comment)
        self.entries = re.compile(rf"(?:\(((?:{quoted}|[^)])*+)\)|([a-zA-Z]+))((?:[^;/]++|{comment})*+);")

    def _error(self, token: Token, message: str, offset: int = 0) -> ParseError:
        return error_at(self.text, (token.start_pos or 0) + offset, message)

    def model(self) -> Model:
        blocks = parse_text(self.parser, self.text, "network", _WORDING).children
        for block in blocks:
            if block.data == "variable":
                self._variable(*block.children)
        if not self.domains:
            raise DataError("The file declares no variable.")
        for block in blocks:
            if block.data == "probability":
                self._probability(*block.children)
        if missing := [node for node in self.domains if node not in self.tables]:
            raise DataError(f"There is no probability block for {listing(missing)}.")
        arrows = [(parent, node) for node, table in self.tables.items() for parent in table.inputs]
        declared = {node: labels for node, labels in self.domains.items() if len(labels) > 1}
        graph = Graph(arrows, nodes=self.domains, domains=declared)
        return Model(graph, domains=self.domains, noise={}, mechanisms=self.tables)

    def _variable(self, name: Token, count: Token, *values: Token) -> None:
        node, labels = _name(name), tuple(map(_name, values))
        if node in self.domains:
            raise self._error(name, f"{node} is declared twice.")
        if not int(count) == len(set(labels)) == len(labels) > 0:
            message = f"{node} should have {count} different values, but has {listing(labels) or 'none'}."
            raise self._error(count, f"{message} Quote any that holds a space.")
        self.domains[node] = labels

    def _declared(self, token: Token) -> str:
        if (name := _name(token)) not in self.domains:
            raise self._error(token, f"no variable {name} is declared. {suggestion(name, self.domains)}")
        return name

    def _probability(self, name: Token, *rest: Token) -> None:
        node, parents = self._declared(name), tuple(self._declared(t) for t in rest if t.type != "ENTRIES")
        if node in self.tables:
            raise self._error(name, f"{node} has two probability blocks.")
        shape = [len(self.domains[axis]) for axis in (*parents, node)]
        limits.CELLS.check(prod(shape))
        cases = dict.fromkeys(product(*(self.domains[parent] for parent in parents)))
        rows: dict[_Case | None, list[float]] = {}
        for token in rest[len(parents) :]:
            for entry in self.entries.finditer(token):
                try:
                    for case, chances in self._rows(entry, parents, cases, shape[-1]):
                        if rows.setdefault(case, chances) is not chances:
                            raise DataError("these chances are given twice.")
                except DataError as error:
                    raise self._error(token, f"for {node}, {error}", entry.start()) from None
        for case in cases if None not in rows else ():
            if case not in rows:
                at = ", ".join(map("=".join, zip(parents, case, strict=True)))
                raise self._error(name, f"{node} has no chances{at and ' for ' + at}.")
        self.tables[node] = Chances(parents, np.reshape([rows.get(case) or rows[None] for case in cases], shape))

    def _rows(
        self, entry: re.Match[str], parents: _Case, cases: Collection[_Case], size: int
    ) -> Iterator[tuple[_Case | None, list[float]]]:
        """The default's case is None. In a whole `table` the node changes slowest, and the last parent fastest."""
        values, keyword, numbers = entry.groups()
        covered: Collection[_Case | None]
        if keyword:
            covered = cases if keyword.lower() == "table" else [None]
        else:
            covered = [case := tuple(map(_name, self.names.findall(values)))]
            if case not in cases:
                raise self._stray(case, parents)
        try:
            listed = list(map(float, self.comments.sub(" ", numbers).replace(",", " ").split()))
        except ValueError as error:
            raise DataError(f"{str(error).partition(': ')[2]} is not a number.") from None
        if len(listed) != size * len(covered):
            raise DataError(f"{size * len(covered)} chances are needed here, not {len(listed)}.")
        for k, own in enumerate(covered):
            chances = listed[k :: len(covered)]
            if not abs(sum(chances) - 1) <= ROUNDING or min(chances) < 0:
                raise DataError(f"the chances {', '.join(map(str, chances))} must add up to 1, with none negative.")
            yield own, chances

    def _stray(self, case: _Case, parents: _Case) -> DataError:
        for parent, label in zip(parents, case, strict=True) if len(case) == len(parents) else ():
            if label not in self.domains[parent]:
                return DataError(f"{parent} has no value {label}. {suggestion(label, self.domains[parent])}")
        return DataError(f"a row needs one value for each of ({', '.join(parents)}).")
