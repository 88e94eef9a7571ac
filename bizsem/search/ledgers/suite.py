"""A policy's own suite: a small ledger for each obligation, dense ledgers merged from those, in greedy-cover order."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import partial, reduce

from bizsem.base import cache
from bizsem.ir.definition import Definition
from bizsem.ir.evaluate import Evaluation, is_legal
from bizsem.ir.ledger import Ledger, from_json, row_count, to_json
from bizsem.ir.schema import Schema
from bizsem.search.ledgers.roles import Roles

_DENSE_ROWS = 220
_DENSE_LEDGERS = 6
_LONGEST_RUN = 8

Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Coverage:
    met: int
    impossible: int  # no legal ledger of the size tried meets them
    undecided: int  # the solver gave up
    idle_terms: list[int]  # positions in `Definition.terms` that no ledger of the suite makes count
    scale: int
    beyond_reach: list[str]  # in words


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
    # A cached suite needs none of these.
    from bizsem.search.ledgers.obligations.focus import focuses
    from bizsem.search.ledgers.obligations.histories import beyond_reach
    from bizsem.search.ledgers.parallel import fulfil_policy

    done, scale = fulfil_policy(roles, lambda at, total: progress("Building ledgers", at, total))
    small = [ledger for _, ledger in done.built]
    dense, hosts = merge_densely(roles.schema, (ledger for obligation, ledger in done.built if not obligation.alone))
    ledgers, goals = [*dense, *small], [obligation.goal for obligation, _ in done.met]
    runs = [Evaluation(ledger) for ledger in ledgers]
    covers: list[set[int]] = [set() for _ in ledgers]
    for index, (obligation, source) in enumerate(done.met):
        # Merging can spoil an obligation, as when another rate comes into force, so each is checked again.
        host = hosts.get(id(source))
        is_kept = host is not None and runs[host].holds(obligation.goal)
        for at in [host or 0] if is_kept else (at for at, run in enumerate(runs) if run.holds(obligation.goal)):
            covers[at].add(index)
    counting = [focus.counts("").goal for focus in focuses(roles.definition)]
    idle = [index for index, goal in enumerate(counting) if not any(run.holds(goal) for run in runs)]
    weights = [1 + 1 / (index + 1) for index in range(len(goals))]
    ordered = [ledgers[index] for index in greedy_cover(covers, weights)]
    unreached = [note for focus in focuses(roles.definition) for note in beyond_reach(focus)]
    return Suite(ordered, Coverage(len(goals), done.impossible, done.undecided, idle, scale, unreached))


def greedy_cover(covers: Sequence[set[int]], weights: Sequence[float]) -> list[int]:
    """Each next ledger meets the most that those before it leave open. Ledgers that add nothing come last."""
    order: list[int] = []
    open_ = set().union(*covers)
    while open_:
        order.append(max(range(len(covers)), key=lambda at: sum(weights[each] for each in sorted(covers[at] & open_))))
        open_ -= covers[order[-1]]
    return [*order, *(at for at in range(len(covers)) if at not in order)]


def merge_densely(schema: Schema, ledgers: Iterable[Ledger]) -> tuple[list[Ledger], dict[int, int]]:
    """Put each ledger into the first dense one that stays legal with it. Also says, by id, where each went."""
    groups: list[tuple[Ledger, list[Ledger]]] = []
    waiting = list(ledgers)
    while waiting and len(groups) < _DENSE_LEDGERS:
        host, members, waiting = _filled(schema, waiting[0], waiting[1:])
        groups += [(host, members)] if len(members) > 1 else []
    return [host for host, _ in groups], {id(each): at for at, (_, members) in enumerate(groups) for each in members}


def _filled(schema: Schema, first: Ledger, guests: list[Ledger]) -> tuple[Ledger, list[Ledger], list[Ledger]]:
    """Guests join in runs, which grow while they fit, since each try costs a whole legality check."""
    host, members, refused, run = first, [first], [], _LONGEST_RUN
    while guests and row_count(host) < _DENSE_ROWS:
        merged = reduce(partial(_union, schema), guests[:run], host)
        if is_legal(schema, merged):
            host, members, guests, run = merged, members + guests[:run], guests[run:], min(2 * run, _LONGEST_RUN)
        elif run > 1:
            run //= 2
        else:
            refused.append(guests.pop(0))
    return host, members, [*refused, *guests]


def _union(schema: Schema, host: Ledger, guest: Ledger) -> Ledger:
    """Where both have a row with one key, such as the same day's rate, the host's serves both."""
    merged = {}
    for name, table in schema.tables.items():
        identity = table.identities[0] if table.identities else ()
        taken = {tuple(row[column] for column in identity) for row in host[name]} if identity else set()
        added = [row for row in guest[name] if tuple(row[column] for column in identity) not in taken]
        merged[name] = host[name] if table.fixed_rows is not None else [*host[name], *added]
    return merged
