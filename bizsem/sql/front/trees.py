"""A query as a sqlglot tree, and the columns of its parts.

The engine has accepted the query already. What is written back from these trees runs beside it, never in its place.
"""

from __future__ import annotations

import contextlib
import functools
import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError
from sqlglot.parser import Parser

from bizsem.base.diagnostics import QueryError, Source
from bizsem.sql.front.statement import find_statement
from bizsem.sql.front.tokens import grammar_of

Tables: TypeAlias = Mapping[str, Sequence[str]]  # each table's columns, by its name in lower case
_MOST_TOKENS = 30_000
_MOST_DEPTH = 40
_MOST_SHARED = 8

logging.getLogger("sqlglot").setLevel(logging.ERROR)


def parsed(source: Source, dialect: str, parser: type[Parser] | None = None) -> Any:
    """None if sqlglot cannot read it as a query."""
    with contextlib.suppress(SqlglotError, RecursionError, QueryError):
        statement = find_statement(source, dialect)
        if 0 < len(statement.tokens) <= _MOST_TOKENS:
            rules = grammar_of(dialect)
            tree = (parser or rules.parser_class)(dialect=rules).parse(statement.tokens, statement.text)[0]
            return unwrapped(tree) if isinstance(tree, exp.Query) else None
    return None


@functools.lru_cache(maxsize=_MOST_SHARED)
def shared_tree(sql: str, dialect: str) -> Any:
    """As `parsed`, for the several readers of one query. Whoever would change the tree must copy it."""
    return parsed(Source("", sql), dialect)


def written(tree: Any, dialect: str) -> str | None:
    with contextlib.suppress(SqlglotError, RecursionError):
        return str(tree.sql(dialect, unsupported_level=ErrorLevel.RAISE, comments=False))
    return None


def respelled(sql: str, dialect: str) -> str | None:
    """For DuckDB, by sqlglot alone. Only fit for the simple tests of text that CHECKs make."""
    tree = parsed(Source("", sql), dialect)
    for like in list(tree.find_all(exp.Like)) if tree and dialect == "tsql" else ():
        pattern = like.expression.name.translate(str.maketrans("%_", "*?")).replace("[^", "[!")
        test = exp.Glob(this=like.this, expression=exp.Literal.string(pattern))  # its LIKE has classes, as in [0-9]
        like.replace(exp.not_(test) if like.args.get("negate") else test)
    return tree and written(tree, "duckdb")


def unwrapped(query: Any) -> Any:
    """Without brackets that add nothing."""
    while isinstance(query, exp.Subquery) and not any(query.args.get(key) for key in ("order", "limit", "with_")):
        query = query.this
    return query


def first_select(query: Any) -> Any:
    """The one that names the columns."""
    while isinstance(query, exp.Subquery | exp.SetOperation):
        query = query.this
    return query


def sources(select: Any) -> list[Any]:
    clauses = [select.args.get("from_"), *(select.args.get("joins") or ())]
    return [clause.this for clause in clauses if clause and clause.args.get("kind") not in ("SEMI", "ANTI")]


def defined_by(source: Any) -> Any:
    """The subquery or CTE behind an item of FROM, or None."""
    if not isinstance(source, exp.Table):
        return source if isinstance(source, exp.Subquery | exp.Lateral) else None
    around = source.parent
    while around and not source.db:
        for cte in around.args["with_"].expressions if around.args.get("with_") else ():
            if cte.alias.lower() == source.name.lower() and not _contains(cte, source):
                return cte
        around = around.parent
    return None


def _contains(cte: Any, node: Any) -> bool:
    """Only a recursive CTE can read itself."""
    while node and node is not cte:
        node = node.parent
    return node is cte and not isinstance(cte.this, exp.SetOperation)


def visible(select: Any, tables: Tables, depth: int = 0) -> Iterator[exp.Column]:
    """The named columns of a SELECT's FROM clause."""
    for source in sources(select) if depth < _MOST_DEPTH else ():
        origin = defined_by(source)
        names = [each.name for each in (source.args.get("alias") or exp.TableAlias()).columns]
        if not names and origin is not None:
            names = origin.alias_column_names or [each.alias_or_name for each in outputs(origin.this, tables, depth)]
        elif not names:
            names = tables.get(source.name.lower(), [])  # type: ignore[assignment]
        alias = source.args.get("alias")
        owner = alias.this if alias else source.this if isinstance(source, exp.Table) else None
        for name in dict.fromkeys(filter(None, names)):
            qualifier = owner.copy() if isinstance(owner, exp.Identifier) else None
            yield exp.Column(this=exp.to_identifier(name, quoted=True), table=qualifier)


def outputs(query: Any, tables: Tables, depth: int = 0) -> list[Any]:
    """The select list, with each star spelled out."""
    select, items = first_select(query), []
    for item in select.expressions if isinstance(select, exp.Select) else ():
        if isinstance(item, exp.Star) or (isinstance(item, exp.Column) and isinstance(item.this, exp.Star)):
            star, owner = (item, "") if isinstance(item, exp.Star) else (item.this, item.table.lower())
            left_out = {each.name.lower() for each in star.args.get("except_") or ()}
            columns = (each for each in visible(select, tables, depth + 1) if owner in ("", each.table.lower()))
            items += [each for each in columns if each.name.lower() not in left_out]
        else:
            items.append(item)
    return items


def inherits_order(select: Any) -> bool:
    """Whether its rows come straight from a sorted subquery, whose order engines keep."""
    for _ in range(_MOST_DEPTH):
        found = sources(select) if isinstance(select, exp.Select) else []
        origin = defined_by(found[0]) if len(found) == 1 else None
        if origin is None:
            return False
        select = unwrapped(origin.this)
        if select.args.get("order") or select.args.get("group") or select.args.get("distinct"):
            return bool(select.args.get("order"))
    return False


def json_schema(written: str) -> exp.DataType | None:
    """The type that Spark's FROM_JSON is given as text: a type, or the list of a struct's fields."""
    is_a_type = written.replace(" ", "").lower().startswith(("struct<", "array<", "map<"))
    try:
        return exp.DataType.from_str(written if is_a_type else f"STRUCT<{written}>", dialect="spark")
    except (SqlglotError, ValueError):
        return None
