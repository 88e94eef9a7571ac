"""Running a review, or a check of incremental models."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from bizsem.app.api.options import Options, limits, zone_named
from bizsem.app.api.policies import PathLike
from bizsem.app.api.reviews import Review
from bizsem.app.api.running import MOST_USUAL_JOBS
from bizsem.base.diagnostics import usage_error
from bizsem.base.executors import MOST_JOBS, open_executor
from bizsem.base.pool import cores
from bizsem.ir.policy import Policy
from bizsem.language.compile.selection import as_date
from bizsem.search.ledgers.suite import Progress
from bizsem.warehouse.review.projects import Conditions
from bizsem.warehouse.review.reach import ReviewRequest
from bizsem.warehouse.review.reviewing import review_project


def conditions_of(options: Options) -> Conditions:
    capped = limits(options.timeout, options.memory)
    today = None if options.today is None else as_date(options.today, "today")
    return Conditions(
        options.dialect, today, zone_named(options.session_zone), capped, replace(options.depth, hoped_bound=0)
    )


def folder_named(given: PathLike) -> Path:
    if not os.fspath(given):  # an unset variable must not mean the current folder
        raise usage_error("the name of a target folder is empty")
    return Path(given)


def review_folders(
    base: PathLike,
    new: PathLike,
    policy: Policy | None,
    select: str | Iterable[str],
    exclude: str | Iterable[str],
    options: Options,
    progress: Progress,
) -> Review:
    chosen, left_out = ([each] if isinstance(each, str) else list(each) for each in (select, exclude))
    request = ReviewRequest(folder_named(base), folder_named(new), conditions_of(options), chosen, left_out, policy)
    jobs = min(options.jobs, MOST_JOBS) if options.jobs else min(cores(), MOST_USUAL_JOBS)
    with open_executor(jobs, options.scheduler) as executor:
        found = review_project(request, options.data, executor, progress)
    return Review(found, os.fspath(base), os.fspath(new))
