"""BIF as different tools write it."""

import re
from pathlib import Path

import pytest

import docalc as dc

CLEAN = (Path(__file__).parent.parent / "examples" / "sprinkler.bif").read_text("utf-8")
GRASS = CLEAN[CLEAN.index("  (dry, on)") : CLEAN.rindex("}")]


def read(tmp_path, text):
    (tmp_path / "net.bif").write_bytes(text.encode())
    return dc.Model.read(tmp_path / "net.bif")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", " ").replace(",", " "),
        re.sub(r"(Season|Sprinkler|Grass|dry|rainy|wet|\bon|off)", r'"\1"', CLEAN).replace("|", ""),
        CLEAN.replace(";\n", "; // a (remark); {}\n").replace("0.9, 0.1", "0.9 /* ; */, 1e-1"),
        CLEAN.replace("{\n", '{\n property "position = (1; 2)";\n'),
        CLEAN.replace(GRASS, "table 0.9 0.05 0.99 0.8 .1 .95 .01 .2;"),
        CLEAN.replace("(dry, on)", "default"),
        CLEAN[CLEAN.index("probability") :] + CLEAN[: CLEAN.index("probability")],
    ],
    ids=["clean", "windows", "spaces", "quoted", "comments", "properties", "table", "default", "reordered"],
)
def test_the_same_network_however_it_is_written(tmp_path, text):
    model = read(tmp_path, text)
    assert model.probability("P(Grass=wet|do(Sprinkler=off))") == pytest.approx(0.6 * 0.05 + 0.4 * 0.8)
    assert model.probability("P(Grass=wet|Sprinkler=on)") == pytest.approx((0.42 * 0.9 + 0.04 * 0.99) / 0.46)


def test_labels_may_hold_signs_and_any_script(tmp_path):
    model = read(tmp_path, CLEAN.replace("rainy", ">=7.5/день").replace("0.6, 0.4", "0.333, 0.666"))
    assert model.probability('P(Season=">=7.5/день")') == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("0.7, 0.3", "0.7, 0.2", "Line 16.*Sprinkler.*add up to 1"),
        ("0.7, 0.3", "0,7 0,3", "2 chances are needed here, not 4"),
        ("0.7, 0.3", "nan, 0.3", "add up to 1"),
        ("0.7, 0.3", "70%, 30%", "'70%' is not a number"),
        ("0.7, 0.3;", "0.7, 0.3", "Line 16.*ends with ';'"),
        ("(rainy) 0.1", "(rany) 0.1", "Did you mean rainy"),
        ("(rainy) 0.1", "(dry) 0.1", "given twice"),
        ("(rainy) 0.1, 0.9;", "", "no chances for Season=rainy"),
        ("(dry, on)", "(dry)", "one value for each"),
        ("| Season )", "| Saison )", "no variable Saison"),
        ("[ 2 ] { on", "[ 3 ] { on", "should have 3"),
        ("( Season ) {\n  table", "( Season | Grass ) {\n  default", "cycle"),
        (CLEAN, "", "no variable"),
    ],
    ids=range(13),
)
def test_a_fault_is_named(tmp_path, old, new, message):
    with pytest.raises(dc.DocalcError, match=f"net.bif.*{message}"):
        read(tmp_path, CLEAN.replace(old, new))
