"""`bizsem diff`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

from bizsem.app import api
from bizsem.app.cli import flags
from bizsem.app.cli.eval import add_data_flags, tables_options
from bizsem.base.terminal import Line, progress_bar, show
from bizsem.warehouse.data import ServerOptions


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD.bz", help="the earlier policy")
    parser.add_argument("new", metavar="NEW.bz", help="the later policy; its request is used")
    flags.add_request(parser, revision=False)
    add_data_flags(parser, server=True)
    flags.add_output(parser)


def run(options: Namespace) -> int:
    real = tables_options(options)
    data: dict[str, Any] = (
        {"engine": options.engine, "check_rules": real.check_rules}
        if isinstance(real, ServerOptions)
        else flags.data(real)
    )
    with progress_bar("Comparing"):
        result = api.diff(options.old, options.new, **flags.request(options), **data)
    if options.format == "json":
        flags.print_json(result.to_json())
    else:
        from bizsem.app.report.changes import changes_report

        show(changes_report(result._difference, options.verbose))
        if result._totals:
            from bizsem.app.report.data import totals_report

            show([Line(), *totals_report(result._totals)])
    return 0
