"""From a column's raw cells to its levels, refusing what has two readings."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import islice
from typing import Any
from unicodedata import normalize

import numpy as np

from docalc.data.counts import Array, code_type
from docalc.data.reading.cells import TRUTH, decimal_mark, is_number, number_in, plain_number, text_of
from docalc.data.reading.groups import BadCell, Column
from docalc.graph.variables import reading_order

VERBATIM = "name the column in verbatim= (--verbatim)"


def levels_of(column: Column, *, verbatim: bool, mark: str | None, semicolons: bool) -> Column:
    """The column with sorted, distinct labels for its values. `mark` is the decimal mark, if the user named it."""
    labels = [text_of(cell) for cell in column.values]
    if not verbatim:
        labels = _plain_numbers(column.values, labels, mark, semicolons)
        _refuse_lookalikes(column.values, labels)
    numbers = {label: number_in(label) for label in labels}
    levels = sorted(numbers, key=reading_order)
    if None not in numbers.values():
        levels.sort(key=lambda label: float(numbers[label] or 0))
    position = {label: k for k, label in enumerate(levels)}
    return Column(levels, np.array([position[label] for label in labels], code_type([levels]))[column.codes])


def _plain_numbers(cells: Sequence[Any], labels: list[str], mark: str | None, semicolons: bool) -> list[str]:
    """A query and an expectation read numbers one way. So in a column of numbers 0,5 becomes 0.5, thousands lose their
    separator, and 0.0 and 1.0 become 0 and 1."""
    if not all(is_number(label) and "%" not in label for label in labels):
        return labels
    mark = mark or decimal_mark(cells, dot_is_likely=not semicolons)
    if mark is None and not any("." in label for label in labels):
        return labels  # nothing will take 1,200 for a number
    pairs = zip(cells, labels, strict=True)
    plain = [plain_number(cell, label, mark if isinstance(cell, str) else ".") or label for cell, label in pairs]
    if all(re.fullmatch(r"-?\d+\.0{1,2}", label) for label in plain):
        plain = [label.partition(".")[0] for label in plain]
    return plain if len(set(plain)) == len(set(labels)) else labels


def _refuse_lookalikes(cells: Sequence[Any], labels: Sequence[str]) -> None:
    seen: dict[object, str] = {}
    for cell, label in zip(cells, labels, strict=True):
        folded = " ".join(normalize("NFKC", label).casefold().split()).removesuffix(".")
        number = number_in(TRUTH.get(folded, folded)) or number_in(folded, ",")
        other = seen.setdefault(Decimal(number) if number else folded, label)
        if other != label:
            how = (
                "in how the number is spelt"
                if is_number(label) or is_number(other)
                else "in case, spacing or a full stop"
            )
            raise BadCell(
                cell, f"{other!r} and {label!r} differ only {how}. Spell them alike or, if they differ, {VERBATIM}."
            )


def is_continuous(cells: Sequence[Any], rows: int | None) -> bool:
    """Whether distinct cells look like measurements. `rows` is the number of units, if each has a row."""
    if len(cells) <= 10:
        return False
    numbers = [number_in(text) or number_in(text, ",") for text in map(text_of, cells[:5000])]
    values = [float(number) for number in numbers if number]
    if len(values) < 0.9 * len(numbers):
        return False
    if all(value.is_integer() for value in values):
        return rows is not None and len(cells) > max(100, rows / 5)
    return len(cells) > 32 or (rows is not None and len(cells) > rows / 2)


def refuse_slip(column: Column, rows: Array) -> None:
    """One word in one row of a column of numbers, such as `1O`, would silently make a level of its own."""
    words = (k for k, cell in enumerate(column.values) if isinstance(cell, str) and not is_number(text_of(cell)))
    found = list(islice(words, 2))
    if len(found) == 1 and len(column.values) > 2 and rows.sum() >= 8 and rows[column.codes == found[0]].sum() == 1:
        cell = column.values[found[0]]
        if not re.fullmatch(r"[<>≤≥=\s]*[\d.]+\+?", text_of(cell)):  # 3+ ends a scale
            raise BadCell(cell, f"{text_of(cell)!r} is the only cell that is no number. Correct it, or {VERBATIM}.")
