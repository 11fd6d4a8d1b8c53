"""Pictures are read back as SVG, and judged by what is drawn."""

import pickle
import random
import re
import shutil
import subprocess
from itertools import combinations, pairwise
from pathlib import Path
from xml.etree import ElementTree

import pytest

import docalc as dc
from docalc.io.views import layout
from docalc.io.views.pictures import draw

FRONT_DOOR = dc.Graph.parse("X -> Z -> Y; X <-> Y")
ODD = ["<script>", 'a"b', "50%_x", "{}", "a\\b", "&amp;", "年齢", "%a", "\\N", "&nbsp;-->", "end\\"]
ODD_GRAPH = dc.Graph(pairwise(ODD), [(ODD[0], ODD[3])])


def drawn(picture, kind):
    root = ElementTree.fromstring(picture.render("svg"))
    return [group for group in root.iterfind(".//{*}g") if group.get("class") == kind]


def nodes(picture):
    """Each node's element by its text, without the caption."""
    groups = (group for group in drawn(picture, "node") if not group[0].tag.endswith("text"))
    return {"".join(text.text for text in group.iterfind("{*}text")): group for group in groups}


def centres(picture):
    ovals = {name: group.find("{*}ellipse") for name, group in nodes(picture).items()}
    return {name: complex(float(oval.get("cx")), float(oval.get("cy"))) for name, oval in ovals.items()}


def edges(picture):
    """(tail, head, arrowheads) for each edge, by the nodes that are nearest to its ends, with its line."""
    places, found = centres(picture), {}
    for group in drawn(picture, "edge"):
        line = group.find("{*}path")
        points = [complex(float(x), float(y)) for x, y in re.findall(r"(-?[\d.]+),(-?[\d.]+)", line.get("d"))]
        ends = (min(places, key=lambda name: abs(places[name] - points[k])) for k in (0, -1))
        found[*ends, len(group.findall("{*}polygon"))] = line
    return found


def heavy(elements):
    return {key for key, element in elements.items() if float(element.get("stroke-width", 1)) > 2}


@pytest.mark.parametrize("seed", range(15))
def test_every_edge_is_drawn_between_its_nodes(seed):
    rng = random.Random(seed)
    pairs = list(combinations("ABCDEFG", 2))
    graph = dc.Graph(rng.sample(pairs, 8), rng.sample(pairs, 3), nodes=list("ABCDEFG"))
    expected = {(*arrow, 1) for arrow in graph.directed} | {(*arc, 2) for arc in graph.bidirected}
    assert set(edges(draw(graph))) == expected
    assert all(abs(a - b) > 40 for a, b in combinations(centres(draw(graph)).values(), 2))


def test_cut_edges_are_grey_and_dotted():
    whole, cut = edges(draw(FRONT_DOOR)), edges(draw(FRONT_DOOR, incoming="X", outgoing="Z"))
    for attribute in "stroke", "stroke-dasharray":
        changed = {edge for edge in whole if whole[edge].get(attribute) != cut[edge].get(attribute)}
        assert changed == {("X", "Y", 2), ("Z", "Y", 1)}
    assert "cut" not in repr(draw(FRONT_DOOR, outgoing="Y"))


def test_what_is_hidden_is_dashed():
    picture = draw(dc.Graph.parse("U -> X -> Y; X <-> Y; U [latent]"))
    assert [name for name, group in nodes(picture).items() if group[0].get("stroke-dasharray")] == ["U"]
    assert [edge for edge, line in edges(picture).items() if line.get("stroke-dasharray")] == [("X", "Y", 2)]


def test_an_open_path_is_heavy():
    graph = dc.Graph.parse("A -> X; A <-> Y; X -> B; Y -> B")
    assert heavy(edges(draw(dc.independent(graph, "X ⫫ Y")))) == {("A", "X", 1), ("A", "Y", 2)}
    assert "Every path from X to Y is blocked" in repr(draw(dc.independent(graph, "X ⫫ Y"), incoming="X"))


@pytest.mark.parametrize("hidden", ["X <-> Z", "X <- U -> Z; U [latent]"])
def test_a_hedge_is_heavy_with_its_inner_set_ringed(hidden):
    picture = draw(dc.identify(dc.Graph.parse(f"W -> X -> Z -> Y; {hidden}"), "P(y|do(x))"))
    assert heavy(edges(picture)) == {("X", "Z", 1), ("X", "Z", 2)}
    assert [name for name, group in nodes(picture).items() if len(group.findall("{*}ellipse")) == 2] == ["Z"]


def test_positions_are_kept_up_to_scale():
    graph = dc.Graph.parse('dag { A [pos="0,0"] B [pos="2,1"] C [pos="-1,3"] D [pos="0,0"] E; A -> B -> C -> E }')
    at = centres(draw(graph))
    scale = (at["B"] - at["A"]) / (2 + 1j)
    assert scale.real > 0 and scale.imag == pytest.approx(0, abs=0.1)
    assert at["C"] - at["A"] == pytest.approx(scale * (-1 + 3j), abs=0.5)
    assert min(at["D"].imag, at["E"].imag) > at["C"].imag


