"""One query, tried against one definition on any ledgers. Checking and replaying both go through here.

It assumes legal ledgers, and an engine that has the definition's tables. A trial `differs` only if the query ran, its
result could be read, and no column that may be the value is right. A query that fails, or a result that is right only
on a guess, gives a trial with a `failure` and no difference. What a batch shows is a proposal until `alone` repeats it.
"""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Any, Protocol, Self, TypeAlias, TypeVar

from bizsem.base.diagnostics import Diagnostic, QueryError, Source
from bizsem.engines import Clock, Engine, Failure, Prepared, ResultSet
from bizsem.evidence.answers import Answer, Shape
from bizsem.evidence.comparison import GroupComparison, Understood, compare
from bizsem.evidence.expectation import Arithmetic, Data, Expectation, OnLedger
from bizsem.evidence.slices import Slices
from bizsem.evidence.tolerance import casts_to_single, stored_floats
from bizsem.evidence.value_expressions import VALUE_COLUMN, around, expression_in
from bizsem.evidence.wording import UNCLEAR_WEEKS, unclear_label, unclear_value
from bizsem.ir import rewrite
from bizsem.ir.definition import Definition
from bizsem.ir.evaluate import Outcome, outcome
from bizsem.ir.ledger import Ledger
from bizsem.ir.nodes import Scan
from bizsem.ir.policy import Settings
from bizsem.sql.dialects.semantics import SEMANTICS
from bizsem.sql.front.catalog import Params
from bizsem.sql.scripts import read_script

# A demand on ledgers that no rule states. It gives, for each ledger, why it is not met, or None.
Premise: TypeAlias = Callable[[Sequence[Ledger]], Sequence[Diagnostic | None]]


@dataclass(frozen=True)
class MetricQuestion:
    """All that a verdict depends on, besides the query."""

    definition: Definition
    today: date | None = None
    value_column: str | None = None
    reads_plainly: bool = False  # as `Shape.plain` does, for a record that was made so
    session_zone: str | None = None  # None for the vendor's default
    params: Params = ()
    date_column: str | None = None

    @property
    def clock(self) -> Clock:
        request = self.definition.request
        return Clock(request.parameters, self.today or request.cutoff, self.session_zone, self.params)


@dataclass(frozen=True)
class Ambiguity(Failure):
    """The result is right only if it is read in a way that would be a guess. Another ledger may still refute it."""


@dataclass(frozen=True)
class Trial:
    """One ledger, the definition's values on it, the query's answer, and how the two compare."""

    ledger: Ledger
    expected: Outcome
    answer: Answer
    comparison: GroupComparison
    failure: Failure | None = None

    @property
    def is_answered(self) -> bool:
        return self.failure is None or isinstance(self.failure, Ambiguity)

    @property
    def differs(self) -> bool:
        return bool(self.comparison.differing)

    @property
    def inexact(self) -> bool:
        return self.comparison.inexact

    @property
    def is_plain(self) -> bool:
        """A positive total reads more easily than one that is empty or negative."""
        return any((self.expected.value(group) or 0) > 0 for group in self.comparison.differing)

    @property
    def informative_answer(self) -> str | None:
        return repr(self.expected.values) if self.expected.contributions else None


def understood_in(trials: Iterable[Trial]) -> list[Understood]:
    """The labels that stood for something else, each once."""
    return list(dict.fromkeys(each for trial in trials for each in trial.comparison.understood))


class Tried(Protocol):
    """One ledger's outcome, whether a definition or a gold query is the standard."""

    @property
    def ledger(self) -> Ledger: ...
    @property
    def failure(self) -> Failure | None: ...
    @property
    def differs(self) -> bool: ...
    @property
    def inexact(self) -> bool: ...
    @property
    def is_plain(self) -> bool:
        """Whether it would read easily as a witness."""

    @property
    def informative_answer(self) -> str | None:
        """The standard's answer as a key, if that says more than it would of no data."""


