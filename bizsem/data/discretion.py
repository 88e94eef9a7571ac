"""Keeping real values out of reports that others read, such as a pull request's.

An engine's message may quote any cell, so a fault is shown only in words that were written to hold none.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from bizsem.data.options import DataOptions
from bizsem.data.results import DataRun
from bizsem.diagnostics import Diagnostic, UsageError

_SEE_MORE = "the details may quote real values, so only --format text and json show them"


def discreet_run(run: DataRun, options: DataOptions) -> DataRun:
    if not options.discreet or run.problem is None:
        return run
    return replace(run, problem=_without_values(run.problem, "the query failed"))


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
