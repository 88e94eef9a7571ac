"""Taking up answers again: those in a revision that `clarify` saved, and those that were never saved."""

from __future__ import annotations

import shlex
from pathlib import Path

from bizsem.base.diagnostics import BizsemError
from bizsem.clarify.drafts import next_id
from bizsem.ir.policy import Settings
from bizsem.language.compile import load
from bizsem.search.readings.answers import typed
from bizsem.search.readings.completion import Readings


def as_flags(answers: Settings) -> str:
    """What to add to the command to start from these answers."""
    return " ".join(f"--answer {shlex.quote(f'{name}={typed(value)}')}" for name, value in answers.items())


def saved_answers(readings: Readings, path: Path, reopen_all: bool) -> Settings | None:
    """The answers that give the revision in a file. None unless it holds the one that `clarify` would write next."""
    settings = _next_revision_in(readings, path)
    if settings is None:
        return None
    settled = {name: value for name, value in readings.signed.items() if settings[name] == value and not reopen_all}
    answers = {name: value for name, value in settings.items() if name not in settled}
    for name in reversed(list(answers)):
        # A value that the requirements filled in was no answer, and must not stand in the way of changing its cause.
        others = {each: value for each, value in answers.items() if each != name}
        if readings.forcing({**settled, **others}, name) is not None:
            answers = others
    return answers


def _next_revision_in(readings: Readings, path: Path) -> Settings | None:
    if not path.is_file():
        return None
    try:
        saved = load(path, unfinished=True)
    except BizsemError:
        return None
    used = {file.source.text for file in saved.files}
    if not all(file.source.text in used for file in readings.policy.files):
        return None
    for revision in saved.revisions:
        is_next = (revision.metric, revision.id) == (readings.metric.name, next_id(readings))
        if is_next and readings.signed.keys() <= revision.settings.keys():
            return revision.settings
    return None
