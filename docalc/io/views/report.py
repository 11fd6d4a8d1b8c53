"""A result and all its evidence as one page that works offline."""

from docalc.io.views.elements import Html, html, tag
from docalc.io.views.fragments import styled

_HEAD = Html(
    '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
)
_QUESTIONS = {
    "Identification": "Can it be identified?",
    "Verification": "Is the derivation valid?",
    "Replay": "Is the proof valid?",
    "CheckedStep": "Are the two sides equal?",
    "IndependenceResult": "Does the independence hold?",
    "Estimate": "What is its value?",
    "Bounds": "Between which bounds does it lie?",
    "BoundsTable": "Between which bounds does it lie?",
}


def html_report(result: object) -> str:
    """A self-contained page for any result: the question, the verdict, and each step beside its graph.

    >>> "front-door through {Z}" in html_report(dc.identify(dc.Graph.parse("X -> Z -> Y; X <-> Y"), "P(y|do(x))"))
    True
    """
    kind = type(result).__name__
    question = _QUESTIONS.get(kind, kind)
    style, content = styled(result, evidence=True)
    body = tag("body.docalc-page", tag("h1", question), content, tag("footer", "Made by docalc."))
    return str(html(_HEAD, tag("title", question), style, Html("</head>"), body, Html("</html>\n")))
