"""Time docalc beside its peers, in one run: python -m benchmarks [MODULE ...]"""

import argparse
import pkgutil
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Options, Row
from benchmarks.plot import plot

SUPPORT = {"__main__", "harness", "plot"}


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def table_line(row: Row) -> str:
    peers = ", ".join(f"{name} {duration(seconds)}" for name, seconds in row.peers.items())
    lead = f"{float(f'{min(row.peers.values()) / row.docalc:.2g}'):,g}x" if row.peers else ""
    return f"| {row.job} | {row.size} | {duration(row.docalc)} | {peers} | {lead} | {row.note} |"


def main() -> None:
    known = [m.name for m in pkgutil.iter_modules([str(Path(__file__).parent)]) if m.name not in SUPPORT]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("modules", nargs="*", default=known, help=" ".join(known))
    parser.add_argument("--quick", action="store_true", help="small sizes only")
    parser.add_argument("--networks", type=Path, help="a folder of edge lists, NAME.txt")
    parser.add_argument("--files", type=Path, help="a folder that holds alarm.bif")
    parser.add_argument("--plot", type=Path, help="draw the identification times in this SVG file")
    arguments = parser.parse_args()
    print("| Job | Size | docalc | Peers | Lead over the fastest | Note |\n|---|---|---|---|---|---|")
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        options = Options(arguments.quick, Path(scratch), arguments.networks, arguments.files)
        for name in arguments.modules:
            for row in import_module(f"benchmarks.{name}").run(options):
                print(table_line(row), flush=True)
                rows.append(row)
    if arguments.plot:
        plot(rows, arguments.plot)


main()
