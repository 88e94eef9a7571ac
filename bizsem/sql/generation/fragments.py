"""Pieces of SQL text that know how tightly they bind, and how a dialect spells names and constants."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass, replace
from datetime import date, datetime
from enum import IntEnum

from bizsem.base.diagnostics import usage_error
from bizsem.base.values import Number
from bizsem.ir.escapes import CONTROL, with_byte_escapes, with_unicode_escapes
from bizsem.sql.dialects import Dialect

# sqlglot's lists of reserved words leave these out.
_RESERVED_SOMEWHERE = frozenset({
    "account", "by", "comment", "current", "date", "file", "group", "index", "key", "level", "line", "lines", "number",
    "order", "percent", "range", "rank", "row", "rows", "session", "size", "start", "to", "user", "values", "view",
})  # fmt: skip


class Precedence(IntEnum):
    OR = 0
    AND = 1
    NOT = 2
    COMPARISON = 3
    SUM = 4
    PRODUCT = 5
    SIGN = 6
    ATOM = 7


@dataclass(frozen=True)
class Fragment:
    """The last four fields are about numbers; see `numbers`."""

    text: str
    binding: Precedence = Precedence.ATOM
    is_predicate: bool = False  # in some dialects a condition is not a value
    scale: int | None = 0  # None if the engine may compute it inexactly
    largest: Number = 0
    digits: int = 9  # that the engine's type for it is sure to hold
    over: Fragment | None = None  # a divisor that has not been applied yet

    def within(self, binding: Precedence) -> str:
        return f"({self.text})" if self.binding < binding else self.text


def predicate(text: str, binding: Precedence = Precedence.COMPARISON) -> Fragment:
    return Fragment(text, binding, is_predicate=True)


@functools.cache
def _reserved(dialect_name: str) -> frozenset[str]:
    from sqlglot import Dialect as SqlglotDialect

    lists = (SqlglotDialect.get_or_raise(name).generator_class.RESERVED_KEYWORDS for name in (dialect_name, "duckdb"))
    return _RESERVED_SOMEWHERE.union(*lists)


class Spelling:
    """With `quote_all`, names are always quoted, which spares importing the lists of reserved words."""

    def __init__(self, dialect: Dialect, quote_all: bool = False) -> None:
        self.dialect, self._quote_all = dialect, quote_all

    def template(self, name: str, *operands: Fragment | object, **named: str) -> str:
        template = self.dialect.templates[name]
        if template is None:
            need = {
                "convert": "convert between time zones",
                "remainder": "round a quotient exactly",
                "add microseconds": "add a fraction of a second",
            }[name]
            raise usage_error(f"the policy needs to {need}, and that cannot be written for {self.dialect.name}")
        return template.format(
            *(o.within(Precedence.SIGN) if isinstance(o, Fragment) else o for o in operands), **named
        )

    def name(self, *path: str) -> str:
        return ".".join(map(self._identifier, path))

    def _identifier(self, name: str) -> str:
        is_folded = name == (name.upper() if self.dialect.folds_to_upper else name.lower()) or name.islower()
        is_plain = re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name) and is_folded
        if is_plain and not self._quote_all and name.lower() not in _reserved(self.dialect.name):
            return name
        opening, closing = self.dialect.quotes[0], self.dialect.quotes[1]
        name = name.upper() if is_plain and self.dialect.folds_to_upper else name
        if self.dialect.name == "bigquery":
            escaped = name.replace("\\", "\\\\").replace(closing, "\\" + closing)
            return opening + with_unicode_escapes(escaped) + closing
        # Other dialects have no escapes in names, and take any character between the quotes.
        return opening + name.replace(closing, closing * 2) + closing

    def text(self, value: str) -> str:
        """A control character is never written raw."""
        if not CONTROL.search(value):
            return self._quoted(value)
        match self.dialect.controls:
            case "escape":
                return with_unicode_escapes(self._quoted(value))
            case "escape string":
                return "E" + with_unicode_escapes(self._quoted(value.replace("\\", "\\\\")))
            case "byte escapes":
                return with_byte_escapes(self._quoted(value))
            case "hexadecimal":
                return f"_utf8mb4 X'{value.encode().hex()}'"
            case "function":
                pieces = filter(None, re.split(f"({CONTROL.pattern})", value))
                return f"({self.template('join text').join(map(self._piece, pieces))})"

    def _piece(self, piece: str) -> str:
        if not CONTROL.match(piece):
            return self._quoted(piece)
        return self.template("character" if piece.isascii() else "wide character", ord(piece))

    def _quoted(self, value: str) -> str:
        if self.dialect.escapes_backslash:
            return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
        prefix = "N" if self.dialect.name == "tsql" and not value.isascii() else ""
        return prefix + "'" + value.replace("'", "''") + "'"

    def constant(self, value: bool | str | date | None) -> Fragment:
        if isinstance(value, bool):
            return Fragment(str(value).upper() if self.dialect.has_booleans else str(int(value)))
        if isinstance(value, date):
            return Fragment(self.template("timestamp" if isinstance(value, datetime) else "date", value))
        return Fragment("NULL" if value is None else self.text(value))

    def as_value(self, sql: Fragment) -> Fragment:
        if sql.is_predicate and not self.dialect.has_booleans:
            return Fragment(f"CASE WHEN {sql.text} THEN 1 WHEN NOT ({sql.text}) THEN 0 END")
        return (
            replace(sql, binding=min(sql.binding, Precedence.COMPARISON)) if sql.is_predicate else sql
        )  # as for EXISTS

    def as_condition(self, sql: Fragment) -> Fragment:
        return sql if sql.is_predicate or self.dialect.has_booleans else predicate(f"{sql.within(Precedence.SUM)} = 1")
