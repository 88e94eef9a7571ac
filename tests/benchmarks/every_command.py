"""Time every command on small and ten times larger inputs, and print a Markdown table in start-up floors.

    python tests/benchmarks/every_command.py [COMMAND ...] [--seed 1] [--repeats 3] [--keep FOLDER]

docs/reference/measurements.md gives the method. It exits 1 if a run gives an unexpected verdict, or does not end.
"""

import argparse
import contextlib
import itertools
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from command_cases import CASES, helper

import bizsem

FLOOR = "import duckdb, sqlglot, lark, rich.console; duckdb.connect().execute('select 1')"
GROWTH = 10
MOST_SECONDS = 60
ENOUGH_SECONDS = 1  # a measurement is repeated only until it has taken this long


class Unexpected(Exception):
    """A run whose time would mean nothing."""


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def floor():
    return timed(lambda: subprocess.run([sys.executable, "-c", FLOOR], check=True))


def run_command(command, size, exit_codes):
    words = shlex.split(command.format(n=size))
    arguments = [str(each) for word in words for each in (sorted(Path().glob(word)) if "*" in word else [word])]
    try:
        done = subprocess.run(
            [sys.executable, "-m", "bizsem", *arguments], input="", capture_output=True, text=True, timeout=MOST_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise Unexpected(f"over {MOST_SECONDS} s") from None
    if done.returncode not in exit_codes:
        print(f"{command}, at {size}:\n{done.stdout[-1500:]}{done.stderr}", file=sys.stderr)
        raise Unexpected(f"exit {done.returncode}")


def reword_queries():
    """So that a result which is kept under a query's text cannot stand in for the work."""
    for path in Path().rglob("*.sql"):
        if path.name != "schema.sql":
            path.write_text(path.read_text(encoding="utf-8") + "\n-- again", encoding="utf-8")


class Bench:
    def __init__(self, root, seed, repeats):
        self._root, self._seed, self._repeats = root, seed, repeats
        self._numbers = itertools.count()
        self._folders = {}  # by inputs, size and the commands that have run there

    def _median(self, measure):
        times = []
        while len(times) < self._repeats and sum(times) < ENOUGH_SECONDS:
            times.append(measure())
        return statistics.median(times)

    @contextlib.contextmanager
    def _in_a_copy(self, case, size, commands):
        """Of the inputs as the commands leave them, with an empty cache."""
        folder = self._root / f"{next(self._numbers)}-{case.name.replace(' ', '-')}-{size}"
        if commands is None:
            folder.mkdir()
        else:
            shutil.copytree(self._inputs(case, size, commands), folder)
        os.environ["BIZSEM_CACHE_DIR"] = f"{folder}.cache"
        with contextlib.chdir(folder):
            yield folder

    def _inputs(self, case, size, commands):
        key = case.inputs, size, commands
        if key not in self._folders:
            with self._in_a_copy(case, size, commands[:-1] if commands else None) as folder:
                if commands:
                    run_command(commands[-1], size, (0, 1))
                else:
                    case.inputs(self._seed, size)
            self._folders[key] = folder
        return self._folders[key]

    def command_line(self, case, size):
        def once():
            with self._in_a_copy(case, size, case.before) as folder:
                seconds = timed(lambda: run_command(case.command, size, [case.exit_code]))
            self._folders[case.inputs, size, (*case.before, case.command)] = folder
            return seconds

        return self._median(once)

    def _again(self, call):
        """After a first call, which warms what can be kept."""

        def once():
            reword_queries()
            return timed(call)

        call()
        return self._median(once)

    def session(self, case, size):
        def call():
            if (code := getattr(case.api(session), "exit_code", 0)) != case.exit_code:
                raise Unexpected(f"exit {code}")

        with self._in_a_copy(case, size, case.before), bizsem.Session() as session:
            return self._again(call)

    def server(self, case, size):
        def call():
            for tool, arguments in case.tools():
                if agent.ask(tool, **arguments).get("verdict") == "unresolved":
                    raise Unexpected("unresolved")

        agent_in = helper("app/mcp_server/agents").agent_in
        with self._in_a_copy(case, size, case.before) as folder, agent_in(folder, *case.server.split()) as agent:
            try:
                return self._again(call)
            except Unexpected as error:  # the client would wrap it in a group
                fault = error
        raise fault


def row_of(case, bench):
    """Its cells, and whether every run was as expected."""
    sizes, before = (case.small, case.small * GROWTH), floor()
    ways = [bench.command_line, case.api and bench.session, case.tools and bench.server]
    measured = []
    try:
        for way in ways:
            measured.append(way and [way(case, size) for size in sizes])
        fault = []
    except Unexpected as error:
        fault = [f"**{error}**"]
    unit = (before + floor()) / 2
    cells = [
        f"{each[0] / unit:.2f} | {each[1] / unit:.2f} | {each[1] / each[0]:.1f}" if each else " | | "
        for each in measured
    ]
    return [f"`{case.name}`", f"{case.grows}: {sizes[0]:,}, {sizes[1]:,}", *cells, *fault], not fault


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("commands", nargs="*", metavar="COMMAND", help="only these, as in check or 'study run'")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3, help="of a quick run; the median counts")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="a new folder in which to leave the inputs")
    options = parser.parse_args(arguments)
    cases = [case for case in CASES if case.name in options.commands or not options.commands]
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    start, are_sound = time.perf_counter(), []
    ways = " | ".join(f"{way}, small | large | growth" for way in ("CLI", "API", "MCP"))
    print(f"| command | input: small, large | {ways} |\n" + "| --- " * 11 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        root = (options.keep or Path(scratch, "inputs")).resolve()
        root.mkdir()
        bench = Bench(root, options.seed, options.repeats)
        for case in cases:
            cells, is_sound = row_of(case, bench)
            print(" ".join(f"| {' | '.join(cells)} |".split()), flush=True)
            are_sound.append(is_sound)
    unit = statistics.median(floor() for _ in range(3))
    print(f"\nA floor is {unit:.2f} s. The run took {time.perf_counter() - start:.0f} s.")
    return int(not all(are_sound))


if __name__ == "__main__":
    sys.exit(main())
