"""Each kind of result as HTML. Reports and notebooks both show these."""

from __future__ import annotations

from contextlib import suppress
from functools import singledispatch
from importlib.resources import files
from itertools import chain, islice
from typing import Final

from docalc.calculus.proof import Proof
from docalc.data.evaluation import ValueTable, shown
from docalc.data.model import Model
from docalc.errors import DocalcError
from docalc.graph.graph import Graph
from docalc.graph.separation import Path, Separation
from docalc.graph.variables import joined
from docalc.io.json.replay import Replay
from docalc.io.views.chains import checked_step, checked_steps, proof_steps, verdict
from docalc.io.views.elements import Html, figure, folded, html, math, notes, number, section, table, tag, verbatim
from docalc.io.views.layout import can_draw
from docalc.io.views.pictures import Picture
from docalc.io.views.scene import hedge_in, scene_of
from docalc.language.claims import Independence, Monotone
from docalc.language.tree import Expr, Values
from docalc.solve.bounds.result import Bounds, BoundsTable
from docalc.solve.counterexample import Counterexample
from docalc.solve.criteria.adjustment import AdjustmentCheck, AdjustmentSet
from docalc.solve.criteria.front_door import FrontDoorSet
from docalc.solve.criteria.listing import SHOWN, Listing
from docalc.solve.estimate import Estimate
from docalc.solve.fit import Finding, Fit
from docalc.solve.identification.witnesses import Hedge, Witness
from docalc.solve.identify import Identification
from docalc.solve.independence import IndependenceResult
from docalc.solve.remedies import Remedies, Remedy
from docalc.solve.stepwise import Application, Derivation
from docalc.solve.verify.report import CheckedStep, Verification

_EXPLAINED: Final = 8


def styled(thing: object, *, evidence: bool) -> tuple[Html, Html]:
    """The style sheet, and the thing as it is shown: with all its `evidence`, or with the answer alone."""
    style = Html(files("docalc.io.views").joinpath("style.css").read_text("utf-8"))
    return tag("style", style), tag("div.docalc", answer(thing), _evidence(thing) if evidence else None)


@singledispatch
def answer(thing: object) -> Html:
    """What a result says. One with no form of its own shows its text."""
    return verbatim(thing)


@answer.register
def _(thing: Expr | Independence | Monotone) -> Html:
    return tag("div.formula", math(thing))


@answer.register
def _(thing: Graph | Picture) -> Html:
    scene = thing.scene if isinstance(thing, Picture) else scene_of(thing)
    return html(None if can_draw() else verbatim(scene.graph), figure(scene))


@answer.register
def _(thing: Path | Separation | Hedge) -> Html:
    return html(tag("p", thing), figure(scene_of(thing)))


@answer.register
def _(witness: Witness) -> Html:
    hedge = hedge_in(witness)
    return html(tag("p.lines", witness), hedge and figure(scene_of(hedge)))


@answer.register
def _(result: IndependenceResult) -> Html:
    headline = tag("div.formula", verdict("holds" if result else "does not hold"), math(result.claim))
    return html(headline, tag("p", f"That is because {result.reason}."), figure(scene_of(result)))


@answer.register
def _(result: Identification) -> Html:
    if result.formula is None:
        headline = tag("div.formula", verdict(result.status), math(result.query))
        return html(headline, _given(result), tag("p.lines", result.witness), figure(scene_of(result)))
    headline = tag("div.formula", verdict(result.status), math(result.query, " = ", result.formula))
    origins = table(["Term", "Source"], ([math(t), math(source)] for t, source in result.provenance.items()))
    method = notes(
        [f"Method: {result.method}."] + [f"For any {joined(result.arbitrary, ', ')}."] * bool(result.arbitrary)
    )
    return html(headline, method, origins or _given(result), figure(scene_of(result)))


def _given(result: Identification) -> Html:
    sources = "; ".join(map(str, result.sources)) or "all experiments"
    return notes([f"From {sources}."]) if len(sources) < 200 else folded("The sources", verbatim(sources))


