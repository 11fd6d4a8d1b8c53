"""Lark parsers for the files in `grammar/`, and errors that point at the text."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from typing import Any, TypeAlias

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken

from docalc import limits
from docalc.errors import ParseError

Matcher: TypeAlias = Callable[[str, int], re.Match[str] | None]
Candidates: TypeAlias = list[tuple[str, Matcher]]
_SHOWN_WIDTH = 100
_SHOWN_TOKEN = 30


@cache
def parser(grammar: str, starts: tuple[str, ...], transformer: Transformer[Token, Any] | None = None) -> Lark:
    """The LALR parser of `grammar/<grammar>.lark`.

    Building its tables costs more than all the rest of a command, so Lark keeps them in the user's own cache folder.
    """
    folder = os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "docalc")
    with suppress(OSError):
        os.makedirs(folder, mode=0o700, exist_ok=True)
    # Python started in a clone imports the source folder, which has the grammars beside it and not inside.
    installed = find_spec("docalc.grammar")
    return Lark.open(
        f"{grammar}.lark" if installed else f"../../grammar/{grammar}.lark",
        rel_to=installed.origin if installed else __file__,
        parser="lalr",
        start=list(starts),
        transformer=transformer,
        cache=os.path.join(folder, f"{grammar}.tables") if os.access(folder, os.W_OK) else False,
    )


def parse_text(
    lark: Lark,
    text: str,
    start: str,
    wording: Mapping[str, str],
    *,
    layout: Callable[[Iterator[Token]], Iterator[Token]] | None = None,
    fail: Callable[[int, str], Exception] | None = None,
) -> Any:
    """Parse, or say what was expected.

    `wording` describes the terminals that are not literal text. `layout` filters the tokens on their way to the parser.
    `fail` makes the error from an offset and a message, where the text is only a part of what the user wrote.
    """
    limits.TEXT.check(len(text))
    try:
        return _parse_filtered(lark, text, start, layout) if layout else lark.parse(text, start=start)
    except UnexpectedToken as error:
        at_end = error.token.type == "$END"
        offset = len(text.rstrip()) if at_end else error.token.start_pos or 0
        found, expected = (
            "the end" if at_end else repr(error.token.value[:_SHOWN_TOKEN]),
            error.accepts or error.expected,
        )
    except UnexpectedCharacters as error:
        offset, found, expected = error.pos_in_stream or 0, repr(error.char), error.allowed
    literals = {terminal.name: repr(terminal.pattern.value) for terminal in lark.terminals}
    names = {"$END": "the end", **literals, **wording}
    *others, final = sorted({names[name] for name in expected if names.get(name)}) or ["the end"]
    message = f"expected {', '.join(others)}{' or ' if others else ''}{final}, but found {found}."
    raise fail(offset, message) if fail else error_at(text, offset, message)


def _parse_filtered(lark: Lark, text: str, start: str, layout: Callable[[Iterator[Token]], Iterator[Token]]) -> Any:
    session: Any = lark.parse_interactive(text, start=start)
    feed = session.parser_state.feed_token
    try:
        for token in layout(_tokens(lark, text, session)):
            feed(token)
        return session.feed_eof()
    except UnexpectedToken as error:
        error.interactive_parser = session
        raise


@cache
def matcher(lark: Lark, terminal: str) -> Matcher:
    return re.compile(lark.get_terminal(terminal).pattern.to_regexp()).match


@cache
def _candidates(lark: Lark, names: frozenset[str]) -> Candidates:
    """These terminals and the ignored ones, in the order in which Lark tries them."""
    terminals = [terminal for terminal in lark.terminals if terminal.name in names.union(lark.lexer_conf.ignore)]
    terminals.sort(key=lambda t: (-t.priority, -t.pattern.max_width, -len(t.pattern.value), t.name))
    return [(terminal.name, matcher(lark, terminal.name)) for terminal in terminals]


@cache
def _by_state(lark: Lark) -> dict[int, Candidates]:
    return {}


def _first_match(candidates: Candidates, text: str, at: int) -> tuple[str, str] | None:
    for name, match in candidates:
        if found := match(text, at):
            return name, found[0]
    return None


def _tokens(lark: Lark, text: str, session: Any) -> Iterator[Token]:
    """What Lark's contextual lexer gives, for a grammar without keywords.

    That one compiles every terminal anew for each state, which costs more than all the rest of a command.
    """
    state, ignored, by_state = session.parser_state, lark.lexer_conf.ignore, _by_state(lark)
    at, line = 0, 1
    while at < len(text):
        if (position := state.position) not in by_state:
            by_state[position] = _candidates(lark, frozenset(session.choices()))
        if (found := _first_match(by_state[position], text, at)) is None:
            # A token of no kind, for the parser to refuse.
            misplaced = _first_match(_candidates(lark, frozenset(t.name for t in lark.terminals)), text, at)
            found = "", misplaced[1] if misplaced else text[at]
        name, value = found
        if name not in ignored:
            yield Token(name, value, at, line, end_pos=at + len(value))
        at, line = at + len(value), line + value.count("\n")


def error_at(text: str, offset: int, message: str) -> ParseError:
    """An error that shows the line, with a caret under the character at `offset`."""
    start = text.rfind("\n", 0, offset) + 1
    shown_from = max(start, offset - _SHOWN_WIDTH // 2) if offset - start > _SHOWN_WIDTH else start
    shown = text[shown_from : offset + _SHOWN_WIDTH].split("\n")[0].replace("\t", " ").rstrip()
    line = text.count("\n", 0, offset) + 1
    caret = " " * (offset - shown_from) + "^"
    return ParseError(f"Line {line}, column {offset - start + 1}: {message}\n    {shown}\n    {caret}")
