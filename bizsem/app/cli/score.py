"""`bizsem score`."""

from __future__ import annotations

import contextlib
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from bizsem.app.cli import flags
from bizsem.app.cli.models import add_model, command_named, model_named
from bizsem.base.diagnostics import usage_error
from bizsem.base.terminal import progress_bar, show
from bizsem.base.values import plural

if TYPE_CHECKING:
    from bizsem.base.executors import Executor
    from bizsem.research.scoring.judging import Settings
    from bizsem.research.scoring.records import ListedRecord
    from bizsem.research.scoring.resuming import Resumable
    from bizsem.research.scoring.running import Scores

NOTHING_SCORED = 3
_SECONDS_BETWEEN_LINES = 10
_DONE = {"Resolving": "Resolved", "Scoring": "Scored"}
_EXIT_CODES = """exit codes:
  0  the bank was scored, whatever the scores
  2  a usage error
  3  every question was flagged, so nothing was scored
  4  an internal error"""


def configure(parser: ArgumentParser) -> None:
    parser.epilog = _EXIT_CODES
    bank = "JSON or JSON Lines, a gold file of Spider or BIRD, tasks of ARCS, or its folder"
    parser.add_argument("bank", type=flags.path, metavar="BANK", help=bank)
    data = "a database or a folder of them, which is only read (beside the bank)"
    parser.add_argument("--data", type=flags.path, metavar="PATH", help=data)
    parser.add_argument(
        "--predictions", type=flags.path, metavar="FILE", help="predicted SQL, if the bank does not hold it"
    )
    parser.add_argument(
        "--schema", type=flags.path, metavar="FILE", help="DDL that says which rows are legal (the database's)"
    )
    parser.add_argument("--dialect", metavar="NAME", help="for records that name none (the database's own)")
    parser.add_argument("--sets", action="store_true", help="compare results as sets, as BIRD does")
    parser.add_argument("--today", metavar="DATE", help="what the queries' clock reads")
    flags.add_session_zone(parser)
    ambiguous = parser.add_argument_group("ambiguous tasks")
    ambiguous.add_argument("--system", metavar="WORDS", help="a program to score, which may ask the simulated user")
    ambiguous.add_argument(
        "--disambiguated", type=flags.path, metavar="FILE", help="the system's queries once told the intended readings"
    )
    add_model(parser, "a model for the simulated user, which free-text questions need")
    limits = flags.add_limits(parser)
    limits.add_argument(
        "--bound", type=int, metavar="N", help="seek a proof for up to N rows a table (2 to 5); 0 for none"
    )
    limits.add_argument("--jobs", type=int, metavar="N", help="questions to score at once (one a core)")
    flags.add_scheduler(limits)
    output = flags.add_output(parser, verbose=False)
    output.add_argument("-v", "--verbose", action="store_true", help="show every witness, failure and flag")
    output.add_argument("--regression", action="store_true", help="fit execution match to what makes questions hard")
    output.add_argument(
        "--rows", type=flags.path, metavar="FILE", help="write a row for each question, as .csv or .jsonl"
    )
    output.add_argument("--evidence", type=flags.path, metavar="FOLDER", help="write each witness for `bizsem replay`")


def run(options: Namespace) -> int:
    from bizsem.research.ambiguity.banks import ambiguous_records
    from bizsem.research.scoring import exports
    from bizsem.research.scoring.layout import gold_file
    from bizsem.research.scoring.regression import require_library
    from bizsem.sql.dialects import dialect_named

    settings, dialect = _settings(options), None if options.dialect is None else dialect_named(options.dialect).name
    if options.rows:
        exports.check_export(options.rows)
    if options.evidence:
        exports.check_evidence_folder(options.evidence)
    if options.regression:
        require_library()
    file = gold_file(options.bank)
    records = ambiguous_records(file)
    with contextlib.ExitStack() as stack:
        finish = _Finisher(options, stack)
        if records is None:
            scores = _plain_scores(file, options, settings, dialect, finish)
        else:
            scores = _ambiguous_scores(file, records, options, settings, dialect, finish)
    if options.evidence:
        scores = replace(scores, rows=exports.write_evidence(scores.rows, options.evidence))
    if options.rows:
        exports.export_rows(scores.rows, options.rows)
    _report(scores, options, is_ambiguous=records is not None)
    is_scored = any(not row.score.outcome.is_flagged or row.more.get("lists_points") for row in scores.rows)
    return 0 if is_scored else NOTHING_SCORED


