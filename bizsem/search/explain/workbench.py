"""Edited versions of one query, and the ledgers on which they are tried."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from bizsem.base.diagnostics import QueryError, Source
from bizsem.base.edits import Edit, combined, edited
from bizsem.base.source_maps import Sliced
from bizsem.evidence.trials import Candidate, MetricQuestion, Trial
from bizsem.evidence.verdict import Finding
from bizsem.ir.definition import Definition
from bizsem.ir.ledger import Ledger, row_count
from bizsem.search.explain.ranking import ranked, size_of
from bizsem.search.explain.sensitivity import sensitivity
from bizsem.search.explain.stories import story_of
from bizsem.search.ledgers.roles import Roles
from bizsem.search.shrink.shrinker import shrink
from bizsem.search.shrink.witnesses import quicker_guide
from bizsem.sql.editing import Editor, Proposal, UserSql

_MOST_LEDGERS = 160
_MOST_ROWS = 60


@dataclass(frozen=True)
class Draft:
    """The query after some rounds of edits."""

    source: Source
    failing: frozenset[int]  # the positions of the workbench's ledgers on which it differs or fails
    rounds: tuple[tuple[Edit, ...], ...] = ()
    size: float = 0


class Editable(NamedTuple):
    sql: UserSql
    # Any version of it, as the engine can run it for a question. That may raise QueryError.
    runnable: Callable[[Source, MetricQuestion], Source] = lambda source, _: source
    serves_any_period: bool = False


class Workbench:
    def __init__(
        self, candidate: Candidate, roles: Roles, editable: Editable, trials: Sequence[Trial], former: Definition | None
    ) -> None:
        self.candidate, self.roles, self.former = candidate, roles, former
        self.editable, self.sql = editable, editable.sql
        self._trials = list(trials)
        self.ledgers = [trial.ledger for trial in trials]
        self.first_witness = trials[0]
        self.start = Draft(self.sql.source, _failing(trials))
        self.runs = 0
        self.is_stopped = False  # by a version that ran out of time or memory, as any other might

    @classmethod
    def around(
        cls,
        candidate: Candidate,
        roles: Roles,
        finding: Finding,
        trials: Sequence[Trial],
        editable: Editable | None = None,
    ) -> Workbench:
        """Its first ledger is the finding's witness. Unless told otherwise, it edits the candidate's slice."""
        small = sorted((each for each in trials if row_count(each.ledger) <= _MOST_ROWS), key=_wrong_and_small_first)
        wrong = [each for each in small if each.differs][: _MOST_LEDGERS // 2]
        right = [each for each in small if not (each.differs or each.failure)][: _MOST_LEDGERS - len(wrong)]
        definition, like = candidate.definition, finding.behaves_like
        former = definition.under({**definition.settings, **like}) if like else None
        if quicker := quicker_guide(candidate, finding.trials[0].ledger, lambda trial: trial.differs):
            assert isinstance(quicker, Candidate)
            candidate = quicker
        editable = editable or Editable(UserSql(candidate.slices.source, candidate.engine.target.dialect))
        return cls(candidate, roles, editable, [finding.trials[0], *wrong, *right], former)

    def add(self, trial: Trial) -> int:
        """Gives its position."""
        self._trials.append(trial)
        self.ledgers = [*self.ledgers, trial.ledger]  # the engine knows a batch by its list
        return len(self.ledgers) - 1

    def contest(self, source: Source) -> Candidate:
        """Raises QueryError."""
        runnable = self.editable.runnable(source, self.candidate.question)
        return self.candidate.variant(Sliced(runnable.name, runnable.text))

    def trials_of(self, contest: Candidate) -> Sequence[Trial]:
        self.runs += 3  # it takes about as long
        trials = contest.screen(self.ledgers, [each.expected for each in self._trials], "workbench")
        self.is_stopped |= len(trials) < len(self.ledgers)
        return trials

    def failing(self, source: Source) -> frozenset[int]:
        """Raises QueryError."""
        return _failing(self.trials_of(self.contest(source)))

    def edited(self, draft: Draft, edits: Sequence[Edit], witness: Trial) -> Draft | None:
        """None unless the edits make the witness come right."""
        source = edited(draft.source, edits)
        self.runs += 1
        with contextlib.suppress(QueryError):
            runnable = self.editable.runnable(source, self.candidate.question)
            trial = self.candidate.variant_on(Source(runnable.name, runnable.text), witness)
            self.is_stopped |= bool(trial.failure and trial.failure.is_costly)
            if not (trial.differs or trial.failure):
                failing = self.failing(source)
                size = draft.size + size_of(edits, draft.source.text)
                return None if self.is_stopped else Draft(source, failing, (*draft.rounds, tuple(edits)), size)
        return None

    def edits_of(self, draft: Draft) -> list[Edit]:
        """Of the text that the workbench started with."""
        return combined(self.sql.source.text, draft.rounds)

    def shrunk(self, contest: Candidate, ledger: Ledger, keeps: Callable[[Sequence[Trial]], Sequence[bool]]) -> Trial:
        return contest.alone(shrink(self.roles, ledger, lambda ledgers: keeps(contest.screen(ledgers))))

    def smallest(self, positions: frozenset[int]) -> Ledger:
        return min((self.ledgers[at] for at in sorted(positions)), key=row_count)


def _failing(trials: Sequence[Trial]) -> frozenset[int]:
    return frozenset(at for at, trial in enumerate(trials) if trial.differs or trial.failure)


def _wrong_and_small_first(trial: Trial) -> tuple[bool, int]:
    return not trial.differs, row_count(trial.ledger)


class Inquiry:
    """Into one witness against one draft."""

    def __init__(self, bench: Workbench, draft: Draft, contest: Candidate, witness: Trial) -> None:
        self._bench, self.draft, self.witness = bench, draft, witness
        self.sensitivity = sensitivity(contest, bench.roles, witness)
        self.story = story_of(contest, witness, self.sensitivity.repriced)
        sql = replace(bench.sql, source=draft.source)
        at_stake = {table for table, rows in witness.ledger.items() if rows}
        self.editor = Editor(sql, contest.definition, contest.engine._layouts, at_stake, bench.former)
        self._tried = 0

    @cached_property
    def proposals(self) -> list[Proposal]:
        return ranked(self.editor, self.story, self.sensitivity, self.witness.ledger)

    @property
    def is_exhausted(self) -> bool:
        return self._tried >= len(self.proposals) or self._bench.is_stopped

    def mends(self, count: int, under: float = math.inf) -> Iterator[tuple[Proposal, Draft]]:
        """Tries so many more proposals, of those that leave the draft `under` a size."""
        while count and not self.is_exhausted:
            proposal = self.proposals[self._tried]
            self._tried += 1
            if self.draft.size + size_of(proposal.edits, self.draft.source.text) < under:
                count -= 1
                if draft := self.after(proposal):
                    yield proposal, draft

    def after(self, proposal: Proposal) -> Draft | None:
        """None unless it makes the witness come right."""
        return self._bench.edited(self.draft, proposal.edits, self.witness)
