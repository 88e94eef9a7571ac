"""Keeping real values out of reports that others read, such as a pull request's.

An engine's message may quote any cell, so a fault is shown only in words that were written to hold none.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from bizsem.data.options import DataOptions
from bizsem.diagnostics import Diagnostic, UsageError

_SEE_MORE = "the details may quote real values, so only --format text and json show them"


def discreetly(problem: Diagnostic, options: DataOptions, vague: str) -> Diagnostic:
    """`vague` stands in for a problem that has no wording without values."""
    if not options.discreet:
        return problem
    return Diagnostic(problem.without_values or vague, hint=_SEE_MORE)


@contextlib.contextmanager
def discreet_errors(options: DataOptions) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        if not options.discreet:
            raise
        vague = f"cannot use the data in {options.path}"
        raise UsageError(*(discreetly(each, options, vague) for each in error.diagnostics)) from None
