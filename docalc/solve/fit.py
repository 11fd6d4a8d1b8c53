"""Does the graph fit the data? Its implied independences, tested on a table."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import islice
from typing import Any

from docalc import limits
from docalc.data.counts import Counts
from docalc.data.estimation.association import Strata
from docalc.data.estimation.studies import as_table
from docalc.data.evaluation import aligned
from docalc.data.progress import progress
from docalc.data.table import Table
from docalc.display import Displayable
from docalc.errors import DataError, QueryError, listing
from docalc.graph.graph import Graph
from docalc.graph.variables import reading_order
from docalc.language.claims import Independence
from docalc.solve.criteria import testable_implications

_ROUNDING = 1e-9
_SHOWN = 20


class Agreement(StrEnum):
    REJECTED = "rejected"
    UNDECIDED = "undecided"
    CONSISTENT = "consistent"


@dataclass(frozen=True)
class Finding:
    """How one implied independence fares. A claim that was not tested has no statistic and no p-value."""

    claim: Independence
    status: Agreement
    distance: float
    """The share of the table that would have to change cells for the claim to hold exactly."""
    statistic: float | None = None
    degrees_of_freedom: int = 0
    p_value: float | None = None
    adjusted_p_value: float | None = None
    note: str = ""


@dataclass(frozen=True, repr=False)
class Fit(Displayable):
    """The findings, worst first. A graph that fits is rejected with a chance of about `level` or less."""

    graph: Graph
    findings: tuple[Finding, ...]
    level: float
    sample_size: int | None
    dropped: int

    @property
    def status(self) -> Agreement:
        """The worst finding's. A graph that implies nothing is consistent with any table."""
        return self.findings[0].status if self.findings else Agreement.CONSISTENT

    @property
    def rejected(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.status == Agreement.REJECTED)

    @property
    def summary(self) -> str:
        if not self.findings:
            return "The graph implies no independence among its observed nodes, so there is none to test."
        total = f"{len(self.findings):,} implied independence{'s' * (len(self.findings) > 1)}"
        undecided = sum(finding.status == Agreement.UNDECIDED for finding in self.findings)
        if self.sample_size is None:
            if not undecided:
                return f"The table satisfies the graph's {total} exactly."
            return (
                f"The table departs from {undecided:,} of {total}. If it is an exact distribution, that refutes the "
                "graph. It has no sample size to judge chance or rounding by: for a test, give rows or counts."
            )
        doubted = sum(f.status == Agreement.UNDECIDED and f.p_value is not None for f in self.findings)
        verdict = "The graph does not fit. " if self.rejected else "The graph may not fit. " if doubted else ""
        return (
            f"{verdict}The data reject {len(self.rejected) or 'none'} of {total} at level {self.level:g}, "
            f"with Holm's correction ({self.sample_size:,} units"
            + (f"; {self.dropped:,} incomplete rows dropped)." if self.dropped else ").")
            + (f" Failing only as far as bins can tell: {doubted:,}." if doubted else "")
            + (f" Not testable on this table: {undecided - doubted:,}." if undecided > doubted else "")
        )

    def __str__(self) -> str:
        rows = [["claim", "distance", "df", "p", "adjusted p", ""]]
        for finding in self.findings[:_SHOWN]:
            tails = ("-" if p is None else f"{max(p, 1e-300):.2g}" for p in (finding.p_value, finding.adjusted_p_value))
            verdict = f"{finding.status}: {finding.note}" if finding.note else finding.status
            rows.append(
                [str(finding.claim), f"{finding.distance:.2g}", str(finding.degrees_of_freedom), *tails, verdict]
            )
        if self.sample_size is None:
            rows = [[*row[:2], row[-1]] for row in rows]
        lines = [f"  {line}" for line in aligned(rows).splitlines()] if self.findings else []
        more = [f"  and {len(self.findings) - _SHOWN:,} more"] if len(self.findings) > _SHOWN else []
        return "\n".join([self.summary, *lines, *more])

    __repr__ = __str__


def check(graph: Graph, table: Any, *, level: float = 0.05) -> Fit:
    """Test one independence for each pair of nodes that the graph can separate. The rows must be independent units.

    The table may be a frame or a path. "Consistent" says that the data do not contradict the graph, not that
    the graph is right.

    >>> table = Table.from_rows(["X", "Y", "n"], [[0, 0, 40], [0, 1, 10], [1, 0, 15], [1, 1, 35]], weight="n")
    >>> [str(finding.claim) for finding in check(Graph.parse("X; Y"), table).rejected]
    ['X ⫫ Y']
    """
    if not 0 < level < 1:
        raise QueryError(f"The level must lie between 0 and 1, such as 0.05; got {level}.")
    table = as_table(table)
    claims = list(islice(testable_implications(graph), limits.TESTS.most + 1))
    limits.TESTS.check(len(claims), "Check a part of the graph.")
    nodes = sorted({node for claim in claims for node in _nodes(claim)}, key=reading_order)
    if absent := [node for node in nodes if not table.has(node)]:
        raise DataError(
            f"{table.name} has no column for {listing(absent)}; it has {listing(table.columns, 40)}. "
            f"Map a column with columns=, or mark a node that was not measured: {absent[0]} [latent]."
        )
    counts = table.counts(nodes)
    if counts.weights.dtype == object:
        raise DataError(f"{table.name} has symbols for weights, and a test needs numbers.")
    findings = _corrected([_finding(claim, counts, level) for claim in progress(claims, "Testing")], level)
    findings = [_excused(finding, table) for finding in findings]
    findings.sort(key=lambda f: (list(Agreement).index(f.status), 1 if f.p_value is None else f.p_value, -f.distance))
    return Fit(graph, tuple(findings), level, counts.sample_size, counts.dropped)


def _nodes(claim: Independence) -> list[str]:
    return [node for side in (claim.given, claim.left, claim.right) for node in sorted(v.node for v in side)]


def _finding(claim: Independence, counts: Counts, level: float) -> Finding:
    strata = Strata.of(counts.marginal(_nodes(claim)))
    distance = strata.distance()
    if counts.sample_size is None:
        exact = distance < _ROUNDING
        return Finding(claim, Agreement.CONSISTENT if exact else Agreement.UNDECIDED, 0.0 if exact else distance)
    if (test := strata.test(matters_below=level)) is None:
        return Finding(claim, Agreement.UNDECIDED, 0.0, note="in no stratum do both vary")
    return Finding(claim, Agreement.CONSISTENT, distance, *test)


def _corrected(findings: list[Finding], level: float) -> list[Finding]:
    """Holm's step-down adjustment, which holds however the tests depend on one another."""
    tested = sorted((finding.p_value, k) for k, finding in enumerate(findings) if finding.p_value is not None)
    adjusted, corrected = 0.0, findings.copy()
    for rank, (p_value, k) in enumerate(tested):
        adjusted = max(adjusted, min(1.0, (len(tested) - rank) * p_value))
        status = Agreement.REJECTED if adjusted <= level else Agreement.CONSISTENT
        corrected[k] = replace(findings[k], status=status, adjusted_p_value=adjusted)
    return corrected


def _excused(finding: Finding, table: Table) -> Finding:
    """A bin does not hold its node fixed, so dependence within bins is no evidence against the graph."""
    coarse = sorted(variable.node for variable in finding.claim.given if table.is_binned(variable.node))
    if finding.status == Agreement.REJECTED and coarse:
        return replace(finding, status=Agreement.UNDECIDED, note=f"the bins of {listing(coarse)} may be too wide")
    return finding
