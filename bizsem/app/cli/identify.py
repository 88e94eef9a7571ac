"""`bizsem identify`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from bizsem.app.api.options import Options, limits
from bizsem.app.api.params import from_flags
from bizsem.app.api.queries import Query, gather
from bizsem.app.api.running import MOST_USUAL_JOBS, usual_jobs
from bizsem.app.cli import flags
from bizsem.app.report.readings import identify_report
from bizsem.base.diagnostics import QueryError, UsageError, usage_error
from bizsem.base.pool import ProcessPool
from bizsem.base.terminal import Line, progress_bar, show
from bizsem.base.values import listed
from bizsem.clarify.drafts import Destination, Draft, check_destinations, draft
from bizsem.engines import open_engine, target_of
from bizsem.evidence.json_forms import Json
from bizsem.language.compile import Overrides, load
from bizsem.search.identify import Identifier, identify_all
from bizsem.search.readings.completion import Readings
from bizsem.search.readings.identification import Identification, Match, disagreements, exit_code
from bizsem.search.settings import trimmed

_TITLE = "Identifying queries"
_QUERIES_A_JOB = 2  # a process takes about as long to start as one query does
_EXIT_CODES = """exit codes:
  0  every query follows a reading, whether or not the same one
  1  a query matches no reading
  2  a usage or policy error, or --out without one reading to write
  3  a query is unresolved, and the others follow a reading
  4  an internal error"""


def configure(parser: ArgumentParser) -> None:
    parser.epilog = _EXIT_CODES
    parser.add_argument(
        "queries", nargs="+", metavar="QUERY", help="SQL files, folders of them, or - for standard input"
    )
    parser.add_argument("-p", "--policy", required=True, metavar="FILE", help="the metric; it needs no revision")
    flags.add_target(parser)
    flags.add_reading(flags.add_request(parser))
    group = flags.add_limits(parser)
    group.add_argument(
        "--bound", type=int, metavar="N", help="seek a proof for up to N rows a table (2 to 5); 0 for none"
    )
    group.add_argument("--jobs", type=int, metavar="N", help=f"queries at once (one a core, up to {MOST_USUAL_JOBS})")
    output = flags.add_output(parser)
    output.add_argument("-o", "--out", type=Path, metavar="FILE", help="write the reading as a revision")
    output.add_argument("--force", action="store_true", help="overwrite that file")


def run(options: Namespace) -> int:
    readings = Readings(load(Path(options.policy), unfinished=True), Overrides(**flags.request(options)))
    queries = gather(options.queries)
    check_destinations(readings, [options.out], options.force, [each.file for each in queries if each.file])
    results, disputed, engine = _identify(readings, queries, options)
    refusal = _refusal(results, disputed, options.out) if options.out else None
    made = _write(readings, results, options.out, options.force) if options.out and not refusal else None
    if options.format == "json":
        from bizsem.clarify.documents import about  # it brings the whole questionnaire

        found = {"engine": engine, "results": [each.to_json() for each in results], "disagreements": disputed}
        flags.print_json({**about(readings), **found, "written": str(options.out) if made else None})
    else:
        report = identify_report(results, disputed, options.verbose)
        show([*report, Line(), *_receipt(made, results, options.out)] if made else report)
    if refusal:
        raise refusal
    return exit_code(results)


def _identify(
    readings: Readings, queries: Sequence[Query], options: Namespace
) -> tuple[list[Identification], list[str], Json]:
    """Also gives the choices that they disagree on, and where they ran."""
    depth, target = Options(bound=options.bound, jobs=options.jobs).depth, target_of(options.dialect, options.engine)
    given = {name: getattr(options, name) for name in ("today", "value", "date_column", "session_zone")}
    question = Options(**given, params=from_flags(options.params)).question_about(readings.definition(readings.usual))
    sources = [query.source for query in queries if not query.problem]
    jobs = max(1, min(usual_jobs(target, options.jobs), len(sources) // _QUERIES_A_JOB))
    engine = open_engine(target, limits(options.timeout, options.memory))
    with engine, ProcessPool(jobs) as pool, progress_bar() as progress:
        pool.start_helpers()
        identifier, done = Identifier(readings, question, engine, depth, progress), count(1)
        try:
            engine.use(readings.policy.schema)
            used = engine.to_json()
        except QueryError as error:
            raise UsageError(*error.diagnostics) from None
        progress(_TITLE, 0, len(sources))
        found = iter(identify_all(identifier, sources, pool, lambda: progress(_TITLE, next(done), len(sources))))
        results = [
            identifier.unresolved(each.source, each.problem) if each.problem else next(found) for each in queries
        ]
        return results, disagreements(results, identifier.distinguisher), used


def _refusal(results: Sequence[Identification], disputed: Sequence[str], out: Path) -> UsageError | None:
    if stray := next((each for each in results if each.match != Match.FOLLOWS), None):
        return usage_error(f"{out} was not written: no reading was found for {stray.finding.source.name}")
    hint = "name only the query whose reading it should have"
    return usage_error(f"{out} was not written: the queries disagree on {listed(disputed)}", hint) if disputed else None


def _write(readings: Readings, results: Sequence[Identification], out: Path, force: bool) -> Draft:
    result = min(results, key=lambda each: len(each.undetermined))
    made = draft(
        readings, trimmed(readings.metric, result.definition.settings, {*result.determined, *readings.signed}), out
    )
    Destination(out, force=force).write(readings, made)
    return made


def _receipt(made: Draft, results: Sequence[Identification], out: Path) -> list[Line]:
    guessed = [name for name in made.definition.settings if all(name in each.undetermined for each in results)]
    caution = f"No query determines {listed(guessed)}: the file has a value that fits, which is yours to confirm."
    return [Line(f"Wrote {made.definition.title} to {out}.", "bold"), *[Line(caution, "yellow")] * bool(guessed)]
