"""The classic graphical criteria, by name: what to adjust for, which path is open, whether there is a front door.

Each call first turns its arguments into an `effect`. A criterion (`adjustment`, `optimal`, `front_door`,
`instrumental`, `implications`, or the paths of `routes`) finds one answer by the separation routine. `subsets` gets all
the others from that, lazily, as a `listing`. `formulas` writes the textbook formula for a set.
"""

from docalc.solve.criteria.adjustment import adjustment_sets, check_adjustment
from docalc.solve.criteria.formulas import adjust_for_direct_causes, truncated_factorisation
from docalc.solve.criteria.front_door import front_door_sets
from docalc.solve.criteria.implications import testable_implications
from docalc.solve.criteria.instrumental import instruments
from docalc.solve.criteria.listing import Listing
from docalc.solve.criteria.optimal import optimal_adjustment_set
from docalc.solve.criteria.routes import paths

__all__ = [
    "Listing",
    "adjust_for_direct_causes",
    "adjustment_sets",
    "check_adjustment",
    "front_door_sets",
    "instruments",
    "optimal_adjustment_set",
    "paths",
    "testable_implications",
    "truncated_factorisation",
]
