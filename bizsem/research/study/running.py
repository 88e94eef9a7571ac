"""`study run`: queries, then labels, then arms. Whatever the log holds is skipped, which is how a run resumes."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from bizsem.base.diagnostics import usage_error
from bizsem.base.executors import Executor
from bizsem.base.files import os_reason
from bizsem.base.version import __version__
from bizsem.research.study import analysis, record, tasks
from bizsem.research.study import log as steps
from bizsem.research.study.cells import Work
from bizsem.research.study.collection import Collector, Progress
from bizsem.research.study.full_check import FullChecks
from bizsem.research.study.integrity import files_in, sound_log
from bizsem.research.study.log import LOG, json_bytes, sole_writer
from bizsem.research.study.protocol import FULL_CHECK
from bizsem.research.study.record import Study

_SCRATCH = re.compile(r"(.*/)?\.[0-9a-f]{16}\.tmp")
_FAMILIES_A_ROUND = 64  # full checks are logged with their families' arms, so a kill loses those of one round


def run_study(
    folder: Path, opening: AbstractContextManager[Executor], records_failures: bool, progress: Progress
) -> Study:
    if not os.path.isfile(folder / LOG):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        sound_log(folder)  # says what is wrong
    try:
        with sole_writer(folder):
            study = Study(sound_log(folder, may_hold_more=True))
            if not study.log.has(steps.FINISH):
                _refuse_another_version(study)
                _sweep(study)
                with opening as executor:
                    _run(study, executor, Collector(study, records_failures, progress), progress)
            return study
    except OSError as error:
        raise usage_error(
            f"cannot write in {folder}: {os_reason(error)}", "mend that, and run again to resume"
        ) from None


def _refuse_another_version(study: Study) -> None:
    if (registered := study.log.entries[0].details.get("bizsem")) != __version__:
        message = f"the study was registered with bizsem {registered}, and this is {__version__}"
        raise usage_error(message, "run it with that version, or register a new study")


def _sweep(study: Study) -> None:
    """A kill may leave a scratch file, or a record that was not logged yet; the run writes that one again."""
    for path in list(files_in(study.folder)):
        if _SCRATCH.fullmatch(path) and path not in study.log.files:
            (study.folder / path).unlink()


def _run(study: Study, executor: Executor, collector: Collector, progress: Progress) -> None:
    log, protocol = study.log, study.protocol
    log.append(steps.START, {}, {"bizsem": __version__})
    if not log.has(steps.QUERIES_FROZEN):
        for producer in protocol.producers:
            collector.queries(producer)
        log.append(steps.QUERIES_FROZEN, {}, {"digest": log.digest_of(steps.QUERY)})
    if not log.has(steps.LABELS_FROZEN):
        works = _due(study, record.labels_file)
        labelled = tasks.each_done(executor, tasks.labels_of, works)
        _record(study, labelled, len(works), steps.LABELS, record.labels_file, progress)
        log.append(steps.LABELS_FROZEN, {}, {"digest": log.digest_of(steps.LABELS)})
    works = [replace(work, pools=replace(work.pools, random=())) for work in _due(study, record.arms_file)]
    armed = _arms(executor, works, FULL_CHECK in protocol.arms, progress)
    _record(study, armed, len(works), steps.ARMS, record.arms_file, progress)
    if protocol.judge:
        collector.opinions(protocol.judge)
    log.append(steps.FINISH, {record.RESULTS: json_bytes(analysis.results(study))}, {})


def _due(study: Study, file_of: Callable[[str], str]) -> list[Work]:
    return [study.work(name) for name in study.planned if file_of(name) not in study.log.files]


def _arms(
    executor: Executor, works: list[Work], has_full_check: bool, progress: Progress
) -> Iterator[tuple[Work, tasks.Done]]:
    checks = FullChecks()
    for start in range(0, len(works), _FAMILIES_A_ROUND):
        some = works[start : start + _FAMILIES_A_ROUND]
        if has_full_check:
            checks.run(executor, some, progress)
        for work, done in tasks.each_done(executor, tasks.arms_of, some):
            yield work, checks.added_to(work, done) if has_full_check else done


def _record(
    study: Study,
    results: Iterable[tuple[Work, tasks.Done]],
    due: int,
    step: str,
    file_of: Callable[[str], str],
    progress: Progress,
) -> None:
    stage, total = "Labelling" if step == steps.LABELS else "Running the arms", len(study.planned)
    progress(stage, total - due, total)
    for count, (work, done) in enumerate(results, total - due + 1):
        stored = json_bytes({"pools": done.pools, "cells": done.cells})
        seconds = {name: round(spent, 3) for name, spent in done.seconds.items()}
        study.log.append(step, {file_of(work.family.name): stored}, {"seconds": seconds})
        progress(stage, count, total)
