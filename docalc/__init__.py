"""Symbolic do-calculus and counterfactuals, with evidence for every answer.

Names are imported when first used, so that a quick question never waits for numpy or sympy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    pass

__version__ = "0.1.0"

_EXPORTS = {
    "errors": ("DataError", "DocalcError", "GraphError", "LimitError", "ParseError", "QueryError"),
    "graph.graph": ("Graph",),
    "language.tree": ("Expr",),
    "language.parser": ("parse", "parse_claim"),
    "language.builder": ("E", "P", "sum_over"),
    "calculus.proof": ("Proof",),
    "calculus.rules": ("rule",),
    "data.table": ("Table",),
    "data.model": ("Model",),
    "solve.independence": ("independent",),
    "solve.identify": ("identify",),
    "solve.evaluate": ("evaluate",),
    "solve.fit": ("check",),
    "solve.bounds": ("bounds",),
    "solve.verify": ("equal", "verify"),
    "solve.simplify": ("simplify",),
    "solve.criteria": ("adjustment_sets",),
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
