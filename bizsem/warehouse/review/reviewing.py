"""A whole review: which models a change may reach, and the review of each, parents first.

A model's review depends only on the two folders and on its parents' reviews, so not on the process that makes it.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from bizsem.base.diagnostics import Diagnostic, QueryError
from bizsem.base.executors import Executor
from bizsem.engines import Engine
from bizsem.search.ledgers.suite import Progress
from bizsem.warehouse.data.options import DataOptions
from bizsem.warehouse.dbt.manifest import DbtNode, DbtProject
from bizsem.warehouse.review import loads
from bizsem.warehouse.review.claims import broken_tests
from bizsem.warehouse.review.columns import ColumnReview
from bizsem.warehouse.review.outcomes import CHANGES, UNTOUCHED, Loads, ModelReview, ProjectReview, Standing, Status
from bizsem.warehouse.review.projects import seeds_are_data
from bizsem.warehouse.review.reach import Reach, ReviewRequest, models_of, read_versions
from bizsem.warehouse.review.setting import Setting, two_engines
from bizsem.warehouse.review.tables import SeedRows
from bizsem.warehouse.review.versions import is_stored

# Following a known change through the models downstream settles no exit code, and there may be hundreds of them.
_ALLOWANCE = 120_000  # characters of SQL, which take some twenty seconds
_LEAST_SHARE = 30_000  # since most models of a wave need none
_AT_ONCE = 8


class _Task(NamedTuple):
    id: str
    upstream: Mapping[str, ModelReview]
    allowance: int | None  # None for a model that was asked for


def review_project(
    request: ReviewRequest, data: DataOptions | None, executor: Executor, progress: Progress
) -> ProjectReview:
    """Raises UsageError or PolicyError."""
    projects = read_versions(request)
    reach = Reach(request, projects)
    base, new = (version.project for version in reach.versions)
    reviews: dict[str, ModelReview] = {}
    free_seeds: list[str] = []
    if reach.reached:
        with two_engines(reach.dialect, request.conditions) as engines:
            if max(map(len, reach.waves)) > 1:
                executor.start_helpers()
            reviewer = _Reviewer(reach, engines)
            helper = partial(_helper, request, projects, reviewer.setting.seeds)
            for wave in (each[at : at + _AT_ONCE] for each in reach.waves for at in range(0, len(each), _AT_ONCE)):
                progress("Reviewing models", len(reviews), len(reach.reached))
                tasks = _tasks(reach, wave, reviews)
                done = dict(executor.share(reviewer.review, helper, tasks))
                reviews |= {id_: done[at] for at, id_ in enumerate(wave)}
            setting = reviewer.setting
            free_seeds = [node.label for node in setting.stored if node.kind == "seed" and node.id not in setting.seeds]
            if data:
                from bizsem.warehouse.review.on_data import with_data

                progress("Running on the data", len(reviews), len(reviews))
                nodes = [reach.nodes(id_) for id_ in reviews]
                counted = with_data(setting, list(reviews.values()), nodes, data, request.conditions.limits)
                reviews = {each.id: each for each in counted}
    unbound = {id_: Standing(Status.UNRESOLVED, problem=problem) for id_, problem in reach.unbound.items()}
    untouched = [
        ModelReview(n.id, n.name, "", False, unbound.get(n.id, UNTOUCHED), is_metric=True) for n in reach.metrics
    ]
    shown = [each for each in reviews.values() if each.id in reach.wanted and not each.is_metric]
    read = {id_ for each in shown for id_ in reach.reached_before(each.id)}
    return ProjectReview(
        [replace(each, counts=not (each.is_ephemeral and each.id in read)) for each in shown],
        [reviews.get(each.id, each) for each in untouched],
        [node.label for node in models_of(new) if node.id not in base.nodes and node.id in reach.wanted],
        [n.label for n in models_of(base) if n.id not in new.nodes and n.id in reach.wanted and not n.is_ephemeral],
        sum(node.id in base.nodes and node.id not in reach.affected for node in models_of(new)),
        reach.dialect,
        [] if seeds_are_data(base) else free_seeds,
        [move for id_, twins in reach.twins.items() if id_ in reach.wanted and (move := twins.move)],
    )


def _tasks(reach: Reach, wave: Sequence[str], reviews: Mapping[str, ModelReview]) -> list[_Task]:
    """They run side by side, so they share what is left of the allowance beforehand."""
    left = _ALLOWANCE - sum(each.cost for each in reviews.values())
    share = min(max(left // len(wave), _LEAST_SHARE), left)
    tasks = []
    for id_ in wave:
        is_asked_for = id_.startswith("metric.") or (bool(reach.request.select) and id_ in reach.wanted)
        upstream = {each: reviews[each] for each in reach.reached_before(id_)}
        tasks.append(_Task(id_, upstream, None if is_asked_for else share))
    return tasks


@contextlib.contextmanager
def _helper(
    request: ReviewRequest, projects: Sequence[DbtProject], seeds: Mapping[str, SeedRows]
) -> Iterator[Callable[[_Task], ModelReview]]:
    """It reads no file, since it may be on another machine."""
    reach = Reach(request, projects)
    with two_engines(reach.dialect, request.conditions) as engines:
        yield _Reviewer(reach, engines, seeds).review


class _Reviewer:
    def __init__(
        self, reach: Reach, engines: tuple[Engine, Engine], seeds: Mapping[str, SeedRows] | None = None
    ) -> None:
        self._reach = reach
        models = list(zip(*map(reach.nodes, reach.reached), strict=True))
        self.setting = Setting(
            reach.versions, models, reach.affected, reach.request.conditions, engines, reach.excluded, seeds
        )

    def review(self, task: _Task) -> ModelReview:
        id_, upstream, allowance = task
        reach, setting = self._reach, self.setting
        old, new = nodes = reach.nodes(id_)
        blank = ModelReview(id_, new.label, new.file, id_ in reach.edited, UNTOUCHED)
        blank = replace(blank, is_ephemeral=old.is_ephemeral and new.is_ephemeral, is_metric=new.kind == "metric")
        if is_stored(old) or is_stored(new):
            return self._not_run(blank, old if is_stored(old) else new, upstream)
        twins = reach.twins.get(id_)
        try:
            if twins and twins.obstacle:
                raise QueryError(twins.obstacle)
            review = ColumnReview(setting, blank, nodes, upstream, allowance).result()
        except QueryError as error:
            return replace(blank, rows=Standing(Status.UNRESOLVED, problem=error.diagnostics[0]))
        if twins is None:  # it is a metric
            return review
        renamed = list(twins.renamed(list(review.columns)))
        review = replace(review, columns={**review.columns, **dict.fromkeys(renamed, CHANGES)})
        review = replace(review, broken_tests=tuple(broken_tests(setting, review, upstream)))
        return replace(review, loads=self._loads(review, old, new))

    def _loads(self, review: ModelReview, old: DbtNode, new: DbtNode) -> Loads | None:
        if new.materialized != "incremental":
            return None
        if not review.is_edited:
            return loads.not_run(self.setting.new, new)
        found = loads.loads_of(self.setting, new, old if old.materialized == "incremental" else None)
        is_unknown = found.standing.status == Status.UNRESOLVED
        return (
            replace(found, is_as_before=True) if is_unknown and not self._reach.twins[new.id].has_other_runs else found
        )

    def _not_run(self, blank: ModelReview, node: DbtNode, upstream: Mapping[str, ModelReview]) -> ModelReview:
        """A snapshot or a Python model is the same if its code and all that it reads are."""
        names = [name.lower() for name in node.columns]
        parents = [upstream[id_] for id_ in node.parents if id_ in upstream]
        standing = max((each.standing for each in parents), key=lambda each: each.status.rank, default=UNTOUCHED)
        if blank.is_edited or not standing.agrees or any(p.names[0] != p.names[1] or p.retyped for p in parents):
            kind = "a snapshot" if node.kind == "snapshot" else "written in Python"
            standing = Standing(Status.UNRESOLVED, problem=Diagnostic(f"it is {kind}, and does not run here"))
        return replace(blank, rows=standing, columns=dict.fromkeys(names, standing), names=(names, names))
