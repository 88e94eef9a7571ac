"""`bizsem check`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import fields
from pathlib import Path

from bizsem.app import api
from bizsem.app.api.options import Options
from bizsem.app.api.params import from_flags
from bizsem.app.api.queries import STANDARD_INPUT
from bizsem.app.api.running import MOST_USUAL_JOBS
from bizsem.app.cli import USAGE_ERROR, flags, outputs
from bizsem.app.cli.eval import add_data_flags, data_options
from bizsem.base.diagnostics import BizsemError, usage_error
from bizsem.base.terminal import progress_bar

_EXIT_CODES = """exit codes:
  0  every query agrees on the ledgers tried
  1  a query is nonconforming
  2  a usage or policy error
  3  a query is unresolved, and none is nonconforming
  4  an internal error"""


def configure(parser: ArgumentParser) -> None:
    """A flag named after a field of `Options` reaches the API by that name."""
    parser.epilog = _EXIT_CODES
    parser.add_argument(
        "queries",
        nargs="*",
        metavar="QUERY",
        help="SQL files, folders of them, or - for standard input",
    )
    parser.add_argument("-p", "--policy", metavar="FILE", help="the policy to check against (each query's binding)")
    parser.add_argument("--config", metavar="FILE", help="the project's file (the nearest bizsem.toml)")
    dbt = parser.add_argument_group("dbt")
    dbt.add_argument("--dbt", metavar="FOLDER", help="dbt's target folder, with manifest.json")
    dbt.add_argument("--select", action="append", default=[], metavar="MODEL", help="a model to check; may be repeated")
    flags.add_target(parser)
    add_data_flags(parser)
    flags.add_reading(flags.add_request(parser))
    depth = parser.add_argument_group("how far to go")
    depth.add_argument("--ledgers", type=int, metavar="N", help="try only the suite's first N ledgers")
    depth.add_argument(
        "--bound", type=int, metavar="N", help="seek a proof for up to N rows a table (2 to 5); 0 for none"
    )
    depth.add_argument("--require-proof", action="store_true", default=None, help="exit 3 on an unproved agreement")
    depth.add_argument("--all-faults", action="store_true", default=None, help="go on after a query's first fault")
    limits = flags.add_limits(parser, "for each run of a query (10), and for its proof (a fixed, short effort)")
    limits.add_argument(
        "--jobs", type=int, metavar="N", help=f"queries to check at once (one a core, up to {MOST_USUAL_JOBS})"
    )
    flags.add_scheduler(limits)
    parser.set_defaults(timeout=None, memory=None, accept=None)  # so that a binding's own limits count
    outputs.configure(parser)


def run(options: Namespace) -> int:
    return run_as(api.check, options)


def run_as(command: Callable[..., api.Report], options: Namespace) -> int:
    try:
        outputs.check_files(options)
        report = _check(options, command)
        outputs.write_files(report, options)
    except BizsemError as error:
        if options.format != "github":
            raise
        outputs.annotate(error)
        return USAGE_ERROR
    outputs.print_report(report, options)
    return report.exit_code


def _check(options: Namespace, command: Callable[..., api.Report]) -> api.Report:
    config, queries = _project_file(options), options.queries
    is_piped = sys.stdin is not None and not sys.stdin.isatty()
    # In a project, standard input is read only on request: in CI it is often a pipe that never closes.
    if is_piped and not (config or queries or options.select or options.dbt):
        queries = [STANDARD_INPUT]
    given = {field.name: getattr(options, field.name) for field in fields(Options)} | flags.data(data_options(options))
    given["params"] = from_flags(options.params)
    given["discreet"] = options.format in outputs.CI_FORMATS
    is_typed = STANDARD_INPUT in queries and not is_piped  # a bar would draw over the typing
    with nullcontext() if is_typed else progress_bar("Reading the policy") as progress:
        return command(queries, options.policy, select=options.select, config=config, **given, progress=progress)


def _project_file(options: Namespace) -> Path | None:
    """A check that names both its queries and its policy does not depend on the folder it runs in."""
    if options.config is not None:
        return Path(options.config)
    if options.policy is not None and (options.queries or options.select):
        return None
    from bizsem.warehouse.project import find_project

    found = find_project()
    if found is None and options.policy is None:
        raise usage_error("there is no policy to check against", "pass --policy FILE, or bind queries in a bizsem.toml")
    return found
