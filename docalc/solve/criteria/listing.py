"""Answers that may be too many to hold, and are found one at a time."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Final, Generic, TypeVar

from docalc.display import Displayable
from docalc.errors import QueryError, listing
from docalc.graph.graph import Graph
from docalc.graph.masks import Mask

SHOWN: Final = 50
Item = TypeVar("Item")
Branch = TypeVar("Branch")


@dataclass(frozen=True, repr=False)
class Listing(Displayable, ABC, Generic[Item]):
    """Lazy answers. Each loop over them starts afresh, and the listing is true if there is any."""

    graph: Graph

    @abstractmethod
    def __iter__(self) -> Iterator[Item]: ...

    @property
    @abstractmethod
    def heading(self) -> str:
        """What is listed."""

    @property
    @abstractmethod
    def absence(self) -> str:
        """What to say when there is nothing to list."""

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader must know before using the answers."""
        return selection_notes(self.graph)

    def __bool__(self) -> bool:
        return bool(self.take(1))

    def take(self, count: int) -> list[Item]:
        """The first answers, at most `count`."""
        if not isinstance(count, Integral) or count < 0:
            raise QueryError(f"A limit is a whole number, and cannot be negative; got {count!r}.")
        return [item for _, item in zip(range(count), self, strict=False)]

    def text(self, *, limit: int = SHOWN) -> str:
        found = self.take(limit + 1 if isinstance(limit, Integral) and limit >= 0 else limit)
        lines = [self.line(item) for item in found[:limit]] if found else [self.absence]
        if len(found) > limit:
            lines.append(f"Stopped at the limit of {limit:,}; there are more.")
        return "\n".join([f"{self.heading}:", *(f"  {line}" for line in lines), *self.notes])

    def line(self, item: Item) -> str:
        return str(item)

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return self.text()


def selection_notes(graph: Graph, conditioned: Mask = 0) -> tuple[str, ...]:
    ignored = graph.names(graph.marked["selection"] & ~conditioned)
    note = f"Selection ({listing(ignored)}) is not conditioned on: this is about the whole population, not a sample"
    return (f"{note} so selected.",) if ignored else ()


def depth_first(roots: Iterable[Branch], branches: Callable[[Branch], Iterable[Branch]]) -> Iterator[Branch]:
    """Every node of a search tree, each before those below it, without recursion or work ahead of need."""
    pending = [iter(roots)]
    while pending:
        for node in pending[-1]:
            yield node
            pending.append(iter(branches(node)))
            break
        else:
            pending.pop()
