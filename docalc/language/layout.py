"""From text to a syntax tree: the grammar, its brackets and its line breaks."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from lark import Lark, Token, Transformer

from docalc import limits
from docalc.graph.syntax import matcher, parse_text, parser
from docalc.language.markup import unescape
from docalc.language.pieces import LABEL_OR_FACTOR, Syntax, start_of
from docalc.language.written import Intervention, Item, Mention, Mistake, check_nesting

_OPENERS = {"OPEN", "ANGLE", "CALL", "SUBSCRIPT", "SUM_OPEN", "DO", "USE"}
_OPENERS |= {"PROBABILITY", "EXPECTATION", "SHORTHAND", "MONOTONE"}
# Angle brackets end in one of these, or in the "e" of \langle and \rangle.
_CLOSERS = {"(": ")", "[": "]", "{": "}"} | dict.fromkeys("<⟨〈e", ">⟩〉e")
# The limit is on the tree's height. A tree within it prints fewer brackets than this, those of its subscripts included.
_MOST_BRACKETS = limits.NESTING.most + 30
_SEPARATORS = {"BREAK", "SEMICOLON", "WHERE"}
_ENDS_A_FORMULA = {"EQUALS", "CITATION", *_SEPARATORS}
_CONTINUING = ("EQUALS", "SIGN", "OPERATOR", "CITATION", "LABEL")
_FACTORS = ("PLAIN", "PROBABILITY", "EXPECTATION", "SHORTHAND", "USE", "FRACTION")
# A name for the set, such as Z, \mathcal{Z}, \Omega_Z or dom(Z).
_WHOLE_RANGE = re.compile(
    r"(?!.*\\(?:(?:small)?setminus|backslash|cap|neq?|mid|[lg]eq?|[lg]t))\\?(?:[\w{}()]|(?<=[_{(])\\)+"
)
_WORDING = {
    **dict.fromkeys(_FACTORS, "a term such as P(y|x)"),
    **dict.fromkeys(("SUM", "SUM_OPEN"), "a sum"),
    **dict.fromkeys(("NAME", "STRING", "INDEX"), "a name"),
    "SIGN": "",
    "OPERATOR": "an operator",
    **dict.fromkeys(("OPEN", "ANGLE"), "an opening bracket"),
    **dict.fromkeys(
        ("PRIME", "DIGITS", "CALL", "SUBSCRIPT", "UNDERSCORE", "_DOT", "RANGE", "_VERSUS", "LABEL", "STOP"), ""
    ),
    **dict.fromkeys(("BREAK", "SEMICOLON", "WHERE", "GRAPH", "LEMMA", "ASSUME", "SPACE", "NEWLINE", "CITATION"), ""),
    "NUMBER": "a number",
    "DO": "do(...)",
    "MONOTONE": "monotone(...)",
    "EQUALS": "'='",
    "_BAR": "'|'",
    "_CLOSE": "a closing bracket",
    "_INDEPENDENT": "'⫫' (or '_||_')",
}


class _Mentions(Transformer[Token, Any]):
    """Builds names, values and subscripts while parsing. The rest stays a Lark tree."""

    def atom(self, children: list[Any]) -> Mention:
        head, primes, digits = _mention(children[0]), 0, ""
        subscripts: list[Any] = []
        for suffix in children[1:]:
            if not isinstance(suffix, Token):
                subscripts.append(suffix)
            elif suffix.type == "DIGITS" and (digits or subscripts):
                subscripts.append((Mention(suffix.strip("_{}"), start_of(suffix), "number"),))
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

    def ranged(self, children: list[Any]) -> Any:
        """An index with the set that it runs over, which must be all of its node's values."""
        index, written = children
        span, at = re.sub(r"^(\\in|∈)|\s|\\[,;!]", "", written), start_of(written)
        if listed := re.fullmatch(r"\\?\{((?:[\w.-]+,)+[\w.-]+)\\?\}", span):
            return index._replace(values=tuple(Mention(value, at) for value in listed[1].split(",")))
        if not _WHOLE_RANGE.fullmatch(span):
            raise Mistake(at, "a sum runs over every value of its node. Write out the terms that you want.")
        return index

    def number(self, children: list[Token]) -> Mention:
        sign = "-" if len(children) > 1 and children[0] != "+" else ""
        return Mention(sign + children[-1], start_of(children[0]), "number")

    def mention(self, children: list[Any]) -> Any:
        return children[0]._replace(values=tuple(children[2:]))

    def intervention(self, children: list[Any]) -> Intervention:
        return Intervention(children[1], start_of(children[0]))

    def items(self, children: list[Item]) -> tuple[Item, ...]:
        return tuple(children)


