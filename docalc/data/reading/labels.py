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
from docalc.data.reading.cells import decimal_mark, is_number, number_in, text_of
from docalc.data.reading.groups import BadCell, Column
from docalc.graph.variables import reading_order

VERBATIM = "name the column in verbatim= (--verbatim)"
TOTAL = re.compile(r"((grand|sub|overall)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt|all|overall):?", re.IGNORECASE)


def levels_of(column: Column, *, verbatim: bool) -> Column:
    """The column with sorted, distinct labels for its values."""
    labels = [text_of(cell) for cell in column.values]
    if not verbatim:
        labels = _with_decimal_points(labels)
        _refuse_lookalikes(column.values, labels)
    numbers = {label: number_in(label) for label in labels}
    levels = sorted(numbers, key=reading_order)
    if None not in numbers.values():
        levels.sort(key=lambda label: float(numbers[label] or 0))
    position = {label: k for k, label in enumerate(levels)}
    return Column(levels, np.array([position[label] for label in labels], code_type([levels]))[column.codes])


def _with_decimal_points(labels: list[str]) -> list[str]:
    """A query spells numbers one way, so 0,5 becomes 0.5, and a column of 0.0 and 1.0 becomes 0 and 1."""
    if all(re.fullmatch(r"-?\d+[.,]0{1,2}", label) for label in labels):
        whole = [re.sub(r"[.,]0+", "", label) for label in labels]
        return whole if len(set(whole)) == len(set(labels)) else labels
    if decimal_mark(labels, dot_is_likely=False) == "," and all(re.fullmatch(r"-?\d+(,\d+)?", n) for n in labels):
        return [label.replace(",", ".") for label in labels]
    return labels


def _refuse_lookalikes(cells: Sequence[Any], labels: Sequence[str]) -> None:
    seen: dict[object, str] = {}
    for cell, label in zip(cells, labels, strict=True):
        folded = " ".join(normalize("NFKC", label).casefold().split()).removesuffix(".")
        number = number_in(folded) or number_in(folded, ",")
        other = seen.setdefault(Decimal(number) if number else folded, label)
        if other != label:
            how = "in how the number is spelt" if number else "in case, spacing or a full stop"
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


def refuse_totals(column: Column, weights: Array, beside_gaps: Array, *, weighted: bool) -> None:
    """`Total` can be a label, as in a knee replacement. It is not if it stands among numbers, beside empty cells,
    alone in the last row, or for as much weight as the other rows."""
    for code, cell in enumerate(column.values):
        if not isinstance(cell, str) or not TOTAL.fullmatch(cell.strip()):
            continue
        here = column.codes == code
        others = [text for other in column.values if other is not cell and (text := text_of(other))]
        if weighted:
            mine, rest = weights[here].sum(), weights[~here].sum()
            adds_up = weights.dtype != object and len(others) > 1 and abs(mine - rest) <= 0.002 * rest
        else:
            adds_up = bool(here[-1]) and weights[here].sum() == 1 and cell.strip().lower() != "all"
        if adds_up or beside_gaps[here].all() or (others and all(map(is_number, others))):
            raise BadCell(cell, f"{cell.strip()!r} marks a total row. Delete the row or, if it is a value, {VERBATIM}.")


def refuse_slip(column: Column, rows: Array) -> None:
    """One word in one row of a column of numbers, such as `1O`, would silently make a level of its own."""
    words = (k for k, cell in enumerate(column.values) if isinstance(cell, str) and not is_number(text_of(cell)))
    found = list(islice(words, 2))
    if len(found) == 1 and len(column.values) > 2 and rows.sum() >= 8 and rows[column.codes == found[0]].sum() == 1:
        cell = column.values[found[0]]
        if not re.fullmatch(r"[<>≤≥=\s]*[\d.]+\+?", text_of(cell)):  # 3+ ends a scale
            raise BadCell(cell, f"{text_of(cell)!r} is the only cell that is no number. Correct it, or {VERBATIM}.")
