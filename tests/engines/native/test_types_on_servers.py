"""A server's values are never rounded, and those that outgrow the policy's types break rules."""

from fractions import Fraction

import pytest
from support import definition, write

from bizsem.warehouse.data import evaluate_data
from bizsem.warehouse.data.options import on_server

POLICY = """
table t {{ code text(2), seen timestamp(0), price decimal(6, 2), n smallint, fine decimal, cost float, third float }}
metric m {{ add r in t amount r.{} }}
"""


@pytest.mark.parametrize("warehouse", ["postgres", "mysql"], indirect=True)
def test_values_beyond_their_types(warehouse, tmp_path):
    moment, number = {"postgres": ("TIMESTAMP", "NUMERIC"), "mysql": ("DATETIME(6)", "DECIMAL(30, 12)")}[
        warehouse.engine
    ]
    warehouse(
        f"CREATE TABLE t (code VARCHAR(9), seen {moment}, price {number}, n BIGINT, fine {number}, "
        "cost DOUBLE PRECISION, third DOUBLE PRECISION)"
    )
    warehouse(
        "INSERT INTO t VALUES ('éé', '2026-03-01 10:00:00', 1.5, 1, 1, 0.1, 0), "
        "('abc', '2026-03-31 23:59:59.5', 0.125, 40000, 0.000000000007, 0.2042, 0.3333333333333333)"
    )
    totals = {"price": "1.625", "fine": "1.000000000007", "cost": "0.3042", "third": "0.3333333333333333"}
    for column, total in totals.items():
        reading = definition(write(tmp_path, "p.bz", POLICY.format(column)))
        found = evaluate_data(reading, on_server(warehouse.address, None, None, None, True))
        assert found.outcome.values == {(): Fraction(total)}
    assert {rule.name: rule.count for rule in found.rules.broken} == {
        "t.code has at most 2 characters": 1,
        "t.seen has whole seconds": 1,
        "t.price has at most 2 decimal places": 1,
        "t.n fits its type, which holds -32768..32767": 1,
    }
