"""From a ledger on which a query differs, or fails, to a witness that a person can read.

It assumes legal ledgers. Batches and translations only guide the shrinker: what it returns has passed the legality
check again, and has shown the fault in a run of its own on the real engine.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from bizsem.base.diagnostics import Code, QueryError
from bizsem.evidence.trials import Candidate, Contest, Trial, Tried
from bizsem.evidence.verdict import T
from bizsem.evidence.wording import about_a_refutation
from bizsem.ir.evaluate import violations
from bizsem.ir.ledger import Ledger, row_count
from bizsem.search.dialect_causes import dialect_causes
from bizsem.search.judge import J
from bizsem.search.ledgers.roles import ColumnRoles
from bizsem.search.shrink.shrinker import shrink

MOST_ROWS_SIFTED = 40


def smallest_witness(
    roles: ColumnRoles, contest: Contest[T], trials: Sequence[T], shows: Callable[[T], bool]
) -> T | None:
    """A shrunk trial that `shows` the fault, as one of `trials` must. None if no run alone repeats it."""
    start = min(filter(shows, trials), key=lambda trial: _clutter(roles, trial)).ledger
    for ledger in _shrunk(roles, contest, start, shows):
        if broken := next(violations(roles.schema, ledger), None):
            raise AssertionError(f"built an illegal ledger: {broken.what}")
        trial = contest.alone(ledger)
        if shows(trial):
            return trial
    return None


def _shrunk(roles: ColumnRoles, contest: Contest[T], start: Ledger, shows: Callable[[T], bool]) -> Iterator[Ledger]:
    quicker = quicker_guide(contest, start, shows)
    for guide in (quicker, contest) if quicker else (contest,):
        yield _shrunk_by(roles, guide, start, shows)
    if not contest.in_batches:  # the last resort; with batches, the judge looks again without them
        yield start


def quicker_guide(contest: Contest[T], ledger: Ledger, shows: Callable[[T], bool]) -> Contest[T] | None:
    """The translation, if it shows the fault too: a run costs far more on a server than in DuckDB."""
    if contest.engine.name not in ("duckdb", "sqlite"):
        with contextlib.suppress(QueryError):
            translated = contest.on_duckdb()
            if shows(translated.alone(ledger)):
                return translated
    return None


def _shrunk_by(roles: ColumnRoles, guide: Contest[T], start: Ledger, shows: Callable[[T], bool]) -> Ledger:
    read = guide.tables_read if isinstance(guide, Candidate) else None
    return shrink(roles, start, lambda ledgers: list(map(shows, guide.screen(ledgers))), read)


def _clutter(roles: ColumnRoles, trial: Tried) -> tuple[int, bool, int]:
    """Few rows first."""
    main_rows = sum(len(rows) for name, rows in trial.ledger.items() if name not in roles.lookup_tables)
    return main_rows, not trial.is_plain, row_count(trial.ledger)


def failed(blank: J, roles: ColumnRoles, contest: Contest[T], trials: Sequence[T], noun: str, remedy: str) -> J:
    """`blank`, unresolved by the failure on the smallest ledger. Raises QueryError for a result of the wrong shape."""
    failing = [(trial.failure, trial) for trial in trials if trial.failure]
    failure, trial = min(failing, key=lambda pair: (not pair[0].is_misshapen, row_count(pair[1].ledger)))
    if failure.is_misshapen:
        raise QueryError(failure.problem)
    if not failure.is_costly:
        trial = smallest_witness(roles, contest, [trial], _raises) or trial
    is_shown = not failure.is_costly or row_count(trial.ledger) <= MOST_ROWS_SIFTED
    problem = (trial.failure or failure).problem
    if problem.code == Code.RAISED:
        problem = replace(problem, message=f"the query raises an error on a legal {noun}: {problem.detail}")
    return replace(
        blank,
        problem=replace(problem, hint=problem.hint or remedy),
        ledgers_checked=len(trials) - len(failing),
        trials=(trial,) if is_shown else (),
    )


def _raises(trial: Tried) -> bool:
    return trial.failure is not None and not (trial.failure.is_costly or trial.failure.is_misshapen)


def remarks(candidate: Candidate, witness: Trial) -> Iterator[str]:
    """Causes that the rows and the arithmetic do not show."""
    yield from about_a_refutation(candidate.shape, witness.comparison.differing)
    is_absent = any(group not in witness.expected.values for group in witness.comparison.differing)
    if is_absent and candidate.definition.tells_absence_from_zero:
        yield "A group in which no row counts does not exist, so the metric's `result` gives it no value."
    yield from dialect_causes(candidate, witness)
    if any(isinstance(amount, float) and not math.isfinite(amount) for _, amount in witness.answer):
        yield "It divides by zero. NULLIF(divisor, 0) gives NULL instead."
    elif candidate.query.facts.uses_floats:
        from bizsem.search.proof.attempts import is_right_without_floats

        if is_right_without_floats(candidate, witness.ledger):
            yield "In exact arithmetic it would be right here: a float (as from `/`) tips a rounding or a comparison."
