"""The `docalc` command: `usage` says what can be typed, `inputs` reads it, `commands` answers, `output` shows it."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Sequence

from docalc.cli import output
from docalc.cli.output import Exit
from docalc.cli.usage import read_arguments
from docalc.errors import DocalcError


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, by default that of this process, and return its exit status."""
    if arguments is None:
        # A command is mostly imports, whose objects are never garbage. So collect seldom, and not on the way out.
        gc.set_threshold(100_000)
        # numpy would start a thread for each core, which takes longer than the small products of a command do.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        output.prepare_streams()
        status = _run(sys.argv[1:] if arguments is None else list(arguments))
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = Exit.INTERRUPTED
    except OSError as error:
        # Python flushes once more as it exits, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = Exit.CLOSED_PIPE if isinstance(error, BrokenPipeError) else Exit.BAD_INPUT
        if status is Exit.BAD_INPUT:
            output.complain(DocalcError(f"Cannot go on: {error}."), as_json=False)
    except Exception:
        # Python's own status for this is 1, which would read as "no".
        sys.excepthook(*sys.exc_info())
        print("docalc: this is a fault of docalc, and no answer to the question.", file=sys.stderr)
        status = Exit.FAULT
    if arguments is None:
        gc.freeze()
    return status


def _run(words: list[str]) -> int:
    try:
        name, options = read_arguments(words)
        from docalc.cli import commands

        answer = getattr(commands, name)(options)
        output.show(answer, options)
    except SystemExit as done:
        return int(done.code or 0)
    except DocalcError as error:
        output.complain(error, as_json="--json" in words)
        return Exit.BAD_INPUT
    return int(answer.status)
