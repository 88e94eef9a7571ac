"""A metric's definition as the standard: what `check` and `identify` give to the judge.

The evaluator says exactly what is right on each ledger, so every difference that repeats alone is the query's fault.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bizsem.base.diagnostics import CutShort, QueryError, Source, query_error
from bizsem.engines import Engine, ResultSet
from bizsem.evidence.comparison import Understood
from bizsem.evidence.trials import Candidate, MetricQuestion, Premise, Trial, understood_in
from bizsem.evidence.verdict import Finding, Verdict
from bizsem.evidence.wording import about_an_agreement
from bizsem.ir.evaluate import Evaluation, is_legal
from bizsem.ir.ledger import Ledger, row_count
from bizsem.ir.policy import Revision
from bizsem.search.judge import (
    USUAL_BOUND,
    Attempt,
    Depth,
    Given,
    LedgerSource,
    Opening,
    Round,
    Ruling,
    Standard,
    contained,
    judge,
)
from bizsem.search.ledgers.covering import Covered
from bizsem.search.ledgers.covering.source import Covering
from bizsem.search.ledgers.grown.measures import thresholds_of
from bizsem.search.ledgers.roles import Roles
from bizsem.search.ledgers.sources import Drawn, FromConstants, Grown, GrownFromScratch, WellFormed
from bizsem.search.ledgers.stock import AtTheEnds, RestOfTheStock, Stock
from bizsem.search.ledgers.suite import Progress
from bizsem.search.readings.diagnosis import Diagnosis
from bizsem.search.settings import changes
from bizsem.search.shrink.witnesses import failed, remarks, smallest_witness
from bizsem.search.zones.findings import unless_disputed, with_session
from bizsem.sql.dialects.semantics import SEMANTICS

_RULE_IT_OUT = "if such rows cannot occur, give the policy a range or a rule that says so"


class DefinitionStandard(Standard[Candidate, Trial, Finding]):
    """`samples` gives ledgers on which to try the query in other zones. Without `explains`, a witness is not shrunk."""

    def __init__(
        self, candidate: Candidate, roles: Roles, samples: Callable[[], Sequence[Ledger]], explains: bool = True
    ) -> None:
        super().__init__(candidate, Finding(candidate.source, Verdict.UNRESOLVED))
        self._roles = roles
        self._samples = samples
        self._explains = explains

    def screen(self, contest: Candidate, round: Round) -> Sequence[Trial]:
        trials = super().screen(contest, round)
        if round.is_probed:  # only the stock is varied enough to show that a column of labels is something else
            contest.shape.check_labels([trial.answer for trial in trials])
        return trials

    def witness(self, contest: Candidate, differing: Sequence[Trial]) -> Trial | None:
        if self._explains:
            return smallest_witness(self._roles, contest, differing, lambda trial: trial.differs)
        ledger = min((trial.ledger for trial in differing), key=row_count)
        alone = contest.alone(ledger)
        return alone if alone.differs and is_legal(self._roles.schema, ledger) else None

    def refutation(self, contest: Candidate, witness: Trial, trials: Sequence[Trial]) -> Finding:
        until_found = next(count for count, trial in enumerate(trials, 1) if trial.differs)
        finding = replace(self.blank, verdict=Verdict.NONCONFORMING, ledgers_checked=until_found, trials=(witness,))
        if not self._explains:
            return finding
        return replace(finding, notes=tuple(remarks(contest, witness)))

    def reservation(self, contest: Candidate, trials: Sequence[Trial]) -> Finding | None:
        if any(trial.failure for trial in trials):
            return failed(self.blank, self._roles, contest, trials, self.noun, _RULE_IT_OUT)
        return None

    def agreement(self, contest: Candidate, trials: Sequence[Trial]) -> Finding:
        notes = tuple(about_an_agreement(contest.shape, understood_in(trials)))
        return replace(self.blank, verdict=Verdict.AGREES, ledgers_checked=len(trials), trials=trials, notes=notes)

    def qualified(self, contest: Candidate, finding: Finding) -> Finding:
        finding = with_session(finding, [contest], self._roles.schema, self._samples)
        finding = unless_disputed(finding, contest, contest.definition)
        return replace(finding, sql=contest.query.alone.text.strip(), names_read=contest.query.facts.names)


@dataclass(frozen=True)
class _BoundedProver:
    stock: Stock
    candidate: Candidate

    def attempt(self, agreeing: Sequence[Trial], depth: Depth) -> Attempt[Trial]:
        from bizsem.search.proof import attempts  # a refuted query needs none of it

        scale = self.stock.suite.coverage.scale
        return attempts.against_definition(self.stock.roles, self.candidate, agreeing, depth, scale)


class _AnySizeProver:
    """It tries again only if later ledgers have shown that a label stands for something else."""

    def __init__(self, stock: Stock, candidate: Candidate) -> None:
        self._stock, self._candidate = stock, candidate
        self._tried_with: list[list[Understood]] = []

    def attempt(self, agreeing: Sequence[Trial], depth: Depth) -> Attempt[Trial]:
        from bizsem.search.proof.any_size import provers

        understood = understood_in(agreeing)
        if understood in self._tried_with:
            return Attempt()
        self._tried_with.append(understood)
        scale = USUAL_BOUND if self._stock.opening else self._stock.suite.coverage.scale
        return provers.against_definition(self._stock.roles, self._candidate, agreeing, depth, scale)


def _covered(candidate: Candidate) -> Covered:
    shape = candidate.shape

    def relevant(rows: ResultSet) -> ResultSet:
        """Other columns are not checked, and a value of zero or NULL mostly counts as no row."""
        return [tuple(row[at] for at in (*shape.groups, shape.value)) for row in rows if row[shape.value]]

    return Covered(candidate, "the query", relevant)


class Checker:
    """Checks any number of queries against one definition. Raises PolicyError if the rules contradict each other."""

    def __init__(
        self, question: MetricQuestion, revisions: Sequence[Revision], engine: Engine, depth: Depth, progress: Progress
    ) -> None:
        if SEMANTICS[engine.target.dialect].empty_text_is_null:
            schema = question.definition.schema.without_empty_text()
            question = replace(question, definition=replace(question.definition, schema=schema))
        self.question = question
        self.revisions = revisions
        self.engine = engine
        self.depth = depth
        self._definition = question.definition
        self.roles = Roles(question.definition)
        self.stock = Stock(self.roles, progress, depth.ledgers)

    def in_session(self, zone: str | None) -> Checker:
        """The same checker, for queries that run in another zone."""
        other = copy.copy(self)
        other.question = replace(self.question, session_zone=zone)
        return other

    def tersely(self, explains: bool = False) -> Checker:
        """The same checker, for a caller that needs a verdict and a witness, but no cause."""
        other = copy.copy(self)
        other.depth = replace(self.depth, explains=explains, locates=False)
        return other

    def differing(self, source: Source) -> list[Ledger]:
        """The ledgers of the suite on which a query differs. Raises QueryError."""
        suite = self.stock.widest_round
        trials = Candidate(source, self.question, self.engine).screen(suite.ledgers, suite.expected, suite.batch_name)
        return [trial.ledger for trial in trials if trial.differs]

    def check(self, source: Source, premise: Premise | None = None) -> Finding:
        return contained(Finding(source, Verdict.UNRESOLVED), self.engine, lambda: self._check(source, premise))

    def _check(self, source: Source, premise: Premise | None) -> Finding:
        candidate = Candidate(source, self.question, self.engine)
        candidate.premise = premise
        return self._judged(candidate)

    def _judged(self, candidate: Candidate) -> Finding:
        if self._is_empty and not self._may_count_once_grown():
            raise self._empty_check()
        first = self.stock.first_round
        standard = DefinitionStandard(
            candidate, self.roles, lambda: self.stock.widest_round.ledgers, self.depth.explains
        )
        if self.depth.ledgers is None:
            ruling = self._in_full(standard, Given(first))
        else:
            ruling = judge(standard, [Given(first)], depth=self.depth)
        if ruling.finding.verdict == Verdict.NONCONFORMING and self.depth.explains:
            return self._explained(ruling)
        if ruling.finding.verdict == Verdict.AGREES and self._idle_terms:
            return self._with_idle_terms(ruling)
        return ruling.finding

    def _in_full(self, standard: DefinitionStandard, given: Given) -> Ruling[Candidate, Trial, Finding]:
        roles, stock, candidate = self.roles, self.stock, standard.contest
        drawn = Drawn(roles, candidate)
        suite, from_constants = RestOfTheStock(stock), FromConstants(roles, stock, candidate)
        well_formed = WellFormed(drawn)
        covering = Covering[Trial](lambda: drawn.drawing, [_covered(candidate)], lambda trial: trial.is_answered)
        grown = Grown(roles, candidate, drawn)
        any_size = _AnySizeProver(stock, candidate)
        first: LedgerSource[Trial] = given
        small_or_grown: list[LedgerSource[Trial]] = [suite, from_constants, grown, well_formed]
        if self._is_empty:  # nothing is tested, nor may a proof be trusted, until a grown ledger counts
            first, small_or_grown = GrownFromScratch(given, grown), [well_formed]
        return judge(
            standard,
            small_or_grown,
            [any_size, _BoundedProver(stock, candidate)],
            self.depth,
            unless_proved=[drawn, covering],
            beyond_the_bound=[covering.briefly()],
            opening=Opening(first, any_size, [suite, from_constants, well_formed], [AtTheEnds(stock)]),
        )

    @property
    def _idle_terms(self) -> list[int]:
        """Those that count on no ledger of the first round."""
        return [] if self.stock.opening else self.stock.suite.coverage.idle_terms

    @property
    def _is_empty(self) -> bool:
        """Whether no row counts on any ledger of the first round."""
        counts = any(expected.contributions for expected in self.stock.first_round.expected)
        return not counts or len(self._idle_terms) == len(self._definition.by_name)

    def _may_count_once_grown(self) -> bool:
        return self.depth.ledgers is None and bool(thresholds_of(self._definition))

    def _empty_check(self) -> QueryError:
        return query_error(
            f"the check would be empty: no legal ledger was found in which a row counts ({self._definition.request})",
            hint="compare the request with the columns' ranges, and the filters with the rules",
        )

    def _with_idle_terms(self, ruling: Ruling[Candidate, Trial, Finding]) -> Finding:
        """A term that is idle on the suite may have counted on a later ledger. Raises QueryError if no term has."""
        finding, definition = ruling.finding, self._definition
        runs = [Evaluation(trial.ledger) for trial in ruling.trials if trial.expected.contributions]
        idle = [at for at in self._idle_terms if not any(r.holds(definition.counting[at]) for r in runs)]
        if len(idle) == len(definition.by_name):
            raise self._empty_check()
        tables = (definition.by_name[at][0].table for at in idle)
        notes = (
            f"No ledger was found in which the term over {each} counts, so that term is untested." for each in tables
        )
        return replace(finding, notes=(*notes, *finding.notes))

    def _explained(self, ruling: Ruling[Candidate, Trial, Finding]) -> Finding:
        candidate = ruling.contest
        diagnosis = Diagnosis(candidate, self.revisions, self.stock, ruling.trials)
        finding = self._diagnosed(ruling.finding, diagnosis)
        if not self.depth.locates:
            return finding
        from bizsem.search.explain import explained

        def explain() -> Finding:
            if self.depth.all_faults or self.depth.ledgers is not None:
                diagnosis.try_the_suite()
            return explained(finding, candidate, self.roles, diagnosis.trials, self.depth, self._verdict_on)

        result = contained(Finding(finding.source, Verdict.UNRESOLVED), self.engine, explain)
        if result.problem:  # the witness stands without a cause
            return replace(finding, notes=(*finding.notes, f"The fault was not traced: {result.problem.message}."))
        return result

    def _verdict_on(self, candidate: Candidate) -> Finding:
        return self.tersely()._judged(candidate)

    def _diagnosed(self, finding: Finding, diagnosis: Diagnosis) -> Finding:
        """With the reading that the query follows."""
        try:
            settings = diagnosis.reading(finding.trials[0], self.depth)
        except CutShort:  # the witness stands without it
            return replace(finding, notes=(*finding.notes, "The search for a reading that it follows ran out of time."))
        if settings is None:
            return finding
        metric = self._definition.metric.name
        named = (each for each in reversed(self.revisions) if each.metric == metric and each.settings == settings)
        return replace(
            finding, behaves_like=changes(self._definition.settings, settings), like_revision=next(named, None)
        )
