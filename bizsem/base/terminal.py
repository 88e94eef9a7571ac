"""Printing. All text is escaped here and styled from outside, so nothing in it can act as markup."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from bizsem.base.diagnostics import one_line

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 0.7
_IN_ASCII = str.maketrans(
    {"✗": "x", "✓": "ok", "−": "-", "×": "*", "÷": "/", "→": "->", "…": "...", "≈": "~", "“": '"', "”": '"'}
)


class Line(NamedTuple):
    text: str = ""
    style: str = ""


def indented(lines: Iterable[Line | str], by: int = 2) -> list[Line]:
    plain = (Line(line) if isinstance(line, str) else line for line in lines)
    return [Line((" " * by + line.text).rstrip(), line.style) for line in plain]


def aligned(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> list[str]:
    rows = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(len(row[at]) for row in rows if at < len(row)) for at in range(max(map(len, rows), default=0))]
    padded = (
        [(str.rjust if at in right else str.ljust)(cell, widths[at]) for at, cell in enumerate(row)] for row in rows
    )
    return ["  ".join(row).rstrip() for row in padded]


def show(lines: Iterable[Line]) -> None:
    is_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
    safe = [Line(one_line(line.text if is_unicode else line.text.translate(_IN_ASCII)), line.style) for line in lines]
    if not sys.stdout.isatty():
        print("\n".join(line.text for line in safe))
        return
    from rich.console import Console
    from rich.text import Text

    Console(soft_wrap=True).print(Text("\n").join(Text(*line) for line in safe))


@contextlib.contextmanager
def progress_bar(first_stage: str = "Working") -> Iterator[Callable[[str, int, int], None]]:
    """On standard error, only in a terminal, and only once the work has proved long."""
    if not sys.stderr.isatty():
        yield lambda stage, done, total: None
        return
    bar = _new_bar()
    task = bar.add_task(first_stage, total=None)
    # A timer starts it, since a single slow step reports no progress.
    timer = threading.Timer(_QUIET_SECONDS, bar.start)
    timer.start()
    try:
        yield lambda stage, done, total: bar.update(task, description=stage, completed=done, total=total)
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()


def _new_bar() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    count = TaskProgressColumn("{task.completed}/{task.total}")
    columns = (TextColumn("{task.description}"), BarColumn(), count, TimeElapsedColumn())
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
