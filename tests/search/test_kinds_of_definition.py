"""A definition that is no sum goes through the evaluator, the solver and the judge, with no change to any of them."""

from dataclasses import dataclass, replace
from datetime import date

import pytest
from support import definition, write

from bizsem.base.diagnostics import Source
from bizsem.engines import Engine, Limits
from bizsem.evidence.trials import MetricQuestion
from bizsem.evidence.verdict import Verdict
from bizsem.ir import build
from bizsem.ir.definition import Contributor, Definition, differs
from bizsem.ir.evaluate import Evaluation, outcome
from bizsem.ir.nodes import Fold, Rows
from bizsem.search.check import Checker
from bizsem.search.judge import Depth
from bizsem.sql.generation import metric_sql

POLICY = """
table visits {
  id       int key
  came_on  date in 2025-01-01..2027-12-31
  gate     text in ["north", "south"]
  fee      int in 1..500 or null
}

metric fees {
  add v in visits
    on     v.came_on
    amount v.fee
    by     gate = v.gate
}

request { period = 2026-03, by = [gate] }
"""
IN_MARCH = "FROM visits WHERE came_on >= '2026-03-01' AND came_on < '2026-04-01'"


@dataclass(frozen=True)
class Maximum(Definition):
    """The largest amount in each group."""

    visits: Contributor

    when_absent = build.ZERO
    tells_absence_from_zero = is_ratio = divides = False

    @property
    def contributors(self):
        return (self.visits,)

    @property
    def expressions(self):
        return (self.visits.rows.where, self.visits.amount, *self.visits.group)

    def value_in(self, group):
        rows = self.visits.rows
        in_group = build.and_(rows.where, *map(build.alike, self.visits.group, group))
        largest = build.aggregate(Fold.MAX, Rows(rows.var, rows.source, in_group), self.visits.amount)
        return build.coalesce(largest, self.when_absent)

    def combine(self, contributions, evaluate):
        return max((each.amount for each in contributions), default=0)

    def under(self, settings):
        return self  # it has no choices

    def mapped(self, change):
        visits = self.visits
        rows = Rows(visits.rows.var, visits.rows.source, change(visits.rows.where))
        group = tuple(map(change, visits.group))
        return replace(self, visits=replace(visits, rows=rows, amount=change(visits.amount), group=group))

    def regrouped(self, by, relabel):
        visits = replace(self.visits, group=relabel(self.visits.group))
        return replace(self, request=replace(self.request, by=by), visits=visits)


@pytest.fixture(scope="module")
def total(tmp_path_factory):
    return definition(write(tmp_path_factory.mktemp("kinds"), "fees.bz", POLICY))


@pytest.fixture(scope="module")
def maximum(total):
    # The suite's cache goes by the metric, so the two must not share one.
    metric = replace(total.metric, name="largest_fee")
    return Maximum(total.schema, metric, None, {}, total.request, *total.contributors)


@pytest.fixture(scope="module")
def check(maximum):
    with Engine(Limits(seconds=60)) as engine:
        engine.use(maximum.schema)
        checker = Checker(MetricQuestion(maximum), (), engine, Depth(), lambda *_: None)
        yield lambda sql: checker.check(Source("query.sql", sql))


def ledger(*visits):
    rows = [{"came_on": date(2026, month, 9), "gate": gate, "fee": fee} for month, gate, fee in visits]
    return {"visits": [{"id": at, **row} for at, row in enumerate(rows)]}


def test_the_evaluator_gives_its_groups_values_and_contributions(maximum):
    visits = ledger((3, "north", 5), (3, "north", 9), (4, "north", 70), (3, "south", None))
    found = outcome(maximum, visits)
    assert found.values == {("north",): 9}
    assert [(each.row["id"], each.amount) for each in found.contributions] == [(0, 5), (1, 9)]
    for gate in ("north", "south"):
        assert Evaluation(visits).value(maximum.value_in((build.const(gate),))) == found.value((gate,))


def test_two_kinds_can_be_compared(maximum, total):
    assert Evaluation(ledger((3, "north", 5), (3, "north", 9))).holds(differs(maximum, total))
    assert not Evaluation(ledger((3, "north", 5), (3, "south", 9))).holds(differs(maximum, total))


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT gate, max(fee) {IN_MARCH} GROUP BY gate",
        f"SELECT DISTINCT ON (gate) gate, fee {IN_MARCH} ORDER BY gate, fee DESC NULLS LAST",
    ],
)
def test_the_judge_proves_a_right_query(check, sql):
    finding = check(sql)
    assert (finding.verdict, finding.bound) == (Verdict.AGREES, {"visits": 2}), finding.problem or finding.unproved


def test_the_judge_reads_a_total_row_as_a_maximum_too(check):
    assert check(f"SELECT gate, max(fee) {IN_MARCH} GROUP BY ROLLUP (gate)").verdict == Verdict.AGREES


@pytest.mark.parametrize("value", ["sum(fee)", "min(fee)", "max(fee) FILTER (fee <> 377)"])
def test_the_judge_refutes_a_wrong_query(check, maximum, value):
    finding = check(f"SELECT gate, {value} {IN_MARCH} GROUP BY gate")
    assert finding.verdict == Verdict.NONCONFORMING
    assert len(finding.witness.ledger["visits"]) <= 2
    assert finding.witness.expected.values == outcome(maximum, finding.witness.ledger).values


def test_what_knows_only_sums_refuses_another_kind(maximum):
    with pytest.raises(NotImplementedError, match="Maximum"):
        metric_sql(maximum)
