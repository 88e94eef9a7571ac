"""Build ledgers for families. Families that share a reading share its suite, and the work of building it."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from bizsem.base.diagnostics import usage_error
from bizsem.base.executors import Executor
from bizsem.base.pool import Crash
from bizsem.ir.definition import Definition
from bizsem.research.study.families import Family
from bizsem.research.study.pools import as_line, from_line, mingled
from bizsem.research.study.snapshots import Search
from bizsem.search.ledgers.consistency import least_scale
from bizsem.search.ledgers.roles import Roles, days_after
from bizsem.search.ledgers.suite import Progress, suite_for, suite_key
from bizsem.search.ledgers.synthesis import LedgerSpace, sizes_at
from bizsem.smt.solver import Answer

Item = TypeVar("Item")
Result = TypeVar("Result")
Bank = tuple[str, ...]

_DRAWS_A_TASK = 50
_TRIES_A_DRAW = 20
_MARGIN_DAYS = 20


def all_of(
    executor: Executor, function: Callable[[Item], Result], items: Sequence[Item], stage: str, progress: Progress
) -> list[Result]:
    """For work that holds no user's query, so that a crash ends the command."""
    results: dict[int, Result] = {}
    progress(stage, 0, len(items))
    for at, result in executor.run(function, items):
        if isinstance(result, Crash):
            raise result.error or RuntimeError(f"{result.trace}{result.reason}")
        results[at] = result
        progress(stage, len(results), len(items))
    return [results[at] for at in range(len(items))]


def reading_of(definition: Definition) -> Definition:
    """Without its revision, whose predecessor would make the suite differ from family to family."""
    return definition.under(definition.settings)


def _suite(definition: Definition) -> Bank:
    return tuple(as_line(definition.schema, each) for each in suite_for(Roles(definition), lambda *_: None).ledgers)


def synthesized(executor: Executor, families: Sequence[Family], progress: Progress) -> list[list[Bank]]:
    """For each family, the suites of its old and its new revision."""
    pairs = [[reading_of(family.old), reading_of(family.new)] for family in families]
    keys = [list(map(suite_key, pair)) for pair in pairs]
    distinct = {key: each for pair, own in zip(pairs, keys, strict=True) for key, each in zip(own, pair, strict=True)}
    suites = dict(
        zip(distinct, all_of(executor, _suite, [*distinct.values()], "Building suites", progress), strict=True)
    )
    return [[suites[key] for key in own] for own in keys]


def telling_apart(family: Family, banks: list[Bank]) -> list[Bank]:
    """With one more ledger in front, if no suite happens to separate the two revisions."""
    if any(family.separates(from_line(family.schema, line)) for line in mingled(banks)):
        return banks
    search = Search(family)
    if isinstance(search.separating, Answer):
        raise usage_error(f"family {family.name}: {search.inseparable()}")
    return [(as_line(family.schema, search.separating),), *banks]


@dataclass(frozen=True)
class _Draws:
    definition: Definition
    seed: int
    numbers: range


def drawn(executor: Executor, families: Sequence[Family], size: int, seed: int, progress: Progress) -> list[Bank]:
    """For each family, random legal ledgers. They know its tables and its request, but aim at nothing."""
    keys = [repr((family.schema, family.new.metric, family.new.request)) for family in families]
    firsts = {key: family.new for key, family in reversed(list(zip(keys, families, strict=True)))}
    starts = [(key, start) for key in firsts for start in range(0, size, _DRAWS_A_TASK)]
    tasks = [_Draws(firsts[key], seed, range(start, min(size, start + _DRAWS_A_TASK))) for key, start in starts]
    banks: dict[str, Bank] = dict.fromkeys(firsts, ())
    for (key, _), lines in zip(starts, all_of(executor, _draw, tasks, "Drawing ledgers", progress), strict=True):
        banks[key] += lines
    return [banks[key] for key in keys]


def _draw(draws: _Draws) -> Bank:
    roles = Roles(draws.definition)
    scale = least_scale(roles)
    first, last = roles.window
    roles.window = days_after(first, -_MARGIN_DAYS), days_after(last, _MARGIN_DAYS)
    space = LedgerSpace(roles, sizes_at(roles, scale))
    return tuple(_one(roles, space, f"random {draws.seed} {number}") for number in draws.numbers)


def _one(roles: Roles, space: LedgerSpace, seed: str) -> str:
    """Each table gets a random least number of rows, and each cell a preferred value. The rules decide the rest."""
    dice, schema = random.Random(seed), roles.schema
    for _ in range(_TRIES_A_DRAW):
        present = []
        for name, slots in space.universe.slots.items():
            if name not in roles.lookup_tables and slots:
                rows = dice.randint(0 if schema.depths[name] else 1, len(slots))
                present += [slot.present for slot in slots[:rows]]
        if not isinstance(ledger := space.legal_ledger(space.universe.terms.all(*present), seed), Answer):
            return as_line(schema, ledger)
    raise usage_error(f"could not draw a random legal ledger for {roles.definition.title}", "set random = 0")
