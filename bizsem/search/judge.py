"""The steps to a verdict that are the same whether a definition or a gold query is the standard."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

from bizsem.base.diagnostics import BizsemError, CutShort, Diagnostic, QueryError, describe_bug
from bizsem.base.values import duration, plural
from bizsem.engines import Engine
from bizsem.evidence.trials import OnTrial, Tried
from bizsem.evidence.verdict import Judgement, T, Verdict
from bizsem.ir.ledger import row_count
from bizsem.search.ledgers.roles import Roles
from bizsem.search.shrink.witnesses import MOST_ROWS_SIFTED, smallest_witness

if TYPE_CHECKING:
    from bizsem.search.proof.attempts import Attempt

USUAL_BOUND = 2
UNSTEADY = Diagnostic("the query is not deterministic: its result on one ledger changed between runs")
J = TypeVar("J", bound=Judgement[Any])


@dataclass(frozen=True)
class Depth:
    """How far a check goes."""

    ledgers: int | None = None  # only so many of the suite, and neither later step
    bound: int = USUAL_BOUND  # rows a table; 0 leaves the last step out
    seconds: float | None = None  # more work for the last step: what a usual machine does in this time
    require_proof: bool = False
    explains: bool = True  # shrinks and diagnoses a difference, which costs more than finding it


def contained(blank: J, engine: Engine, judge: Callable[[], J]) -> J:
    """The judge's finding, or `blank` if a clock or a bug of ours got in its way. Other queries are not affected."""
    time_outs = engine.time_outs
    try:
        finding = judge()
    except CutShort as stop:
        return replace(blank, problem=stop.diagnostics[0])
    except BizsemError:
        raise
    except Exception as bug:
        return replace(blank, problem=after_a_bug(bug, engine))
    # The search passes over a helping query that fails, and over a large ledger that is too costly.
    if finding.verdict == Verdict.AGREES and engine.time_outs > time_outs:
        message = f"the search is incomplete: one of its runs did not end within {duration(engine.limits.seconds)}"
        return replace(blank, problem=Diagnostic(message, hint="raise --timeout"))
    return finding


def after_a_bug(bug: Exception, engine: Engine) -> Diagnostic:
    """Why the query is unresolved. The engine starts afresh, since it may have been left half loaded."""
    if os.environ.get("BIZSEM_DEBUG"):
        raise bug
    engine.reset()
    return Diagnostic(describe_bug(bug), hint="this is a bug in bizsem, and BIZSEM_DEBUG=1 shows where")


def with_proof(agreement: J, trials: list[T], depth: Depth, scale: int, attempt: Callable[[range], Attempt[T]]) -> J:
    """A ledger that the attempt finds joins the trials."""
    if depth.ledgers is not None or not depth.bound:
        flag = "--ledgers" if depth.bound else "--bound 0"
        return replace(agreement, unproved=Diagnostic(f"{flag} leaves the proof out"))
    # Smaller ledgers than the suite needed may have no room for a row that counts.
    least = max(min(depth.bound, USUAL_BOUND), scale * (depth.bound > 1))
    result = attempt(range(least, max(least, depth.bound) + 1))
    trials += [result.trial] if result.trial else []
    notes = ["The proof takes its float arithmetic as exact."] * result.floats_as_exact
    return replace(agreement, bound=result.bound, unproved=result.obstacle, notes=(*agreement.notes, *notes))


def as_required(agreement: J, depth: Depth, noun: str = "ledger") -> J:
    if not (depth.require_proof and agreement.unproved):
        return agreement
    extent = f"is not proved to {plural(depth.bound, 'row')} a table" if depth.bound else "is not proved"
    message = f"it agrees on {plural(agreement.ledgers_checked, noun)}, but {extent}"
    problem = replace(agreement.unproved, message=f"{message}: {agreement.unproved.message}")
    return replace(agreement, verdict=Verdict.UNRESOLVED, problem=problem, trials=(), bound=None)


def failed(blank: J, roles: Roles, subject: OnTrial[T], trials: Sequence[T], usual_hint: str) -> J:
    """`blank`, unresolved by the failure on the smallest ledger. Raises QueryError for a result of the wrong shape."""
    failures = {trial.failure: trial for trial in sorted(trials, key=lambda each: -row_count(each.ledger))}
    failure = max(filter(None, failures), key=lambda f: (f.is_misshapen, -row_count(failures[f].ledger)))
    if failure.is_misshapen:
        raise QueryError(failure.problem)
    trial, checked = failures[failure], sum(not each.failure for each in trials)
    if not failure.is_costly:
        trial = smallest_witness(roles, subject, [trial], _raises) or trial
    shown = (trial,) if row_count(trial.ledger) <= MOST_ROWS_SIFTED or not failure.is_costly else ()
    problem = (trial.failure or failure).problem
    problem = replace(problem, hint=problem.hint or usual_hint)
    return replace(blank, verdict=Verdict.UNRESOLVED, problem=problem, ledgers_checked=checked, trials=shown)


def _raises(trial: Tried) -> bool:
    return trial.failure is not None and not (trial.failure.is_costly or trial.failure.is_misshapen)
