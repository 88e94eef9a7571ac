"""Real data's part in a check or a diff."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from bizsem.base.diagnostics import Diagnostic, usage_error
from bizsem.base.values import plural
from bizsem.evidence.verdict import Finding, Verdict
from bizsem.warehouse.data.options import DataOptions

if TYPE_CHECKING:
    from bizsem.warehouse.data.results import DataRun


def snapshot(
    path: str | os.PathLike[str] | None, date_order: str | None, decimal: str | None, check_rules: bool
) -> DataOptions | None:
    if path is None and (date_order or decimal or not check_rules):
        raise usage_error("date_order, decimal and check_rules are about real data, but there is none", "pass data=")
    if path == "":  # an unset variable must not mean the current folder
        raise usage_error("the data's path is empty", "name a file or a folder")
    return None if path is None else DataOptions(Path(path), date_order, decimal, check_rules)


def in_the_light_of(run: DataRun, finding: Finding) -> Finding:
    """Data can withdraw an agreement. It cannot make a query nonconforming, which promises a witness to replay."""
    if finding.verdict != Verdict.AGREES or run.agrees or run.is_excused:
        return finding
    lead = f"it agrees on {plural(finding.ledgers_checked, 'ledger')}, but"
    if run.problem:
        problem = Diagnostic(f"{lead} gives no answer on {run.path}: {run.problem.message}", hint=run.problem.hint)
    elif run.broken:
        hint = "mend the data and check again, or treat the query as wrong"
        problem = Diagnostic(f"{lead} differs on {run.path}, and the broken rules do not explain that", hint=hint)
    elif run.rules is None or run.rules.skipped:
        hint = "check the data against every rule, to learn whether the fault is the query's"
        problem = Diagnostic(f"{lead} differs on {run.path}", hint=hint)
    else:
        hint = "treat the query as wrong; --by day or a shorter --period narrows down the rows"
        problem = Diagnostic(f"{lead} differs on {run.path}, which obeys every rule", hint=hint)
    return replace(finding, verdict=Verdict.UNRESOLVED, problem=problem, trials=())
