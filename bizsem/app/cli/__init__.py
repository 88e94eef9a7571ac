"""The `bizsem` command."""

from __future__ import annotations

import errno
import gc
import io
import os
import sys
import traceback
from argparse import Namespace
from collections.abc import Sequence
from contextlib import nullcontext

from bizsem.app.cli.arguments import parse_arguments
from bizsem.app.cli.signals import stopping_tidily
from bizsem.base.diagnostics import BizsemError, CutShort, describe_bug, masked, printable
from bizsem.base.encoding import Encodings, parse_encodings, reading_as
from bizsem.base.workers import ENGINE, collect_seldom, head_start

USAGE_ERROR, UNRESOLVED, INTERNAL_ERROR, INTERRUPTED, PIPE_CLOSED = 2, 3, 4, 130, 141
_NEED_AN_ENGINE = {"check", "fix", "compare", "identify"}


def main(argv: Sequence[str] | None = None) -> int:
    _ready_streams()
    collect_seldom()
    with stopping_tidily():
        code = _run(sys.argv[1:] if argv is None else argv)
    if argv is None:
        gc.freeze()  # the process is about to end, and a last collection would visit every object for nothing
    return code


def _run(arguments: Sequence[str]) -> int:
    try:
        with head_start(ENGINE) if _NEED_AN_ENGINE.intersection(arguments[:1]) else nullcontext():
            options = parse_arguments(arguments)
            with reading_as(_encodings(options)):
                code: int = options.run(options)
        sys.stdout.flush()
        return code
    except BizsemError as error:
        print(masked(str(error)), file=sys.stderr)
        return UNRESOLVED if isinstance(error, CutShort) else USAGE_ERROR
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.EPIPE, errno.ENOSPC):
            return _output_failed(error)
        return _internal_error(error)


def _encodings(options: Namespace) -> Encodings:
    # The data of `score` is a part of its bank, and not real data beside a policy.
    has_data = "date_order" in options and options.data is not None
    return parse_encodings(getattr(options, "encoding", None), has_data)


def _ready_streams() -> None:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # closed by a caller that wants only the exit code
            setattr(sys, name, io.StringIO())
        elif hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")


def _output_failed(error: OSError) -> int:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # else Python complains again as it exits
    if isinstance(error, BrokenPipeError):
        return PIPE_CLOSED
    print("error: cannot write the report: no space left on device", file=sys.stderr)
    return USAGE_ERROR


def _internal_error(error: Exception) -> int:
    if os.environ.get("BIZSEM_DEBUG"):
        print(printable(traceback.format_exc()), file=sys.stderr)
    print(f"{describe_bug(error)}\nThis is a bug in bizsem. BIZSEM_DEBUG=1 shows where.", file=sys.stderr)
    return INTERNAL_ERROR
