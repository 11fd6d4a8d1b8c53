"""Reports and notebook display, read back as HTML, in Chromium and in a Jupyter kernel."""

import importlib
import os
import pkgutil
import re
import shutil
import subprocess
from functools import cache
from html import unescape
from itertools import islice, pairwise
from pathlib import Path

import nbclient
import nbformat
import pytest

import docalc as dc
from benchmarks.shapes import nested_napkins
from docalc.display import Displayable
from docalc.io.json.replay import Replay
from docalc.io.views import chains, layout
from docalc.io.views.pictures import draw
from docalc.io.views.report import html_report
from docalc.solve import criteria
from docalc.solve.remedies import remedies
from docalc.solve.stepwise import derive
from docalc.strategies.trials import NoRefutation, Refutation

EXAMPLES = Path(__file__).parent.parent / "examples"
FRONT_DOOR, BOW = dc.Graph.parse("X -> Z -> Y; X <-> Y"), dc.Graph.parse("X -> Y; X <-> Y")
BACK_DOOR = dc.Graph.parse("I -> X -> Y; X <- Z -> Y")
ODD = ["<script>", 'a"b', "50%_x", "{}", "a\\b", "&amp;", "年齢", "a, b", "@0", "⫫"]
WRONG = "P(y|do(x)) = sum_z P(y|do(x),z) P(z|do(x))\n = sum_z P(y|x,z) P(z|do(x)) [rule 2]"


def smoking():
    return dc.Table.read(EXAMPLES / "smoking.csv", weight="n")


def text_of(page):
    return unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", "", page))


def formulas(page):
    """The text of each run of mathematics."""
    return [text_of(run) for run in re.findall(r"<span><math.*?</math></span>", page)]


def odd_result():
    graph = dc.Graph([("X", "Y"), *((name, end) for name in ODD for end in "XY")])
    return dc.identify(graph, 'P(Y="<b>&lt;"|do(x))')


@cache
def results():
    effect, failure, table = dc.identify(FRONT_DOOR, "P(y|do(x))"), dc.identify(BOW, "P(y|do(x))"), smoking()
    dependence, start = dc.independent(FRONT_DOOR, "Y_x ⫫ X"), derive(FRONT_DOOR, "P(z|do(x))")
    listings = [
        find(graph, "X", "Y")
        for find in (criteria.adjustment_sets, criteria.front_door_sets, criteria.instruments, criteria.paths)
        for graph in (FRONT_DOOR, BACK_DOOR)
    ] + [criteria.testable_implications(BACK_DOOR), remedies(BOW, "P(y|do(x))")]
    unidentified = [failure, dc.identify(BOW, "PN(X,Y)", given="experiments")]
    unidentified += [dc.identify(BOW, "P(y|do(x))", given=[source]) for source in ("P(X,Y)", "P(X)")]
    return [
        *(FRONT_DOOR, FRONT_DOOR.twin("X"), draw(BOW), table, dc.Model.random(BOW), NoRefutation(1, 1)),
        *(effect, effect.formula, effect.proof, Replay(effect.proof), failure.counterexample()),
        Refutation(BOW, effect.query, dc.Model.random(BOW), (effect.query, effect.formula), (0, 1)),
        *unidentified,
        *(result.witness for result in unidentified),
        *(dependence, dependence.claim, dependence.separation, dependence.path, dc.parse_claim("monotone(X,Y)", BOW)),
        *(
            dc.verify(FRONT_DOOR, WRONG),
            dc.equal(FRONT_DOOR, "P(z|do(x))", "P(z|x)"),
            start,
            next(start.applications(2)),
        ),
        *(dc.evaluate(FRONT_DOOR, query, table, interval=0.9) for query in ("P(y|do(x))", "ATE(X,Y)")),
        *(dc.bounds(graph, query, table) for graph in (BOW, FRONT_DOOR) for query in ("P(y|do(x))", "ATE(X,Y)")),
        *(dc.bounds(BOW, "ATE(X,Y)"), dc.Model.random(BOW).values("P(y|x)")),
        dc.check(dc.Graph.parse("X -> Z -> Y"), table),
        criteria.optimal_adjustment_set(BACK_DOOR, "X", "Y"),
        *(criteria.check_adjustment(BACK_DOOR, "X", "Y", nodes) for nodes in ([], ["Z"])),
        *listings,
        *(item for listing in listings for item in islice(listing, 1)),
    ]


def test_every_result_shows_in_a_notebook_and_a_report():
    for result in results():
        (shown,) = result._repr_mimebundle_().values()
        assert text_of(shown).strip(), repr(result)
        assert not re.search(r"\bNone\b|object at 0x|@\d|\\[a-z]", text_of(html_report(result))), repr(result)


def test_the_examples_above_cover_every_kind_of_result():
    for module in pkgutil.walk_packages(dc.__path__, "docalc."):
        if "__main__" not in module.name:
            importlib.import_module(module.name)
    kinds = [kind for kind in Displayable.__subclasses__() if not any(isinstance(r, kind) for r in results())]
    assert not kinds


def test_a_saved_proof_shows_its_steps():
    proof = dc.identify(FRONT_DOOR, "P(y|do(x))").proof
    assert formulas(html_report(Replay(proof))) == formulas(html_report(proof)) != []


