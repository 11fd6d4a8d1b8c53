"""Reading stored graphs, formulas and proofs."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from docalc.calculus.proof import Proof
from docalc.errors import ParseError
from docalc.graph.graph import Graph
from docalc.io.json.parts import VERSION, Formula
from docalc.io.json.shapes import Data, Item, each, field, pair, refuse_others, string, strings, within
from docalc.io.json.trees import Trees
from docalc.limits import Limit

JSON = Limit(100_000_000, "characters of JSON")


def from_json(text: str | bytes) -> Graph | Formula | Proof:
    """The graph, formula or proof that `to_json` wrote. Whether a proof is right is for its `holds` to say.

    >>> from docalc.io.json.writer import to_json
    >>> graph = dc.Graph.parse("X -> Y")
    >>> from_json(to_json(dc.parse("P(y|do(x))", graph), graph=graph))
    Formula(graph=Graph.parse('X -> Y'), expr=<Expr P(y|do(x))>)
    """
    data = _document(_decoded(text))
    if data["kind"] == "graph":
        return _graph(data)
    if data["kind"] == "formula":
        return Formula(graph := _graph(data), Trees(graph, data).line(data, "root"))
    return _proof(data, None)


def load_graph(text: str | bytes) -> Graph:
    """The graph of a stored graph, formula or proof."""
    return _graph(_document(_decoded(text)))


def load_proof(text: str | bytes, graph: Graph | None = None) -> Proof:
    """A stored proof, alone or inside a result. Its `holds` replays it in the kernel, with no search.

    Given a graph, it is read as a proof about that one, and not about the one that it states.

    >>> from docalc.io.json.writer import to_json
    >>> saved = to_json(dc.identify(dc.Graph.parse("X -> Y"), "P(y|do(x))").proof)
    >>> load_proof(saved).holds, load_proof(saved, dc.Graph.parse("X -> Y; X <-> Y")).holds
    (True, False)
    """
    return _proof(_document(_decoded(text)), graph)


def _decoded(text: str | bytes) -> object:
    if not isinstance(text, str | bytes):
        raise ParseError(f"Expected JSON text, but got {type(text).__name__}. For a file, pass its content.")
    JSON.check(len(text))
    try:
        return json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text, object_pairs_hook=_object)
    except json.JSONDecodeError as error:
        from docalc.graph.syntax import error_at

        raise error_at(error.doc, error.pos, f"this is not whole JSON. {error.msg}.") from None
    except (ValueError, RecursionError):
        raise ParseError("This JSON is not UTF-8, nests too deeply, or has a number that is too long.") from None


def _object(pairs: list[tuple[str, object]]) -> Data:
    """Readers of JSON differ on which of two values for a key counts, and must all see the proof that was checked."""
    if len(data := dict(pairs)) < len(pairs):
        raise ParseError("An object in this JSON has a key twice.")
    return data


def _document(data: Any) -> Data:
    if type(data) is not dict or data.get("format") != "docalc":
        raise ParseError('This JSON is not docalc\'s: it lacks "format": "docalc".')
    if (version := field(data, "version", int)) > VERSION:
        raise ParseError(f"This is in format version {version}, and this docalc reads up to {VERSION}. Upgrade docalc.")
    if version < 1:
        raise ParseError(f"There is no format version {version}.")
    field(data, "kind", str)
    return data


def _coordinate(value: Any) -> float:
    if type(value) not in (int, float) or not -1e300 < value < 1e300:
        raise ParseError("a position is two numbers.")
    return float(value)


def _graph(document: Data) -> Graph:
    if "graph" not in document and type(document.get("proof")) is dict:
        document = _document(document["proof"])
    return within("graph", _read_graph, field(document, "graph", dict))


def _read_graph(data: Data) -> Graph:
    def by_name(key: str, read: Callable[[Any], Item]) -> dict[str, Item]:
        return {name: within(key, read, value) for name, value in field(data, key, dict, optional=True).items()}

    refuse_others(data, "nodes", "directed", "bidirected", "marks", "domains", "positions", "labels")
    return Graph(
        each(data, "directed", lambda edge: pair(edge, string), optional=False),
        each(data, "bidirected", lambda edge: pair(edge, string), optional=False),
        nodes=each(data, "nodes", string, optional=False),
        marks=by_name("marks", strings),
        domains=by_name("domains", strings),
        positions=by_name("positions", lambda place: pair(place, _coordinate)),
        labels=by_name("labels", string),
    )


def _proof(document: Data, graph: Graph | None) -> Proof:
    if document["kind"] != "proof":
        if type(document.get("proof")) is not dict:
            raise ParseError(
                f"This {document['kind']} holds no proof. Save one with to_json(result.proof), or --save proof.json."
            )
        document = within("proof", _document, document["proof"])
    stated = _graph(document)
    if graph is not None and graph != stated:
        from docalc.solve.rewrite.normal import with_latents

        # A proof may name the hidden parent of each arc.
        stated = stated if stated == with_latents(graph) else graph
    trees = Trees(stated, document)
    assumptions = each(document, "assumptions", trees.claim)
    lemmas = each(document, "lemmas", trees.lemma)
    return Proof(stated, *trees.chain(document), lemmas, assumptions)
