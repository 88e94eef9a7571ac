"""Whether a study's log is one chain, in order, and its folder holds exactly the files that the log froze."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bizsem.base.diagnostics import Diagnostic, UsageError, usage_error
from bizsem.base.files import os_reason
from bizsem.research.study import log as steps
from bizsem.research.study.log import FORMAT, LOG, MILESTONES, RANKS, Log, LogEntry, file_digest

CHANGED, MISSING, ADDED = "changed-file", "missing-file", "added-file"
BROKEN_CHAIN, OUT_OF_ORDER = "broken-chain", "out-of-order"
DROPPED_CELL, NOT_AS_REGISTERED, WRONG_DIGEST = "dropped-cell", "not-as-registered", "wrong-digest"
ILLEGAL_WITNESS, NOT_REPRODUCED, WRONG_STATISTICS, MALFORMED = (
    "illegal-witness",
    "not-reproduced",
    "wrong-statistics",
    "malformed-record",
)
MOST_FILE_BYTES = 500_000_000
_MOST_SHOWN = 5
# Where each step keeps its files, so that no later step can bring in what an earlier one should have frozen.
_HOMES = {"queries": steps.QUERY, "labels": steps.LABELS, "arms": steps.ARMS, "opinions": steps.OPINION}


@dataclass(frozen=True)
class Flaw:
    kind: str
    message: str


def read_log(folder: Path) -> tuple[Log, list[Flaw]]:
    """Raises UsageError if the folder is no study at all, or one of a later format."""
    try:
        lines = plain_content(folder / LOG).removesuffix(b"\n").split(b"\n")
    except OSError as error:
        if any(os.path.lexists(folder / name) for name in ("plan.json", LOG)):
            return Log(folder, []), [Flaw(MISSING, f"{LOG}: {os_reason(error)}")]
        raise usage_error(f"{folder} is not a study: it has no {LOG}", "bizsem study register makes one") from None
    entries, flaws, previous = [], [], None
    for number, line in enumerate(lines, 1):
        try:
            entry = LogEntry.read(line)
        except ValueError as error:
            flaws.append(Flaw(BROKEN_CHAIN, f"line {number} of {LOG} is not an entry: {error}"))
            continue
        if entry.digest != entry.true_digest:
            flaws.append(Flaw(BROKEN_CHAIN, f"line {number} of {LOG} does not match its own digest"))
        elif entry.previous != previous:
            flaws.append(Flaw(BROKEN_CHAIN, f"line {number} of {LOG} does not follow from the entry before it"))
        entries.append(entry)
        previous = entry.digest
    stated = entries[0].details.get("format") if entries else None
    if not flaws and type(stated) is int and stated > FORMAT:
        raise usage_error(
            f"{folder} has study format {stated}, and this bizsem reads format {FORMAT}", "upgrade bizsem"
        )
    log = Log(folder, entries)
    return log, [*flaws, *_order_flaws(entries), *_file_flaws(log)]


def sound_log(folder: Path, may_hold_more: bool = False) -> Log:
    """For the commands that build on a study, and must not build on a damaged one."""
    log, flaws = read_log(folder)
    if flaws := [flaw for flaw in flaws if not (may_hold_more and flaw.kind == ADDED)]:
        found = [Diagnostic(f"the study in {folder} was altered: {flaw.message}") for flaw in flaws[:_MOST_SHOWN]]
        raise UsageError(*found[:-1], Diagnostic(found[-1].message, None, "bizsem study audit lists every finding"))
    return log


def _order_flaws(entries: list[LogEntry]) -> Iterator[Flaw]:
    """Goes by the chain. Times are whatever a local clock said, so they decide nothing."""
    passed, frozen, latest, started = set[str](), set[str](), steps.REGISTER, False
    for number, entry in enumerate(entries, 1):
        step, place = entry.step, f"entry {number} ({entry.step})"
        rank, started = RANKS.get(step, max(1, RANKS[latest])), started or step == steps.START
        if step not in (*RANKS, steps.START):
            yield Flaw(MALFORMED, f"{place} is no step of a study")
        elif step in passed or steps.FINISH in passed or rank < RANKS[latest]:
            yield Flaw(OUT_OF_ORDER, f"{place} comes after {latest}")
        elif due := [each for each in MILESTONES if RANKS[each] < rank and each not in passed]:
            yield Flaw(OUT_OF_ORDER, f"{place} comes before {due[0]}")
        elif rank and not started:
            yield Flaw(OUT_OF_ORDER, f"{place} comes before any run started")
        for path in entry.files:
            home = steps.FINISH if path == "results.json" else _HOMES.get(path.partition("/")[0], steps.REGISTER)
            if path in frozen or home != step:
                yield Flaw(
                    OUT_OF_ORDER,
                    f"{place} writes {path}, which {'was frozen' if path in frozen else f'belongs to {home}'}",
                )
        frozen.update(entry.files)
        passed.update({step} & set(MILESTONES))
        latest = step if RANKS.get(step, -1) >= RANKS[latest] else latest


def _file_flaws(log: Log) -> Iterator[Flaw]:
    present = set(files_in(log.folder)) - {LOG}
    for path, sealed in log.files.items():
        try:
            if path not in present:
                yield Flaw(MISSING, f"{path} is gone")
            elif file_digest(plain_content(log.folder / path)) != sealed:
                yield Flaw(CHANGED, f"{path} is not the file that the log froze")
        except OSError as error:
            yield Flaw(CHANGED, f"{path}: {os_reason(error)}")
    yield from (Flaw(ADDED, f"{path} is not in the log") for path in sorted(present - set(log.files)))


def files_in(folder: Path) -> Iterator[str]:
    """A study may be a repository of its own, so a .git at its top is not part of it. Links are never followed."""
    for parent, folders, names in os.walk(folder):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        paths = (Path(parent, name).relative_to(folder).as_posix() for name in (*names, *links))
        yield from (path for path in paths if path != ".git")
        folders[:] = [name for name in folders if Path(parent, name) != folder / ".git"]


def plain_content(path: Path) -> bytes:
    """A link or a pipe in a stranger's study may lead anywhere, or never end."""
    if path.is_symlink() or (path.exists() and not path.is_file()):
        raise OSError("it is not a plain file")
    if path.stat().st_size > MOST_FILE_BYTES:
        raise OSError(f"it is larger than the limit of {MOST_FILE_BYTES:,} bytes")
    return path.read_bytes()
