"""A policy's own suite: a small ledger for each obligation, dense ledgers merged from those, in greedy-cover order.

Every ledger is legal. The suite depends only on `suite_key`, and never on a query, so it is built once and cached. It
is always read back from its stored form, so that a run with the cache and one without see the same ledgers.
"""

from __future__ import annotations

import heapq
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import partial, reduce
from operator import itemgetter

from bizsem.base import cache
from bizsem.ir.definition import Definition
from bizsem.ir.evaluate import is_legal
from bizsem.ir.ledger import Ledger, from_json, row_count, to_json
from bizsem.ir.nodes import Expr
from bizsem.ir.schema import Schema
from bizsem.search.ledgers.roles import Roles
from bizsem.search.ledgers.shelf import Shelf

_DENSE_ROWS = 220
_DENSE_LEDGERS = 6
_LONGEST_RUN = 8

Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Coverage:
    met: int
    impossible: int  # no legal ledger of the size tried meets them
    undecided: int  # the solver gave up
    idle_terms: list[int]  # positions in `Definition.by_name` that no ledger of the suite makes count
    scale: int


@dataclass(frozen=True)
class Suite:
    ledgers: list[Ledger]
    coverage: Coverage


def suite_for(roles: Roles, progress: Progress) -> Suite:
    definition, schema = roles.definition, roles.schema
    key = suite_key(definition)
    stored = cache.load("suite", key)
    if stored is None:
        suite = build_suite(roles, progress)
        ledgers = [to_json(schema, ledger) for ledger in suite.ledgers]
        stored = json.dumps({"ledgers": ledgers, "coverage": asdict(suite.coverage)}).encode()
        cache.store("suite", key, stored)
    document = json.loads(stored)
    return Suite([from_json(schema, tables) for tables in document["ledgers"]], Coverage(**document["coverage"]))


def suite_key(definition: Definition) -> str:
    """What the suite depends on, and not how the policy was written down."""
    replaced = definition.revision.replaces if definition.revision else None
    return repr(
        (definition.schema, definition.metric, definition.settings, replaced and replaced.settings, definition.request)
    )


def build_suite(roles: Roles, progress: Progress) -> Suite:
    # A cached suite does not need it.
    from bizsem.search.ledgers.parallel import fulfil_policy

    done, scale = fulfil_policy(roles, lambda at, total: progress("Building ledgers", at, total))
    small = [ledger for _, ledger in done.built]
    mergeable = [ledger for obligation, ledger in done.built if not obligation.alone]
    dense, hosts = merge_densely(roles.schema, mergeable)
    ledgers = [*dense, *small]
    shelf = Shelf(ledgers)

    covers: list[set[int]] = [set() for _ in ledgers]  # the obligations that each ledger meets
    for index, (obligation, source) in enumerate(done.met):
        for at in _meeting(obligation.goal, shelf, hosts.get(id(source))):
            covers[at].add(index)
    weights = [1 + 1 / (index + 1) for index in range(len(done.met))]  # earlier obligations weigh a little more
    ordered = [ledgers[index] for index in greedy_cover(covers, weights)]
    counting = roles.definition.counting
    idle = [index for index, goal in enumerate(counting) if next(shelf.meeting(goal), None) is None]
    return Suite(ordered, Coverage(len(done.met), done.impossible, done.undecided, idle, scale))


def _meeting(goal: Expr, shelf: Shelf, host: int | None) -> list[int]:
    """The dense ledger into which the goal's own was merged or, if that does not meet the goal, all that do."""
    # Merging can spoil an obligation, as when another rate comes into force.
    if host is not None and shelf.meets(host, goal):
        return [host]
    return list(shelf.meeting(goal))


def greedy_cover(covers: Sequence[set[int]], weights: Sequence[float]) -> list[int]:
    """Each next ledger meets the most that those before it leave open. Ledgers that add nothing come last."""
    positions = range(len(covers))
    unmet = set().union(*covers)

    def gain(at: int) -> float:
        return sum(weights[each] for each in sorted(covers[at] & unmet))  # floats, so in a fixed order

    # A gain only falls, so a ledger that still leads once its own is brought up to date is the best.
    waiting = sorted((-gain(at), at) for at in positions)
    order: list[int] = []
    while unmet:
        _, at = heapq.heappop(waiting)
        entry = (-gain(at), at)
        if waiting and waiting[0] < entry:
            heapq.heappush(waiting, entry)
        else:
            order.append(at)
            unmet -= covers[at]
    return list(dict.fromkeys([*order, *positions]))


def merge_densely(schema: Schema, ledgers: Iterable[Ledger]) -> tuple[list[Ledger], dict[int, int]]:
    """Put each ledger into the first dense one that stays legal with it. Also says, by id, where each went."""
    dense: list[Ledger] = []
    hosts: dict[int, int] = {}
    waiting = list(ledgers)
    while waiting and len(dense) < _DENSE_LEDGERS:
        host, members, waiting = _filled(schema, waiting[0], waiting[1:])
        if len(members) > 1:
            hosts |= {id(member): len(dense) for member in members}
            dense.append(host)
    return dense, hosts


def _filled(schema: Schema, first: Ledger, others: list[Ledger]) -> tuple[Ledger, list[Ledger], list[Ledger]]:
    """A dense ledger, those that went into it, and those that are left.

    They join in runs, which grow while they fit, since each try costs a whole legality check.
    """
    host = first
    members = [first]
    refused = []
    run = _LONGEST_RUN
    while others and row_count(host) < _DENSE_ROWS:
        merged = reduce(partial(_union, schema), others[:run], host)
        if is_legal(schema, merged):
            host = merged
            members += others[:run]
            others = others[run:]
            run = min(2 * run, _LONGEST_RUN)
        elif run > 1:
            run //= 2
        else:
            refused.append(others.pop(0))
    return host, members, [*refused, *others]


def _union(schema: Schema, host: Ledger, other: Ledger) -> Ledger:
    """Where both have a row with one key, such as the same day's rate, the host's serves both."""
    merged = {}
    for name, table in schema.tables.items():
        if table.fixed_rows is not None:
            merged[name] = host[name]
            continue
        added = other[name]
        if table.identities:
            key_of = itemgetter(*table.identities[0])
            taken = set(map(key_of, host[name]))
            added = [row for row in added if key_of(row) not in taken]
        merged[name] = [*host[name], *added]
    return merged
