"""Writing a file so that it is never left half written."""

import os
import shutil
from contextlib import suppress

from docalc.errors import DocalcError


def write_whole(path: str | os.PathLike[str], data: str | bytes) -> None:
    """Replace the file's content in one step, or leave it as it was. Text is written as UTF-8.

    A link is followed, and a file keeps its permissions. A pipe or a device is simply written to.
    """
    content = data.encode(errors="backslashreplace") if isinstance(data, str) else data
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as stream:
                stream.write(content)
        else:
            _replace(os.path.realpath(path), content)
    except BrokenPipeError:
        raise
    except (OSError, ValueError) as error:
        raise DocalcError(f"Cannot write {path}: {getattr(error, 'strerror', None) or error}.") from None


def _replace(target: str, content: bytes) -> None:
    draft = os.path.join(os.path.dirname(target), f".docalc-{os.urandom(8).hex()}")
    try:
        with open(draft, "xb") as file:
            if os.path.exists(target):
                # A rename would get round the protection of a read-only file.
                open(target, "ab").close()
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        with suppress(OSError):
            os.remove(draft)
