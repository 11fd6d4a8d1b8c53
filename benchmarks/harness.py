"""What every benchmark shares.

A benchmark is a module of this folder with `run(options) -> Iterator[Row]`. It imports its peers inside `run`,
and `python -m benchmarks [MODULE ...]` runs it. Times are in seconds.
"""

from __future__ import annotations

import multiprocessing
import random
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

Edge = tuple[str, str]


@dataclass(frozen=True)
class Options:
    quick: bool  # small sizes only, to check that the benchmarks run
    scratch: Path
    networks: Path | None  # a folder of edge lists, NAME.txt, with one "A -> B" a line
    files: Path | None  # a folder that holds alarm.bif


@dataclass(frozen=True)
class Row:
    job: str
    size: str
    docalc: float
    peers: dict[str, float] = field(default_factory=dict)
    note: str = ""


def best_time(call: Callable[[], object], *, repeats: int = 20, patience: float = 0.25) -> float:
    """The least CPU time of up to `repeats` calls, stopping once they have taken `patience` seconds in all."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < patience:
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def capped_time(call: Callable[[], object], *, cap: float = 3.0) -> float:
    """`best_time` for a peer that may run for minutes. It is stopped at `cap` seconds, and counts as that."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(best_time(call, repeats=200)))
    child.start()
    seconds = receiver.recv() if receiver.poll(cap + 0.25) else cap
    child.kill()
    child.join()
    return float(seconds)


def process_time(command: Sequence[str], *, repeats: int = 5) -> float:
    """The least wall time of a whole process."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return min(times)


def random_edges(rng: random.Random, size: int, count: int) -> list[Edge]:
    """Distinct pairs of V0, V1, ...: a uniform head, and a tail among the max(5, size/10) nodes before it."""
    edges: set[tuple[int, int]] = set()
    while len(edges) < count:
        head = rng.randrange(1, size)
        edges.add((rng.randrange(max(0, head - max(5, size // 10)), head), head))
    return [(f"V{tail}", f"V{head}") for tail, head in sorted(edges)]


def random_diagram(rng: random.Random, size: int) -> tuple[list[str], list[Edge], list[Edge]]:
    """Nodes in topological order, twice as many arrows (7 for 5 nodes) and a quarter as many arcs."""
    arrows = random_edges(rng, size, 7 if size == 5 else 2 * size)
    return [f"V{k}" for k in range(size)], arrows, random_edges(rng, size, max(1, size // 4))


def networks(options: Options) -> dict[str, list[Edge]]:
    """The arrows of each network that was supplied, smallest first."""
    found = {}
    for path in sorted(options.networks.glob("*.txt")) if options.networks else []:
        pairs = (line.split("->") for line in path.read_text("utf-8").splitlines() if line.strip())
        found[path.stem] = [(tail.strip(), head.strip()) for tail, head in pairs]
    return dict(sorted(found.items(), key=lambda item: len(item[1])))
