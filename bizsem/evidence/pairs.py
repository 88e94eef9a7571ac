"""A candidate, tried against a gold query on any ledgers. Comparing and replaying both go through here.

It assumes ledgers that obey the schema's rules, and itself tests the constraints that no rule states. A ledger that
breaks one, or on which either query fails, gives a `VOID` trial, which counts neither way. Results that are not the
same are held against variations of both queries, with ties broken in other ways, before they count as different.
"""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from typing import Any, Self

from bizsem.base.diagnostics import Code, QueryError, Source, suggest
from bizsem.engines import Clock, Engine, Failure, ResultSet
from bizsem.evidence.compared_queries import ComparedQuery, Output
from bizsem.evidence.constraints import Constraints
from bizsem.evidence.json_forms import Json, format_amount
from bizsem.evidence.relations import Comparer, ResultRelation
from bizsem.evidence.schema_spec import SchemaSpec
from bizsem.evidence.spellings import in_one_spelling
from bizsem.evidence.tables import row_order, same_rows
from bizsem.evidence.tolerance import LedgerExtents, Noise, cancelled_by, casts_to_single, stored_floats
from bizsem.evidence.verdict import Judgement, judgement_to_json
from bizsem.ir.declared import TypeName
from bizsem.ir.ledger import Ledger, row_count, to_json
from bizsem.sql.front.catalog import Params
from bizsem.sql.front.flow import Step
from bizsem.sql.front.qualifiers import refuse_other_tables
from bizsem.sql.front.tie_breaks import PLAIN_VARIATIONS

USUAL_TODAY = date(2026, 6, 30)  # both queries read one clock, so any day will do, but it must not move
_PLAIN = range(PLAIN_VARIATIONS)
_THOROUGH = range(12)
# A search keeps whatever slips past its own variations, so a witness faces others.
_FINAL = (*_PLAIN, *range(_THOROUGH.stop, _THOROUGH.stop + 24))
_ALIKE = (ResultRelation.SAME, ResultRelation.VOID)


@dataclass(frozen=True)
class Gold:
    """All that a verdict depends on, besides the candidate."""

    source: Source
    spec: SchemaSpec
    as_sets: bool = False
    today: date = USUAL_TODAY
    session_zone: str | None = None  # None for the vendor's default
    params: Params = ()
    title: str = "the gold query"  # in messages

    @property
    def clock(self) -> Clock:
        return Clock({}, self.today, self.session_zone, self.params)


class GoldError(QueryError):
    """It is the gold query that cannot be judged."""


@dataclass(frozen=True)
class PairTrial:
    ledger: Ledger
    relation: ResultRelation
    expected: Output | None = None  # None if the ledger breaks a constraint, or the gold query fails
    actual: Output | None = None
    failure: Failure | None = None
    gold_failure: Failure | None = None
    on_no_data: ResultSet | None = field(default=None, compare=False)  # gold's result then, if more than zero or NULL

    @property
    def differs(self) -> bool:
        return self.relation in (ResultRelation.DIFFERENT, ResultRelation.MISORDERED, ResultRelation.UNORDERED)

    @property
    def inexact(self) -> bool:
        rows = (row for output in (self.expected, self.actual) if output for row in output.rows)
        return any(isinstance(cell, float) for row in rows for cell in row)

    @property
    def is_plain(self) -> bool:
        """Whether the gold query gives more than it would for no data, such as a count of zero."""
        if not self.expected:
            return False
        if self.on_no_data:
            return not same_rows(self.expected.rows, self.on_no_data)
        return _is_informative(self.expected.rows)

    @property
    def informative_answer(self) -> str | None:
        return repr(self.expected.rows) if self.expected and self.is_plain else None


def _is_informative(rows: ResultSet) -> bool:
    return len(rows) > 1 or any(cell not in (None, 0) for row in rows for cell in row)


@dataclass(frozen=True)
class PairFinding(Judgement[PairTrial]):
    gold: Gold = field(kw_only=True, repr=False)
    tie_break: bool = False  # results were seen to differ, but only through an arbitrary tie-break
    gold_at_fault: bool = False
    saw_noise: bool = False  # results were seen to differ, but are the same in exact arithmetic
    is_ordered: bool = False
    tables_read: tuple[str, ...] = ()
    columns_read: frozenset[tuple[str, str]] = frozenset()
    columns: tuple[tuple[str, ...], ...] = ()  # the names in each query's result

    @property
    def inexact(self) -> bool:
        return self.saw_noise or super().inexact


