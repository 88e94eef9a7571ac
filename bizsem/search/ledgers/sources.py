"""Ledgers for one query under a definition, beyond the policy's own suite. Each is legal under the policy's rules.

A query that the suite refutes needs none of them, so they import their generators only when they are asked.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from bizsem.base.values import plural
from bizsem.evidence.trials import Candidate, Trial
from bizsem.ir import rewrite
from bizsem.ir.ledger import Ledger, row_count
from bizsem.ir.nodes import Scan
from bizsem.search.judge import Given, Round
from bizsem.search.ledgers.extremes import at_range_ends
from bizsem.search.ledgers.grown.measures import thresholds_of
from bizsem.search.ledgers.roles import Roles
from bizsem.search.ledgers.stock import Stock
from bizsem.sql.front.measures import FEW_ROWS

if TYPE_CHECKING:
    from bizsem.search.ledgers.drawn.rounds import Drawing

MOST_QUERY_SEARCHES = 150
_DENSE_LEDGERS, _DENSE_ROWS = 6, 40
# A round of drawn ledgers is smaller for a long query, each run of which is slow.
_LARGEST_ROUND = 90
_SMALLEST_ROUND = 12
_CHARACTERS_A_ROUND = 150_000


@dataclass(frozen=True)
class Drawn:
    """Drawn by chance around the constants of the query and the definition. This needs no model of the query."""

    roles: Roles
    candidate: Candidate

    @cached_property
    def drawing(self) -> Drawing:
        """Later sources share it, so that there is one pool of values and no ledger is tried twice."""
        return _drawing(self.roles, self.candidate)

    def rounds(self, trials: Sequence[Trial]) -> Iterator[Round]:
        return self.drawing.rounds(trials)


@dataclass(frozen=True)
class WellFormed:
    """A query that parses a text column fails on the suite's made-up text, but text in its format may refute it."""

    drawn: Drawn

    def rounds(self, trials: Sequence[Trial]) -> Iterator[Round]:
        if any(trial.failure for trial in trials) and self.drawn.drawing.drawer.value_pool.converts_text:
            yield from self.drawn.rounds(trials)


@dataclass(frozen=True)
class FromConstants:
    """The solver builds a ledger for each of the query's constants, limits and date functions that the suite misses."""

    roles: Roles
    stock: Stock
    candidate: Candidate

    def rounds(self, trials: Sequence[Trial]) -> Iterator[Round]:
        from bizsem.search.ledgers.finding import Finder
        from bizsem.search.ledgers.fulfilment import fulfil
        from bizsem.search.ledgers.obligations.constants import of_query

        query, ledgers = self.candidate.query, self.stock.suite.ledgers
        obligations = of_query(self.roles, query.facts, query.tables)
        dense = [ledger for ledger in ledgers[:_DENSE_LEDGERS] if row_count(ledger) > _DENSE_ROWS]
        scale = self.stock.suite.coverage.scale
        done = fulfil(Finder(self.roles, scale), obligations, dense or ledgers, most_searches=MOST_QUERY_SEARCHES)
        untried = f"{plural(done.undecided, 'case')} suggested by the query's constants went untried."
        built = [*(ledger for _, ledger in done.built), *self._largest(trials)]
        yield Round(built, notes=(untried,) if done.undecided else ())

    def _largest(self, trials: Sequence[Trial]) -> Iterator[Ledger]:
        """The definition's own amounts have been as large as they may be, but the query may compute with others."""
        query, schema = self.candidate.query, self.roles.schema
        columns = ((table, name) for table in query.tables for name in schema.tables[table].columns)
        read = {id_ for id_ in columns if id_[1].lower() in query.facts.names and self.roles.column(id_).declared}
        if not read <= {*self.roles.read}:
            yield from at_range_ends(schema, read, [each.ledger for each in trials if each.informative_answer])


@dataclass(frozen=True)
class Grown:
    """Rows are copied up to each threshold of the definition and the query, which no bounded proof would reach."""

    roles: Roles
    candidate: Candidate
    drawn: Drawn

    def rounds(self, trials: Sequence[Trial]) -> Iterator[Round]:
        definition, facts = self.roles.definition, self.candidate.query.facts
        of_the_metric = thresholds_of(definition)
        may_count_rows = "count" in facts.names or max(facts.row_limits, default=0) > FEW_ROWS
        if not (of_the_metric or facts.thresholds or may_count_rows):
            return

        from bizsem.search.ledgers.grown import thresholds
        from bizsem.search.ledgers.grown.rounds import Growing

        if found := [*thresholds.of_definition(of_the_metric), *thresholds.of_candidate(self.candidate, definition)]:
            yield from Growing(self.drawn.drawing, found).rounds(trials)


@dataclass(frozen=True)
class GrownFromScratch:
    """Where no row counts short of a threshold, the suite has little or nothing to grow from, so that is drawn."""

    suite: Given
    grown: Grown

    def rounds(self, trials: Sequence[Trial]) -> Iterator[Round]:
        yield self.suite.round
        yield from self.grown.drawn.drawing.first_rounds(trials)
        yield from self.grown.rounds(trials)


def _drawing(roles: Roles, candidate: Candidate) -> Drawing:
    from bizsem.evidence.constraints import Constraints
    from bizsem.evidence.schema_spec import SchemaSpec
    from bizsem.search.ledgers.drawn.drawing import Drawer
    from bizsem.search.ledgers.drawn.rounds import Drawing
    from bizsem.search.ledgers.drawn.value_pool import ValuePool

    scans = rewrite.find(Scan, *roles.definition.expressions)
    read = list(dict.fromkeys([*candidate.query.tables, *(scan.table for scan in scans), *roles.definition.tables]))
    spec = SchemaSpec("", "", (), roles.schema).narrowed(read)
    constraints = Constraints(spec, candidate.clock, candidate.engine)
    value_pool = ValuePool(spec, roles.window[1], [candidate], constraints, roles.definition)
    size = _CHARACTERS_A_ROUND // len(candidate.source.text) if candidate.engine.name != "spark" else 0
    size = min(max(size, _SMALLEST_ROUND), _LARGEST_ROUND)
    return Drawing(Drawer(value_pool, constraints, read), roles.schema, size)
