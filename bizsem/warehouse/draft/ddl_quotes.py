"""Double quotes in a constraint, which some dialects take for a name and others for text."""

from __future__ import annotations

from bizsem.base.diagnostics import Source
from bizsem.ir.ledger_sql import literal
from bizsem.sql.front.tokens import NeverClosed, read_words
from bizsem.warehouse.draft.model import DraftTable, PartlyUnique

_QUOTE_TEXT = ("mysql", "bigquery", "spark", "databricks")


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
    try:
        words = read_words(Source("", sql), dialect)
    except NeverClosed:  # whoever reads the constraint says so
        return sql
    # A condition on no column at all would be pointless.
    names_column = any(table.column(word.text) for word in words if word.is_name and word.span.text[0] != '"')
    quotes_text = dialect in _QUOTE_TEXT and names_column and not quotes_names

    for word in reversed(words):
        written = word.span.text
        content = written[1:-1].replace('""', '"') if written.startswith('"') else None
        if dialect == "mysql" and word.bare.startswith("_") and sql.startswith("'", word.span.end):
            written = ""  # its dumps write each text as _utf8mb4'…'
        elif content is None or quotes_text:
            continue
        elif dialect in _QUOTE_TEXT and table.column(content):
            written = "`" + content.replace("`", "``") + "`"
        elif dialect == "sqlite" and not table.column(content):  # it falls back on text
            written = literal(content)
        sql = sql[: word.span.start] + written + sql[word.span.end :]
    return sql
