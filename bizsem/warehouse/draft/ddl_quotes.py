"""Double quotes in a constraint, which some dialects take for a name and others for text."""

from __future__ import annotations

import re

from bizsem.ir.ledger_sql import literal
from bizsem.warehouse.draft.model import DraftTable, PartlyUnique

_QUOTE_TEXT = ("mysql", "bigquery", "spark", "databricks")
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?P<quoted>(?:[^"]|"")*)"|`(?P<ticked>[^`]*)`|(?P<word>\w+)""", re.S)


def settle_quotes(table: DraftTable, dialect: str, quotes_names: bool) -> None:
    """Respells the table's constraints so that its dialect reads them as their author meant.

    `quotes_names` says that the DDL puts the names of its tables or columns in double quotes, as the standard does.
    """

    def respelled(sql: str) -> str:
        return _respelled(sql, table, dialect, quotes_names)

    table.checks = [
        each._replace(sql=respelled(each.sql)) if each.dialect == dialect else each for each in table.checks
    ]
    table.unique = [tuple(part if table.column(part) else respelled(part) for part in each) for each in table.unique]
    for at, each in enumerate(table.unsaid):
        if isinstance(each, PartlyUnique):
            parts = tuple(part if table.column(part) else respelled(part) for part in each.parts)
            table.unsaid[at] = each._replace(parts=parts, where=respelled(each.where))


def _respelled(sql: str, table: DraftTable, dialect: str, quotes_names: bool) -> str:
    # A condition on no column at all would be pointless.
    names_column = any(table.column(each["word"] or each["ticked"] or "") for each in _TOKEN.finditer(sql))

    def token(match: re.Match[str]) -> str:
        is_introducer = (match["word"] or "").startswith("_") and sql.startswith("'", match.end())
        if dialect == "mysql" and is_introducer:  # its dumps write each text as _utf8mb4'…'
            return ""
        if match["quoted"] is None:
            return match[0]
        content = match["quoted"].replace('""', '"')
        if dialect in _QUOTE_TEXT and table.column(content) and (quotes_names or not names_column):
            return "`" + content.replace("`", "``") + "`"
        if dialect == "sqlite" and not table.column(content):  # it falls back on text
            return literal(content)
        return match[0]

    return _TOKEN.sub(token, sql)
