"""Opening a file as a source: CSV and its kin, Parquet, or a workbook."""

from __future__ import annotations

import os
import sys
import weakref
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice
from typing import IO, Any, cast

from docalc import limits
from docalc.data.reading.groups import InMemory, Source
from docalc.data.reading.layout import HEAD_ROWS, Layout, find_separator, find_table, split_lines
from docalc.errors import DataError, listing, suggestion

SMALL_BYTES = 250_000
"""Python reads this much text in the time that importing DuckDB takes."""
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class File:
    """A file that can be read again and again, and that must stay as it is meanwhile."""

    def __init__(self, path: str, name: str) -> None:
        self.path, self.name = os.path.abspath(path), name
        self._stamp = self._stamp_now()
        with open(path, "rb") as file:
            self.magic = file.read(4)
        self.size, self.gzipped = self._stamp[0], self.magic.startswith(b"\x1f\x8b")

    def _stamp_now(self) -> tuple[int, int]:
        status = os.stat(self.path)
        return status.st_size, status.st_mtime_ns

    def require_unchanged(self) -> None:
        if not os.path.exists(self.path) or self._stamp_now() != self._stamp:
            raise DataError(f"{self.name} has changed or gone since it was opened. Read it again.")

    def open(self, mode: str, **options: Any) -> IO[Any]:
        self.require_unchanged()
        if not self.gzipped:
            return open(self.path, mode, **options)
        import gzip

        return cast(IO[Any], gzip.open(self.path, mode, **options))

    @contextmanager
    def layout(self, encoding: str, separator: str | None) -> Iterator[tuple[Layout, str]]:
        """The table in the file's text, and its separator."""
        with self.text(encoding) as text:
            head = list(islice(text, HEAD_ROWS))
            if any("\0" in line for line in head):
                raise UnicodeError
            separator = separator or find_separator(head)
            yield find_table(split_lines(chain(head, text), separator, self.name), self.name, "line"), separator

    @contextmanager
    def text(self, encoding: str) -> Iterator[IO[str]]:
        try:
            with self.open("rt", encoding=encoding, newline="") as text:
                yield text
        except UnicodeError:
            raise DataError(
                f"{self.name} is not {encoding.removesuffix('-sig')} text. Name its encoding with encoding= "
                "(--encoding): Excel on Windows saves CSV as cp1252, and Unicode text as utf-16."
            ) from None
        except (OSError, EOFError, zlib.error) as error:
            raise DataError(f"Cannot read {self.name}: {error}.") from None


class Scratch(File):
    """A temporary file that lasts as long as this object, and travels inside its pickle."""

    def __init__(self, chunks: Iterable[bytes], name: str) -> None:
        import tempfile

        with tempfile.NamedTemporaryFile(prefix="docalc-", delete=False) as file:
            weakref.finalize(self, _remove, file.name, os.getpid())
            file.writelines(chunks)
        super().__init__(file.name, name)

    def __reduce__(self) -> tuple[Any, ...]:
        with open(self.path, "rb") as file:
            return Scratch, ([file.read()], self.name)


def _remove(path: str, owner: int) -> None:
    if os.getpid() == owner:  # a forked child shares the file
        with suppress(OSError):
            os.remove(path)


def open_file(path: str) -> File:
    """Standard input and pipes can be read only once, so they are copied."""
    try:
        if path == "-":
            return Scratch(iter(partial(sys.stdin.buffer.read, 1 << 20), b""), "standard input")
        if os.path.isfile(expanded := os.path.expanduser(path)):
            return File(expanded, path)
        with open(expanded, "rb") as pipe:
            return Scratch(iter(partial(pipe.read, 1 << 20), b""), path)
    except FileNotFoundError:
        from difflib import get_close_matches

        folder, name = os.path.split(path)
        near = get_close_matches(name, os.listdir(folder or ".") if os.path.isdir(folder or ".") else [], n=1)
        hint = f" Did you mean {os.path.join(folder, near[0])}?" if near else ""
        raise DataError(f"There is no file {path}.{hint}") from None
    except (OSError, ValueError) as error:
        raise DataError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None


def source_in(file: File, encoding: str, separator: str | None, sheet: str | int | None) -> tuple[Source, str | None]:
    """The file's table, and its separator if it has one. The format is told by the content, not by the name."""
    if file.magic in _WORKBOOK:
        return _sheet(file, sheet), None
    if sheet is not None:
        raise DataError(f"{file.name} is no workbook, so it has no sheet {sheet}.")
    if file.magic == b"PAR1":
        from docalc.data.reading.frames import Parquet

        return Parquet(file), None
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise DataError(f"The separator must be one character, such as ';'; got {separator!r}.")
    try:
        "".encode(encoding)
    except LookupError:
        raise DataError(f"There is no encoding {encoding}. Common ones are utf-8, cp1252 and utf-16.") from None
    with file.layout(encoding, separator) as (layout, separator):
        if file.size <= SMALL_BYTES and not file.gzipped:
            return _held(layout, "line"), separator
        from docalc.data.reading.scan import LargeText

        return LargeText(file, encoding, separator, layout), separator


def _held(layout: Layout, unit: str) -> InMemory:
    rows = list(layout.rows)
    return InMemory.of(layout.header, [row for _, row in rows], unit, [line for line, _ in rows])


def _sheet(file: File, wanted: str | int | None) -> InMemory:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with open(file.path, "rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        names, sheets = book.sheet_names, {}
        if wanted is None:
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
            filled = [name for name in names if sheets[name].height > 1]
            used = [name for name in filled if sheets[name].width > 1] or filled or names  # notes take one column
            if len(used) > 1:
                raise DataError(f"{file.name} has the sheets {listing(used)}. Choose one with sheet= (--sheet).")
            wanted = used[0]
        elif isinstance(wanted, int) and 0 <= wanted < len(names):
            wanted = names[wanted]
        elif wanted not in names:
            raise DataError(f"{file.name} has no sheet {wanted}. {suggestion(str(wanted), names)}")
        sheet = sheets.get(str(wanted)) or book.get_sheet_by_name(str(wanted), load_merged_cells=False)
        limits.CELLS.check((sheet.total_height + 1) * (sheet.total_width + 1), "Save the sheet as CSV.")
        rows = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise DataError(f"Cannot read {file.name} as a workbook: {error}.") from None
    return _held(find_table(enumerate(rows, 1), file.name, "row"), "row")