@answer.register
def _(thing: Proof | Derivation | Replay) -> Html:
    proof = thing if isinstance(thing, Proof) else thing.proof
    headline = tag("div.formula", verdict("valid" if proof.holds else "invalid"), math(proof.start, " = ", proof.end))
    return html(headline, proof_steps(proof))


@answer.register
def _(result: Verification) -> Html:
    start, end = result.claim
    headline = tag("div.formula", verdict(result.status), math(start, " = ", end))
    return html(headline, tag("p", result.summary), checked_steps(result))


@answer.register
def _(step: CheckedStep) -> Html:
    return html(tag("div.formula", verdict(step.status), math(step.left, " = ", step.right)), checked_step(step))


@answer.register
def _(use: Application) -> Html:
    licence = None if use.separation is None else figure(scene_of(use.separation))
    return html(answer(use.result), notes([use]), licence)


@answer.register
def _(result: Estimate) -> Html:
    values, intervals = result.values, result.intervals
    levels = [f"{100 * interval.level:g}% interval" for interval in intervals.values()][:1]
    if values.symbols:
        rows = ([*key, shown(value), *(intervals.get(key, "none") for _ in levels)] for key, value in values.items())
        headline = table([*values.symbols, math(result.query), *levels], rows)
    else:
        interval = [tag("span.note", f" {level} {result.interval}") for level in levels]
        headline = tag("div.formula", math(result.query), " = ", tag("b", shown(result.value)), *interval)
    return html(headline, notes(result.notes), answer(result.identification))


@answer.register
def _(values: ValueTable) -> Html:
    rows = [[*key, shown(value)] for key, value in values.items()]
    return table([*values.symbols, "value"], rows + [[*k, f"undefined: {why}"] for k, why in values.undefined.items()])


@answer.register
def _(result: Bounds) -> Html:
    (lower, upper), query = _ends(result, {}), math(result.query)
    if result.lower == result.upper:
        span = html(query, " = ", lower)
    elif isinstance(result.lower, float):
        span = html(lower, " ≤ ", query, " ≤ ", upper)
    else:
        span = html(query, table(["", "Bound"], [["≥", lower], ["≤", upper]]))
    interval = [f"{100 * result.interval.level:g}% interval {result.interval}"] if result.interval else []
    return html(tag("div.formula", _sharpness(result), span), _assumed(result), notes([*interval, *result.notes]))


@answer.register
def _(result: BoundsTable) -> Html:
    levels = [f"{100 * cell.interval.level:g}% interval" for cell in result.values() if cell.interval][:1]
    rows = chain(
        (
            [
                *key,
                math(cell.query),
                *_ends(cell, dict(zip(result.symbols, key, strict=True))),
                _sharpness(cell),
                *(cell.interval or "none" for _ in levels),
            ]
            for key, cell in result.items()
        ),
        ([*key, f"undefined: {why}"] for key, why in result.undefined.items()),
    )
    remarks = notes(dict.fromkeys(note for cell in result.values() for note in cell.notes))
    grid = table([*result.symbols, "query", "lower", "upper", "", *levels], rows)
    return html(grid, *map(_assumed, islice(result.values(), 1)), remarks)


def _ends(result: Bounds, at: Values) -> tuple[Html, Html]:
    """An identified formula may have sums and definitions, which read better as docalc writes them."""
    found = None if isinstance(result.lower, float) else result.identification
    if found and found.formula is not None and found.query.free <= at.keys():
        return (formula := math(found.formula.substitute(at))), formula
    return number(result.lower), number(result.upper)


def _sharpness(result: Bounds) -> Html:
    return verdict("identified" if result.identification else "sharp" if result.sharp else "not known to be sharp")


def _assumed(result: Bounds) -> Html:
    return notes(html("Assuming ", math(claim)) for claim in result.assumptions)


@answer.register
def _(model: Model) -> Html:
    return tag("div.beside", verbatim(model), figure(scene_of(model.graph)))


