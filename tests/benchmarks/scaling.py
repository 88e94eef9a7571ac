"""Times one query on many ledgers against reloading the tables for each, and `bizsem check` on many queries.

    python tests/benchmarks/scaling.py [--ledgers 400] [--queries 100 300 1000]

Exits 1 if a target is missed.
"""

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

import psutil
from mutation_cases import CASES
from mutation_operators import mutants

from bizsem.base.diagnostics import Source
from bizsem.engines import Engine, Limits
from bizsem.evidence.trials import MetricQuestion
from bizsem.ir.ledger import row_count
from bizsem.search.ledgers.roles import Roles
from bizsem.search.ledgers.suite import suite_for

CASE = CASES[0]
LEAST_SPEED_UP, MOST_GROWTH = 30, 1.25
REPEATS = 3
WHOLE_SUITE = "1000000"  # as --ledgers, it leaves out the later stages, which are what a right query spends most on


def timed(work, *arguments):
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def speed_up(engine, name, sql, ledgers):
    """Both sides call one open database in the engine's worker, and neither compares with the reference."""
    query = engine.prepare(Source(name, sql), MetricQuestion(CASE.definition).clock)
    runs = []
    for _ in range(REPEATS):  # in turns, so that a busy machine slows all alike
        unseen = list(ledgers)  # the engine loads a list once
        loading, _ = timed(engine.run_batch, query, unseen, "suite")
        loaded, together = timed(engine.run_batch, query, unseen, "suite")
        reloading, apart = timed(lambda: [engine.run_alone(query, ledger) for ledger in ledgers])
        if together != apart:
            sys.exit(f"{name}: the batch and the single runs give different results")
        runs.append((reloading, loaded, loading))
    reloading, *batches = map(min, zip(*runs, strict=True))
    cells = (f"{seconds * 1000:.0f} ms | {reloading / seconds:.0f}" for seconds in batches)
    print(f"| {name} | {reloading * 1000:,.0f} ms | {' | '.join(cells)} |")
    return reloading / batches[0]


def batches_are_fast(suite, count):
    ledgers = list(islice(cycle(suite), count))
    print(f"{count} ledgers, {sum(map(row_count, ledgers)):,} rows; the quickest of {REPEATS} runs\n")
    print("| query | reloading for each | a loaded batch | ratio | with its loading | ratio |\n" + "| --- " * 6 + "|")
    with Engine(Limits()) as engine:
        engine.use(CASE.definition.schema)
        return min(speed_up(engine, *query, ledgers) for query in CASE.right_queries.items()) >= LEAST_SPEED_UP


def write_queries(folder, count):
    """Four right ones to each with a filter dropped, so that a fifth of the verdicts need a shrunk witness."""
    right = list(CASE.right_queries.values())
    faults = (mutant for sql in right for mutant in mutants(sql, CASE.definition.schema, 2, seed=1))
    wrong, right = cycle([mutant.sql for mutant in faults if mutant.operator == "dropped filter"]), cycle(right)
    for number in range(count):
        (folder / f"{number:04}.sql").write_text(f"-- query {number}\n{next(right if number % 5 else wrong)}")


def run_check(count):
    """Seconds, the peak of the megabytes that the command and its worker hold together, and the verdicts."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        write_queries(Path(folder), count)
        flags = ["--policy", CASE.policy, "--ledgers", WHOLE_SUITE, "--jobs", "1", "--format", "json"]
        start, peak = time.perf_counter(), 0
        with subprocess.Popen([sys.executable, "-m", "bizsem", "check", folder, *flags], stdout=output) as command:
            while command.poll() is None:
                peak = max(peak, resident_bytes(command.pid))
                time.sleep(0.05)
        seconds = time.perf_counter() - start
        output.seek(0)
        return seconds, peak / 2**20, Counter(result["verdict"] for result in json.load(output)["results"])


def resident_bytes(pid):
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        return sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
    return 0


def growth_is_linear(counts):
    print("\n| queries | agree | nonconforming | seconds | ms a query | peak MB |\n" + "| --- " * 6 + "|")
    costs = []
    for count in counts:
        seconds, megabytes, verdicts = run_check(count)
        costs.append((seconds / count, megabytes / count))
        cells = f"{verdicts['agrees']} | {verdicts['nonconforming']} | {seconds:.1f} | {seconds / count * 1000:.0f}"
        print(f"| {count:,} | {cells} | {megabytes:.0f} |", flush=True)
    return all(last <= MOST_GROWTH * first for first, last in zip(costs[0], costs[-1], strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--ledgers", type=int, default=400)
    parser.add_argument("--queries", type=int, nargs="*", default=[100, 300, 1000])
    options = parser.parse_args()
    suite = suite_for(Roles(CASE.definition), lambda *_: None)  # which also warms the cache for the command
    met = [batches_are_fast(suite.ledgers, options.ledgers), not options.queries or growth_is_linear(options.queries)]
    targets = f"a loaded batch {LEAST_SPEED_UP} times faster, a query's cost growing at most {MOST_GROWTH} times"
    print(f"\nTargets ({targets}): {'met' if all(met) else 'missed'}")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
