"""Every result as JSON."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Mapping
from typing import Any, Final

from docalc.calculus.proof import Proof
from docalc.errors import DocalcError, QueryError
from docalc.graph.graph import Graph
from docalc.graph.variables import reading_order
from docalc.io.json.parts import Formula, formula_data, graph_data, header, proof_data
from docalc.io.json.shapes import Data
from docalc.language.parser import parse
from docalc.language.tree import Expr


def to_json(
    thing: object, *, graph: Graph | None = None, limit: int = 50, more: Mapping[str, object] | None = None
) -> str:
    """Any result, or a graph, a formula or a proof, as one JSON object with its `kind` and the format's `version`.

    An expression needs its `graph`. A listing gives at most `limit` items. `more` adds keys, such as a result's proof.

    >>> json.loads(to_json(dc.identify(dc.Graph.parse("X -> Y"), "P(y|do(x))")))["formula"]
    'P(y|x)'
    """
    if isinstance(thing, Expr):
        if graph is None:
            raise QueryError("A stored formula holds its graph. Pass it: to_json(formula, graph=graph).")
        thing = Formula(graph, parse(thing, graph))
    if (data := _described(thing, limit)) is None:
        raise QueryError(f"There is no JSON form for {type(thing).__name__}. Pass a result, graph, formula or proof.")
    return _laid_out(header(data["kind"]) | data | _plain(more or {}), "")


def _described(thing: Any, limit: int = 50) -> Data | None:
    if isinstance(thing, Graph):
        return header("graph") | {"graph": graph_data(thing)}
    if isinstance(thing, Formula | Proof):
        kind = type(thing).__name__.lower()
        return header(kind) | (proof_data(thing) if isinstance(thing, Proof) else formula_data(thing))
    if isinstance(thing, DocalcError):
        return {"kind": "error", "error": type(thing).__name__, "message": str(thing)}
    # Classes go by name, so that writing one result imports no other's solver.
    family = [cls.__name__ for cls in type(thing).__mro__ if cls.__module__.startswith("docalc.")]
    if (name := next(filter(_KEYS.__contains__, family), None)) is None:
        return None
    data: Data = {"kind": re.sub(r"(?<=.)(?=[A-Z])", " ", family[0]).lower()}
    for key in _KEYS[name].split():
        data[key] = str(thing) if key == "text" else getattr(thing, key)
    if name == "Listing":
        items = thing.take(limit + 1 if limit >= 0 else limit)
        data |= {"items": items[:limit], "complete": len(items) <= limit, "absence": None if items else thing.absence}
    plain: Data = _plain(data | _DERIVED.get(name, lambda _: {})(thing))
    return plain


def _plain(value: Any) -> Any:
    """Expressions, claims and exact numbers become their text."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if type(value) in (list, tuple):
        return list(map(_plain, value))
    if type(value) is dict:
        return {str(key): _plain(item) for key, item in value.items()}
    if type(value) is frozenset:
        return sorted(map(str, value), key=reading_order)
    if type(value).__module__ == "numpy":
        return _plain(value.tolist())
    return _described(value) or str(value)


