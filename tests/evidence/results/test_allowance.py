"""A float's allowance comes from the numbers that flow into it: enough for every right query, and no more."""

import csv
import random
from datetime import date
from fractions import Fraction

import pytest
from support import write

import bizsem
from bizsem.base.diagnostics import Source
from bizsem.base.values import format_number
from bizsem.engines import Engine, Limits
from bizsem.evidence.trials import Candidate, MetricQuestion
from bizsem.language.compile import Overrides, select

POLICY = """
table trades {
  id int key  desk int in 1..3  made_on date  seen_ns bigint
  gain decimal(18, 9)  cost decimal(18, 9)  net decimal(19, 9)  lots int in 1..1_000_000_000
}
rule "net" every t in trades: t.net = t.gain - t.cost
metric profit { add t in trades on t.made_on amount t.net by desk = t.desk }
metric spread { add t in trades on t.made_on amount t.gain - t.cost by desk = t.desk }
metric volume { add t in trades on t.made_on amount t.lots by desk = t.desk }
metric deals { count t in trades on t.made_on by desk = t.desk }
metric per_lot = profit / volume
metric per_deal = profit / deals
metric deal_share = deals / volume
request { period = 2026-03  by = desk }
"""
MARCH = "made_on >= '2026-03-01' AND made_on < '2026-04-01'"
RIGHT = [
    ("profit", f"SELECT desk, sum(net::DOUBLE) AS v FROM trades WHERE {MARCH} GROUP BY 1"),
    ("profit", f"SELECT desk, sum(gain::DOUBLE) - sum(cost::DOUBLE) AS v FROM trades WHERE {MARCH} GROUP BY 1"),
    ("profit", f"SELECT desk, avg(net) * count(*) AS v FROM trades WHERE {MARCH} GROUP BY 1"),
    (
        "profit",
        """WITH months AS (SELECT desk, date_trunc('month', made_on) AS m, sum(net / 1) AS n FROM trades GROUP BY ALL),
                running AS (SELECT *, sum(n) OVER (PARTITION BY desk ORDER BY m) AS so_far FROM months)
           SELECT desk, so_far - lag(so_far, 1, 0) OVER (PARTITION BY desk ORDER BY m) AS v FROM running
           QUALIFY m = '2026-03-01'""",
    ),
    ("spread", f"SELECT desk, sum(gain / 1) - sum(cost / 1) AS v FROM trades WHERE {MARCH} GROUP BY 1"),
    (
        "spread",
        f"""SELECT desk, sum(n) AS v FROM (
              SELECT desk, (gain - cost) / 1 AS n FROM trades
              UNION ALL SELECT desk, -(gain - cost) / 1 FROM trades WHERE NOT ({MARCH})
            ) GROUP BY 1""",
    ),
    ("per_deal", f"SELECT desk, avg(net) AS v FROM trades WHERE {MARCH} GROUP BY 1"),
    (
        "per_lot",
        f"SELECT desk, sum(gain) / sum(lots) - sum(cost) / sum(lots) AS v FROM trades WHERE {MARCH} GROUP BY 1",
    ),
    ("deal_share", f"SELECT desk, 1 / avg(lots) AS v FROM trades WHERE {MARCH} AND seen_ns > 0 GROUP BY 1"),
]


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    return write(tmp_path_factory.mktemp("noise"), "trades.bz", POLICY)


def drawn(pick):
    """Amounts from a billionth to a hundred million, which often all but cancel."""
    rows, size = [], 10 ** pick.randint(1, 17)
    for number in range(pick.choice([1, 2, 3, 8, 40])):
        gain = Fraction(pick.randint(-size, size), 10**9)
        cost = pick.choice([gain - Fraction(1, 10**9), Fraction(pick.randint(0, size), 10**9), 0])
        if rows and pick.random() < 0.3:
            gain, cost = -rows[-1]["gain"], -rows[-1]["cost"]
        day = date(2026, pick.choice([2, 3, 3]), 9)
        row = {"id": number, "desk": pick.randint(1, 3), "made_on": day, "seen_ns": 1_772_000_000_000_000_000 + number}
        rows.append(row | {"gain": gain, "cost": cost, "net": gain - cost, "lots": 10 ** pick.randint(0, 9)})
    return {"trades": rows}


@pytest.mark.slow
@pytest.mark.parametrize(("metric", "sql"), RIGHT)
def test_noise_never_refutes_and_never_excuses(policy, metric, sql):
    definition, pick = select(bizsem.load_policy(policy), Overrides(metric)), random.Random(sql)
    ledgers = [drawn(pick) for _ in range(150)]
    with Engine(Limits()) as engine:
        engine.use(definition.schema)

        def tried(text):
            trials = Candidate(Source("q", text), MetricQuestion(definition), engine).screen(ledgers)
            assert not any(trial.failure for trial in trials)
            return trials

        assert [trial.ledger for trial in tried(sql) if trial.differs] == []
        a_hair_off = tried(f"SELECT desk, v * (1 + 1e-9) FROM ({sql})")
    # Nothing cancels in one row that has no cost, however small its value is.
    plain = [t for t in a_hair_off if len(t.ledger["trades"]) == 1 and not t.ledger["trades"][0]["cost"]]
    plain = [trial for trial in plain if any(trial.expected.values.values())]
    assert plain and all(trial.differs for trial in plain)


