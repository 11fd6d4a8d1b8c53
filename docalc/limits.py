"""The sizes past which docalc refuses input at once, so that it never exhausts time or memory.

These are the shared ones. A limit that one module alone checks may stand there; docs/limits.md lists all.
"""

from typing import NamedTuple

from docalc.errors import LimitError


class Limit(NamedTuple):
    """The most of something that docalc accepts."""

    most: int
    of: str

    def check(self, count: int, advice: str = "") -> None:
        if count > self.most:
            shown = f"{count:,}" if count < 10**15 else f"about 2^{count.bit_length() - 1}"
            raise LimitError(f"Too many {self.of}: {shown}, and the limit is {self.most:,}. {advice}".rstrip())


TEXT = Limit(20_000_000, "characters of text")
NESTING = Limit(100, "levels of nesting")
NODES = Limit(25_000, "nodes")
EDGES = Limit(2_000_000, "edges")
WORLDS = Limit(256, "worlds")
SUMMANDS = Limit(20_000, "summands once the brackets are multiplied out")
FORMULA = Limit(1_000_000, "symbols in the formula")
CELLS = Limit(50_000_000, "table cells")
PROGRAM = Limit(2_000_000, "unknowns in the linear program")

# Tables and models
REPLICATES = Limit(1_000_000, "replicates")
VALUES = Limit(1_000_000, "values in the answer")
DRAWS = Limit(2_000_000_000, "values to draw")
CELL_TEXT = Limit(4_000, "characters in a cell")
POWER = Limit(100, "factors in a power")
BINS = Limit(500, "bins")
JOINED = Limit(10_000_000, "strata to join")
LOOKUPS = Limit(20_000, "look-ups in sparse tables")
TESTS = Limit(50_000, "independences to test")
