"""The values of each node, and where a stated value or a symbol stands among them."""

from __future__ import annotations

from contextlib import suppress
from fractions import Fraction

from docalc.data.reading.cells import TRUTH
from docalc.data.tensors.dense import Place, Recoded
from docalc.errors import DataError, QueryError, listing
from docalc.graph.variables import Symbol, Value
from docalc.language.tree import magnitude


class Domains(dict[str, tuple[str, ...]]):
    """The labels of each node's values."""

    def __missing__(self, node: str) -> tuple[str, ...]:
        raise DataError(f'The values of {node} are not known. Declare them in the graph: {node} [values="0,1"].')

    def position(self, node: str, label: str) -> int:
        """Of this label, else of the only one that is the same number, as 1.0 is for 1."""
        labels = self[node]
        if label in labels:
            return labels.index(label)
        alike = same_number(label, labels)
        if len(alike) > 1:
            raise DataError(f"{node}={label} could be {' or '.join(alike)}. Write the value as it is spelt there.")
        if not alike:
            raise DataError(f"{node} has no value {label}. Its values are {listing(labels)}.")
        return labels.index(alike[0])

    def numbers(self, node: str) -> list[Fraction]:
        return [number_of(node, label) for label in self[node]]

    def place(self, node: str, value: Value) -> Place:
        """Where a value puts the node's axis: at one position, or along the axis of a symbol."""
        if not isinstance(value, Symbol):
            return self.position(node, value)
        if value.node == node:
            return value
        return Recoded(value, tuple([self.position(node, label) for label in self[value.node]]))


def as_number(label: str) -> Fraction | None:
    """True and False are 1 and 0. An age band such as 18_24 is no number, though Python reads it as one."""
    with suppress(QueryError):
        return None if "_" in label else magnitude("", TRUTH.get(label.lower(), label))
    return None


def number_of(node: str, label: str) -> Fraction:
    if (number := as_number(label)) is None:
        raise QueryError(f"An expectation needs numbers, but {node} has the value {label!r}.")
    return number


def same_number(label: str, labels: tuple[str, ...]) -> list[str]:
    number = as_number(label)
    return [] if number is None else [other for other in labels if as_number(other) == number]
