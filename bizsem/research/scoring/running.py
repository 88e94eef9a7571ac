"""Scoring a whole bank. Each finished row goes to the cache at once, so the same command resumes a stopped run."""

from __future__ import annotations

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec

from bizsem.base import cache
from bizsem.base.diagnostics import UsageError
from bizsem.base.executors import Executor
from bizsem.base.pool import Crash
from bizsem.research.scoring.bank import Question
from bizsem.research.scoring.databases import Database, Form, find_databases
from bizsem.research.scoring.judging import Settings, Task, score_task
from bizsem.research.scoring.layout import Bank
from bizsem.research.scoring.rows import FORMAT, Row, Score, Scored, ScoreOutcome
from bizsem.research.scoring.summary import summarize
from bizsem.warehouse.draft.schemas import read_schema

# A backstop for one question. Each run of a query has its own limit.
_SPARE_SECONDS, _MOST_RUNS = 300, 60


@dataclass(frozen=True)
class Scores:
    bank: Bank
    settings: Settings
    rows: Sequence[Row]

    def to_json(self) -> dict[str, Any]:
        bank = self.bank
        return {
            "format": FORMAT,
            "bank": str(bank.file),
            "predictions": bank.predictions and str(bank.predictions),
            "data": str(bank.data),
            "as_sets": self.settings.as_sets,
            **summarize(self.rows),
            "results": [row.to_json() for row in self.rows],
        }


class Run:
    """What the cache holds is taken on construction; `finish` scores the rest."""

    def __init__(self, bank: Bank, settings: Settings, dialect: str | None, schema: Path | None) -> None:
        self._bank, self._settings = bank, settings
        if schema:
            read_schema(schema, dialect)  # so that a fault in it stops the run now
        databases = find_databases(bank.data, {each.database for each in bank.questions if not each.problem}, schema)
        found = [each for each in databases.values() if isinstance(each, Database)]
        if not found and (errors := [each for each in databases.values() if isinstance(each, UsageError)]):
            raise min(errors, key=str)
        engines = (sqlite3.sqlite_version, metadata.version("duckdb"), metadata.version("sqlglot"))
        self._states = {each: f"{engines} {each.fingerprint()}" for each in found}
        self._plan = [self._planned(question, dialect, databases) for question in bank.questions]
        tasks = dict.fromkeys(each for each in self._plan if isinstance(each, Task))
        self._done = {task: _decoded(held) for task in tasks if (held := cache.load("score", self._key(task)))}
        self.resumed = sum(isinstance(each, Task) and each in self._done for each in self._plan)
        # By database, so that a process opens each once.
        self.pending = sorted(
            (task for task in tasks if task not in self._done), key=lambda t: (t.database.path, t.dialect)
        )

    def _planned(
        self, question: Question, dialect: str | None, databases: Mapping[str | None, Database | UsageError]
    ) -> Task | Scored:
        if question.problem:
            return Scored(Score(ScoreOutcome.BAD_RECORD, question.problem))
        database = databases[question.database]
        if isinstance(database, UsageError):
            return Scored(Score(ScoreOutcome.BAD_DATABASE, database.diagnostics[0].summary()))
        own = "sqlite" if database.form == Form.SQLITE else "duckdb"
        return Task.of(question, question.dialect or dialect or own, database, self._settings)

    def _key(self, task: Task) -> str:
        return f"{task!r} {self._states[task.database]}"

    def finish(self, executor: Executor, progress: Callable[[int, int], None]) -> None:
        questions, total = Counter(each for each in self._plan if isinstance(each, Task)), len(self._plan)
        done = total - sum(questions[task] for task in self.pending)
        progress(done, total)
        for task, scored in self._results(executor):
            self._done[task] = scored
            if scored.is_repeatable:
                cache.store("score", self._key(task), json.dumps(asdict(scored)).encode())
            progress(done := done + questions[task], total)

    def _results(self, executor: Executor) -> Iterator[tuple[Task, Scored]]:
        """A question that crashes runs again without the search, so that it keeps its other scores."""
        seconds, again = _SPARE_SECONDS + _MOST_RUNS * self._settings.limits.seconds, []
        for at, result in executor.run(score_task, self.pending, seconds):
            if isinstance(result, Crash):
                again.append(replace(self.pending[at], crash=result.reason))
            else:
                yield self.pending[at], result
        for at, result in executor.run(score_task, again, seconds):
            scored = _crashed(result) if isinstance(result, Crash) else result
            yield replace(again[at], crash=None), replace(scored, is_repeatable=False)

    def scores(self) -> Scores:
        scored = (self._done[each] if isinstance(each, Task) else each for each in self._plan)
        return Scores(self._bank, self._settings, list(map(Row, self._bank.questions, scored)))


def _crashed(crash: Crash) -> Scored:
    return Scored(Score(ScoreOutcome.UNRESOLVED, f"scoring it stopped: {crash.reason}"))


def _decoded(data: bytes) -> Scored:
    # The json module reads the text, since a prediction may hold a lone surrogate, which msgspec refuses.
    return msgspec.convert(json.loads(data), Scored)