@contextmanager
def _about(gold: Gold, error_type: type[QueryError] | None) -> Iterator[None]:
    """The engine knows only the tables that are in use, and calls them a policy's."""
    try:
        yield
    except QueryError as error:
        problem = error.diagnostics[0]
        if problem.code == Code.NO_TABLE:
            name = problem.detail
            hint = suggest(name, gold.spec.table_names, "tables") or problem.hint
            problem = replace(problem, message=f"the schema has no table {name}", hint=hint)
        raise (error_type or type(error))(problem) from None


class Pair:
    """Raises QueryError, or GoldError, if a query cannot be judged. The engine must have the spec's tables."""

    def __init__(self, gold: Gold, source: Source, engine: Engine, without: str | None = None) -> None:
        self.gold = gold
        self.engine = engine
        schema = gold.spec.schema
        with _about(gold, GoldError):
            self.reference = ComparedQuery(gold.source, schema, gold.clock, engine, without)
        with _about(gold, None):
            self.candidate = ComparedQuery(source, schema, gold.clock, engine, without)
        refuse_other_tables(self.reference.query.table_names, self.candidate.query.table_names)
        self.query = self.candidate.query
        self.constraints = Constraints(gold.spec, gold.clock, engine)
        self._in_batches = not self._sorts_text_its_own_way()
        self._variations: Sequence[int] = _PLAIN  # the ways of breaking ties that screening tries
        self._final_variations: Sequence[int] = _FINAL
        self.noise = self._noise()
        self._on_no_data: ResultSet | None = None

    @property
    def queries(self) -> tuple[ComparedQuery, ComparedQuery]:
        return self.reference, self.candidate

    def _sorts_text_its_own_way(self) -> bool:
        """A batch's rows are sorted afterwards, in Python, which knows neither a collation's order nor an enum's."""
        sorting = [each for each in self.queries if each.is_ordered]
        if not sorting or self.gold.as_sets:
            return False
        words = frozenset().union(*(each.query.facts.names for each in sorting))
        columns = (column for table in self.gold.spec.schema.tables.values() for column in table.columns.values())
        special = {column.name.lower() for column in columns if column.collation or column.is_declared(TypeName.ENUM)}
        return bool(words & {"collate", "binary", *special})

    @property
    def tables(self) -> tuple[str, ...]:
        """That either query reads, even if only in what is cut."""
        return tuple(dict.fromkeys(name for each in self.queries for name in (*each.query.tables, *each.slices.tables)))

    @property
    def in_batches(self) -> bool:
        return self._in_batches

    @property
    def has_ties(self) -> bool:
        return any(each.has_choices for each in self.queries)

    def singly(self) -> Self:
        other = copy.copy(self)
        other._in_batches = False
        return other

    def for_unshrunk_witnesses(self) -> Self:
        """No long search has picked those for slipping past the first variations, so a few others will do."""
        other = copy.copy(self)
        other._final_variations = _FINAL[: 2 * PLAIN_VARIATIONS]
        return other

    def without_variations(self) -> Self:
        """Its screening takes any difference for a real one, even if ties may explain it."""
        other = copy.copy(self)
        other._variations = ()
        return other

    def stricter(self) -> Self | None:
        """Where there are ties, they are the likelier cause of a difference that does not repeat."""
        if not self.has_ties:
            return self.singly() if self._in_batches else None
        if self._variations == _THOROUGH:
            return None
        other = copy.copy(self)
        other._variations = _THOROUGH
        return other

    @property
    def is_slow(self) -> bool:
        """One error fails a whole batch on DuckDB, whose single runs take a hundred times as long."""
        fails = self.engine.name == "duckdb" and any(each.fails_somewhere for each in self.queries)
        return fails or not self._in_batches or self.engine.name == "spark"

    def _noise(self) -> Noise:
        """What holds of float noise on every ledger. `noise_on` adds what depends on the data."""
        width = max(len((each.unlimited or each).query.columns) for each in self.queries)
        flows = [steps for position in range(width) for steps in self._flows(position)]
        reads_floats = any(stored_floats(self.gold.spec.schema, steps) for steps in flows)
        uses_floats = [each.query.facts.uses_floats for each in self.queries]
        singles = [position for position in range(width) if any(map(self._is_single, self._flows(position)))]
        scales = []
        if all(uses_floats):  # only if both divide can both be off in a quotient's last digit
            scales = [each.quotient_scale for each in self.queries if each.quotient_scale is not None]
        return Noise(
            through_floats=reads_floats or any(uses_floats),
            singles=frozenset(singles),
            quotient_scale=min(scales, default=None),
        )

    def _is_single(self, steps: dict[int, Step]) -> bool:
        is_stored_so = self.engine.name != "sqlite" and any(stored_floats(self.gold.spec.schema, steps))
        return is_stored_so or casts_to_single(steps, self.engine.name)

    def noise_on(self, ledger: Ledger) -> Noise:
        extents = LedgerExtents(self.gold.spec.schema, ledger)
        return replace(self.noise, rows=row_count(ledger), cancelled=cancelled_by(self._flows, extents))

    def _flows(self, position: int) -> Iterator[dict[int, Step]]:
        for query in ((each.unlimited or each).query for each in self.queries):  # these have the sort keys too
            if position < len(query.columns):
                yield query.facts.flow.into(position, query.columns[position][0])

    def _relation(self, ledger: Ledger, expected: Output, actual: Output, is_alone: bool) -> ResultRelation:
        if collation := self.constraints.spellings.blurring(ledger):
            expected = in_one_spelling(expected, collation)
            actual = in_one_spelling(actual, collation)
        comparer = Comparer(self.reference, self.candidate, self.gold.as_sets, self.noise_on(ledger))
        return comparer.relation(expected, actual, is_alone)

    def differs_in(self, trial: PairTrial, positions: Collection[int]) -> bool:
        """Whether a trial that ran alone differs in just these columns, taken together. Neither query may be sorted."""
        assert trial.expected and trial.actual

        def only(rows: ResultSet) -> ResultSet:
            return [tuple(cell if at in positions else None for at, cell in enumerate(row)) for row in rows]

        expected, actual = (
            replace(each, rows=only(each.rows), variations=list(map(only, each.variations)))
            for each in (trial.expected, trial.actual)
        )
        return self._relation(trial.ledger, expected, actual, is_alone=True) == ResultRelation.DIFFERENT

    def on_duckdb(self, without: str | None = None) -> Pair:
        """Both queries as DuckDB runs them, perhaps without one rule of their dialect. Raises QueryError."""
        if self.engine.translator is self.engine and without is None:
            return self
        return Pair(self.gold, self.candidate.source, self.engine.translator, without)

    def is_swayed_by(self, rule: str, trial: PairTrial) -> bool:
        assert trial.expected and trial.actual
        for query, output in ((self.candidate, trial.actual), (self.reference, trial.expected)):
            result = query.run_without(rule, trial.ledger)
            if result is not None and repr(result) != repr(output.rows):  # 1.0 equals 1, but may be noise
                return True
        return False

    def alone(self, ledger: Ledger) -> PairTrial:
        return self._trials([ledger], None, is_final=True)[0]

    def screen(
        self, ledgers: Sequence[Ledger], expected: Sequence[Any] = (), batch_name: str = "scratch"
    ) -> list[PairTrial]:
        """The gold query is always run, so `expected` goes unused."""
        return self._trials(ledgers, batch_name if self._in_batches else None)

    def _trials(self, ledgers: Sequence[Ledger], batch_name: str | None, is_final: bool = False) -> list[PairTrial]:
        are_legal = self.constraints.obeyed(ledgers)
        expected = self.reference.outputs(ledgers, batch_name)
        if len(expected) < len(ledgers):  # a time-out; otherwise the engine must get the very list that it has loaded
            ledgers = ledgers[: len(expected)]
        actual = self.candidate.outputs(ledgers, batch_name)
        runs = zip(ledgers, are_legal, expected, actual, strict=False)
        trials = [self._trial(*run, is_alone=batch_name is None) for run in runs]

        # Variations are costly, so they run only where the results are not the same.
        doubted = [at for at, trial in enumerate(trials) if trial.relation not in _ALIKE]
        varied = self._with_variations([trials[at] for at in doubted], batch_name, is_final)
        for at, trial in zip(doubted, varied, strict=True):
            trials[at] = trial
        return self._with_result_on_no_data(trials)

    def _with_result_on_no_data(self, trials: list[PairTrial]) -> list[PairTrial]:
        """Once the empty ledger has shown what the gold query gives anyway, that no longer passes for a test."""
        for trial in trials:
            if trial.expected and not row_count(trial.ledger) and _is_informative(trial.expected.rows):
                self._on_no_data = trial.expected.rows
        if not self._on_no_data:
            return trials
        return [replace(trial, on_no_data=self._on_no_data) for trial in trials]

    def _trial(
        self, ledger: Ledger, is_legal: bool, expected: Output | Failure, actual: Output | Failure, is_alone: bool
    ) -> PairTrial:
        if not is_legal:
            return PairTrial(ledger, ResultRelation.VOID)
        if isinstance(expected, Failure):
            return PairTrial(ledger, ResultRelation.VOID, gold_failure=expected)
        if isinstance(actual, Failure):
            return PairTrial(ledger, ResultRelation.VOID, expected, failure=actual)
        order_matters = self.reference.is_ordered and len(actual.rows) > 1
        has_ranks = expected.ranked is not None or actual.ranked is not None
        if expected.rows == actual.rows and not order_matters and not has_ranks:
            return PairTrial(ledger, ResultRelation.SAME, expected, actual)
        return PairTrial(ledger, self._relation(ledger, expected, actual, is_alone), expected, actual)

    def _with_variations(self, trials: list[PairTrial], batch_name: str | None, is_final: bool) -> Iterator[PairTrial]:
        ledgers = [trial.ledger for trial in trials]
        numbers = self._final_variations if is_final else self._variations
        expected = self.reference.varied(ledgers, [t.expected for t in trials if t.expected], batch_name, numbers)
        actual = self.candidate.varied(ledgers, [t.actual for t in trials if t.actual], batch_name, numbers)
        for trial, one, other in zip(trials, expected, actual, strict=True):
            if one is trial.expected and other is trial.actual:
                yield trial
            else:
                relation = self._relation(trial.ledger, one, other, batch_name is None)
                yield PairTrial(trial.ledger, relation, one, other)


