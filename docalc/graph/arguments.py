"""The arguments of `Graph`, checked and put in one form."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Final, TypeVar

from docalc import limits
from docalc.errors import GraphError, suggestion
from docalc.graph.variables import Verbatim

Entry = TypeVar("Entry")
MARKS: Final = ("latent", "exposure", "outcome", "adjusted", "selection", "transport")
_EXAMPLES: Final = {
    "marks": {"latent": ["U"]},
    "domains": {"X": [0, 1]},
    "positions": {"X": (1.5, 2)},
    "labels": {"X": "Smoking"},
}


def pairs(edges: Iterable[tuple[str, str]] | None) -> dict[tuple[str, str], None]:
    """The distinct edges. Neither a name of two characters nor a mapping's key may pass for a pair of nodes."""
    with suppress(TypeError, ValueError):
        listed = [] if edges is None else list(edges)
        if not any(isinstance(edge, str) for edge in listed):
            return dict.fromkeys([(a, b) for a, b in listed])
    raise GraphError('Edges are a list of pairs, as in [("X", "Y")]. Graph.parse reads text, such as "X -> Y".')


def names(nodes: Iterable[str]) -> Iterable[str]:
    with suppress(TypeError):
        return dict.fromkeys([str(nodes)] if isinstance(nodes, str) else nodes)
    raise GraphError(f"The nodes are a list of names; got {nodes!r}.")


def each(given: Any, option: str, key: Callable[[Any], str], value: Callable[[Any], Entry]) -> dict[str, Entry]:
    """An option that is a mapping, with its keys and values read by these functions."""
    try:
        return {} if given is None else {key(name): value(entry) for name, entry in given.items()}
    except (AttributeError, TypeError, ValueError):
        raise GraphError(f"Expected {option} such as {_EXAMPLES[option]}, but got {given!r}.") from None


def mark(word: str) -> str:
    if word not in MARKS:
        raise GraphError(f"There is no mark '{word}'. {suggestion(str(word), MARKS)}")
    return word


def domain(values: Iterable[object]) -> tuple[str, ...]:
    if isinstance(values, str) and not values.isdigit():
        return tuple(value.strip() for value in values.split(","))
    return tuple(map(str, values))


def position(place: Iterable[float]) -> tuple[float, float]:
    x, y = map(float, place)
    return x, y


def spellings(nodes: Iterable[str]) -> dict[str, str]:
    distinct = dict.fromkeys(nodes)
    limits.NODES.check(len(distinct))
    for name in distinct:
        if not isinstance(name, str) or not name:
            raise GraphError(f"A node's name must be text, and not empty; got {name!r}.")
    alike = Counter(name.casefold() for name in distinct)
    return {name: Verbatim(name) if alike[name.casefold()] > 1 else str(name) for name in distinct}
