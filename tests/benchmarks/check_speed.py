"""Time `check` and `identify` as whole commands, with an empty cache and a warm one, and print a Markdown table.

python tests/benchmarks/check_speed.py [--rounds N]
"""

import argparse
import os
import shutil
import statistics
import tempfile
from contextlib import chdir
from pathlib import Path

import wide_schema
from every_command import floor, reword_queries, run_command, timed

import bizsem

ROOT = Path(__file__).resolve().parents[2]
WORK = {  # a command, and its exit code
    "commerce, a stale query, with its reading and its place": ("check query.sql -p policies/v2.bz", 1),
    "commerce, ten such": ("check ten -p policies/v2.bz", 1),
    "commerce, a right query, with its proof": ("check query.sql -p policies/v1.bz", 0),
    "15 tables with 400 columns, a wrong query": ("check wrong.sql -p wide.bz", 1),
    "15 tables with 400 columns, a right query": ("check right.sql -p wide.bz", 0),
    "`identify` on four dashboards": ("identify clarify/dashboards -p clarify/bookings.bz", 1),
}


def write_inputs():
    shutil.copytree(ROOT / "policies", "policies")
    shutil.copytree(ROOT / "examples/clarify", "clarify")
    Path("ten").mkdir()
    for name in ("query.sql", *(f"ten/{number}.sql" for number in range(10))):
        shutil.copy(ROOT / "examples/revenue/query.sql", name)
    wide = {"wide.bz": wide_schema.METRIC, "right.sql": wide_schema.RIGHT, "wrong.sql": wide_schema.WRONG}
    for name, text in {**wide, "schema.sql": wide_schema.ddl()}.items():
        Path(name).write_text(text, encoding="utf-8")
    run_command("init schema.sql --out tables.bz", 0, [0])


def in_floors(command, exit_code):
    reword_queries()
    return timed(lambda: run_command(command, 0, [exit_code])) / floor()


def empty_then_warm(command, exit_code):
    os.environ["BIZSEM_CACHE_DIR"] = tempfile.mkdtemp(dir=".")
    return [in_floors(command, exit_code) for _ in range(2)]


def in_a_session(rounds):
    with bizsem.Session() as session:

        def refute():
            reword_queries()
            return timed(lambda: session.check("query.sql", "policies/v2.bz"))

        refute()
        return statistics.median(refute() / floor() for _ in range(rounds))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    print("| work | empty cache | warm cache |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write_inputs()
        for name, work in WORK.items():
            empty, warm = map(statistics.median, zip(*(empty_then_warm(*work) for _ in range(rounds)), strict=True))
            print(f"| {name} | {empty:.1f} | {warm:.1f} |", flush=True)
        print(f"| one more stale query in a running `Session` | | {in_a_session(rounds):.2f} |")


if __name__ == "__main__":
    main()
