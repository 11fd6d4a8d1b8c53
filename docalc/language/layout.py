"""From text to a syntax tree: the grammar, its brackets and its line breaks."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

from lark import Lark, Token, Transformer, Tree

from docalc import limits
from docalc.graph.syntax import parse_text, parser
from docalc.language.markup import unescape
from docalc.language.written import Intervention, Item, Mention, Mistake

_OPENERS = {"OPEN", "ANGLE", "CALL", "SUBSCRIPT", "SUM_OPEN", "DO", "USE"}
_OPENERS |= {"PROBABILITY", "EXPECTATION", "SHORTHAND", "MONOTONE"}
# Angle brackets end in one of these, or in the "e" of \langle and \rangle.
_CLOSERS = {"(": ")", "[": "]", "{": "}"} | dict.fromkeys("<⟨〈e", ">⟩〉e")
_ENDS_A_FORMULA = {"EQUALS", "CITATION", "BREAK", "SEMICOLON", "WHERE"}
_FACTORS = ("PLAIN_TERM", "PLAIN_USE", "PROBABILITY", "EXPECTATION", "SHORTHAND", "USE", "FRACTION")
_WORDING = {
    **dict.fromkeys(_FACTORS, "a term such as P(y|x)"),
    **dict.fromkeys(("PLAIN_SUM", "SUM", "SUM_OPEN"), "a sum"),
    **dict.fromkeys(("NAME", "STRING", "INDEX"), "a name"),
    **dict.fromkeys(("SIGN", "OPERATOR"), "an operator"),
    **dict.fromkeys(("OPEN", "ANGLE"), "an opening bracket"),
    **dict.fromkeys(("PRIME", "DIGITS", "CALL", "SUBSCRIPT", "UNDERSCORE", "_DOT", "_RANGE", "_VERSUS", "LABEL", "STOP"), ""),
    **dict.fromkeys(("BREAK", "SEMICOLON", "WHERE", "GRAPH", "LEMMA", "ASSUME", "SPACE", "NEWLINE", "CITATION"), ""),
    "NUMBER": "a number",
    "DO": "do(...)",
    "MONOTONE": "monotone(...)",
    "EQUALS": "'='",
    "_BAR": "'|'",
    "_CLOSE": "a closing bracket",
    "_INDEPENDENT": "'⫫' (or '_||_')",
}


def place(token: Token) -> int:
    return token.start_pos or 0


class _Mentions(Transformer[Token, Any]):
    """Builds names, values and subscripts while parsing. The rest stays a Lark tree."""

    def atom(self, children: list[Any]) -> Mention:
        head, primes, digits = _mention(children[0]), 0, ""
        subscripts: list[Any] = []
        for suffix in children[1:]:
            if not isinstance(suffix, Token):
                subscripts.append(suffix)
            elif suffix.type == "DIGITS" and (digits or subscripts):
                subscripts.append((Mention(suffix.strip("_{}"), place(suffix), "number"),))
            elif suffix.type == "DIGITS":
                digits = suffix.strip("_{}")
            elif subscripts and isinstance(subscripts[-1], Mention):
                subscripts[-1] = subscripts[-1]._replace(primes=subscripts[-1].primes + _primes(suffix))
            else:
                primes += _primes(suffix)
        bracketed = tuple((s,) if isinstance(s, Mention) else s for s in subscripts)
        return Mention(head.name, head.at, head.form, primes, bracketed, (), digits)

    def subscript(self, children: list[Any]) -> tuple[Item, ...]:
        return tuple(children[1:])

    def bare_subscript(self, children: list[Token]) -> Mention:
        return _mention(children[1])

    def number(self, children: list[Token]) -> Mention:
        sign = "-" if len(children) > 1 and children[0] != "+" else ""
        return Mention(sign + children[-1], place(children[0]), "number")

    def mention(self, children: list[Any]) -> Any:
        return children[0]._replace(values=tuple(children[2:]))

    def intervention(self, children: list[Any]) -> Intervention:
        return Intervention(children[1], place(children[0]))

    def items(self, children: list[Item]) -> tuple[Item, ...]:
        return tuple(children)


def _mention(token: Token) -> Mention:
    text = str(token)
    if text[0] == "\\":
        text = unescape(text[text.index("{") + 1 : -1])
    elif token.type == "STRING":
        text = re.sub(r'\\(["\\])', r"\1", text[1:-1])
    return Mention(text, place(token), "quoted" if token.type == "STRING" else "number" if token.type == "NUMBER" else "name")


def _primes(token: Token) -> int:
    return 2 if token == "″" else len(re.findall(r"prime|['’′‘]", token))


_MENTIONS = _Mentions()


def _lark() -> Lark:
    return parser("expression", ("text", "claim"), _MENTIONS)


@cache
def _any_of(*terminals: str) -> re.Pattern[str]:
    return re.compile("|".join(_lark().get_terminal(name).pattern.to_regexp() for name in terminals))


def syntax_tree(text: str, start: str, *, lines: bool) -> Tree[Any]:
    """Parse from a rule of the grammar. Without `lines`, a line break only matters between `where` definitions."""
    tree: Tree[Any] = parse_text(_lark(), text, start, _WORDING, layout=partial(_laid_out, text, lines))
    return tree


def _laid_out(text: str, lines: bool, tokens: Iterator[Token]) -> Iterator[Token]:
    """Match the brackets, and drop the line breaks, labels and commas that mean nothing.

    Each `=` outside brackets is stretched over the formula that follows it, so that a step can be quoted.
    """
    brackets: list[Token] = []
    equals: Token | None = None
    labels, in_claim, end = lines, False, 0
    for token in tokens:
        kind = token.type
        if kind in _OPENERS:
            brackets.append(token)
            limits.NESTING.check(len(brackets), "Name the inner parts with `where`.")
        elif kind == "_CLOSE":
            _close(brackets, token)
        elif kind == "BREAK":
            continues = _any_of("EQUALS", "SIGN", "OPERATOR", "CITATION", "LABEL")
            if brackets or not lines or (not in_claim and continues.match(text, token.end_pos or 0)):
                continue
        elif not brackets and ((kind == "LABEL" and labels) or (kind == "_COMMA" and _any_of("STOP").match(text, place(token)))):
            continue
        if not brackets and kind in _ENDS_A_FORMULA:
            if equals:
                equals.end_pos = end
            equals = token if kind == "EQUALS" else None
            lines, in_claim = lines or kind == "WHERE", in_claim and kind == "EQUALS"
        in_claim, end = in_claim or kind in ("ASSUME", "GRAPH"), token.end_pos or 0
        yield token
    if brackets:
        raise Mistake((brackets[-1].end_pos or 1) - 1, "expected a closing bracket for this one, but found the end.")
    if equals:
        equals.end_pos = end


def _close(brackets: list[Token], token: Token) -> None:
    if not brackets:
        raise Mistake(place(token), f"'{token}' closes no bracket. Remove it, or add the opening one.")
    wanted = _CLOSERS[brackets.pop()[-1]]
    if token[-1] not in wanted:
        raise Mistake(place(token), f"expected '{wanted[0]}', but found '{token}'.")
