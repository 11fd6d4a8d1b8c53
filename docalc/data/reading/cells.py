"""What one raw cell says: a label, a number, or nothing."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any
from unicodedata import normalize

import numpy as np

from docalc.data.counts import Array
from docalc.data.reading.groups import BadCell
from docalc.errors import DocalcError

_MISSING = frozenset({"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "nat", "null", "\\n"})
_MISSING_AMONG_NUMBERS = frozenset({"none", "missing", "nil", ".", "?", "-", "--", "–", "—"})
_SHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
TRUTH = {"true": "1", "false": "0"}
_WORD = re.compile(r"[^\W\d][\w/ -]*")
_DATE = re.compile(r"\d+([-/])\w+\1\d+|\d+[-/][A-Z][a-z]{2}")  # what a spreadsheet makes of 1/3
_NAME = re.compile(r"[^\W\d]\w*")
_SPELLING = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(?:[1-9]\d{{0,2}}(?:[{grouping}'’\s]\d{{3}})+|\d{{0,300}})"
        rf"(?:[{mark}]\d{{0,400}})?(?:[eE][+-]?\d{{1,3}})?\s?%?",
        re.ASCII,
    )
    for mark, grouping in (".,", ",.")
}
_PLAIN = {
    ".": str.maketrans("", "", ",'’ %"),
    ",": str.maketrans(",", ".", ".'’ %"),
}


def text_of(cell: Any) -> str:
    """The cell as a label. Spreadsheets and frames hold 1 as 1.0."""
    if isinstance(cell, str):
        if cell.isascii():
            return cell.strip()
        return normalize("NFC", cell).replace("\u200b", "").replace("\ufeff", "").strip()
    if isinstance(cell, float | np.floating) and cell.is_integer() and abs(float(cell)) < 1e16:
        return str(int(cell))
    return "" if cell is None else str(cell)


def number_in(text: str, mark: str = ".") -> str | None:
    """The number as Python spells it, if the text is one under this decimal mark."""
    if not text.isascii():
        text = " ".join(text.replace("−", "-").split())
    if not _SPELLING[mark].fullmatch(text):
        return None
    plain = text.translate(_PLAIN[mark])
    if text.endswith("%"):
        digits, _, exponent = plain.lower().partition("e")
        return f"{digits}e{int(exponent or 0) - 2}"
    return plain


def is_number(text: str) -> bool:
    return number_in(text) is not None or number_in(text, ",") is not None


def plain_number(cell: Any, text: str, mark: str | None) -> str | None:
    """As `number_in`, but refusing a number that has the other mark, or two readings if the mark is not known."""
    plain = number_in(text, mark or ".")
    if mark is None and plain != (other := number_in(text, ",")):
        raise BadCell(
            cell,
            f"{text} reads both as {plain} and as {other}. Name the decimal mark with decimal= (--decimal), "
            "or save the numbers without thousands separators.",
        )
    if plain is None and is_number(text):
        raise BadCell(cell, f"{text} is no number with the decimal mark '{mark}' of this column. Use one mark.")
    return plain


def missing_among(cells: Sequence[Any], *, numeric: bool, verbatim: bool) -> Array:
    """Which of a column's distinct cells stand for no value. `None` or `-` is a label unless the rest are numbers."""
    texts = ["0" if isinstance(cell, float) and cell == cell else text_of(cell) for cell in cells]
    if verbatim:
        texts = ["0" if isinstance(cell, str) and text else text for cell, text in zip(cells, texts, strict=True)]
    folded = [text.lower() for text in texts]
    gaps = {text.lower() for text in texts if text[:1] == "#" and _SHEET_ERROR.fullmatch(text)} | _MISSING
    if not _MISSING_AMONG_NUMBERS.isdisjoint(folded):
        rest = set(folded) - gaps - _MISSING_AMONG_NUMBERS
        if numeric or (rest and all(map(is_number, rest))):
            gaps |= _MISSING_AMONG_NUMBERS
    return np.fromiter(map(gaps.__contains__, folded), bool, len(folded))


def decimal_mark(cells: Iterable[Any], *, dot_is_likely: bool) -> str | None:
    """The mark that some cell proves to be the decimal one: 0,5 and 1.000.000 do, while 12 and 1,486 do not."""
    mark = None
    for cell in cells:
        if isinstance(cell, str) and ("," in cell or "." in cell):
            with_dot, with_comma = (number_in(text_of(cell), candidate) is not None for candidate in ".,")
            if with_dot != with_comma:
                return "." if with_dot else ","
            if with_dot and dot_is_likely and "." in cell:
                mark = "."
    return mark


def read_numbers(cells: Sequence[Any], mark: str | None, *, exact: bool, symbols: bool = False) -> Array:
    """A column's distinct cells as floats, or as objects if they are to be exact or hold symbols."""
    if mark == "." and not exact and all(type(cell) is str and "_" not in cell for cell in cells):
        with suppress(ValueError):
            if np.isfinite(floats := np.array(cells, float)).all():
                return floats
    values = [_value(cell, mark, exact, symbols) for cell in cells]
    if all(isinstance(value, float | Fraction) for value in values):
        return np.array(values, object if exact else float)
    _refuse_stray_words(cells, values)
    from sympy import Rational

    return np.array([Rational(value) if isinstance(value, Fraction) else value for value in values], object)


def _value(cell: Any, mark: str | None, exact: bool, symbols: bool) -> Any:
    if isinstance(cell, Fraction):
        return cell
    if isinstance(cell, float) and math.isfinite(cell) and not exact:
        return cell
    if getattr(cell, "free_symbols", None) and symbols:
        return cell
    text = text_of(cell)
    text = text if symbols else TRUTH.get(text.lower(), text)
    plain = plain_number(cell, text, mark if isinstance(cell, str) else ".")
    if plain is not None:
        if math.isinf(rounded := float(plain)):
            raise BadCell(cell, f"{text} is too large a number.")
        return Fraction(plain) if exact else rounded
    if not symbols or _DATE.fullmatch(text) or text.lower() in ("inf", "-inf", "infinity", "oo", "zoo"):
        raise BadCell(cell, f"{text!r} is not a number.")
    from docalc.data.reading.arithmetic import calculated

    try:
        value = calculated(text.replace("−", "-"))
    except DocalcError as error:
        raise BadCell(cell, f"{text[:60]!r} is neither a number nor arithmetic such as p*(1-q). {error}") from None
    if isinstance(value, Fraction) and value > 1e300:
        raise BadCell(cell, f"{text} is too large a number.")
    return value


def _refuse_stray_words(cells: Sequence[Any], values: Sequence[Any]) -> None:
    """Among numbers, `l0` or `tbd` is a slip, unless arithmetic in another cell shows it to be a symbol."""
    numbers = sum(isinstance(value, float | Fraction) and value != 0 for value in values)
    words: list[str] = []
    meant: set[str] = set()
    for cell, value in zip(cells, values, strict=True):
        if isinstance(cell, str) and _WORD.fullmatch(text_of(cell)):
            words.append(cell)
        else:
            meant.update(map(str, getattr(value, "free_symbols", ())))
    strays = [word for word in words if not meant.issuperset(_NAME.findall(word))]
    if strays and len(strays) <= numbers:
        word = text_of(strays[0])
        raise BadCell(strays[0], f"{word!r} is not a number. If it is meant as a symbol, write it as ({word}).")