def _laid_out(value: Any, margin: str) -> str:
    """What fits a line stays on one. So does each part and step of a proof, however long."""
    inner = margin + "  "
    if isinstance(value, dict) and (not margin or "format" in value or len(_compact(value)) > 100):
        lines = [f"{inner}{_compact(key)}: {_laid_out(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{margin}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict | tuple):
        rows = [_laid_out(v, inner) if isinstance(v, dict) and "rule" not in v else _compact(v) for v in value]
        return f"[\n{inner}" + f",\n{inner}".join(rows) + f"\n{margin}]"
    return _compact(value)


_compact: Final = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def _cells(table: Any, describe: Callable[[Any], Data]) -> list[Data]:
    """A row for each key of a `ValueTable`."""
    rows = [(key, describe(key)) for key in table] + [(k, {"undefined": why}) for k, why in table.undefined.items()]
    return [{"at": dict(zip(table.symbols, key, strict=True))} | row for key, row in rows]


def _estimate(estimate: Any) -> Data:
    values, intervals = estimate.values, estimate.intervals
    return {
        "value": None if values.symbols else estimate.value,
        "values": _cells(values, lambda key: {"value": values[key], "interval": intervals.get(key)}),
    }


def _separation(separation: Any) -> Data:
    sets = ("left", "right", "given", "cut_in", "cut_out")
    return {key: separation.whole.names(getattr(separation, key)) for key in sets}


def _verification(verification: Any) -> Data:
    return {"claim": verification.claim, "chains": [{"name": c.name, "start": c.start} for c in verification.chains]}


def _replay(replay: Any) -> Data:
    proof = replay.proof
    faults = [
        {"place": place, "rule": v.step.rule, "left": v.step.left, "right": v.step.right, "reason": v.reason}
        for place, v in replay.faults.items()
    ]
    return {
        "graph": graph_data(proof.graph),
        "claim": (proof.start, proof.end),
        "assumptions": proof.assumptions,
        "provisos": proof.provisos,
        "faults": faults,
    }


def _model(model: Any) -> Data:
    return {"domains": dict(model.domains), "noise": dict(model.noise), "mechanisms": dict(model.mechanisms)}


_KEYS: Final = {
    "Identification": "status query formula method arbitrary sources provenance witness",
    "Witness": "text",
    "Hedge": "inner outer treatments text",
    "MissingFactor": "district text",
    "Clash": "variables node values text",
    "Unmeasured": "nodes text",
    "Counterexample": "stated at values equations",
    "Remedies": "identification measurements removals experiments",
    "Options": "found complete note",
    "Remedy": "action nodes edges",
    "Estimate": "query formula interval no_interval rows dropped thinnest identification",
    "Interval": "lower upper level replicates undefined",
    "Stratum": "source values weight",
    "ValueTable": "symbols",
    "Bounds": "query lower upper sharp assumptions notes relaxed interval identification certificates",
    "BoundsTable": "symbols sharp",
    "Certificate": "bound uses",
    "Model": "",
    "Response": "inputs table",
    "Chances": "inputs table",
    "IndependenceResult": "claim holds reason path",
    "Separation": "holds path text",
    "Path": "nodes edges text",
    "MarkedPath": "nodes edges text is_causal is_open blocking closed_colliders open_colliders",
    "Verification": "status summary assumptions steps",
    "CheckedStep": "status reason left right line citations lemma separations provisos failed model numbers",
    "Replay": "status",
    "Fit": "status summary level sample_size dropped findings",
    "Finding": "claim status distance statistic degrees_of_freedom p_value adjusted_p_value note",
    "Listing": "heading notes",
    "NodeSet": "nodes formula",
    "AdjustmentCheck": "holds reason forbidden path formula",
    "OptimalAdjustment": "set guaranteed text",
    "Instrument": "node given",
    "Picture": "",
    "Application": "rule nodes part result separation provisos",
    "Derivation": "line proof",
    "Refutation": "graph model sides values text",
    "NoRefutation": "graphs instances text",
}
"""The attributes that each kind of result writes under their own names."""

_DERIVED: Final[dict[str, Callable[[Any], Data]]] = {
    "Identification": lambda found: {"latex": found.formula and found.formula.latex()},
    "MissingFactor": lambda missing: {"obstacles": dict(missing.obstacles)},
    "Counterexample": lambda pair: {"models": list(pair)},
    "Remedy": lambda remedy: {"formula": remedy.identification.formula},
    "Estimate": _estimate,
    "ValueTable": lambda table: {"values": _cells(table, lambda key: {"value": table[key]})},
    "BoundsTable": lambda table: {"values": _cells(table, lambda key: _described(table[key]) or {})},
    "Certificate": lambda certificate: {"side": "lower" if certificate.side > 0 else "upper"},
    "Model": _model,
    "Separation": _separation,
    "Verification": _verification,
    "CheckedStep": lambda step: {"at": dict(step.at)},
    "Replay": _replay,
    "AdjustmentCheck": lambda tested: {"covariates": tested.covariates.nodes},
}
"""Their other keys."""
