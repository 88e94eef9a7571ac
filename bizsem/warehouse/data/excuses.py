"""Whether broken rules explain why a query and a metric differ on real data.

A verdict is about legal data, so a difference that comes from illegal rows is not the query's fault. That is tested,
never assumed: the rows are set aside, and the two are compared again. Only rules that bear on a column which one of
them reads take part, since setting other rows aside could hide a real fault, such as a leftover LIMIT.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

from bizsem.evidence.trials import Candidate
from bizsem.ir import rewrite
from bizsem.ir.ledger_sql import quoted
from bizsem.sql.generation import RuleCheck
from bizsem.warehouse.data.snapshot import ColumnId, Snapshot

_MOST_ROUNDS = 20


def bearing_on(candidate: Candidate, checks: Sequence[RuleCheck]) -> list[RuleCheck]:
    """The rules about a column that the query or the metric reads, or that other rules tie to one."""
    read = _columns_read(candidate)
    while True:
        bearing = [check for check in checks if read.intersection(check.columns)]
        tied = {column for check in bearing for column in check.columns}
        if tied <= read:
            return bearing
        read |= tied


def _columns_read(candidate: Candidate) -> set[ColumnId]:
    definition, words = candidate.definition, candidate.query.facts.names
    read = set(rewrite.columns_read(*definition.expressions))
    # These compare whole rows, and so read columns that the query does not name.
    reads_all = "natural" in words or ("*" in words and bool(words & {"distinct", "union", "except", "intersect"}))
    for table in candidate.query.tables:
        read |= {
            (table, name) for name in definition.schema.tables[table].columns if reads_all or name.lower() in words
        }
    return read


@contextlib.contextmanager
def without_offenders(snapshot: Snapshot, checks: Sequence[RuleCheck]) -> Iterator[bool]:
    """Inside, the snapshot lacks the rows that break these rules. Gives whether the rest obeys them all."""
    set_aside: dict[str, str] = {}  # for each relation that was cut down, where its whole view is kept
    try:
        yield _remove_offenders(snapshot, checks, set_aside)
    finally:
        for relation, whole in set_aside.items():
            snapshot.workspace.rows(f"DROP TABLE IF EXISTS {relation}; ALTER VIEW {whole} RENAME TO {relation}")


def _remove_offenders(snapshot: Snapshot, checks: Sequence[RuleCheck], set_aside: dict[str, str]) -> bool:
    """Removing rows can break further rules, as when a parent's children are left behind."""
    doing = "set aside the rows that break a rule"
    for _ in range(_MOST_ROUNDS):
        broken = [check for check in checks if snapshot.rows(check.count_sql, doing)[0][0]]
        if not broken:
            return True
        for check in broken:
            if check.table is None:  # a rule about the data as a whole blames no row
                return False
            relation = snapshot.name_of(snapshot.schema.tables[check.table])
            if relation not in set_aside:
                set_aside[relation] = whole = quoted(snapshot.workspace.new_name())
                snapshot.rows(
                    f"ALTER VIEW {relation} RENAME TO {whole}; CREATE TABLE {relation} AS FROM {whole}", doing
                )
            snapshot.rows(f"CREATE OR REPLACE TABLE {relation} AS FROM {relation} EXCEPT ALL ({check.rows_sql})", doing)
    return False
