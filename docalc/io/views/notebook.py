"""What a notebook shows for a graph, an expression or a result."""

from docalc.graph.graph import Graph
from docalc.io.views.layout import can_draw
from docalc.io.views.pictures import Picture, draw
from docalc.language.claims import Claim
from docalc.language.latex import claim_to_latex, to_latex
from docalc.language.tree import Expr


def bundle(thing: object) -> dict[str, str]:
    """The thing by media type. The notebook adds its `repr` as plain text."""
    if isinstance(thing, Expr | Claim):
        latex = to_latex(thing) if isinstance(thing, Expr) else claim_to_latex(thing)
        return {"text/latex": rf"$\displaystyle {latex}$"}
    if isinstance(thing, Graph | Picture) and can_draw():
        return {"image/svg+xml": (thing if isinstance(thing, Picture) else draw(thing)).render("svg").decode()}
    from docalc.io.views.fragments import styled

    return {"text/html": "".join(styled(thing, evidence=False))}