@answer.register
def _(pair: Counterexample) -> Html:
    sentence = "These two positive models agree on all that is observed, and differ on the query."
    values = table(["", "First model", "Second model"], [[math(pair.stated), *map(shown, pair.values)]])
    return html(tag("p", sentence), values, verbatim(pair.equations))


@answer.register
def _(fit: Fit) -> Html:
    def row(finding: Finding) -> list[object]:
        tails = ["" if p is None else f"{p:.2g}" for p in (finding.p_value, finding.adjusted_p_value)]
        return [math(finding.claim), f"{finding.distance:.2g}", *tails, html(verdict(finding.status), finding.note)]

    findings = table(["Claim", "Distance", "p", "Adjusted p", ""], map(row, fit.findings), most=SHOWN)
    return html(tag("p", verdict(fit.status), fit.summary), findings)


@answer.register
def _(remedy: Remedy) -> Html:
    return html(tag("p", remedy.action), answer(remedy.identification))


@answer.register
def _(result: Remedies) -> Html:
    rows = ([remedy.action, answer(remedy.identification.formula)] for remedy in result)
    remarks = notes(kind.note for kind in (result.measurements, result.removals, result.experiments))
    return html(answer(result.identification), table(["Any one of these identifies it", "as"], rows), remarks)


@answer.register
def _(nodes: AdjustmentSet | FrontDoorSet) -> Html:
    return html(tag("p", nodes), answer(nodes.formula))


@answer.register
def _(check: AdjustmentCheck) -> Html:
    formula, path = check.formula, check.path
    return html(tag("p.lines", check), None if formula is None else answer(formula), path and figure(scene_of(path)))


@answer.register(Listing)
def _(listing: Listing[object]) -> Html:
    rows = ([math(item) if isinstance(item, Independence) else listing.line(item)] for item in listing)
    return html(table([listing.heading], rows, most=SHOWN) or tag("p", listing.absence), notes(listing.notes))


def _evidence(thing: object) -> Html:
    """What takes further work, or much room: a notebook shows it when asked, and a report always."""
    match thing:
        case Identification(proof=Proof() as proof):
            return html(section("Proof", proof_steps(proof)), _graph_text(thing.graph))
        case Identification():
            return html(section("Counter-example", _counterexample(thing)), _graph_text(thing.graph))
        case Estimate(identification=found):
            return _evidence(found)
        case Bounds(identification=Identification() as found):
            return html(answer(found), _evidence(found))
        case Bounds():
            return html(section("Evidence", _certificates(thing)), _graph(thing.graph))
        case BoundsTable() if cells := list(islice(thing.values(), _EXPLAINED)):
            if cells[0].identification:
                return _evidence(cells[0])
            reasons = (folded(f"For {cell.query}", _certificates(cell)) for cell in cells)
            return html(section("Evidence", *reasons), _graph(cells[0].graph))
        case Verification(graph=graph) | Proof(graph=graph) | Replay(proof=Proof(graph=graph)):
            return _graph(graph)
        case IndependenceResult(graph=graph):
            return _graph_text(graph)
    return Html()


def _graph(graph: Graph) -> Html:
    return html(section("Graph", figure(scene_of(graph))), _graph_text(graph))


def _graph_text(graph: Graph) -> Html:
    return folded("The graph as text", verbatim(graph))


def _counterexample(result: Identification) -> Html | None:
    if hedge_in(result.witness):
        with suppress(DocalcError):
            return answer(result.counterexample())
    return None


def _certificates(result: Bounds) -> Html:
    parts = [
        folded(
            f"Why it is at {'least' if certificate.side > 0 else 'most'} {shown(certificate.bound)}",
            tag("p", "Every model satisfies these constraints. Their sum, with these multipliers, gives the bound."),
            table(["Constraint", "Multiplier"], ([reason, shown(times)] for reason, times in certificate.uses)),
        )
        for certificate in result.certificates
    ]
    with suppress(DocalcError):
        if models := result.models:
            for end, model in zip(("lower", "upper"), models, strict=True):
                parts.append(folded(f"A model that attains the {end} bound", verbatim(model)))
    return html(*parts)
