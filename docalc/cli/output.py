"""Answers and errors, on a terminal, in a pipe or as JSON."""

from __future__ import annotations

import codecs
import io
import os
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import Any, Final, NamedTuple, TextIO

from docalc.errors import DocalcError


class Exit(IntEnum):
    YES = 0
    NO = 1
    BAD_INPUT = 2
    UNDECIDED = 3
    FAULT = 70
    INTERRUPTED = 130
    CLOSED_PIPE = 141


class Answer(NamedTuple):
    """What a command found. `text` replaces `str(result)`, and is bytes for a file; `more` joins the result's JSON."""

    result: object
    status: Exit = Exit.YES
    text: Callable[[], str | bytes] | None = None
    more: Mapping[str, object] | None = None


_PLAIN: Final = {"⫫": "_||_", "≤": "<=", "≥": ">=", "≠": "!=", "−": "-", "·": "*", "⊕": "xor", "’": "'", "…": "..."}
_NARROWEST: Final = 40
_GREEN, _RED, _YELLOW, _CYAN, _BOLD = "32", "1;31", "1;33", "36", "1"
_COLOURS: Final = {
    r"^! .*|\b(?:invalid|unidentifiable|rejected|does not (?:hold|suffice|fit))\b|^docalc:|^ +\^$|No set exists": _RED,
    r"^\? .*|\bundecided\b|\bnot known to be sharp\b|\bStopped at\b.*": _YELLOW,
    r"\bvalid\b|\b(?:holds(?=:)|suffices|consistent)\b": _GREEN,
    r"(?<=  )\[[a-z][^\[\]\n]*\]$": _CYAN,
    r"^[A-Z][a-z]+(?: [a-z]+)?:|^[A-Z].*:$": _BOLD,
}
# The library's advice names Python's options.
_AS_FLAGS: Final = {
    r"\w+=(?:\{.*?\}|'.*?'|\".*?\")? \((--[^()]*)\)": r"\1",
    r"columns=\{['\"](.*?)['\"]: \.\.\.\}": r"--column \1=COLUMN",
    r"\bcolumns=": "--column NODE=COLUMN",
    r"\brelax=True": "--relax",
    r'\bgiven=\[(".*?"), (".*?")\]': r"--given \1 --given \2",
    r'\bkind="(\w+)"': r"--kind \1",
    r"`bounds`": "`docalc bounds`",
}


def prepare_streams() -> None:
    """What the console's encoding lacks is spelt in ASCII. A stream that was closed counts as empty."""

    def plainly(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeEncodeError)
        letters = error.object[error.start : error.end]
        return "".join(_PLAIN.get(letter) or ascii(letter)[1:-1] for letter in letters), error.end

    codecs.register_error("docalc", plainly)
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="docalc")


def show(answer: Answer, options: Namespace) -> None:
    if getattr(options, "html", None) is not None:
        from docalc.io.files import write_whole
        from docalc.io.views.report import html_report

        write_whole(options.html, html_report(answer.result))
    if options.json:
        _write_json(answer.result, more=answer.more, limit=getattr(options, "limit", None) or 0)
    elif isinstance(text := answer.text() if answer.text else str(answer.result), bytes):
        _write(text)
    elif text:
        _write(_for(sys.stdout, text) + "\n")


def complain(error: DocalcError, *, as_json: bool) -> None:
    message = str(error)
    for python, flag in _AS_FLAGS.items():
        message = re.sub(python, flag, message)
    print(_for(sys.stderr, f"docalc: {message}"), file=sys.stderr)
    if as_json:
        _write_json(type(error)(message))


def _write_json(result: object, **settings: Any) -> None:
    from docalc.io.json.writer import to_json

    _write(f"{to_json(result, **settings)}\n".encode(errors="backslashreplace"))


def _write(content: str | bytes) -> None:
    """A file's content is UTF-8, whatever the console's encoding."""
    if isinstance(content, str):
        sys.stdout.write(content)
    else:
        sys.stdout.buffer.write(content)


def _for(stream: TextIO, text: str) -> str:
    """On a terminal, sentences are wrapped, verdicts are coloured, and control characters in names lose their power."""
    if not stream.isatty():
        return text
    text, width = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text), _width(stream)
    if width >= _NARROWEST:
        text = re.sub(rf"(?m)^(?=( *)).{{{width},}}\.$", lambda line: _wrapped(line[0], line[1], width), text)
    # Windows' old console shows escape codes as they are.
    terminal = os.environ.get("TERM") or ("dumb" if os.name == "nt" and "WT_SESSION" not in os.environ else "")
    if os.environ.get("NO_COLOR") or terminal == "dumb":
        return text
    codes = ["", *_COLOURS.values()]
    pattern = re.compile("|".join(f"({words})" for words in _COLOURS), re.MULTILINE)
    return pattern.sub(lambda found: f"\x1b[{codes[found.lastindex or 0]}m{found[0]}\x1b[0m", text)


def _width(stream: TextIO) -> int:
    try:
        return os.get_terminal_size(stream.fileno()).columns
    except OSError:  # Windows' NUL passes for a terminal
        return 0


def _wrapped(sentences: str, margin: str, width: int) -> str:
    from textwrap import fill

    return fill(sentences, width, subsequent_indent=margin, break_long_words=False, break_on_hyphens=False)
