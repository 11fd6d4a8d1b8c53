"""Symbolic do-calculus and counterfactuals, with evidence for every answer.

Names are imported when first used, so that a quick question never waits for numpy or sympy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from docalc.calculus.proof import Proof as Proof
    from docalc.calculus.rules import rule as rule
    from docalc.data.model import Model as Model
    from docalc.data.table import Table as Table
    from docalc.errors import (
        DataError as DataError,
        DocalcError as DocalcError,
        GraphError as GraphError,
        LimitError as LimitError,
        ParseError as ParseError,
        QueryError as QueryError,
    )
    from docalc.graph.graph import Graph as Graph
    from docalc.io.json.reader import from_json as from_json, load_proof as load_proof
    from docalc.io.json.writer import to_json as to_json
    from docalc.io.views.pictures import draw as draw
    from docalc.io.views.report import html_report as html_report
    from docalc.language.builder import E as E, P as P, potential as potential, sum_over as sum_over
    from docalc.language.parser import parse as parse, parse_claim as parse_claim
    from docalc.language.tree import Expr as Expr
    from docalc.solve.bounds import bounds as bounds
    from docalc.solve.criteria import (
        adjust_for_direct_causes as adjust_for_direct_causes,
        adjustment_sets as adjustment_sets,
        check_adjustment as check_adjustment,
        front_door_sets as front_door_sets,
        instruments as instruments,
        optimal_adjustment_set as optimal_adjustment_set,
        paths as paths,
        testable_implications as testable_implications,
        truncated_factorisation as truncated_factorisation,
    )
    from docalc.solve.evaluate import evaluate as evaluate
    from docalc.solve.fit import check as check
    from docalc.solve.identify import identify as identify
    from docalc.solve.independence import independent as independent
    from docalc.solve.remedies import remedies as remedies
    from docalc.solve.simplify import simplification as simplification, simplify as simplify
    from docalc.solve.stepwise import derive as derive
    from docalc.solve.verify import equal as equal, verify as verify

__version__ = "0.1.0"

_EXPORTS = {
    "calculus.proof": ("Proof",),
    "calculus.rules": ("rule",),
    "data.model": ("Model",),
    "data.table": ("Table",),
    "errors": ("DataError", "DocalcError", "GraphError", "LimitError", "ParseError", "QueryError"),
    "graph.graph": ("Graph",),
    "io.json.reader": ("from_json", "load_proof"),
    "io.json.writer": ("to_json",),
    "io.views.pictures": ("draw",),
    "io.views.report": ("html_report",),
    "language.builder": ("E", "P", "potential", "sum_over"),
    "language.parser": ("parse", "parse_claim"),
    "language.tree": ("Expr",),
    "solve.bounds": ("bounds",),
    "solve.criteria": (
        "adjust_for_direct_causes",
        "adjustment_sets",
        "check_adjustment",
        "front_door_sets",
        "instruments",
        "optimal_adjustment_set",
        "paths",
        "testable_implications",
        "truncated_factorisation",
    ),
    "solve.evaluate": ("evaluate",),
    "solve.fit": ("check",),
    "solve.identify": ("identify",),
    "solve.independence": ("independent",),
    "solve.remedies": ("remedies",),
    "solve.simplify": ("simplification", "simplify"),
    "solve.stepwise": ("derive",),
    "solve.verify": ("equal", "verify"),
}
_HOME = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_HOME)


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module 'docalc' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"docalc.{_HOME[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
