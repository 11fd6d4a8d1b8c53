"""Any text as LaTeX mathematics, and back."""

import re

# All of these are commands of mathematics mode, since latex2mathml neither unescapes nor escapes inside \text.
_ESCAPES = {character: "\\" + character for character in "#$%&_{} "} | {
    "\\": r"\backslash{}",
    "^": r"{\wedge}",
    "~": r"{\sim}",
    "<": "{<}",
    ">": "{>}",
    "|": "{|}",
    '"': r'\texttt{"}',
    "\n": r"\quad{}",
}
_UNESCAPES = {escaped: character for character, escaped in _ESCAPES.items()} | {r"\,": " "}
_SPECIAL = re.compile(r'[#$%&_{} \\^~<>|"\n]|([^#$%&_{} \\^~<>|"\nA-Za-z0-9]+)')


def escape(text: str) -> str:
    r"""Mathematics that shows exactly this text, to go inside a font command such as \mathit{...}.

    >>> print(escape("50%_x"))
    50\%\_x
    """
    return _SPECIAL.sub(lambda found: rf"\text{{{found[1]}}}" if found[1] else _ESCAPES[found[0]], text)


def unescape(markup: str) -> str:
    pattern = "|".join([r"\\text\{([^{}]*)\}", *map(re.escape, _UNESCAPES)])
    return re.sub(pattern, lambda found: _UNESCAPES.get(found[0]) or found[1], markup)