def cell_to_json(cell: Any) -> Any:
    """As in a ledger, only whole numbers are JSON's numbers, so that no reader rounds anything."""
    match cell:
        case None | bool() | int() | str():
            return cell
        case Decimal() if cell.is_finite():
            return format(cell, "f")
        case float():
            return format_amount(cell)
        case date():
            return cell.isoformat()
        case list() | tuple():
            return list(map(cell_to_json, cell))
        case dict():
            return {str(name): cell_to_json(value) for name, value in cell.items()}
    return cell.hex() if isinstance(cell, bytes) else str(cell)


def shown_rows(output: Output, is_ordered: bool) -> ResultSet:
    return output.rows if is_ordered else sorted(output.rows, key=row_order)


def pair_trial_to_json(gold: Gold, trial: PairTrial, is_ordered: bool) -> Json:
    return {
        "tables": to_json(gold.spec.schema, trial.ledger),
        "expected": _output_to_json(trial.expected, is_ordered),
        "actual": _output_to_json(trial.actual, is_ordered),
    }


def _output_to_json(output: Output | None, is_ordered: bool) -> list[list[Any]] | None:
    if output is None:
        return None
    return [list(map(cell_to_json, row)) for row in shown_rows(output, is_ordered)]


def _compared_as(finding: PairFinding) -> str:
    if finding.gold.as_sets:
        return "sets"
    return "lists" if finding.is_ordered else "bags"


def pair_finding_to_json(finding: PairFinding) -> Json:
    witness = None
    if finding.witness:
        witness = pair_trial_to_json(finding.gold, finding.witness, finding.is_ordered)
    return {
        **judgement_to_json(finding, witness),
        "compared_as": _compared_as(finding),
        "tie_break": finding.tie_break,
        "gold_at_fault": finding.gold_at_fault,
    }
