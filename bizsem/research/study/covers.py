"""Which obligations each ledger meets. Families share most of both, so a ledger is evaluated once for them all."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass

from bizsem.base.executors import Executor
from bizsem.ir.evaluate.goals import GoalSet
from bizsem.ir.nodes import Expr
from bizsem.ir.schema import Schema
from bizsem.research.study.banks import all_of
from bizsem.research.study.families import REVISIONS, Family
from bizsem.research.study.pools import Pools, from_line
from bizsem.search.ledgers.obligations import of_policy
from bizsem.search.ledgers.roles import Roles
from bizsem.search.ledgers.suite import Progress

_STAGE = "Ordering the pools"


@dataclass(frozen=True)
class Aims:
    """A family's goals. The sets hold places among them."""

    goals: tuple[Expr, ...]
    of_revision: dict[str, set[int]]
    of_changed_choices: set[int]


@dataclass(frozen=True)
class Covers:
    aims: Aims
    candidates: list[set[int]]  # for each, the goals that it meets and the snapshot, which runs first, leaves open


def aims_of(family: Family) -> Aims:
    """A changed choice's obligations say that its other values, or the replaced revision, give another result."""
    obligations = {revision: of_policy(Roles(family.definitions[revision])) for revision in REVISIONS}
    every = [each for own in obligations.values() for each in own]
    places = {goal: at for at, goal in enumerate(dict.fromkeys(each.goal for each in every))}
    marks = ("the replaced revision", *(f" {name} = " for name in family.changed))
    return Aims(
        tuple(places),
        {revision: {places[each.goal] for each in own} for revision, own in obligations.items()},
        {places[each.goal] for each in every if any(mark in each.name for mark in marks)},
    )


def _timed_aims(family: Family) -> tuple[Aims, float]:
    start = time.perf_counter()
    return aims_of(family), time.perf_counter() - start


@dataclass(frozen=True)
class _Lot:
    """Ledgers that the same families hold, with the goals of all of those."""

    schema: Schema
    lines: list[str]
    goals: tuple[Expr, ...]


def _met(lot: _Lot) -> tuple[list[set[int]], float]:
    start, goals = time.perf_counter(), GoalSet(lot.goals)
    return [goals.met(from_line(lot.schema, line)) for line in lot.lines], time.perf_counter() - start


def covers_of(
    executor: Executor, families: Sequence[Family], pools: Sequence[Pools], progress: Progress
) -> tuple[list[Covers], float]:
    """Also gives the seconds that it took, summed over tasks."""
    timed = all_of(executor, _timed_aims, families, _STAGE, progress)
    aims, seconds = [each for each, _ in timed], sum(spent for _, spent in timed)
    shared = _by_holders(families, pools)
    lots = [
        _Lot(families[holders[0]].schema, lines, tuple(dict.fromkeys(g for at in holders for g in aims[at].goals)))
        for holders, lines in shared.items()
    ]
    met: list[dict[str, set[int]]] = [{} for _ in families]
    for holders, lot, (found, spent) in zip(shared, lots, all_of(executor, _met, lots, _STAGE, progress), strict=True):
        seconds += spent
        in_lot = {goal: at for at, goal in enumerate(lot.goals)}
        for holder in holders:
            own = {in_lot[goal]: at for at, goal in enumerate(aims[holder].goals)}
            for line, goals in zip(lot.lines, found, strict=True):
                met[holder][line] = {own[goal] for goal in goals if goal in own}
    covers = [
        Covers(aim, [own_met[line] - own_met[pool.snapshot] for line in pool.candidates])
        for aim, own_met, pool in zip(aims, met, pools, strict=True)
    ]
    return covers, seconds


def _by_holders(families: Sequence[Family], pools: Sequence[Pools]) -> dict[tuple[int, ...], list[str]]:
    holders: dict[tuple[str, str], list[int]] = {}
    for at, (family, pool) in enumerate(zip(families, pools, strict=True)):
        schema = repr(family.schema)
        for line in dict.fromkeys((*pool.candidates, pool.snapshot)):
            holders.setdefault((schema, line), []).append(at)
    shared: dict[tuple[int, ...], list[str]] = {}
    for (_, line), own in holders.items():
        shared.setdefault(tuple(own), []).append(line)
    return shared
