"""A query in another dialect, as DuckDB SQL that computes what its own engine would. Only a worker imports this."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bizsem.base.diagnostics import Diagnostic, QueryError, Source, Untranslatable, query_error
from bizsem.sql.dialects.semantics import SEMANTICS
from bizsem.sql.front.catalog import Clock, Layout
from bizsem.sql.front.facts import DialectFacts
from bizsem.sql.front.qualifiers import TableNames
from bizsem.sql.translation import functions  # noqa: F401  (registers their meanings)
from bizsem.sql.translation.context import Context
from bizsem.sql.translation.parsing import parse_query, tokens_of
from bizsem.sql.translation.queries import as_result, outermost_scope
from bizsem.sql.translation.variables import declare, find_script


@dataclass(frozen=True)
class Translation:
    sql: str
    facts: DialectFacts
    table_names: TableNames


def translate(
    source: Source, dialect: str, layouts: Sequence[Layout], clock: Clock, without: str | None = None
) -> Translation:
    """Raises QueryError for whatever is not known to translate faithfully. `without` leaves one rule out."""
    statement = find_script(source, dialect)
    context = Context(statement, dialect, layouts, clock, without)
    try:
        tokens = declare(context, tokens_of(statement, dialect))
        relation = outermost_scope(context).query(parse_query(statement, dialect, tokens))
    except RecursionError:
        raise query_error("the query is nested too deeply to translate", hint="pass --engine") from None
    facts = DialectFacts(tuple(context.rules.items()), context.quotient_scale)
    return Translation(as_result(relation), facts, context.qualifiers.fullest)


def failure_of(reason: str, dialect: str) -> QueryError:
    """For a translation that DuckDB rejects: the query's own mistake, if its own engine has the same rule."""
    rules, reason = SEMANTICS[dialect], re.sub(r'#[0-9]+(?=")', "", reason)
    is_ungrouped = "must appear in the GROUP BY" in reason and not rules.groups_loosely
    if is_ungrouped or re.search("(GROUP BY|HAVING|JOIN).* cannot contain (aggregate|window)", reason):
        return query_error(f"{rules.title} cannot run the query: {reason}")
    hint = "if it runs on its own engine, pass --engine"
    return Untranslatable(Diagnostic(f"the query does not run once translated: {reason}", hint=hint))
