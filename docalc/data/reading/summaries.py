"""Telling rows of totals and averages from units, by the word that marks them."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from docalc.data.counts import Array
from docalc.data.reading.cells import is_number, text_of
from docalc.data.reading.groups import BadCell, Column, first_mark
from docalc.data.reading.labels import VERBATIM

_STEMS = (b"tota", b"`sum", b"gesamt", b"`all`", b"verall", b"mean`", b"verage")
"""One of these is in every `groups.MARK`, with ` for anything but a letter."""
_LETTERS = set(b"".join(_STEMS)) - set(b"`")
_OVERLAP = max(map(len, _STEMS))
_CACHED_BYTES = 1 << 17
_STATISTIC = re.compile(r"(?i)(?:mean|average|median|sd|std|stdev|se|min|max|n|count):?")


def may_hold_mark(file: Any) -> bool:
    """A first look at the rest of a buffered binary file, many times quicker than a regular expression.

    The buffers are used again and again, since fresh memory would cost more than the search.
    """
    text = bytearray(b"\n" * (_OVERLAP + _CACHED_BYTES))
    lower, scratch = np.empty(len(text), np.int8), np.empty((2, _CACHED_BYTES), bool)
    size = _CACHED_BYTES
    while size:
        text[:_OVERLAP] = text[-_OVERLAP:]
        size = file.readinto(memoryview(text)[_OVERLAP:])
        text[_OVERLAP + size :] = b"\n" * (_CACHED_BYTES - size)
        letters = {letter for letter in _LETTERS if letter in text or letter - 32 in text} | set(b"`")
        if stems := list(filter(letters.issuperset, _STEMS)):
            np.bitwise_or(np.frombuffer(text, np.int8), 32, out=lower)  # bytes past ASCII stay negative
            if any(_holds(lower, stem, *scratch) for stem in stems):
                return True
    return False


def _holds(lower: Array, stem: bytes, found: Array, fits: Array) -> bool:
    found.fill(True)
    for offset, letter in enumerate(stem):
        shifted = lower[offset : offset + len(found)]
        found &= np.less(shifted, ord("a"), out=fits) if letter == ord("`") else np.equal(shifted, letter, out=fits)
        if not found.any():
            return False
    return True


def refuse_summaries(column: Column, weights: Array, beside_gaps: Array, *, weighted: bool) -> None:
    """`Total` can be a label, as in a knee replacement. It is not if it stands among numbers, beside empty cells,
    in a single row, or for as much weight as the other rows. `Average` is a likelier label, and so is `All`."""
    for code, cell in enumerate(column.values):
        if not first_mark([cell]):
            continue
        here, word = column.codes == code, cell.strip()
        mine, rest = weights[here].sum(), weights[~here].sum()
        texts = (text_of(other) for other in column.values if other is not cell)
        others = [text for text in texts if text and not _STATISTIC.fullmatch(text)]
        if _STATISTIC.fullmatch(word):
            stands_out = not weighted and mine == 1 and len(others) > max(7, rest / 2)  # among the names of units
        elif weighted:
            stands_out = weights.dtype != object and len(others) > 1 and abs(mine - rest) <= 0.002 * rest
        else:
            stands_out = mine == 1 and word.lower() != "all"
        if stands_out or beside_gaps[here].all() or (others and all(map(is_number, others))):
            raise BadCell(cell, f"{word!r} marks a total row. Delete the row or, if it is a value, {VERBATIM}.")
