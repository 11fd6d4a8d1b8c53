"""From the start of a process to the front-door formula on the screen, and the same for other commands."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Options, Row, process_time

GRAPH, QUERY = "X -> Z -> Y; X <-> Y", "P(y|do(x))"
DOCALC = "import sys; from docalc.cli import main; sys.exit(main())"
PEERS = {
    "pyAgrum": """
import pyagrum
dag = pyagrum.DAG()
for name in "XZY":
    dag.setName(dag.addNode(), name)
dag.addArc(0, 1)
dag.addArc(1, 2)
model = pyagrum.CausalModel(dag, [("U", ["X", "Y"])], True)
print(pyagrum.CausalImpact(model, on="Y", doing="X").toLatex())
""",
    "y0": """
from y0.algorithm.identify import identify_outcomes
from y0.dsl import X, Y
from y0.graph import NxMixedGraph
graph = NxMixedGraph.from_str_edges(directed=[("X", "Z"), ("Z", "Y")], undirected=[("X", "Y")])
print(identify_outcomes(graph, X, Y))
""",
}
SMOKING = str(Path(__file__).parent.parent / "examples" / "smoking.csv")
OTHERS = {
    "identify --proof --json": ["identify", GRAPH, QUERY, "--proof", "--json"],
    "independent": ["independent", "X -> Z -> Y", "Y _||_ X | Z"],
    "adjust": ["adjust", "Z -> X -> Y; Z -> Y", "X", "Y"],
    "verify": ["verify", GRAPH, "P(z|do(x)) = P(z|x)"],
    "evaluate": ["evaluate", GRAPH, QUERY, "--data", SMOKING, "--weight", "n"],
}


def run(options: Options) -> Iterator[Row]:
    # Every tool gets bytecode, as after an install, even if the environment says to write none.
    python = [sys.executable, "-E", "-X", f"pycache_prefix={options.scratch / 'bytecode'}", "-c"]
    commands = {"docalc": [*python, DOCALC, "identify", GRAPH, QUERY]}
    commands |= {name: [*python, script] for name, script in PEERS.items()}
    # Taking turns spreads any change in the machine's load over all of them.
    rounds = [
        {name: process_time(command, repeats=1) for name, command in commands.items()}
        for _ in range(2 if options.quick else 15)
    ]
    best = {name: min(times[name] for times in rounds) for name in commands}
    bare = process_time([*python, "pass"])
    yield Row(
        "docalc identify, whole process", "3 nodes", best.pop("docalc"), best, f"Python alone {bare * 1e3:.0f} ms"
    )
    for name, words in {} if options.quick else OTHERS.items():
        yield Row(f"docalc {name}, whole process", "3 nodes", process_time([*python, DOCALC, *words]))
