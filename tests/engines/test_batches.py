"""Running a query on many ledgers at once gives what running it on each gives."""

import random
from collections import Counter
from datetime import date

import pytest
from support import definition
from tiny import POLICY

from bizsem.base.diagnostics import Source
from bizsem.engines import Clock, Engine, Limits

SOURCES = [
    "sales",
    "main.sales",
    "(SELECT * FROM sales ORDER BY amount DESC, id LIMIT 2)",
    "(FROM sales UNION ALL FROM sales WHERE region = 'north')",
    "(FROM sales EXCEPT FROM sales WHERE amount > 2)",
    "(SELECT DISTINCT ON (region) * FROM sales ORDER BY region, id)",
    "(SELECT a.* FROM sales a LEFT JOIN sales b ON a.amount = b.id)",
    "(FROM sales QUALIFY row_number() OVER (PARTITION BY region ORDER BY id) = 1)",
    "(WITH sales AS (FROM sales WHERE id > 1) FROM sales)",
]
FILTERS = [
    "true",
    "amount NOT IN (SELECT nullif(id, 3) FROM sales)",
    "id IN (SELECT amount FROM sales)",
    "NOT EXISTS (FROM sales o WHERE o.amount > s.amount)",
    "amount >= (SELECT avg(amount) FROM sales)",
    "amount > ALL (SELECT id FROM sales WHERE region = 'south')",
    "(SELECT count(*) FROM sales o WHERE o.id < s.id) = 0",
]
OUTPUTS = [
    ("sum(amount)", ""),
    ("count(*), count(DISTINCT amount)", ""),
    ("region, sum(amount)", "GROUP BY region"),
    ("region, count(*)", "GROUP BY ROLLUP (region)"),
    ("coalesce(max(sold_on), DATE '2000-01-01'), 1", "HAVING count(*) < 3"),
    ("id, sum(amount) OVER (ORDER BY id)", ""),
]


def random_ledger(rng, size):
    def row(id_):
        day, region = date(2026, 3, rng.randint(1, 3)), rng.choice(["north", "south"])
        return {"id": id_, "sold_on": day, "region": region, "amount": rng.randint(1, 4)}

    return {"sales": [row(id_) for id_ in range(1, size + 1)]}


@pytest.mark.slow
@pytest.mark.parametrize("batch_name", ["stored", "scratch"])
def test_a_batch_equals_single_runs(batch_name):
    rng = random.Random(7)
    ledgers = [random_ledger(rng, size) for size in (3, 0, 1, 5, 2, 4)]
    with Engine(Limits(seconds=60)) as engine:
        engine.use(definition(POLICY).schema)
        batched = 0
        for _ in range(40):
            columns, tail = rng.choice(OUTPUTS)
            sql = f"SELECT {columns} FROM {rng.choice(SOURCES)} s WHERE {rng.choice(FILTERS)} {tail}"
            query = engine.prepare(Source("query", sql), Clock({}, None))
            if (together := engine.run_batch(query, ledgers, batch_name)) is not None:
                batched += 1
                alone = [engine.run_alone(query, ledger) for ledger in ledgers]
                assert list(map(Counter, together)) == list(map(Counter, alone)), sql
        assert batched >= 35  # the rest may fall back to single runs
