"""A progress bar for long work, shown only on a terminal."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
PATIENCE = 1.0
"""Seconds before a bar appears."""


def _on_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def progress(items: Iterable[Item], doing: str, *, total: int | None = None) -> Iterable[Item]:
    """The same items, with a bar on standard error if they take long."""
    if not _on_terminal():
        return items
    from tqdm import tqdm

    return tqdm(items, desc=doing, total=total, delay=PATIENCE, leave=False, unit="")


@contextmanager
def watching(percent: Callable[[], float], doing: str) -> Iterator[None]:
    """A bar for one long call that releases the interpreter, and that can say how far it has come."""
    if not _on_terminal():
        yield
        return
    done = threading.Event()

    def draw() -> None:
        if done.wait(PATIENCE):
            return
        from tqdm import tqdm

        with tqdm(desc=doing, total=100, leave=False, bar_format="{l_bar}{bar}| {remaining}") as bar:
            while not done.wait(0.1):
                bar.update(max(0, int(percent()) - bar.n))

    thread = threading.Thread(target=draw, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