def _mention(token: Token) -> Mention:
    text = str(token)
    if text[0] == "\\":
        text = unescape(text[text.index("{") + 1 : -1])
    elif token.type == "STRING" or text[0] == "`":
        text = re.sub(r'\\(["`\\])', r"\1", text[1:-1])
    return Mention(
        text, start_of(token), "quoted" if token.type == "STRING" else "number" if token.type == "NUMBER" else "name"
    )


def _primes(token: Token) -> int:
    return 2 if token == "″" else len(re.findall(r"prime|['’′‘]", token))


_MENTIONS = _Mentions()


def _lark() -> Lark:
    return parser("expression", ("text", "claim", "term"), _MENTIONS)


def _begins(text: str, at: int, *terminals: str) -> bool:
    return any(matcher(_lark(), name)(text, at) for name in terminals)


def syntax_tree(text: str, start: str, *, lines: bool) -> Syntax:
    """Parse from a rule of the grammar. Without `lines`, a line break only matters between `where` definitions."""
    return parse_text(
        _lark(), text, start, _WORDING, layout=partial(_laid_out, text, lines), fail=partial(_mistake, text)
    )


def _mistake(text: str, at: int, message: str) -> Mistake:
    if re.compile(r"(?<=\w )\w|(?<=\w)-\w").match(text, at):
        message += ' A name or value that holds a space or a hyphen goes in quotes, as in "Warm up".'
    elif text.startswith(("~", "¬", "!", r"\neg", r"\bar"), at):
        message += " There is no negation: write x' for a value other than x, or state the value, as in X=0."
    elif text.startswith("^", at):
        message += " There are no powers: write a square as Y Y, and a potential outcome as Y_x or Y^x."
    return Mistake(at, message)


def _laid_out(text: str, lines: bool, tokens: Iterator[Token]) -> Iterator[Token]:
    """Match the brackets, and drop the line breaks, labels and commas that mean nothing.

    Each `=` outside brackets is stretched over the formula that follows it, so that a step can be quoted.
    """
    brackets: list[Token] = []
    equals: Token | None = None
    labelled, can_continue, last = lines, False, Token("BREAK", "", end_pos=0)
    for token in tokens:
        kind = token.type
        if kind in _OPENERS:
            brackets.append(token)
            if len(brackets) > _MOST_BRACKETS:
                check_nesting(len(brackets))
        elif kind == "_CLOSE":
            _close(brackets, token)
        elif kind == "BREAK":
            if brackets or not lines or (can_continue and _begins(text, token.end_pos or 0, *_CONTINUING)):
                continue
        elif kind == "LABEL":
            if not labelled or brackets or (last.type == "NUMBER" and last.end_pos == start_of(token) - 1):
                raise Mistake(start_of(token), LABEL_OR_FACTOR)
            continue
        elif kind == "_COMMA" and not brackets and _begins(text, start_of(token), "STOP"):
            continue
        if last.type in _SEPARATORS:
            can_continue = kind not in ("ASSUME", "GRAPH", *_SEPARATORS)
        if kind in _ENDS_A_FORMULA and not brackets:
            if equals:
                equals.end_pos = last.end_pos
            equals, lines = token if kind == "EQUALS" else None, lines or kind == "WHERE"
        yield (last := token)
    if brackets:
        raise Mistake((brackets[-1].end_pos or 1) - 1, "expected a closing bracket for this one, but found the end.")
    if equals:
        equals.end_pos = last.end_pos


def _close(brackets: list[Token], token: Token) -> None:
    if not brackets:
        raise Mistake(start_of(token), f"'{token}' closes no bracket. Remove it, or add the opening one.")
    wanted = _CLOSERS[brackets.pop()[-1]]
    if token[-1] not in wanted:
        raise Mistake(start_of(token), f"expected '{wanted[0]}', but found '{token}'.")