T_co = TypeVar("T_co", bound=Tried, covariant=True)


class Contest(Protocol[T_co]):
    """A candidate query, run against either kind of standard. The judge, shrinking and proofs ask no more of it."""

    query: Prepared
    engine: Engine

    @property
    def in_batches(self) -> bool:
        """Whether `screen` runs many ledgers in one statement."""

    @property
    def has_ties(self) -> bool:
        """Whether ties may rightly make one run's result differ from another's."""

    def alone(self, ledger: Ledger) -> T_co:
        """On plain tables that hold only this ledger."""

    def screen(
        self, ledgers: Sequence[Ledger], expected: Sequence[Any] = (), batch_name: str = "scratch"
    ) -> Sequence[T_co]:
        """Quick, but a finding counts only once `alone` repeats it. A time-out ends the list early."""

    def singly(self) -> Self:
        """The same contest, without batches."""

    def stricter(self) -> Self | None:
        """The same contest with slower screening that errs less, if there is any."""

    def on_duckdb(self, without: str | None = None) -> Contest[T_co]:
        """As DuckDB runs it, perhaps without one rule of its dialect. Raises QueryError."""

    def is_swayed_by(self, rule: str, trial: Any) -> bool:
        """Whether a trial that ran alone has another result without one rule of the dialect. Raises QueryError."""


class RunnableQuery:
    """A query on an engine. `script` and `query` hold its slice. Raises QueryError if the engine will not take it."""

    _is_schema_complete = True

    def __init__(self, source: Source, clock: Clock, engine: Engine, without: str | None = None) -> None:
        self.source = source
        self.clock = clock
        self.engine = engine
        script = read_script(source, engine.target.dialect, engine._layouts, clock)
        self.slices = Slices(script.query, script.clock, engine, without, self._is_schema_complete)
        self.query = self._sliced()
        self.script = replace(script, query=self.slices.source)

    def _sliced(self) -> Prepared:
        return self.slices.prepare()

    def run(self, ledgers: Sequence[Ledger], batch_name: str | None) -> Sequence[ResultSet | Failure]:
        """As `run_all`, but a ledger that runs alone, as a witness does, runs on the unedited text."""
        if len(ledgers) == 1 and not batch_name:
            return [self.slices.run_alone(self.query, ledgers[0])]
        return run_all(self.engine, self.query, ledgers, batch_name)

    def run_without(self, rule: str, ledger: Ledger) -> ResultSet | Failure | None:
        """None if its translation does not meet this rule of the dialect. Raises QueryError."""
        if not (self.query.dialect and rule in dict(self.query.dialect.rules)):
            return None
        return self.engine.run_once(self.script.query, self.script.clock, ledger, rule)

    def translated(self) -> RunnableQuery:
        """As DuckDB runs it. Raises QueryError."""
        if self.engine.translator is self.engine:
            return self
        return RunnableQuery(self.script.query, self.script.clock, self.engine.translator)

    @cached_property
    def quotient_scale(self) -> int | None:
        """How many decimals the query's divisions keep, if they are not exact and not floats."""
        if not self.query.facts.uses_floats:
            return None
        try:
            facts = self.translated().query.dialect
        except QueryError:
            return SEMANTICS[self.engine.target.dialect].least_quotient_scale
        return facts.quotient_scale if facts else None

    def parse_tree(self) -> Any:
        return self.engine.parse_tree(self.query)


def run_all(
    engine: Engine, query: Prepared, ledgers: Sequence[Ledger], batch_name: str | None
) -> Sequence[ResultSet | Failure]:
    """In one batch if it has a name and that works, else one by one. A time-out ends the list early."""
    if batch_name and ledgers:
        batch = engine.run_batch(query, ledgers, batch_name)
        if batch is not None:
            return batch
    results = []
    for ledger in ledgers:
        result = engine.run_alone(query, ledger)
        results.append(result)
        if isinstance(result, Failure) and result.is_costly:
            break
    return results


