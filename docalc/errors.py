"""The errors that bad input raises. A negative answer is a result, never an error."""

from collections.abc import Iterable


class DocalcError(Exception):
    """Bad input. The message gives the place, the cause and the likely fix."""


class ParseError(DocalcError):
    """Text that the grammar does not accept, or that has two readings."""


class GraphError(DocalcError):
    """Nodes and edges that are no causal graph."""


class QueryError(DocalcError):
    """A question that makes no sense for its graph, or that has no answer of the kind asked for."""


class DataError(DocalcError):
    """A table or model that cannot be read, or that cannot answer the question."""


class ContinuousColumnError(DataError):
    """A column with too many numbers to be tabulated."""


class LimitError(DocalcError):
    """Input past a stated limit of size or nesting."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known name, or else the first few."""
    from difflib import get_close_matches

    by_folded = {other.casefold(): other for other in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]}?"
    return f"Known: {listing(by_folded.values())}." if by_folded else "There are none."


def listing(names: Iterable[str], most: int = 12) -> str:
    """Names joined for a message, cut short when there are many."""
    every = list(names)
    more = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + more
