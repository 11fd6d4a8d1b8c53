"""The command line, as a user types it."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pytest

import docalc as dc
from docalc.cli import commands, main
from docalc.cli.usage import COMMANDS
from docalc.io.files import write_whole
from docalc.io.json.writer import to_json
from docalc.solve.rewrite.normal import with_latents

ROOT = Path(__file__).parent.parent
FRONT_DOOR, BOW = '"X -> Z -> Y; X <-> Y"', '"X -> Y; X <-> Y"'
SMOKING = "--data examples/smoking.csv --weight n"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals, terminals or permissions")


class Done(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    return lambda line: Done(main(shlex.split(line)), *capsys.readouterr())


@pytest.fixture
def data(run):
    return lambda line: json.loads(run(f"{line} --json").out)


def command(line):
    return [sys.executable, "-m", "docalc", *shlex.split(line)]


def process(line, stdin=b"", **environment):
    return subprocess.run(command(line), input=stdin, capture_output=True, env=os.environ | environment)


def write(name, text, encoding="utf-8"):
    Path(name).write_text(text, encoding)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_example_in_the_help_works_as_text_and_as_json(run, name):
    shown = run(f"{name} --help")
    examples = [line.removeprefix("  docalc ") for line in shown.out.splitlines() if line.startswith("  docalc ")]
    assert shown.status == 0 and examples and name in run("--help").out
    for example in examples if name != "draw" or find_spec("pygraphviz") else examples[:1]:
        text, document = run(example), run(f"{example} --json")
        assert text.status == document.status and text.status in (0, 1) and not text.err
        assert text.out or " -o " in example
        assert json.loads(document.out)["version"] == 1


def test_the_manual_names_every_command_and_option():
    page = (ROOT / "docs" / "cli.md").read_text("utf-8")
    flags = {flag for entry in COMMANDS.values() for flags, _ in entry.options for flag in flags if flag[0] == "-"}
    assert [word for word in (*COMMANDS, *flags) if f"`{word}" not in page] == []


CHAIN = " -> ".join(f"V{k}" for k in range(41)) + "; V0 <-> V2"
LEAP = "P(v40|do(v0)) = sum_{v1,v0'} P(v1|v0) P(v40,v0',v1) / P(v1|v0')"
ANSWERS = [
    (f'identify {FRONT_DOOR} --proof "P(y|do(x))"', 0, "[rule 3]"),
    (f'identify {FRONT_DOOR} "P(y|do(x))" --full', 0, "[marginalising]"),
    (f'identify {FRONT_DOOR} "P(y|do(x))" --latex --proof', 0, r"\begin{align*}"),
    ('identify "W -> Z -> X -> Y; W <-> X; W <-> Y" "P(y|do(x))" --latex', 0, r"\text{for any } z"),
    ("identify examples/smoking.dag", 0, "front-door"),
    ('identify examples/sprinkler.bif "P(Season|do(Sprinkler))"', 0, "= P(Season)"),
    (f'identify {BOW} "P(y|do(x))" --proof', 1, "hedge"),
    (f'identify {BOW} "P(y|do(x))" --given experiments', 0, "= P(y|do(x))"),
    (f'identify {BOW} "P(y|do(x))" --counterexample', 1, "Two positive models"),
    ('identify "X -> Y" "PNS(X,Y)" --counterexample', 1, "no counter-example"),
    (f'identify {BOW} "P(y|do(x))" --remedies', 1, "experiment on X"),
    ('identify "X -> Z -> Y" "P(y|do(x))" --given "P(Z|X)" --given "P(Y|Z)" --budget 1', 3, "undecided"),
    (f'evaluate examples/smoking.dag "P(Y=1|do(X=1))" {SMOKING} --exact', 0, "= 181/400"),
    (f"evaluate examples/smoking.dag {SMOKING} --interval 90%", 0, "90% interval"),
    (f'evaluate {BOW} "P(y|do(x))" {SMOKING}', 1, "`docalc bounds`"),
    (f'bounds {BOW} "ATE(X,Y)" {SMOKING} --assume "monotone(X,Y)" --interval', 0, "95% interval"),
    ('bounds "X -> Y; X <-> Y; X [exposure]; Y [outcome]"', 0, "1 - P(X=1,Y=0)"),
    ("verify examples/smoking-slip.derivation", 1, "\n! = "),
    (f'verify "{CHAIN}" "{LEAP}" --budget 10', 3, "\n? = "),
    (f'equal {BOW} "P(y|do(x))" "P(y|x)"', 1, "invalid"),
    (f'equal {BOW} "P(y|do(x))" "P(y|x)" --assume "Y_x _||_ X" --proof', 0, "assume Y_{x} ⫫ X"),
    ('simplify "X; Y" "P(y|x)" --latex', 0, "P(y)"),
    (f"check {FRONT_DOOR} {SMOKING}", 0, "none to test"),
    (f"adjust {BOW} X Y", 1, "No set exists"),
    ('adjust "X -> Y" X Y', 0, "The empty set suffices"),
    ('adjust "X <- A -> Y; X <- B -> Y" X Y --test "{A, b}"', 0, "{A, B} suffices"),
    ('adjust "X <- A -> Y; A [adjusted]" X Y --test', 0, "{A} suffices"),
    ('adjust "X <- A -> Y; A [adjusted]" X Y --test ""', 1, "X <- A -> Y is open"),
    ("""adjust 'X <- "a,b" -> Y' X Y --test a,b""", 0, "{a,b} suffices"),
    ('adjust "X -> M -> Y; X -> Y" X Y --direct', 0, "{M}"),
    ('adjust "X -> Y; A; B" X Y --all --include A --limit 1', 0, "there are more"),
    (f"frontdoor {FRONT_DOOR} X Y --exclude Z", 1, "No set exists"),
    ('instruments "Z -> X -> Y; X <-> Y; Z <- W -> Y" X Y --plain', 1, "No plain instrument"),
    ('paths "X -> Y; X <- Z -> Y" X Y --given Z --kind back-door --open', 1, "no open back-door path"),
    ('implications "X -> Y"', 1, "implies no"),
    ('remedies "X -> Y" "P(y|do(x))"', 0, "needs no remedy"),
    ('convert "X;"', 0, "X\n"),
    (f"draw {FRONT_DOOR} --incoming X -f dot", 0, "dotted"),
    (f'draw {FRONT_DOOR} --claim "Y_x _||_ X" -f tikz', 0, "tikzpicture"),
    ("--version", 0, f"docalc {dc.__version__}"),
    ("", 2, "commands:"),
]


@pytest.mark.parametrize(("line", "status", "shown"), ANSWERS)
def test_answers(run, line, status, shown):
    done = run(line)
    assert (done.status, done.err) == (status, "")
    assert shown in done.out
    if " " in line:
        done = run(f"{line} --json")
        assert done.status == status and json.loads(done.out)["kind"] != "error"


MISTAKES = {
    "identfy": "Did you mean identify?",
    "identify": "required: GRAPH",
    "identify examples/smoking.dag --prof": "Did you mean --proof?",
    "identify X Y Z": "Put quotes around",
    "identify examples/smokin.dag": "There is no file examples/smokin.dag. Did you mean examples/smoking.dag?",
    "convert graph": "There is no file graph.",
    'convert "my graph; v2 [old].dag"': "There is no file",
    'identify examples/smoking.csv "P(y|do(x))"': "is a table",
    "convert examples": "Cannot read examples",
    'convert ""': "holds no graph",
    'convert "X -> Y -> X"': "cycle",
    "convert examples/smoking.dag --graph-encoding klingon": "unknown encoding",
    "convert examples/smoking.dag -o x.docx": "no format docx",
    "convert examples/smoking.dag -o nowhere/x.dot": "Cannot write nowhere/x.dot",
    f'identify {BOW} "P(y|do(x)"': "^",
    f"identify {BOW}": "There is no query",
    f'identify {BOW} "P(y)" --budget many': "invalid int",
    f'identify {BOW} "P(y)" --given "P(Y)" --remedies': "do not go together",
    "verify - -": "Only one input",
    "verify examples/smoking.dag proof.txt": "There is no file proof.txt",
    "evaluate examples/smoking.dag": "There are no data",
    "evaluate examples/smoking.dag --data examples/smoking.csv": "say --weight n.",
    'evaluate examples/smoking.dag --data examples/smoking.csv "P(y)"': "Put a query before --data",
    "evaluate examples/smoking.dag --data a.csv b.csv": "say what each holds",
    'evaluate examples/smoking.dag --data "P(X)=a.csv" "P(X)=b.csv"': "given twice",
    f"evaluate examples/smoking.dag {SMOKING} --weight m": "once for each table",
    f"evaluate examples/smoking.dag {SMOKING} --interval 95": "between 0 and 1",
    f"evaluate examples/smoking.dag {SMOKING} --bin X": "Write --bin COLUMN=N",
    f"evaluate examples/smoking.dag {SMOKING} --bin X=few": "for bins",
    f"evaluate examples/smoking.dag {SMOKING} --bin age=3": "no column age",
    f"evaluate examples/smoking.dag {SMOKING} --encoding klingon": "klingon",
    f"evaluate examples/smoking.dag {SMOKING} --separator ''''": "separator",
    f'evaluate "A -> Y" "P(y|a)" {SMOKING}': "--column A=COLUMN",
    f"bounds {BOW} 'P(y|do(x))' --weight n": "--weight is about a table",
    "check examples/sprinkler.bif": "one table",
    f"adjust {BOW} X W": "no node W",
    f"adjust {BOW} X Y --test '' --optimal": "do not go together",
    f"paths {BOW} X Y --limit -1": "negative",
    f"draw {BOW} --twin X --incoming X": "do not go together",
}


@pytest.mark.parametrize("line", MISTAKES)
def test_bad_input_gets_a_message(run, line):
    status, out, err = run(line)
    assert (status, out) == (2, "")
    assert MISTAKES[line] in err
    status, out, _ = run(f"{line} --json")
    assert status == 2 and MISTAKES[line] in json.loads(out)["message"]


def test_each_option_that_a_message_names_works(run, data):
    rows = [f"{x};{y};{age + 0.5:.1f}".replace(".", ",") for age in range(300) for x, y in ("00", "11", "11", "10")]
    write("messy.csv", "\n".join(["dosé;Y;age", *rows, "1;;3"]), "cp1252")
    line = 'evaluate "X <- age -> Y; X -> Y" "P(Y=1|do(X=1))" --data messy.csv'
    for advice, option in [
        ("with --encoding:", "--encoding cp1252"),
        ("--column X=COLUMN", "--column X=dosé"),
        ("with --bin age=4", "--bin age=100,200"),
        ("--missing drop", "--missing drop"),
    ]:
        assert advice in run(line).err
        line += f" {option}"
    assert data(line)["value"] == pytest.approx(2 / 3)
    assert data(line)["dropped"] == 1
    assert data(line.replace("100,200", "3") + " --separator ';' --decimal ,")["value"] == pytest.approx(2 / 3)


def test_each_source_has_its_own_table_and_options(data):
    write("a=1.csv", "X,tar,n\n0,0,3\n0,1,1\n1,0,1\n1,1,4\n")
    write("b.csv", "Z,Y\n0,0\n0,1\n1,1\n1,1\n")
    found = data(
        'evaluate "X -> Z -> Y" "P(Y=1|do(X=1))" --data "P(X,Z)=a=1.csv" --data "P(Y|do(Z))=b.csv" '
        '--weight n --weight "" --column Z=tar --verbatim Y --exact'
    )
    assert found["value"] == "9/10"
    assert found["rows"] == {"P(x,z)": 9, "P(y|do(z))": 4}


def test_a_network_is_a_graph_and_its_data(data):
    model = dc.Model.read("examples/sprinkler.bif")
    query = f"P({model.graph.order[-1]}|do(Sprinkler))"
    for source in "", "--data examples/sprinkler.bif":
        rows = data(f'evaluate examples/sprinkler.bif "{query}" {source}')["values"]
        assert {tuple(row["at"].values()): row["value"] for row in rows} == pytest.approx(dict(model.values(query)))


def test_json_holds_the_evidence(data):
    found = data(f'identify {BOW} "P(y|do(x))" --counterexample --remedies')
    assert (found["witness"]["kind"], found["witness"]["outer"]) == ("hedge", ["X", "Y"])
    assert len(set(found["counterexample"]["values"])) == len(found["counterexample"]["models"]) == 2
    assert found["remedies"]["experiments"]["found"][0]["nodes"] == ["X"]
    listed = data('adjust "A -> X -> Y; A -> B -> Y" X Y --limit 1')
    assert ([item["nodes"] for item in listed["items"]], listed["complete"]) == ([["A"]], False)
    cell = data(f'bounds {BOW} "P(Y=1|do(x))" {SMOKING}')["values"][1]
    assert (cell["at"], cell["upper"] - cell["lower"]) == ({"x": "1"}, pytest.approx(0.5))


@pytest.mark.parametrize("name", ["proof.json", "proof.tex", "proof.txt"])
def test_a_saved_proof_is_checked_again(run, name):
    assert run(f'identify {FRONT_DOOR} "P(y|do(x))" --save {name}').status == 0
    assert run(f"verify {FRONT_DOOR} {name}").status == 0
    if name != "proof.tex":
        assert run(f"verify {name}").status == 0
    write(name, re.sub("(rule.{1,2})3", r"\g<1>1", Path(name).read_text("utf-8")))
    assert run(f"verify {FRONT_DOOR} {name}").status == 1


def test_a_proof_inside_a_result_is_replayed_in_the_graph_given(run, data):
    write("found.json", run(f'identify {FRONT_DOOR} "P(y|do(x))" --proof --json').out)
    assert data("verify found.json")["claim"][0] == "P(y|do(x))"
    assert data('verify "X -> Z -> Y; X <-> Y; Z <-> Y" found.json')["faults"][0]["rule"] == "rule 2"
    assert "not written" in run(f'identify {BOW} "P(y|do(x))" --save found.json').err
    assert run("verify found.json").status == 0


def test_a_saved_proof_may_name_the_hidden_parents_of_arcs(run):
    graph = dc.Graph.parse("X -> Y; X <-> Y")
    write("proof.json", to_json(dc.equal(with_latents(graph), "P(y)", "sum_u1 P(y,u1)").proof))
    assert run(f"verify {BOW} proof.json").status == 0
    assert "no node U1" in run('verify "X -> Y" proof.json').err


@pytest.mark.parametrize("suffix", ["dag", "dagitty", "dot", "json"])
def test_a_converted_graph_reads_back(run, suffix):
    source = ROOT / "tests" / "stored" / "version-1.dag"
    assert run(f"convert '{source}' -o graph.{suffix}") == (0, "", "")
    assert dc.Graph.parse(run(f"convert graph.{suffix}").out) == dc.Graph.read(source)


@pytest.mark.skipif(not find_spec("pygraphviz"), reason="needs the draw extra")
@pytest.mark.parametrize("name", ["identify", "evaluate", "bounds", "independent", "verify", "equal", "check"])
def test_a_report_is_written_beside_the_answer(run, name):
    line = f"{name} {COMMANDS[name].examples[0]}"
    assert run(f"{line} --html page.html") == run(line)
    assert Path("page.html").read_text("utf-8").endswith("</html>\n")


def test_a_fault_is_not_taken_for_a_no(run, monkeypatch):
    monkeypatch.setattr(commands, "identify", lambda options: 1 / 0)
    assert run("identify X").status == 70


def test_identify_imports_no_heavy_library():
    done = process(f'identify {FRONT_DOOR} "P(y|do(x))" --proof --json', PYTHONPROFILEIMPORTTIME="1")
    imported = {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}
    assert "docalc.solve.identify" in imported
    assert imported.isdisjoint({"sympy", "networkx", "numpy", "duckdb"})


def test_a_proof_from_standard_input_is_replayed_with_no_solver():
    proof = (ROOT / "tests" / "stored" / "version-1.proof.json").read_bytes()
    done = process("verify -", proof, PYTHONPROFILEIMPORTTIME="1")
    assert (done.returncode, b"docalc.solve" in done.stderr) == (0, False)


def test_output_is_the_same_under_any_hash_seed():
    line = 'identify "A -> X -> M -> Y; B -> X; A -> Y; B -> Y; X -> Y" "P(Y_{x,M_{x\'}}=y)" --proof --json'
    one, other = (process(line, PYTHONHASHSEED=seed).stdout for seed in "12")
    assert one == other and b'"steps"' in one


def test_a_console_without_unicode_gets_ascii_but_files_stay_utf_8():
    graph = "\ufeff年齢 -> Y; X".encode()
    assert process('independent - "X _||_ Y"', graph, PYTHONIOENCODING="ascii").stdout.startswith(b"X _||_ Y holds")
    assert process("convert -", graph, PYTHONIOENCODING="cp1252").stdout == "年齢 -> Y; X\n".encode()


@posix_only
@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_is_only_for_a_terminal(run, monkeypatch, no_color):
    line = f'verify {BOW} "P(y|do(x)) = P(y|x) [rule 2]"'
    assert "\x1b" not in run(line).out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", no_color)
    assert ("\x1b[1;31m! = P(y|x)" in run(line).out) == (not no_color)


@posix_only
def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(command(f"convert {BOW}"), stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@posix_only
def test_an_interrupt_ends_quietly():
    os.mkfifo("graph.dag")
    child = subprocess.Popen(
        command("convert graph.dag"),
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with open("graph.dag", "w"):  # returns once the command is reading
        child.send_signal(signal.SIGINT)
    assert (child.communicate()[1], child.returncode) == (b"", 130)


@pytest.mark.parametrize(("failure", "raised"), [(OSError(28, "Full"), dc.DocalcError), (KeyboardInterrupt,) * 2])
def test_a_failed_write_leaves_the_file_as_it_was(monkeypatch, failure, raised):
    def fail(_):
        raise failure

    write("kept.txt", "old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        write_whole("kept.txt", "new")
    assert (Path("kept.txt").read_text(), sorted(os.listdir())) == ("old", ["examples", "kept.txt"])


@posix_only
def test_a_write_keeps_links_and_permissions():
    write("target", "old")
    os.chmod("target", 0o600)
    os.symlink("target", "link")
    write_whole("link", "年")
    assert (Path("target").read_bytes(), os.stat("target").st_mode & 0o777) == ("年".encode(), 0o600)
    assert os.path.islink("link")


def test_with_no_query_a_continuous_outcome_is_averaged(run):
    line = "evaluate examples/exercise.dagitty --data examples/exercise-synthetic.csv"
    assert "missing cells" in run(line).err
    assert run(f"{line} --missing drop") == run(
        f"{line} --missing drop".replace("--data", "E[Pressure|do(Programme)] --data")
    )
    assert "P(Pressure|do(Programme))" in run(f"{line} --missing drop --bin pressure=2").out


def test_a_table_without_its_option_is_named(run):
    assert "--data examples/smoking.csv" in run("evaluate examples/smoking.dag P(y) examples/smoking.csv").err


def test_drawing_writes_nothing_to_stderr():
    done = process("draw examples/smoking.dag -o graph.png")
    assert (done.returncode, done.stderr) == (0, b"")