class Candidate(RunnableQuery):
    """A query that is held to a definition: a `Contest`. Raises QueryError if it cannot be judged at all."""

    _is_schema_complete = False  # a policy need declare only what the metric and its queries read

    def __init__(self, source: Source, question: MetricQuestion, engine: Engine, without: str | None = None) -> None:
        self.definition = question.definition
        self.question = question
        super().__init__(source, question.clock, engine, without)
        self._arithmetics: dict[int, Arithmetic] = {}
        self._in_batches = True
        self.premise: Premise | None = None

    def _sliced(self) -> Prepared:
        """Only the value and the groups count. Which columns those are depends on the types of all."""
        described, question = self.slices.described(), self.question
        value, dated_by, dialect = question.value_column, question.date_column, self.engine.target.dialect
        if expression := expression_in(value, [name for name, _ in described.columns], dialect):
            outer = around(self.slices.source, dialect, described.columns, expression, self.definition, dated_by)
            self.slices = self.slices.of_another(outer)
            described, value = self.slices.described(), VALUE_COLUMN
            dated_by = None if expression.aggregates else dated_by
        try:
            if question.reads_plainly:
                self.shape = Shape.plain(described, self.definition, value)
            else:
                self.shape = Shape.of(described, self.definition, value, dated_by)
        except QueryError:
            self.slices.prepare()  # a refusal may be why, and then it is the better explanation
            raise
        return replace(self.slices.prepare(self.shape.positions), columns=described.columns)

    @property
    def tables_read(self) -> set[str]:
        """By the query or the definition. Rows of any other table are there only for the rules."""
        scans = rewrite.find(Scan, *self.definition.expressions)
        return {*self.query.tables, *self.definition.tables, *(scan.table for scan in scans)}

    @property
    def in_batches(self) -> bool:
        return self._in_batches

    @property
    def has_ties(self) -> bool:
        """A definition leaves nothing open, so a query that does is simply not deterministic."""
        return False

    def singly(self) -> Self:
        other = copy.copy(self)
        other._in_batches = False
        return other

    def stricter(self) -> Self | None:
        return self.singly() if self._in_batches else None

    def alone(self, ledger: Ledger, expected: Outcome | None = None) -> Trial:
        return self._excused([self._trial(ledger, expected, self.slices.run_alone(self.query, ledger))])[0]

    def _excused(self, trials: list[Trial]) -> list[Trial]:
        """A ledger on which the premise fails shows no fault, though one like it might."""
        faulty = [at for at, trial in enumerate(trials) if trial.differs]
        objections = self.premise([trials[at].ledger for at in faulty]) if self.premise and faulty else ()
        for at, objection in zip(faulty, objections, strict=False):
            if objection:
                trials[at] = replace(trials[at], comparison=GroupComparison(), failure=Ambiguity(objection))
        return trials

    def on_data(self, data: Data, expected: Outcome) -> Trial:
        """On the rows that the engine holds already."""
        return self._trial({}, expected, self.slices.run_alone(self.query, {}), data)

    def screen(
        self, ledgers: Sequence[Ledger], expected: Sequence[Outcome] = (), batch_name: str = "scratch"
    ) -> list[Trial]:
        """Quick, but a finding counts only once `alone` repeats it. A time-out ends the list early."""
        known: Sequence[Outcome | None] = expected or [None] * len(ledgers)
        results = self.run(ledgers, batch_name if self._in_batches else None)
        return self._excused([self._trial(*each) for each in zip(ledgers, known, results, strict=False)])

    def on_duckdb(self, without: str | None = None) -> Candidate:
        """The same query as DuckDB runs it, perhaps without one rule of its dialect. Raises QueryError."""
        if self.engine.translator is self.engine and without is None:
            return self
        return Candidate(self.source, self.question, self.engine.translator, without)

    def is_swayed_by(self, rule: str, trial: Trial) -> bool:
        result = self.run_without(rule, trial.ledger)
        if result is None:
            return False
        without = self._trial(trial.ledger, trial.expected, result)
        return repr(without.answer) != repr(trial.answer)

    def variant(self, source: Source) -> Self:
        """Another text with the same columns, in place of what `slices` were made from. Raises QueryError."""
        other = copy.copy(self)
        other.slices, other._arithmetics = self.slices.of_another(source), {}
        other.query = replace(other.slices.prepare(self.shape.positions), columns=self.query.columns)
        return other

    def variant_on(self, source: Source, trial: Trial) -> Trial:
        """As `variant(source).alone`, but quicker, and with this query's allowance for noise. Raises QueryError."""
        result = self.engine.run_once(source, self.script.clock, trial.ledger)
        return self._trial(trial.ledger, trial.expected, result)

    def matches(self, trial: Trial, reading: Definition, settings: Settings) -> bool:
        """Whether the query's answer in a trial is what another reading expects. `settings` are for its choices."""
        if not trial.is_answered:
            return False
        data = OnLedger(reading.schema, trial.ledger, settings)
        expectation = Expectation(reading, data.outcome(reading), data, self._arithmetic(self.shape))
        return not compare(expectation, trial.answer, self.shape.labels).differing

    def expectation(self, trial: Trial) -> Expectation:
        data = OnLedger(self.definition.schema, trial.ledger)
        return Expectation(self.definition, trial.expected, data, self._arithmetic(self.shape))

    def _arithmetic(self, shape: Shape) -> Arithmetic:
        if shape.value not in self._arithmetics:
            self._arithmetics[shape.value] = self._arithmetic_of(shape.value, shape.names[shape.value])
        return self._arithmetics[shape.value]

    def _arithmetic_of(self, position: int, name: str) -> Arithmetic:
        facts = self.query.facts
        divides = self.definition.divides
        steps = facts.flow.into(position, name)
        stored = stored_floats(self.definition.schema, steps)
        return Arithmetic(
            steps,
            through_floats=facts.uses_floats or bool(stored),
            # A quotient needs some float. A total needs none, and single precision would cost it its cents.
            is_single=any(stored) or (divides and casts_to_single(steps, self.engine.name)),
            quotient_scale=self.quotient_scale if divides else None,
        )

    def _trial(
        self, ledger: Ledger, expected: Outcome | None, result: ResultSet | Failure, data: Data | None = None
    ) -> Trial:
        expected = expected or outcome(self.definition, ledger)
        if isinstance(result, Failure):
            return Trial(ledger, expected, [], GroupComparison(), result)
        data = data or OnLedger(self.definition.schema, ledger)

        def read_as(shape: Shape) -> tuple[Answer, GroupComparison]:
            answer = shape.read(result)
            expectation = Expectation(self.definition, expected, data, self._arithmetic(shape))
            return answer, compare(expectation, answer, shape.labels)

        try:
            answer, comparison = read_as(self.shape)
        except QueryError as error:
            misshapen = Failure(error.diagnostics[0], is_misshapen=True)
            return Trial(ledger, expected, [], GroupComparison(), misshapen)

        if comparison.differing:
            # If another column may be the value, and is right, blaming the last one would be a guess.
            for rival in (*self.shape.rivals, *self.shape.renumberings):
                with contextlib.suppress(QueryError):
                    _, rival_comparison = read_as(rival)
                    if not rival_comparison.differing:
                        ambiguity = Ambiguity(UNCLEAR_WEEKS if rival.week_shift else unclear_value(self.shape, rival))
                        return Trial(ledger, expected, answer, GroupComparison(), ambiguity)
        elif comparison.unclear:
            ambiguity = Ambiguity(unclear_label(self.shape, comparison.unclear))
            return Trial(ledger, expected, answer, comparison, ambiguity)
        return Trial(ledger, expected, answer, comparison)
