"""`bizsem replay`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from bizsem.app import api
from bizsem.app.cli import flags
from bizsem.base.terminal import progress_bar, show


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "exits 0 if its verdicts reproduce, and 1 if not"
    parser.add_argument("file", metavar="FILE", help="written by check --evidence")
    parser.add_argument("--engine", metavar="ENGINE", help="the server's URL, or duckdb to translate (as recorded)")
    flags.add_limits(parser)
    flags.add_output(parser, verbose=False)


def run(options: Namespace) -> int:
    with progress_bar("Replaying"):
        result = api.replay(options.file, engine=options.engine, timeout=options.timeout, memory=options.memory)
    if options.format == "json":
        flags.print_json(result.to_json())
    else:
        from bizsem.app.report.findings import replay_report

        show(replay_report(options.file, result._outcome))
    return 0 if result.reproduced else 1