@pytest.mark.slow
def test_a_ratio_is_held_to_its_own_size(policy):
    share = "count(*) / sum(lots)"
    values = [share, f"100 * {share}", f"round({share}, 12)", f"{share} + 1e-13"]
    queries = {value: f"SELECT desk, {value} FROM trades WHERE {MARCH} GROUP BY 1" for value in values}
    found = bizsem.check(sql=queries, policy=policy, metric="deal_share").results
    assert [result.verdict for result in found] == ["agrees", *["nonconforming"] * 3]


def test_a_tiny_divisor_in_another_group_excuses_nothing(tmp_path):
    text = """table t { id int key  g int  won decimal(18, 6)  staked decimal(18, 6) }
              metric wins { add r in t amount r.won by g = r.g }
              metric stakes { add r in t amount r.staked by g = r.g }
              metric payout = wins / stakes"""
    definition = select(bizsem.load_policy(write(tmp_path, "p.bz", text)), Overrides("payout", by=["g"]))
    cells = [(1, 3, 10), (2, -(10**9), Fraction(1, 10**6)), (2, 5, -7)]
    ledger = {"t": [{"id": at, "g": g, "won": won, "staked": staked} for at, (g, won, staked) in enumerate(cells)]}
    with Engine(Limits()) as engine:
        engine.use(definition.schema)
        sql = "SELECT g, sum(won) / sum(staked) * CASE WHEN g = 1 THEN 1.000000001 ELSE 1 END FROM t GROUP BY g"
        with_a_detour = "SELECT g, sum(won) / sum(staked) + (g = 1)::INT * 0.001 FROM t GROUP BY g"
        for text in (sql, with_a_detour):
            trial = Candidate(Source("q", text), MetricQuestion(definition), engine).alone(ledger)
            assert trial.comparison.differing == ((1,),)


@pytest.mark.slow
def test_single_precision_is_noise_in_a_quotient_but_not_in_a_total(policy):
    rows = f"FROM trades WHERE {MARCH} GROUP BY 1"
    share = bizsem.check(sql=f"SELECT desk, count(*)::FLOAT / sum(lots) {rows}", policy=policy, metric="deal_share")
    total = bizsem.check(sql=f"SELECT desk, sum(net::FLOAT) {rows}", policy=policy, metric="profit")
    assert [each.results[0].verdict for each in (share, total)] == ["agrees", "nonconforming"]


@pytest.mark.slow
def test_a_column_of_single_precision_has_its_own_noise(tmp_path):
    text = 'table t { id int key  kg float in 0..500 declared "REAL" }  metric load { add r in t amount r.kg }'
    queries = {sql: f"SELECT {sql} FROM t" for sql in ("sum(kg)", "sum(kg) * 1.001")}
    found = bizsem.check(sql=queries, policy=write(tmp_path, "p.bz", text)).results
    assert [result.verdict for result in found] == ["agrees", "nonconforming"]


@pytest.mark.slow
def test_real_data_gets_the_same_allowance(policy, tmp_path):
    pick = random.Random(5)
    rows = [row for _ in range(60) for row in drawn(pick)["trades"]]
    with (tmp_path / "trades.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        for number, row in enumerate(rows):
            amounts = {name: format_number(row[name]) for name in ("gain", "cost", "net")}
            writer.writerow(row | amounts | {"id": number})
    for metric in ("profit", "spread", "deal_share"):
        right = [sql for name, sql in RIGHT if name == metric]
        queries = {sql: sql for sql in [*right, f"SELECT desk, v * 1.000001 FROM ({right[0]})"]}
        report = bizsem.check(sql=queries, policy=policy, metric=metric, data=tmp_path, ledgers=1)
        assert [result.on_data["agrees"] for result in report.results] == [*[True] * len(right), False]


SCHEMA = "CREATE TABLE readings (id INT PRIMARY KEY, at_ms BIGINT NOT NULL, up DOUBLE NOT NULL, down DOUBLE NOT NULL)"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("gold", "candidate", "verdict"),
    [
        ("sum(up * 0.1 - down * 0.1)", "sum(up) * 0.1 - sum(down) * 0.1", "agrees"),
        ("sum(up / 3 + down / 3 - up / 3)", "sum(down) / 3", "agrees"),
        ("count(*) / 7", "count(*)::REAL / 7", "agrees"),
        ("avg(up) / 1e12", "avg(up) / 2e12", "nonconforming"),
        ("avg(up / 7)", "round(avg(up / 7), 8)", "nonconforming"),
        ("avg(at_ms + 1.7e12)", "avg(at_ms + 1.7e12) + 1", "nonconforming"),
    ],
)
def test_compare_follows_the_same_rule(tmp_path, gold, candidate, verdict):
    schema = write(tmp_path, "schema.sql", SCHEMA)
    gold, candidate = (
        write(tmp_path, f"{n}.sql", f"SELECT {v} FROM readings") for n, v in enumerate([gold, candidate])
    )
    assert bizsem.compare(gold, candidate, schema=schema).verdict == verdict
