"""`bizsem study`. Reporting and auditing must not load the solver, so the other two import what they need late."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from bizsem.app.cli import flags
from bizsem.app.cli.subcommands import Subcommands, add_executor
from bizsem.base.diagnostics import usage_error
from bizsem.base.executors import open_executor
from bizsem.base.files import check_writable, write_output
from bizsem.base.terminal import progress_bar, show
from bizsem.research.reports import study as words
from bizsem.research.reports.study_page import study_page
from bizsem.research.study import reporting
from bizsem.research.study.audit import audit_study
from bizsem.research.study.inputs import Inputs


def _configure_register(parser: ArgumentParser) -> None:
    parser.add_argument("protocol", metavar="PROTOCOL.toml", help="the families, producers, arms and analysis")
    parser.add_argument("--out", required=True, metavar="DIR", help="a new or empty folder for the study")
    add_executor(parser)
    flags.add_output(parser, verbose=False)


def _register(options: Namespace) -> int:
    from bizsem.research.study.registration import refuse_taken, register

    refuse_taken(folder := Path(options.out))
    with progress_bar("Reading the protocol") as progress, open_executor(options.jobs, options.scheduler) as executor:
        design = reporting.design(register(Inputs(Path(options.protocol)), folder, executor, progress))
    if options.format == "json":
        flags.print_json({"format": 1, "design": design})
    else:
        show(words.registration_report(options.out, design))
    return 0


def _add_study(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="made by bizsem study register")
    flags.add_output(parser, verbose=False)


def _configure_run(parser: ArgumentParser) -> None:
    _add_study(parser)
    meaning = "where a producer or the judge cannot be asked, record that and go on, instead of stopping"
    parser.add_argument("--record-failures", action="store_true", help=meaning)
    add_executor(parser)


def _run(options: Namespace) -> int:
    from bizsem.research.study.running import run_study

    with progress_bar("Reading the study") as progress:
        opening = open_executor(options.jobs, options.scheduler)
        report = reporting.report(run_study(Path(options.folder), opening, options.record_failures, progress))
    if options.format == "json":
        flags.print_json(
            {key: report[key] for key in ("format", "design", "results_digest", "cells", "incomplete_replies")}
        )
    else:
        show(words.run_report(options.folder, report))
    return 0


def _configure_report(parser: ArgumentParser) -> None:
    _add_study(parser)
    parser.add_argument("--html", metavar="FILE", help="also write the report as one page")
    meaning = "also compare two arms, post hoc; repeat it for more"
    parser.add_argument("--compare", nargs=2, action="append", default=[], metavar="ARM", help=meaning)


def _report(options: Namespace) -> int:
    folder = Path(options.folder)
    report = reporting.report(reporting.finished_study(folder), options.compare)
    if options.html is not None:
        check_writable(page := Path(options.html))
        if page.resolve().is_relative_to(folder.resolve()):
            raise usage_error(
                f"{page} is inside the study, whose audit would fail on an added file", "write it elsewhere"
            )
        write_output(page, study_page(report))
    if options.format == "json":
        flags.print_json(report)
    else:
        show(words.study_report(report))
    return 0


def _configure_audit(parser: ArgumentParser) -> None:
    parser.epilog = "exits 0 if the study passes, 1 with findings, and 3 if it is unfinished or could not be confirmed"
    _add_study(parser)
    parser.add_argument("--expect", metavar="DIGEST", help="the digest that was published")
    add_executor(parser)


def _audit(options: Namespace) -> int:
    with progress_bar("Auditing") as progress, open_executor(options.jobs, options.scheduler) as executor:
        audit = audit_study(Path(options.folder), options.expect, executor, progress)
    if options.format == "json":
        flags.print_json(audit.to_json())
    else:
        show(words.audit_report(options.folder, audit.to_json()))
    return audit.exit_code


_SUBCOMMANDS = Subcommands(
    register=("freeze a protocol, and print the digest to publish", _configure_register, _register),
    run=("collect the queries, label them, then run the arms; or resume", _configure_run, _run),
    report=("show a finished study's results", _configure_report, _report),
    audit=("check a study against its log, and run it again without the solver", _configure_audit, _audit),
)
configure, run = _SUBCOMMANDS.configure, _SUBCOMMANDS.run
