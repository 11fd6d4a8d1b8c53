"""Finding the table in lines of text or rows of a sheet: its separator, its header, and the rows that hold data."""

from __future__ import annotations

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from docalc.data.reading.cells import is_number, text_of
from docalc.errors import DataError

Numbered = tuple[int, list[Any]]
"""A row and its line."""
HEAD_ROWS = 100


class Layout(NamedTuple):
    header: tuple[str, ...]
    rows: Iterator[Numbered]
    """Those below it, each as long as the header."""


def find_separator(lines: Sequence[str]) -> str:
    """The separator that cuts the most lines into the same number of cells."""

    def regularity(separator: str) -> tuple[int, int]:
        if not any(separator in line for line in lines):
            return 0, 0
        try:
            widths = Counter(map(len, csv.reader(lines, delimiter=separator, skipinitialspace=True)))
        except csv.Error:
            return 0, 0
        return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))

    best = max("\t;|,", key=regularity)
    return best if 2 * regularity(best)[0] >= min(4, len(lines)) else ","


def split_lines(lines: Iterable[str], separator: str, name: str) -> Iterator[Numbered]:
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), 0
    try:
        for row in reader:
            yield line + 1, row
            line = reader.line_num
    except csv.Error as error:
        raise DataError(
            f"{name}, line {line + 1}: {error}. Look for a quotation mark that is not closed, or text that follows one."
        ) from None


def find_table(rows: Iterable[Numbered], name: str, unit: str) -> Layout:
    filled = ((line, row) for line, row in rows if not is_blank(row))
    head = list(islice(filled, HEAD_ROWS))
    if not head:
        raise DataError(f"{name} is empty.")
    start = _header_among([row for _, row in head])
    header = [text_of(cell) for cell in head[start][1]]
    return Layout(tuple(header), data_rows(chain(head[start + 1 :], filled), header, name, unit))


def _header_among(rows: Sequence[Sequence[Any]]) -> int:
    """The first row that is no title. A title is mostly empty, or stops short of a row of words soon below it."""
    texts = [[text_of(cell) for cell in row] for row in rows]
    ends = [max((k for k, text in enumerate(row) if text), default=0) for row in texts]
    sizes = [sum(map(bool, row)) for row in texts]
    usual_end, usual_size = (Counter(every[len(rows) // 2 :]).most_common(1)[0][0] for every in (ends, sizes))
    for k in range(len(rows)):
        worded = (ends[j] >= usual_end and not any(map(is_number, texts[j])) for j in range(k + 1, len(rows))[:5])
        if 2 * sizes[k] >= usual_size and (ends[k] >= usual_end or not (sizes[k] == 1 or any(worded))):
            return k
    return 0


def is_blank(row: Sequence[Any]) -> bool:
    return not any(not isinstance(cell, str) or cell.strip() for cell in row)


def data_rows(rows: Iterable[Numbered], header: Sequence[str], name: str, unit: str) -> Iterator[Numbered]:
    """A cell too many or too few would shift the others, so only empty ones at the end are forgiven."""
    width = len(header)
    named = max((k + 1 for k, column in enumerate(header) if column), default=0)
    for line, row in rows:
        if len(row) != width:
            if len(row) < named and text_of(row[0]).startswith("#"):
                continue
            if len(row) < named or not is_blank(row[width:]):
                fix = "Quote any cell that holds the separator" if len(row) > width else "Complete or delete it"
                raise DataError(
                    f"{name}, {unit} {line}: the header has {width} cells, but this has {len(row)}: "
                    f"{' | '.join(map(text_of, row))[:80]}. {fix}."
                )
            row = (row + [""] * width)[:width]
        yield line, row
