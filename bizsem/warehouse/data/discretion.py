"""Keeping real values out of reports that others read, such as a pull request's.

An engine's message may quote any cell, so a fault is shown only in words that were written to hold none.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from bizsem.base.diagnostics import Diagnostic, UsageError
from bizsem.engines import Failure
from bizsem.ir.evaluate import Group
from bizsem.warehouse.data.options import DataOptions
from bizsem.warehouse.data.results import DataRun

_HIDDEN = "(another label)"
_SEE_MORE = "the details may quote real values, so only --format text and json show them"


def discreet_run(run: DataRun, options: DataOptions) -> DataRun:
    """A wrong query may group by any column, so a text that labels none of the metric's groups is hidden."""
    if not options.discreet:
        return run
    known = {label for group in run.expected.values for label in group}

    def hidden(group: Group) -> Group:
        return tuple(_HIDDEN if isinstance(label, str) and label not in known else label for label in group)

    answer = [(hidden(group), amount) for group, amount in run.answer]
    return replace(run, answer=answer, differing=tuple(dict.fromkeys(map(hidden, run.differing))))


def discreet_failure(failure: Failure, options: DataOptions) -> Diagnostic:
    if not options.discreet or failure.is_costly:  # a limit of time or memory quotes nothing
        return failure.problem
    return _without_values(failure.problem, "the query failed")


@contextlib.contextmanager
def discreet_errors(options: DataOptions) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        if not options.discreet:
            raise
        vague = f"cannot use the data in {options.path}"
        raise UsageError(*(_without_values(each, vague) for each in error.diagnostics)) from None


def _without_values(problem: Diagnostic, vague: str) -> Diagnostic:
    return Diagnostic(problem.without_values or vague, hint=_SEE_MORE)
