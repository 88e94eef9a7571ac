"""Times `bizsem eval` on Parquet against a hand-written DuckDB query, and reports its peak memory.

    python tests/benchmarks/eval_speed.py [--sales 1000000 10000000] [--repeats 5]

Exits 1 if the totals differ or a target is missed. It needs a Unix, for the memory of a child process.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from fractions import Fraction
from pathlib import Path

MOST_RATIO, MOST_MEGABYTES = 2, 2000
POLICY = Path(__file__).parents[2] / "policies" / "v1.bz"
REQUEST = ["--period", "2026", "--cutoff", "2027-01-15", "--by", "month,currency"]

# Legal data, but for ids above a million. They are BIGINT, as most exporters write them, so `eval` must also check that
# they fit the policy's int.
GENERATE = """
CREATE VIEW sales AS
SELECT i AS sale_id, (1 + hash(i, 1) % 500000)::BIGINT AS customer_id,
  DATE '2025-07-01' + (hash(i, 2) % 540)::INT AS sold_on, sold_on + (hash(i, 3) % 3)::INT AS recorded_on,
  ['completed', 'completed', 'shipped', 'pending', 'cancelled'][1 + (hash(i, 4) % 5)::INT] AS status,
  ['USD', 'EUR', 'GBP'][1 + (hash(i, 5) % 3)::INT] AS currency,
  (100 + hash(i, 6) % 99900)::BIGINT AS net_amount, net_amount // 5 AS tax_amount
FROM range(1, {sales} + 1) t(i);
COPY sales TO 'sales.parquet';
COPY (SELECT sale_id AS refund_id, sale_id, recorded_on + 9 AS posted_on, recorded_on + 10 AS recorded_on,
  net_amount // 2 AS net_amount, tax_amount // 2 AS tax_amount FROM sales WHERE sale_id % 10 = 0) TO 'refunds.parquet';
COPY (SELECT sale_id AS payment_id, sale_id, recorded_on AS paid_on, recorded_on, net_amount + tax_amount AS amount
  FROM sales) TO 'payments.parquet';
COPY (SELECT currency, DATE '2025-07-01' + d::INT AS rate_on,
  if(currency = 'USD', 1, 1 + (hash(currency, d) % 400000)::INT * 0.000001)::DECIMAL(12, 6) AS rate
  FROM range(600) t(d), unnest(['USD', 'EUR', 'GBP']) c(currency)) TO 'fx_rates.parquet';
"""
BY_HAND = """
SELECT strftime(month, '%Y-%m'), currency, SUM(amount) FROM (
  SELECT date_trunc('month', s.sold_on) AS month, s.currency, s.net_amount * f.rate AS amount
  FROM 'sales.parquet' s JOIN 'fx_rates.parquet' f ON f.currency = s.currency AND f.rate_on = s.sold_on
  WHERE s.status IN ('completed', 'shipped') AND s.recorded_on <= DATE '2027-01-15'
    AND s.sold_on >= DATE '2026-01-01' AND s.sold_on < DATE '2027-01-01'
  UNION ALL
  SELECT date_trunc('month', r.posted_on), s.currency, -r.net_amount * f.rate
  FROM 'refunds.parquet' r JOIN 'sales.parquet' s USING (sale_id)
  JOIN 'fx_rates.parquet' f ON f.currency = s.currency AND f.rate_on = s.sold_on
  WHERE s.status IN ('completed', 'shipped') AND r.recorded_on <= DATE '2027-01-15'
    AND s.recorded_on <= DATE '2027-01-15' AND r.posted_on >= DATE '2026-01-01' AND r.posted_on < DATE '2027-01-01'
) GROUP BY month, currency
"""
RUN_SQL = """
import duckdb, json, sys, time
db = duckdb.connect()
db.execute("SET enable_progress_bar = false")
start = time.perf_counter()
rows = db.execute(sys.argv[1]).fetchall()
print(json.dumps({"seconds": time.perf_counter() - start, "rows": rows}, default=str))
"""
RUN_LIBRARY = """
import json, pathlib, sys, time
import bizsem.warehouse.data.results, bizsem.warehouse.data.rules, bizsem.warehouse.data.totals
from bizsem.language.compile import Overrides, load, select
from bizsem.warehouse.data import DataOptions, evaluate_data
definition = select(load(pathlib.Path(sys.argv[1])), Overrides(None, None, *sys.argv[3::2]))
start = time.perf_counter()
evaluate_data(definition, DataOptions(pathlib.Path("."), check_rules=False))
print(json.dumps({"seconds": time.perf_counter() - start}))
"""


def python(folder, *arguments):
    """Seconds, peak megabytes, the JSON printed, and seconds of CPU."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], cwd=folder, stdout=subprocess.PIPE) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"a step failed: {arguments[:3]}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - start, megabytes, json.loads(output), usage.ru_utime + usage.ru_stime


def keep_bytecode(folder):
    """An installed package has its bytecode, which a checkout may not."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(Path(folder) / ".bytecode")


def measure(folder, sales, repeats):
    python(folder, "-c", RUN_SQL, GENERATE.format(sales=sales))
    command = ["-m", "bizsem", "eval", "--policy", POLICY, "--data", ".", *REQUEST, "--format", "json"]
    by_hand, ours, library = [], [], []
    for _ in range(repeats):  # in turns, so that a busy machine slows all alike
        by_hand.append(python(folder, "-c", RUN_SQL, BY_HAND))
        ours.append(python(folder, *command, "--no-rules"))
        library.append(python(folder, "-c", RUN_LIBRARY, POLICY, *REQUEST))
    wanted = {(month, currency): Fraction(value) for month, currency, value in by_hand[0][2]["rows"]}
    if {tuple(row["by"].values()): Fraction(row["value"]) for row in ours[0][2]["rows"]} != wanted:
        sys.exit("eval and the hand-written query give different totals")
    whole = [min(run[0] for run in runs) for runs in (ours, by_hand)]
    inner = [min(run[2]["seconds"] for run in runs) for runs in (library, by_hand)]
    peak = max(run[1] for run in ours)
    _, rule_peak, _, rule_seconds = python(folder, *command)
    print(f"{sales:,} sales")
    for what, (mine, theirs) in (("whole process", whole), ("without start-up", inner)):
        print(f"  {what:<17} eval {mine:.2f} s, by hand {theirs:.2f} s, ratio {mine / theirs:.2f}")
    print(f"  peak memory       {peak:,.0f} MB\n  with rule checks  {rule_seconds:.1f} s of CPU, {rule_peak:,.0f} MB")
    return whole[0] / whole[1] <= MOST_RATIO and max(peak, rule_peak) < MOST_MEGABYTES


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--sales", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--repeats", type=int, default=5, help="the quickest run counts")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        keep_bytecode(folder)
        met = [measure(folder, sales, options.repeats) for sales in options.sales]
    print(f"Targets (ratio at most {MOST_RATIO}, under {MOST_MEGABYTES:,} MB): {'met' if all(met) else 'missed'}")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