def test_worlds_stand_side_by_side():
    at = centres(draw(pickle.loads(pickle.dumps(FRONT_DOOR.twin("X", {"Z": 1})))))
    assert at["Y"].real == at["X"].real < at["Yx"].real == at["Xx"].real < at["YZ=1"].real
    assert at["Y"].imag == at["Yx"].imag == at["YZ=1"].imag


def test_a_large_graph_is_cut_to_what_matters():
    names = [f"V{k}" for k in range(3000)]
    picture = draw(dc.independent(dc.Graph(pairwise(names)), "V1500 ⫫ V1560"))
    assert set(names[1500:1561]) <= nodes(picture).keys()
    assert "80 of its 3,000 nodes" in " ".join(text.text for text in drawn(picture, "node")[-1])
    assert len(drawn(draw(dc.Graph(combinations(names[:60], 2))), "edge")) <= 240


def test_names_and_labels_stay_text():
    assert nodes(draw(ODD_GRAPH)).keys() == set(ODD)
    labelled = dc.Graph(nodes=map(str, range(len(ODD))), labels={str(k): text for k, text in enumerate(ODD)})
    assert list(nodes(draw(labelled))) == ODD
    assert {name + "x" for name in ODD} <= nodes(draw(dc.Graph(pairwise(["X", *ODD])).twin("X"))).keys()
    assert set(dc.Graph.parse(draw(ODD_GRAPH).render("dot").decode()).directed) == set(ODD_GRAPH.directed)
    assert r"50\%\_x" in draw(ODD_GRAPH).render("tikz").decode()
    assert list(nodes(draw(dc.Graph(nodes=["a\0b"])))) == ["a\ufffdb"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
def test_tikz_compiles(tmp_path):
    graph = dc.Graph(pairwise(["Z1", "a^b~c", *filter(str.isascii, ODD)]), [("Z1", ODD[0])])
    pictures = [draw(graph.twin("Z1"), incoming=ODD[1]), draw(dc.identify(graph, dc.P(ODD[2], do="Z1")))]
    body = "".join(picture.render("tex").decode() for picture in pictures)
    assert all(rf"\char{ord(sign)}" in body for sign in '^~"') and r"\wedge" not in body
    page = r"\documentclass{article}\usepackage{amsmath,tikz}\begin{document}" + body + r"\end{document}"
    (tmp_path / "page.tex").write_text(page)
    done = subprocess.run(["pdflatex", "-interaction=batchmode", "page.tex"], cwd=tmp_path, timeout=120)
    assert done.returncode == 0, (tmp_path / "page.log").read_text()


@pytest.mark.parametrize("graph", [FRONT_DOOR, dc.Graph()], ids=["front door", "empty"])
def test_files_are_written_by_suffix(tmp_path, graph):
    starts = {"svg": b"<?xml", "PNG": b"\x89PNG", "pdf": b"%PDF", "dot": b"digraph", "tikz": b"%", "tex": b"%"}
    for suffix, start in starts.items():
        draw(graph).save(tmp_path / f"g.{suffix}")
        assert (tmp_path / f"g.{suffix}").read_bytes().startswith(start)


def test_bad_requests_are_refused(tmp_path):
    with pytest.raises(dc.DocalcError, match="svg, png"):
        draw(FRONT_DOOR).save(tmp_path / "g.jpg")
    with pytest.raises(dc.QueryError, match="no picture of str"):
        draw("X -> Y")
    with pytest.raises(dc.QueryError, match="no node Q"):
        draw(FRONT_DOOR, incoming="Q")
    assert not list(tmp_path.iterdir())


def test_without_graphviz_only_text_formats_work(monkeypatch):
    monkeypatch.setattr(layout, "find_spec", lambda name: None)
    picture = draw(FRONT_DOOR.twin("X"))
    assert picture.render("tikz").count(b"\\node") == 6
    assert len(set(re.findall(rb'pos="[-\d.,]+"', picture.render("dot")))) == 6
    with pytest.raises(dc.DocalcError, match=r"pip install 'docalc\[draw\]'"):
        picture.render("svg")


def test_the_picture_in_the_manual_is_what_docalc_draws():
    def without_measurements(svg):
        """Those depend on the fonts and the version of Graphviz."""
        return [(e.tag, e.get("stroke"), e.get("fill"), (e.text or "").strip()) for e in ElementTree.XML(svg).iter()]

    stored = (Path(__file__).parent.parent / "docs/images/front-door.svg").read_bytes()
    fresh = draw(dc.rule(FRONT_DOOR, 2, y="Y", z="Z", w="X")).render("svg")
    assert without_measurements(stored) == without_measurements(fresh)
