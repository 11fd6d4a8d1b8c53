"""One function for each command. Each imports its own solver, so that no command waits for another's."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any, Final

from docalc.cli.inputs import at_most_one, chosen, graph_and_data, graph_of, is_json, level_of, nodes_of, text_of
from docalc.cli.output import Answer, Exit
from docalc.cli.usage import UsageError
from docalc.errors import DocalcError, QueryError, suggestion
from docalc.graph.graph import Graph

if TYPE_CHECKING:
    from docalc.calculus.proof import Proof
    from docalc.solve.criteria import Listing

_NO: Final = ("unidentifiable", "invalid", "rejected")


def _exit(status: str | bool) -> Exit:
    return Exit.UNDECIDED if status == "undecided" else Exit.NO if not status or status in _NO else Exit.YES


def _with_proof(
    answer: Answer, prove: Callable[[], Proof | None], options: Namespace, latex: str | None, **evidence: object
) -> Answer:
    """The answer, and then its proof if that is asked for, and any other evidence."""
    if options.save is not None:
        _save(prove(), options)
    proof = prove() if options.proof or (options.full and options.save is None) else None

    def text() -> str:
        shown = proof and (proof.latex if options.latex else proof.text)(full=options.full)
        parts = latex or answer.result, shown, *evidence.values()
        return "\n\n".join(str(part) for part in parts if part is not None)

    return answer._replace(text=text, more=({"proof": proof} if proof else {}) | evidence)


def _save(proof: Proof | None, options: Namespace) -> None:
    from docalc.io.files import write_whole
    from docalc.io.json.writer import to_json

    if proof is None:
        print(f"There is no proof, so {options.save} was not written.", file=sys.stderr)
    elif (suffix := os.path.splitext(options.save)[1].lower()) == ".json":
        write_whole(options.save, f"{to_json(proof)}\n")
    elif suffix == ".tex":
        write_whole(options.save, f"% graph: {proof.graph}\n{proof.latex(full=options.full)}\n")
    else:
        write_whole(options.save, f"graph: {proof.graph}\n\n{proof.text(full=options.full)}\n")


def _listed(listing: Listing[Any], options: Namespace) -> Answer:
    return Answer(listing, _exit(bool(listing)), lambda: listing.text(limit=options.limit))


def _sources(options: Namespace) -> str | list[str] | None:
    given: list[str] | None = options.given
    return "experiments" if given == ["experiments"] else given


def _effect(options: Namespace, *lists: str) -> tuple[Graph, dict[str, Any]]:
    """The graph, and the lists of nodes that were typed."""
    graph = graph_of(options)
    return graph, {name: nodes_of(graph, w) for name, w in chosen(options, "exposure", "outcome", *lists).items()}


def identify(options: Namespace) -> Answer:
    from docalc.language.tree import Magnitude
    from docalc.solve.identify import identify

    at_most_one(options, "given", "remedies")
    graph = graph_of(options)
    found = identify(graph, options.query, given=_sources(options), **chosen(options, "budget"))
    evidence: dict[str, object] = {}
    if options.counterexample and found.formula is None:
        try:
            evidence["counterexample"] = found.counterexample()
        except DocalcError as error:
            evidence["no_counterexample"] = str(error)
    if options.remedies and found.formula is None:
        from docalc.solve.remedies import remedies

        evidence["remedies"] = remedies(graph, found.query)
    latex = None
    if options.latex and found.formula is not None:
        any_value = ", ".join(Magnitude(symbol).latex() for symbol in found.arbitrary)
        latex = f"{found.query.latex()} = {found.formula.latex()}" + (
            any_value and rf" \quad \text{{for any }} {any_value}"
        )
    return _with_proof(Answer(found, _exit(found.status)), lambda: found.proof, options, latex, **evidence)


def evaluate(options: Namespace) -> Answer:
    from docalc.solve.evaluate import evaluate
    from docalc.solve.identify import identify

    level = level_of(options.interval)
    graph, data = graph_and_data(options)
    if data is None:
        raise UsageError("There are no data. Give a table: --data FILE.")
    try:
        return Answer(
            evaluate(graph, options.query, data, interval=level, **chosen(options, "exact", "replicates", "seed"))
        )
    except QueryError:
        found = identify(graph, options.query, given=list(data) if isinstance(data, dict) else None)
        if found.formula is not None:
            raise
    advice = "There is no formula to evaluate: `docalc bounds` gives the range that the data allow."
    return Answer(found, _exit(found.status), lambda: f"{found}\n{advice}")


def bounds(options: Namespace) -> Answer:
    from docalc.solve.bounds import bounds

    at_most_one(options, "data", "given")
    level = level_of(options.interval)
    graph, data = graph_and_data(options)
    given = _sources(options)
    settings = chosen(options, "assume", "relax", "replicates", "seed")
    return Answer(bounds(graph, options.query, None if given else data, given=given, interval=level, **settings))


def independent(options: Namespace) -> Answer:
    from docalc.solve.independence import independent

    result = independent(graph_of(options), options.claim)
    return Answer(result, _exit(result.holds))


def verify(options: Namespace) -> Answer:
    graph = None if options.graph is None else graph_of(options)
    text, name = text_of(options.file, options.encoding, "--encoding")
    try:
        if is_json(text):
            from docalc.io.json.reader import load_proof
            from docalc.io.json.replay import Replay

            replay = Replay(load_proof(text, graph))
            return Answer(replay, _exit(replay.status))
        from docalc.solve.verify import verify

        result = verify(graph, text, **chosen(options, "budget"))
    except DocalcError as error:
        raise type(error)(f"{name}: {error}") if name else error from None
    return Answer(result, _exit(result.status))


def equal(options: Namespace) -> Answer:
    from docalc.solve.verify import equal

    step = equal(graph_of(options), options.left, options.right, **chosen(options, "assume", "budget"))
    latex = f"{step.left.latex()} = {step.right.latex()}\n{step.explanation}" if options.latex else None
    return _with_proof(Answer(step, _exit(step.status)), lambda: step.proof, options, latex)


def simplify(options: Namespace) -> Answer:
    from docalc.io.json.parts import Formula
    from docalc.solve.simplify import simplification

    proof = simplification(graph_of(options), options.expression, **chosen(options, "budget"))
    latex = proof.end.latex() if options.latex else None
    return _with_proof(Answer(Formula(proof.graph, proof.end)), lambda: proof, options, latex)


def check(options: Namespace) -> Answer:
    from docalc.data.table import Table
    from docalc.solve.fit import check

    graph, data = graph_and_data(options)
    if not isinstance(data, Table):
        raise UsageError("A check takes one table of observations: --data FILE.")
    fit = check(graph, data, **chosen(options, "level"))
    return Answer(fit, _exit(fit.status))


def adjust(options: Namespace) -> Answer:
    from docalc.solve.criteria import adjustment_sets, check_adjustment, optimal_adjustment_set

    at_most_one(options, "test", "optimal", "all")
    graph, nodes = _effect(options, "include", "exclude")
    if options.test is not None:
        at_most_one(options, "test", "include", "exclude")
        covariates = None if options.test is True else nodes_of(graph, options.test)
        tested = check_adjustment(graph, covariates=covariates, direct=options.direct, **nodes)
        return Answer(tested, _exit(tested.holds))
    if options.optimal:
        best = optimal_adjustment_set(graph, direct=options.direct, **nodes)
        return Answer(best, _exit(bool(best)))
    return _listed(adjustment_sets(graph, minimal=not options.all, direct=options.direct, **nodes), options)


def frontdoor(options: Namespace) -> Answer:
    from docalc.solve.criteria import front_door_sets

    graph, nodes = _effect(options, "include", "exclude")
    return _listed(front_door_sets(graph, minimal=not options.all, **nodes), options)


def instruments(options: Namespace) -> Answer:
    from docalc.solve.criteria import instruments

    graph, nodes = _effect(options, "exclude")
    return _listed(instruments(graph, conditional=not options.plain, **nodes), options)


def paths(options: Namespace) -> Answer:
    from docalc.solve.criteria import paths

    graph, nodes = _effect(options, "given")
    return _listed(paths(graph, only_open=options.open, **nodes, **chosen(options, "kind")), options)


def implications(options: Namespace) -> Answer:
    from docalc.solve.criteria import testable_implications

    return _listed(testable_implications(graph_of(options), **chosen(options, "kind")), options)


def remedies(options: Namespace) -> Answer:
    from docalc.solve.remedies import remedies

    graph = graph_of(options)
    excluded = nodes_of(graph, options.exclude) or ()
    found = remedies(graph, options.query, exclude=excluded, **chosen(options, "limit", "budget"))
    if found.identification.formula is not None or any(found):
        return Answer(found)
    complete = found.measurements.complete and found.removals.complete and found.experiments.complete
    return Answer(found, Exit.NO if complete else Exit.UNDECIDED)


def convert(options: Namespace) -> Answer:
    from docalc.io.json.writer import to_json

    writers: dict[str, Callable[[Graph], str]] = {
        "docalc": str,
        "dagitty": Graph.to_dagitty,
        "dot": Graph.to_dot,
        "json": to_json,
    }
    form = _format(options, writers, {"dag": "docalc", "txt": "docalc", "gv": "dot"})
    graph = graph_of(options)
    text = writers[form](graph).rstrip("\n") + "\n"
    return _file(graph, options, text.encode(errors="backslashreplace"), {"text": text})


def draw(options: Namespace) -> Answer:
    from docalc.io.views.pictures import draw

    form = _format(options, ["svg", "png", "pdf", "dot", "tikz"], {"tex": "tikz", "gv": "dot"})
    if form in ("png", "pdf") and options.output in (None, "-") and (options.json or sys.stdout.isatty()):
        raise UsageError(f"{form.upper()} is not text. Name a file for it: -o graph.{form}.")
    for cut in ("incoming", "outgoing"):
        at_most_one(options, cut, "twin", "claim", "query")
    graph = graph_of(options)
    subject: Any = graph
    if options.twin:
        subject = graph.twin(*(nodes_of(graph, world) or () for world in options.twin))
    elif options.claim is not None:
        subject = independent(options).result
    elif options.query is not None:
        from docalc.solve.identify import identify

        subject = identify(graph, options.query)
    cuts = {name: nodes_of(graph, words) or () for name, words in chosen(options, "incoming", "outgoing").items()}
    picture = draw(subject, **cuts)
    content = picture.render(form)
    return _file(picture, options, content, {} if form in ("png", "pdf") else {"text": content.decode()})


def _format(options: Namespace, formats: Collection[str], aliases: dict[str, str]) -> str:
    """The one that is named, else that of the output file's suffix, else the first."""
    name = (options.format or os.path.splitext(options.output or "")[1][1:] or next(iter(formats))).lower()
    if aliases.get(name, name) not in formats:
        raise UsageError(f"There is no format {name}. {suggestion(name, formats)} Name one with --format.")
    return aliases.get(name, name)


def _file(result: object, options: Namespace, content: bytes, more: dict[str, str]) -> Answer:
    if options.output in (None, "-"):
        return Answer(result, text=lambda: content, more=more)
    from docalc.io.files import write_whole

    write_whole(options.output, content)
    return Answer(result, text=str, more={"file": options.output})
