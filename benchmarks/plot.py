"""The manual's plot: the time to a formula, against the size of the graph."""

from __future__ import annotations

from pathlib import Path

from benchmarks.harness import Row

JOBS = {"identify": "Random graphs", "identify, no adjustment set": "With X <-> Y, so no adjustment set"}
MARKERS = {"docalc": "o", "antecedent": "s", "pyAgrum": "^", "y0": "D"}


def plot(rows: list[Row], path: Path) -> None:
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "docalc"})
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    panels = figure.subplots(1, len(JOBS), sharey=True)
    for panel, (job, title) in zip(panels, JOBS.items(), strict=True):
        times = {int(row.size.split()[0]): {"docalc": row.docalc, **row.peers} for row in rows if row.job == job}
        for tool, marker in MARKERS.items():
            sizes = [size for size in times if tool in times[size]]
            panel.loglog(sizes, [1e3 * times[size][tool] for size in sizes], marker=marker, label=tool)
        panel.set(title=title, xlabel="nodes")
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("median time to the formula, ms")
    panels[1].legend(loc="upper left")
    figure.savefig(path, metadata={"Date": None})
