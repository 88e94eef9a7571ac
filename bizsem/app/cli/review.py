"""`bizsem review`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from bizsem.app import api
from bizsem.app.cli import flags
from bizsem.base.terminal import progress_bar, show
from bizsem.warehouse.data.options import DATE_ORDERS, DECIMAL_MARKS

_EXIT_CODES = """exit codes:
  0  no existing model can change, or no change was found
  1  a column or the rows of a model can change, or one is removed
  2  a usage or policy error
  3  no change was shown, but some model has no verdict
  4  an internal error"""
CONDITIONS = ("dialect", "today", "session_zone", "bound", "timeout", "memory")


def configure(parser: ArgumentParser) -> None:
    parser.epilog = _EXIT_CODES
    parser.add_argument("base", metavar="BASE", help="dbt's target folder before the change")
    parser.add_argument("new", metavar="NEW", help="dbt's target folder after it")
    parser.add_argument("-p", "--policy", metavar="FILE", help="also say which of its metrics move")
    add_selection(parser)
    parser.add_argument("--exclude", action="append", default=[], metavar="SELECTOR", help="leave these models out")
    add_conditions(parser)
    parser.add_argument("-j", "--jobs", type=int, metavar="N", help="processes (one for each core, up to 4)")
    flags.add_scheduler(parser)
    real = parser.add_argument_group("real data (it is only read, and only counts are shown)")
    real.add_argument("--data", metavar="PATH", help="the sources: a DuckDB or SQLite file, or CSV or Parquet files")
    real.add_argument("--date-order", choices=DATE_ORDERS, help="how to read 01/02/2026, if a file does not show")
    real.add_argument("--decimal", choices=DECIMAL_MARKS, help="the decimal mark, if a file does not show")
    flags.add_output(parser, formats=("text", "json", "markdown"))


def add_selection(parser: ArgumentParser) -> None:
    meaning = "only these models, as in +orders or tag:finance; may be repeated"
    parser.add_argument("-s", "--select", action="append", default=[], metavar="SELECTOR", help=meaning)


def add_conditions(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("how the models run")
    group.add_argument("--dialect", metavar="NAME", help="what they are written in (the adapter's)")
    group.add_argument("--today", metavar="DATE", help="what their clock reads (2026-06-30)")
    flags.add_session_zone(group)
    group.add_argument("--bound", type=int, metavar="N", help="seek a proof for up to N rows a table (2); 0 for none")
    flags.add_limits(parser, "for each run of a query (10), and for a proof (a fixed, short effort)")
    parser.set_defaults(timeout=None)


def run(options: Namespace) -> int:
    passed_on = (*CONDITIONS, "select", "exclude", "jobs", "scheduler", "data", "date_order", "decimal")
    given = {name: getattr(options, name) for name in passed_on}
    with progress_bar("Reading the projects") as progress:
        review = api.review(options.base, options.new, options.policy, progress=progress, **given)
    if options.format == "json":
        flags.print_json(review.to_json())
    elif options.format == "markdown":
        from bizsem.app.report.review_comment import review_comment

        flags.print_source(review_comment(review._found, options.verbose))
    else:
        from bizsem.app.report.reviews import review_report

        show(review_report(review._found, options.verbose))
    return review.exit_code