def test_symbolic_bounds_are_mathematics_beside_their_graph():
    page = html_report(dc.bounds(BOW, "P(y|do(x))"))
    assert {"P(X=1,Y=1)", "1−P(X=1,Y=0)"} <= set(formulas(page)) and "<svg" in page
    assert "∑zP(z∣X=1)∑xP(Y=0∣x,z)P(x)" in {
        f.replace("′", "") for f in formulas(html_report(dc.bounds(FRONT_DOOR, "P(y|do(x))")))
    }
    odd = html_report(dc.bounds(dc.Graph.parse('"<b>" -> X -> Y; X <-> Y'), "ATE(X,Y)"))
    assert "<mtable" in odd and "<b>" not in odd and "P(X=0,Y=1∣<b>=0)" in text_of(odd)


def test_each_use_of_a_rule_stands_beside_its_graph():
    result = dc.identify(FRONT_DOOR, "P(y|do(x))")
    page = html_report(result)
    assert formulas(page)[0] == "P(y∣do(x))=∑zP(z∣x)∑x′P(y∣x′,z)P(x′)"
    steps = page.split('<div class="beside step')[1:]
    assert ["<svg" in step for step in steps] == [line.citation.startswith("rule") for line in result.proof.lines]
    assert "Y ⫫ Z | X in the graph without the arrows into X and out of Z" in text_of(steps[1])
    assert not re.search(r"<script|<link|<img|src=|href=|url\(|@import", page)


def test_definitions_have_one_numbering_in_a_proof():
    shown = formulas(html_report(dc.identify(*nested_napkins(100))))
    used = {name for formula in shown for name in re.findall(r"q\d+", formula)}
    assert used and used == {found[1] for formula in shown if (found := re.match(r"(q\d+)\([^)]*\)=", formula))}
    for name in used:
        assert len({formula for formula in shown if formula.startswith(f"{name}(")}) == 1


def test_a_faulty_step_has_its_path_and_its_model():
    result = dc.verify(FRONT_DOOR, WRONG)
    step = text_of(html_report(result).split('<div class="beside step invalid">')[1])
    assert "✗ invalid" in step and "an open path from Y to X" in step and str(result.steps[1].model) in step


def test_a_long_derivation_is_cut_short_but_keeps_its_faults(monkeypatch):
    monkeypatch.setattr(chains, "MOST_LINES", 3)
    text = text_of(html_report(dc.verify(BOW, "P(y)" + " = P(y)" * 9 + " = P(y|x)")))
    assert "6 later steps are not shown" in text and "step 10, line 1" in text
    assert "5 more lines" in text_of(html_report(dc.identify(FRONT_DOOR, "P(y|do(x))")))


def test_numbers_are_shown():
    assert "0.4525" in text_of(html_report(dc.evaluate(FRONT_DOOR, "P(Y=1|do(X=1))", smoking())))
    assert "0.42625 ≤ P(Y=1∣do(X=1)) ≤ 0.92625" in text_of(html_report(dc.bounds(BOW, "P(Y=1|do(X=1))", smoking())))
    assert "Counter-example" in html_report(dc.identify(BOW, "P(y|do(x))"))


def test_names_and_values_stay_text():
    page = html_report(odd_result())
    assert all(name in formulas(page)[0] for name in [*ODD, "<b>&lt;"])
    assert "<script" not in page and "<b>" not in page


def test_a_large_graph_is_cut_and_the_page_says_so():
    graph = dc.Graph(pairwise(f"V{k}" for k in range(500)))
    assert "too large to draw" in html_report(dc.identify(graph, "P(V250|do(V249))"))


def test_without_graphviz_the_page_says_what_is_missing(monkeypatch):
    monkeypatch.setattr(layout, "find_spec", lambda name: None)
    for page in html_report(dc.verify(FRONT_DOOR, WRONG)), FRONT_DOOR._repr_mimebundle_()["text/html"]:
        assert "<svg" not in page and "pip install 'docalc[draw]'" in text_of(page)


# Run from a page of its own, since a report's policy forbids scripts.
PROBE = """<iframe src="report.html" width="420" height="800"></iframe><script>onload = () => {
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  const seen = selector => all(selector).filter(e => e.getBoundingClientRect().height > 5).length;
  const sum = all("munder")[0].children, root = page.documentElement;
  document.body.textContent = JSON.stringify([
    seen("svg") > 1, seen("math") > 5, all("script, merror").length, root.scrollWidth <= root.clientWidth,
    sum[1].getBoundingClientRect().top > sum[0].getBoundingClientRect().top, page.body.innerText.includes("50%_x")]);
}</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_is_typeset_in_a_narrow_browser(tmp_path):
    (tmp_path / "report.html").write_text(html_report(odd_result()), "utf-8")
    (tmp_path / "probe.html").write_text(PROBE)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync allow-file-access-from-files dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    done = subprocess.run([*command, (tmp_path / "probe.html").as_uri()], capture_output=True, text=True, timeout=120)
    assert "<body>[true,true,0,true,true,true]</body>" in done.stdout


def test_the_tutorial_runs_and_every_cell_shows_more_than_text():
    book = nbformat.read(EXAMPLES / "tutorial.ipynb", as_version=4)
    nbclient.execute(book, cwd=str(EXAMPLES), timeout=120)
    for cell in book.cells:
        if cell.cell_type == "code":
            assert cell.outputs[-1].data.keys() & {"text/html", "image/svg+xml"}, cell.source
