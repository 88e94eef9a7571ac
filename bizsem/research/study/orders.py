"""Which ledgers each arm runs. An order depends on the family and the seed, and on no query or label."""

from __future__ import annotations

import time
from collections.abc import Sequence

from bizsem.base.executors import Executor
from bizsem.research.study.covers import Covers, covers_of
from bizsem.research.study.families import REVISIONS, Family
from bizsem.research.study.pools import Pools, order_of, seeded_order
from bizsem.research.study.protocol import CURRENT, EQUAL, GENERIC, GUIDED, LEDGER_ARMS, Protocol
from bizsem.search.ledgers.suite import Progress, greedy_cover

_COVERING = (GUIDED, EQUAL, CURRENT)

Orders = dict[str, dict[str, list[str]]]  # by arm, then by the requested revision


def covering_positions(arm: str, covers: Covers, protocol: Protocol) -> list[list[int]]:
    """In the pool, for the old and for the new revision."""
    aims, heavy = covers.aims, protocol.weight if arm == GUIDED else 1
    weights = [heavy if at in aims.of_changed_choices else 1 for at in range(len(aims.goals))]
    if arm != CURRENT:
        return [greedy_cover(covers.candidates, weights)] * 2
    return [greedy_cover([each & aims.of_revision[own] for each in covers.candidates], weights) for own in REVISIONS]


def select_orders(
    executor: Executor, families: Sequence[Family], pools: Sequence[Pools], protocol: Protocol, progress: Progress
) -> tuple[list[Orders], dict[str, float]]:
    """Also gives each arm's seconds. Each arm that covers obligations is charged for evaluating them."""
    arms = [arm for arm in protocol.arms if arm in LEDGER_ARMS]
    covers, shared = covers_of(executor, families, pools, progress) if set(arms) & set(_COVERING) else ([], 0)

    def positions(arm: str, at: int) -> list[list[int]]:
        if arm == GENERIC:
            return [seeded_order(protocol.seed, families[at].name, len(pools[at].candidates))] * 2
        return covering_positions(arm, covers[at], protocol) if arm in _COVERING else [[], []]

    orders: list[Orders] = [{} for _ in families]
    seconds = {}
    for arm in arms:
        start = time.perf_counter()
        for at, own in enumerate(orders):
            own[arm] = dict(
                zip(REVISIONS, (order_of(each, protocol.budget) for each in positions(arm, at)), strict=True)
            )
        seconds[arm] = time.perf_counter() - start + shared * (arm in _COVERING)
    return orders, seconds
