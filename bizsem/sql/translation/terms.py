"""A translated expression: DuckDB's text, with the type that the source dialect gives it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import date, datetime
from enum import StrEnum
from fractions import Fraction

from bizsem.ir.collations import Collation
from bizsem.ir.ledger_sql import literal
from bizsem.sql.dialects.semantics import UNMODELLED

WIDEST = 38


class Kind(StrEnum):
    NULL = "NULL"
    BOOL = "a boolean"
    INT = "an integer"
    DECIMAL = "a decimal"
    QUOTIENT = "a long decimal"  # it has more digits than DuckDB's decimals hold, so a float stands in
    FLOAT = "a float"
    TEXT = "text"
    DATE = "a date"
    TIMESTAMP = "a timestamp"
    INSTANT = "a timestamp with a zone"
    INTERVAL = "an interval"
    LIST = "an array"
    OTHER = "a value of this type"


NUMBERS = (Kind.INT, Kind.DECIMAL, Kind.QUOTIENT, Kind.FLOAT)
TIMES = (Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT)


class Form(StrEnum):
    PLAIN = ""
    STORED = "an instant as its column holds it"
    MONEY = "money"
    BIG = "BIGNUMERIC"
    AFFINITY = "an integer where it is whole"  # SQLite's NUMERIC
    DIGITS = "digits"
    CASELESS = "digits and punctuation"
    BINARY = "compared byte by byte"
    MONTH_START = "the first of a month"
    ORACLE_DATE = "a DATE with a time"
    TICKS = "300ths of a second"
    MINUTES = "whole minutes"  # T-SQL's SMALLDATETIME
    CIVIL = "a DATETIME, and no instant"  # in BigQuery, where a plain timestamp may stand for either
    UNSIGNED = "unsigned"
    BYTE = "one byte"
    CASH = "PostgreSQL's money"
    MONTHS = "months"
    DAYS = "days"
    SECONDS = "seconds"


MONEYS = (Form.MONEY, Form.CASH)


@dataclass(frozen=True)
class Type:
    kind: Kind
    precision: int = 0  # digits, or a text's most characters if known
    scale: int = 0  # the decimals that the dialect declares
    held: int = 0  # the decimals that DuckDB's value has
    form: Form = Form.PLAIN
    values: frozenset[str] | None = None  # all that a text can be
    zone: str = "UTC"  # whose wall clock an instant shows
    item: Type | None = None  # of an array
    collation: Collation | None = None  # None for the dialect's default
    is_collation_stated: bool = False  # by COLLATE in the query, which overrides any column's
    order: tuple[str, ...] | None = None  # of an enum's values
    width: int = 0  # of a CHAR(n), which is held without its trailing spaces
    shows_padding: bool = False  # in a result. A CHAR column does not, so that it still equals the ledger's cell.
    is_national: bool = False  # NCHAR or NVARCHAR
    is_iso_date: bool = False  # every value of the text is a date, written YYYY-MM-DD


NULL_TYPE, BOOL, FLOAT, TEXT = Type(Kind.NULL), Type(Kind.BOOL), Type(Kind.FLOAT), Type(Kind.TEXT)
INT, BIGINT = Type(Kind.INT, 10), Type(Kind.INT, 19)
DATE, TIMESTAMP, INSTANT = Type(Kind.DATE), Type(Kind.TIMESTAMP), Type(Kind.INSTANT)


@dataclass(frozen=True)
class Term:
    sql: str  # bracketed, so that it can stand anywhere
    type: Type
    constant: Fraction | str | date | None = None
    quotient: tuple[Term, Term] | None = None  # the exact operands, which a rounding can go back to
    is_nonzero: bool = False
    long_division: LongDivision | None = None

    @property
    def kind(self) -> Kind:
        return self.type.kind

    def typed(self, type_: Type) -> Term:
        return replace(self, type=type_)


@dataclass(frozen=True)
class LongDivision:
    """A quotient that PostgreSQL rounded, and all that it has been multiplied by since."""

    dividend: Term
    divisor: Term
    factors: tuple[Term, ...] = ()


NULL = Term("NULL", NULL_TYPE)


def whole(value: int) -> Term:
    digits = 10 if abs(value) < 2**31 else 19 if abs(value) < 2**63 else WIDEST
    return Term(str(value) if value >= 0 else f"({value})", Type(Kind.INT, digits), Fraction(value))


def text(value: str) -> Term:
    return Term(literal(value), Type(Kind.TEXT, len(value), values=frozenset([value])), value)


def moment(value: date) -> Term:
    if isinstance(value, datetime):
        return Term(literal(value), TIMESTAMP, value)
    return Term(literal(value), replace(DATE, form=Form.MONTH_START if value.day == 1 else Form.PLAIN), value)


def call(name: str, type_: Type, *arguments: Term | str | int) -> Term:
    return Term(f"{name}({', '.join(a.sql if isinstance(a, Term) else str(a) for a in arguments)})", type_)


def cast(term: Term, sql_type: str, type_: Type) -> Term:
    return Term(f"CAST({term.sql} AS {sql_type})", type_)


def infix(left: Term, operator: str, right: Term, type_: Type) -> Term:
    return Term(f"({left.sql} {operator} {right.sql})", type_)


def choose(test: str, then: Term | str, otherwise: Term) -> Term:
    first = then.sql if isinstance(then, Term) else then
    return Term(f"(CASE WHEN {test} THEN {first} ELSE {otherwise.sql} END)", otherwise.type)


def error(message: str) -> str:
    return f"error({literal(message)})"


def unmodelled(what: str) -> str:
    """For values on which the engine may well succeed, but with a result that is not known."""
    return error(f"{UNMODELLED}{what}")


def spread_item(term: Term) -> Term:
    """DuckDB's series are of timestamps, even between dates."""
    return cast(term, "DATE", term.type) if term.kind == Kind.DATE else term
