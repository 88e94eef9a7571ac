"""How hard a question is, by the joins of its gold query."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.optimizer.scope import Scope, traverse_scope

from bizsem.ir.schema import Schema

_Cell: TypeAlias = tuple[str, str]  # a table and a column, in lower case
_End: TypeAlias = tuple[exp.Table, str]  # a place in a FROM clause, and a column


@dataclass(frozen=True)
class Features:
    join_depth: int | None = None  # the most joins in any one SELECT
    table_count: int | None = None
    foreign_key_coverage: float | None = None  # the share of joined pairs of tables that a foreign key links


def features_of(tree: exp.Expr | None, schema: Schema | None) -> Features:
    if tree is None:
        return Features()
    try:
        scopes = traverse_scope(normalize_identifiers(tree, dialect="duckdb"))  # which folds every name
        depth = max((len(scope.selected_sources) - 1 for scope in scopes if scope.selected_sources), default=0)
        tables = {(table.db, table.name) for scope in scopes for table in _tables(scope)}
        return Features(depth, len(tables), _coverage(scopes, schema) if schema else None)
    except (SqlglotError, RecursionError):  # such as one alias for two tables
        return Features()


def _tables(scope: Scope) -> list[exp.Table]:
    sources = (source for _, source in scope.selected_sources.values())
    return [source for source in sources if isinstance(source, exp.Table) and source.name not in ("", "dual")]


def _coverage(scopes: list[Scope], schema: Schema) -> float | None:
    columns = {(table.path[-1].lower(), name.lower()) for table in schema.tables.values() for name in table.columns}
    links = _links(schema)
    is_linked: dict[frozenset[int], bool] = {}
    for scope in scopes:
        for (left, left_name), (right, right_name) in _equated(scope, columns):
            if left is not right:
                pair, link = frozenset((id(left), id(right))), {(left.name, left_name), (right.name, right_name)}
                is_linked[pair] = is_linked.get(pair, False) or link in links
    return round(sum(is_linked.values()) / len(is_linked), 4) if is_linked else None


def _links(schema: Schema) -> set[frozenset[_Cell]]:
    return {
        frozenset(
            [
                (table.path[-1].lower(), column.lower()),
                (schema.tables[reference.target].path[-1].lower(), target.lower()),
            ]
        )
        for table in schema.tables.values()
        for reference in table.references
        for column, target in zip(reference.columns, reference.target_columns, strict=True)
    }


def _equated(scope: Scope, columns: set[_Cell]) -> Iterator[tuple[_End, _End]]:
    """Each two columns of tables that the scope requires to be equal, by =, USING or NATURAL."""
    for equality in scope.find_all(exp.EQ):
        left, right = (_end(side.unnest(), scope, columns) for side in (equality.left, equality.right))
        if left and right:
            yield left, right
    tables = _tables(scope)
    for join in scope.find_all(exp.Join):
        at = next((at for at, table in enumerate(tables) if table is join.this), 0)
        shared = [name for table, name in sorted(columns) if table == join.this.name and join.method == "NATURAL"]
        for name in [each.name for each in join.args.get("using") or ()] or shared:
            if earlier := next((table for table in tables[:at] if (table.name, name) in columns), None):
                yield (earlier, name), (join.this, name)


def _end(column: exp.Expr, scope: Scope | None, columns: set[_Cell]) -> _End | None:
    if scope is None or not isinstance(column, exp.Column):
        return None
    for table in _tables(scope):
        if column.table in ("", table.alias_or_name) and (table.name, column.name) in columns:
            return table, column.name
    return None if column.table in scope.selected_sources else _end(column, scope.parent, columns)
