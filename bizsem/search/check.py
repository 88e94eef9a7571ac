"""From a query to a verdict: the policy's suite, then the query's constants, then its meaning."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from bizsem.base.diagnostics import CutShort, QueryError, Source, query_error
from bizsem.base.values import plural
from bizsem.engines import Engine
from bizsem.evidence.trials import Question, Subject, Trial, understood_in
from bizsem.evidence.verdict import Finding, Verdict
from bizsem.evidence.wording import about_an_agreement
from bizsem.ir.evaluate import Outcome, is_legal, outcome
from bizsem.ir.ledger import Ledger, row_count
from bizsem.ir.policy import Revision
from bizsem.search.judge import UNSTEADY, USUAL_BOUND, Depth, as_required, contained, failed, with_proof
from bizsem.search.ledgers.roles import Roles
from bizsem.search.ledgers.suite import Progress, suite_for
from bizsem.search.readings import settings as readings
from bizsem.search.readings.diagnosis import other_reading
from bizsem.search.shrink.witnesses import MOST_ROWS_SIFTED, idle_rows, remarks, smallest_witness
from bizsem.search.zones.findings import unless_disputed, with_session

if TYPE_CHECKING:
    from bizsem.search.proof.attempts import Attempt

MOST_QUERY_SEARCHES = 150
_RULE_IT_OUT = "if such rows cannot occur, give the policy a range or a rule that says so"

__all__ = ["USUAL_BOUND", "Checker", "Depth"]


class Checker:
    """Raises PolicyError if the rules contradict each other."""

    def __init__(
        self, question: Question, revisions: Sequence[Revision], engine: Engine, depth: Depth, progress: Progress
    ) -> None:
        self.question, self.revisions, self.depth = question, revisions, depth
        self._definition, self.engine = question.definition, engine
        self._roles = Roles(question.definition)
        self.suite = suite_for(self._roles, progress)
        self._ledgers = self.suite.ledgers[: depth.ledgers]

    @cached_property
    def expected(self) -> list[Outcome]:
        return [outcome(self._definition, ledger) for ledger in self.suite.ledgers]

    def in_session(self, zone: str | None) -> Checker:
        """The same checker, for queries that run in another zone."""
        other = copy.copy(self)
        other.question = replace(self.question, session_zone=zone)
        return other

    def check(self, source: Source) -> Finding:
        return contained(Finding(source, Verdict.UNRESOLVED), self.engine, lambda: self._check(source))

    def _check(self, source: Source) -> Finding:
        try:
            subject = Subject(source, self.question, self.engine)
            self._refuse_an_empty_check()
            finding = self._judge(subject, source)
            if finding is None:
                subject.trusts_batches = False
                finding = self._judge(subject, source)
        except QueryError as error:
            return Finding(source, Verdict.UNRESOLVED, error.diagnostics[0])
        finding = finding or Finding(source, Verdict.UNRESOLVED, UNSTEADY)
        finding = with_session(finding, [subject], self._definition.schema, self._ledgers)
        finding = unless_disputed(finding, subject, self._definition)
        return replace(finding, sql=subject.query.alone.text.strip(), names_read=subject.query.facts.names)

    def _refuse_an_empty_check(self) -> None:
        request = self._definition.request
        counts = any(expected.contributions for expected in self.expected[: self.depth.ledgers])
        if not counts or len(self.suite.coverage.idle_terms) == len(self._definition.terms):
            raise query_error(
                f"the check would be empty: no legal ledger was found in which a row counts ({request})",
                hint="compare the request with the columns' ranges, and the filters with the rules; "
                "a filter that needs more than 8 rows of a table is out of reach",
            )

    def _judge(self, subject: Subject, source: Source) -> Finding | None:
        """None if a run alone contradicts the screening."""
        first = subject.alone(self._ledgers[0], self.expected[0])
        if first.failure and (first.failure.is_costly or first.failure.is_misshapen):
            return self._failure(subject, source, [first])
        trials = subject.screen(self._ledgers, self.expected[: len(self._ledgers)], shelf="suite")
        if (first.differs, bool(first.failure)) != (trials[0].differs, bool(trials[0].failure)):
            return None
        subject.shape.check_labels([trial.answer for trial in trials])
        agreement = Finding(source, Verdict.AGREES, notes=self._scope_notes())
        if self.depth.ledgers is None and not any(t.differs or (t.failure and t.failure.is_costly) for t in trials):
            ledgers, skipped = self._for_constants(subject)
            trials += subject.screen(ledgers)
            untried = f"{plural(skipped, 'case')} suggested by the query's constants went untried."
            agreement = replace(agreement, notes=(*agreement.notes, *[untried] * bool(skipped)))
        if not any(trial.differs or trial.failure for trial in trials):
            agreement = self._with_proof(subject, agreement, trials)
        if any(trial.differs for trial in trials) and not any(t.failure and t.failure.is_misshapen for t in trials):
            return self._refutation(subject, source, trials)
        if any(trial.failure for trial in trials):
            return self._failure(subject, source, trials)
        notes = (*agreement.notes, *about_an_agreement(subject.shape, understood_in(trials)))
        return as_required(replace(agreement, ledgers_checked=len(trials), trials=trials, notes=notes), self.depth)

    def _scope_notes(self) -> tuple[str, ...]:
        coverage, terms = self.suite.coverage, self._definition.terms
        notes = [
            f"No ledger was found in which the term over {terms[at].table} counts, so that term is untested."
            for at in coverage.idle_terms
        ]
        if coverage.undecided:
            notes.append(f"The search gave up on {plural(coverage.undecided, 'case')} that the policy suggests.")
        return (*notes, *coverage.beyond_reach)

    def _for_constants(self, subject: Subject) -> tuple[list[Ledger], int]:
        from bizsem.search.ledgers.fulfilment import fulfil
        from bizsem.search.ledgers.obligations.constants import of_query

        obligations = of_query(self._roles, subject.query.facts, subject.query.tables)
        dense = [ledger for ledger in self._ledgers[:6] if row_count(ledger) > MOST_ROWS_SIFTED] or self._ledgers
        done = fulfil(self._roles, self.suite.coverage.scale, obligations, dense, lambda *_: None, MOST_QUERY_SEARCHES)
        return [ledger for _, ledger in done.built], done.undecided

    def _with_proof(self, subject: Subject, agreement: Finding, trials: list[Trial]) -> Finding:
        def attempt(rows: range) -> Attempt[Trial]:
            from bizsem.search.proof import attempts as meaning

            return meaning.attempt(self._roles, subject, trials, rows, self.depth.seconds)

        return with_proof(agreement, trials, self.depth, self.suite.coverage.scale, attempt)

    def _failure(self, subject: Subject, source: Source, trials: list[Trial]) -> Finding:
        return failed(Finding(source, Verdict.UNRESOLVED), self._roles, subject, trials, _RULE_IT_OUT)

    def _refutation(self, subject: Subject, source: Source, trials: list[Trial]) -> Finding | None:
        suite, checked = self.suite.ledgers, [trial.differs for trial in trials].index(True) + 1
        if not self.depth.explains:
            ledger = min((trial.ledger for trial in trials if trial.differs), key=row_count)
            is_shown = (alone := subject.alone(ledger)).differs and is_legal(self._definition.schema, ledger)
            return Finding(source, Verdict.NONCONFORMING, None, checked, (alone,)) if is_shown else None
        if len(trials) == len(self._ledgers) < len(suite):
            trials = [*trials, *subject.screen(suite[len(trials) :], self.expected[len(trials) :])]
        witness = smallest_witness(self._roles, subject, trials, lambda trial: trial.differs)
        if witness is None:
            return None
        finding = Finding(source, Verdict.NONCONFORMING, None, checked, (witness,))
        finding = replace(finding, idle_rows=idle_rows(subject, witness), notes=tuple(remarks(subject, witness)))
        return self._diagnosed(finding, subject, [witness, *trials]) if len(trials) >= len(suite) else finding

    def _diagnosed(self, finding: Finding, subject: Subject, trials: list[Trial]) -> Finding:
        by_size = sorted(trials, key=lambda trial: (not trial.differs, row_count(trial.ledger)))
        try:
            settings = other_reading(subject, by_size, self.revisions, self.suite.coverage.scale)
        except CutShort:  # the witness stands without it
            return replace(finding, notes=(*finding.notes, "The search for a reading that it follows ran out of time."))
        if settings is None:
            return finding
        metric, changed = self._definition.metric.name, readings.changes(self._definition.settings, settings)
        named = (each for each in reversed(self.revisions) if each.metric == metric and each.settings == settings)
        return replace(finding, behaves_like=changed, like_revision=next(named, None))