def _plain_scores(file: Path, options: Namespace, settings: Settings, dialect: str | None, finish: _Finisher) -> Scores:
    from bizsem.research.scoring.layout import open_bank
    from bizsem.research.scoring.running import Run

    bank = open_bank(file, options.predictions, options.data)
    if options.system is not None or options.disambiguated or model_named(options):
        message = f"{file} has no ambiguous tasks, so there is no user to simulate"
        raise usage_error(message, "--system, --disambiguated and a model are for banks in ARCS's format")
    work = Run(bank, settings, dialect, options.schema)
    finish(work, "Scoring")
    return work.scores()


def _ambiguous_scores(
    file: Path,
    records: Sequence[ListedRecord],
    options: Namespace,
    settings: Settings,
    dialect: str | None,
    finish: _Finisher,
) -> Scores:
    from bizsem.research.ambiguity.banks import open_tasks
    from bizsem.research.ambiguity.resolving import Parties
    from bizsem.research.ambiguity.running import AmbiguousRun
    from bizsem.research.study.producers import asking

    system = None if options.system is None else command_named("--system", options.system, options)
    if system and options.predictions:
        raise usage_error("--system and --predictions are two sources of outputs", "pass one of them")
    parties = Parties(system, model_named(options), Path.cwd())
    if parties.simulator:
        with asking(parties.simulator, parties.folder):  # so that a missing key or package stops the run now
            pass
    bank = open_tasks(file, records, options.predictions, options.disambiguated, options.data, system is not None)
    resolving = AmbiguousRun(bank, parties, settings, dialect, options.schema)
    finish(resolving, "Resolving")
    final = resolving.final_queries()
    finish(final, "Scoring")
    return resolving.scores(final.scores())


def _report(scores: Scores, options: Namespace, is_ambiguous: bool) -> None:
    from bizsem.research.ambiguity.summary import summarize_ambiguity
    from bizsem.research.reports.ambiguity import ambiguity_sections
    from bizsem.research.reports.scores import score_report
    from bizsem.research.scoring.regression import regression_of

    regression = regression_of([row.score for row in scores.rows]) if options.regression else None
    if options.format == "json":
        ambiguity = summarize_ambiguity(scores.rows) if is_ambiguous else None
        flags.print_json({**scores.to_json(), "ambiguity": ambiguity, "regression": regression and asdict(regression)})
    else:
        first = ambiguity_sections(scores.rows, options.verbose) if is_ambiguous else []
        show(score_report(scores, options.verbose, first, regression))


def _settings(options: Namespace) -> Settings:
    from bizsem.app.api.options import Options, limits, zone_named
    from bizsem.app.report.pairs import witness_lines
    from bizsem.evidence.pairs import USUAL_TODAY
    from bizsem.language.compile.selection import as_date
    from bizsem.research.scoring.judging import Settings

    depth = Options(bound=options.bound, jobs=options.jobs).depth
    today = USUAL_TODAY if options.today is None else as_date(options.today, "today")
    return Settings(
        limits(options.timeout, options.memory),
        depth,
        today,
        options.sets,
        witness_lines,
        zone_named(options.session_zone),
    )


class _Finisher:
    """Finishes each stage of a run. They share one executor, which starts only once there is work."""

    def __init__(self, options: Namespace, stack: contextlib.ExitStack) -> None:
        self._options, self._stack = options, stack

    @cached_property
    def _executor(self) -> Executor:
        from bizsem.base.executors import open_executor

        return self._stack.enter_context(open_executor(self._options.jobs, self._options.scheduler))

    def __call__(self, work: Resumable[Any, Any], stage: Literal["Resolving", "Scoring"]) -> None:
        done = _DONE[stage]
        if work.resumed:
            print(f"Resuming: {plural(work.resumed, 'question')} already {done.lower()}.", file=sys.stderr)
        if not work.pending:
            return
        try:
            executor = self._executor
            with _progress(stage) as progress:
                work.finish(executor, progress)
        except KeyboardInterrupt:
            print("Stopped. The same command resumes the run.", file=sys.stderr)
            raise


@contextlib.contextmanager
def _progress(stage: str) -> Iterator[Callable[[int, int], None]]:
    """A bar in a terminal, and a line now and then in a log."""
    due = time.monotonic() + _SECONDS_BETWEEN_LINES

    def log(done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            print(f"{_DONE[stage]} {done:,} of {total:,}.", file=sys.stderr, flush=True)
            due = time.monotonic() + _SECONDS_BETWEEN_LINES

    with progress_bar(stage) as bar:
        yield (lambda done, total: bar(stage, done, total)) if sys.stderr.isatty() else log
