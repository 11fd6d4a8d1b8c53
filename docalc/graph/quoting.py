"""How each notation puts any text between quotes, and gets it back."""

import re
from collections.abc import Callable
from typing import Final, NamedTuple

from docalc.graph.variables import quoted


class Notation(NamedTuple):
    quote: Callable[[str], str]
    """A name or other text as it is written, bare where that is safe."""
    unescape: Callable[[str], str]
    """The text that stands between a pair of quotes."""


def _is_bare(text: str) -> bool:
    return bool(re.fullmatch(r"(?ai)(?!(?:node|edge|(?:di|sub)?graph|strict)\Z)[a-z_]\w*", text))


def dot_id(text: str) -> str:
    """A node's name, or an attribute's value, in DOT. Graphviz draws it by the rules of `dot_label`.

    DOT escapes only the quote, and reads backslashes in pairs. One left over before a quote or a line end is
    spliced in as an HTML string.
    """
    escaped = re.sub(r'\\\\|(\\)(?=["\r\n]|\Z)|"', lambda m: r'" + <\> + "' if m[1] else m[0].replace('"', r"\""), text)
    return text if _is_bare(text) else f'"{escaped}"'


def dot_label(text: str) -> str:
    """The value of a `label` attribute that Graphviz draws as exactly this text."""
    return dot_id(text.replace("\\", "\\\\").replace("&", "&amp;").replace("\n", "\\n"))


def read_dot_label(label: str, node: str, *, is_html: bool) -> str:
    """The text that Graphviz draws for a label."""
    if is_html:
        label = re.sub(r"(?i)<(br\b)?[^<>]*>", lambda tag: "\n" if tag[1] else "", " ".join(label.split())).strip()
    elif label == r"\N":
        return node
    else:
        label = re.sub(r"\\(.)", lambda m: "\n" if m[1] in "nlr" else node if m[1] == "N" else m[1], label)
    if "&" in label:
        from html import unescape

        label = re.sub(r"&#?\w{1,32};", lambda entity: unescape(entity[0]), label)
    return label


def _dagitty_id(text: str) -> str:
    # DAGitty drops a backslash and the line end after it, which keeps a real backslash apart from a quote.
    escaped = re.sub(r'\\(?=["\r\n]|\Z)', lambda _: "\\\\\n", text).replace('"', r"\"")
    return text if _is_bare(text) else f'"{escaped}"'


OURS: Final = Notation(quoted, lambda text: re.sub(r'\\(["\\])', r"\1", text))
DAGITTY: Final = Notation(_dagitty_id, lambda text: re.sub(r'\\(")|\\\r?\n', r"\1", text))
DOT: Final = Notation(dot_id, lambda text: re.sub(r'(\\\\)|\\(")|\\\r?\n', r"\1\2", text))
