"""From a CSV file to a number, as a whole process: the front-door effect, and adjustment for 30 covariates."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Options, Row

QUERY = "P(Y=1|do(X=1))"
FRONT_DOOR = "X -> Z -> Y; X <-> Y"
PYAGRUM = """
import sys, pyagrum
shape = pyagrum.fastBN("X->Z->Y;X->Y")
network = pyagrum.BNLearner(sys.argv[1], shape).learnParameters(shape.dag())
model = pyagrum.CausalModel(network, [("U", ["X", "Y"])])
print(pyagrum.causalImpact(model, on="Y", doing="X")[1][{"X": 1, "Y": 1}])
"""
DUCKDB = """
import sys, duckdb
print(duckdb.read_csv(sys.argv[1]).aggregate(sys.argv[2] + ", count(*)", sys.argv[2]).fetchall()[0])
"""
# A child's peak memory starts at its parent's, so a small process stands between this one and the one measured.
METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak / (2**20 if sys.platform == "darwin" else 2**10))
"""


def measured(*arguments: object, repeats: int = 3) -> tuple[float, float]:
    """The least wall time of a Python process, and its peak memory in MB."""
    command = [sys.executable, "-c", METER, sys.executable, *map(str, arguments)]
    seconds, peak = min(tuple(map(float, subprocess.check_output(command).split())) for _ in range(repeats))
    return seconds, peak


def write(path: Path, names: list[str], digits: np.ndarray, *, numbered: bool = False) -> None:
    text = np.full((len(digits), 2 * len(names)), ord(","), np.uint8)
    text[:, ::2], text[:, -1] = digits + ord("0"), ord("\n")
    lines = text.tobytes()
    if numbered:
        lines = b"".join(b"%d,%s" % pair for pair in enumerate(lines.splitlines(keepends=True)))
    path.write_bytes(",".join(["id"] * numbered + names).encode() + b"\n" + lines)


def compared(job: str, size: str, runs: dict[str, tuple[float, float]]) -> Row:
    note = "peak MB: " + ", ".join(f"{name} {peak:.0f}" for name, (_, peak) in runs.items())
    times = {name: seconds for name, (seconds, _) in runs.items()}
    return Row(job, size, times.pop("docalc"), times, note)


def run(options: Options) -> Iterator[Row]:
    rng, path = np.random.default_rng(0), options.scratch / "rows.csv"
    sizes = [(100_000, False)] if options.quick else [(n, ids) for n in (100_000, 5_000_000) for ids in (False, True)]
    for rows, numbered in sizes:
        hidden = rng.random(rows) < 0.5
        x = rng.random(rows) < 0.2 + 0.6 * hidden
        z = rng.random(rows) < 0.1 + 0.7 * x
        y = rng.random(rows) < 0.1 + 0.4 * z + 0.3 * hidden
        write(path, ["X", "Z", "Y"], np.stack([x, z, y], axis=1).astype(np.uint8), numbered=numbered)
        runs = {
            "docalc": measured("-m", "docalc", "evaluate", FRONT_DOOR, QUERY, "--data", path),
            "pyAgrum": measured("-c", PYAGRUM, path),
            "bare DuckDB group-by": measured("-c", DUCKDB, path, "X, Z, Y"),
        }
        yield compared("Front-door effect from CSV", f"{rows:,} rows" + ", with an id column" * numbered, runs)
        if rows == 5_000_000 and not numbered:
            header, _, lines = path.read_bytes().partition(b"\n")
            path.write_bytes(header + b"\n" + lines * 10)
            once = measured("-m", "docalc", "evaluate", FRONT_DOOR, QUERY, "--data", path, repeats=1)
            yield compared("Front-door effect from CSV", "50,000,000 rows", {"docalc": once})

    rows, names = 20_000 if options.quick else 1_000_000, [f"C{k}" for k in range(30)]
    covariates = np.repeat(rng.integers(2, size=(rows // 2, 30), dtype=np.uint8), 2, axis=0)
    treated = np.arange(rows, dtype=np.uint8) % 2  # matched pairs, so that no stratum is empty
    write(path, [*names, "X", "Y"], np.column_stack([covariates, treated, rng.integers(2, size=rows, dtype=np.uint8)]))
    graph = "; ".join(["X -> Y", *(f"X <- {name} -> Y" for name in names)])
    runs = {
        "docalc": measured("-m", "docalc", "evaluate", graph, QUERY, "--data", path, repeats=1),
        "bare DuckDB group-by": measured("-c", DUCKDB, path, ", ".join([*names, "X", "Y"]), repeats=1),
    }
    yield compared("Adjustment for 30 binary covariates from CSV", f"{rows:,} rows", runs)
    path.unlink()
