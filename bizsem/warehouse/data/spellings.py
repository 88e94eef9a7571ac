"""Numbers, dates and booleans as people and spreadsheets write them.

A style is a way to read text: a decimal mark, or an order of day and month. Each function gives SQL over a relation
of distinct texts, with a row (text, style, meaning, value, noisy) for each style that makes sense of a text. Texts are
ambiguous where their meanings differ. The value is NULL where the column cannot hold the meaning.
"""

from __future__ import annotations

from bizsem.ir.ledger_sql import literal
from bizsem.ir.schema import Column
from bizsem.ir.types import Kind
from bizsem.warehouse.data.casts import exact_type, in_storage_zone, within_noise
from bizsem.warehouse.data.options import DATE_ORDERS, DECIMAL_MARKS

STYLES = {Kind.NUMBER: DECIMAL_MARKS, Kind.DATE: DATE_ORDERS, Kind.TIMESTAMP: DATE_ORDERS, Kind.BOOL: ("any",)}
NULL_WORDS = ("NULL", "null", "\\N")
_NO_VALUE = (*NULL_WORDS, "Null", "None", "NA", "N/A", "n/a", "NaN", "nan", "NaT", "")

_TRUE = ("true", "t", "yes", "y", "1", "1.0", "wahr", "ja", "vrai", "oui", "verdadero", "vero", "waar")
_FALSE = ("false", "f", "no", "n", "0", "0.0", "falsch", "nein", "faux", "non", "falso", "onwaar")
_ISO_DAY = r"\d{4}-\d\d-\d\d"
_PLAIN = {
    Kind.NUMBER: r"-?\d+",
    Kind.DATE: _ISO_DAY,
    Kind.TIMESTAMP: _ISO_DAY + r"[ T]([01]\d|2[0-3]):\d\d:\d\d(\.\d{1,6})?",
    Kind.BOOL: "true|false|0|1",
}
_MOMENT = (
    r"(?i)^(.+?)(?:(?:T|,? +)(\d{1,2}):([0-5]\d)(?::([0-5]\d)(?:[.,](\d+))?)? ?([AP]M)?"
    r" ?(?:(Z|UTC|GMT)?(?:([+-])(\d\d):?(\d\d)?)?))?$"
)
# A day's shape once its separators are dashes, and its format under each order (or under all).
_DAYS = {
    r"\d{4}-\d\d?-\d\d?": {"": "%Y-%m-%d"},
    r"(19|2\d|99)\d{6}": {"": "%Y%m%d"},
    r"\d\d?-\d\d?-\d{4}": {"dmy": "%d-%m-%Y", "mdy": "%m-%d-%Y"},
    r"\d\d?-\d\d?-\d\d": {"dmy": "%d-%m-%y", "mdy": "%m-%d-%y", "ymd": "%y-%m-%d"},
    r"\d\d?-[a-z]{3}-\d{4}": {"": "%d-%b-%Y"},
    r"\d\d?-[a-z]{3}-\d\d": {"": "%d-%b-%y"},
    r"[a-z]{3}-\d\d?-\d{4}": {"": "%b-%d-%Y"},
    r"\d{4}-[a-z]{3}-\d\d?": {"": "%Y-%b-%d"},
}
_LAST_SHORT_YEAR = 2049
_MONTH_ENDINGS = "(jan|feb|mar|apr|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|t|t?ember|ober)"


def plain(text: str, column: Column) -> str:
    """The value of a text that has only one reading and is quick to read, else NULL."""
    form = literal(_PLAIN[column.type.kind])
    value = f"TRY_CAST({text} AS {exact_type(column)})::{column.sql_type}"
    return f"CASE WHEN regexp_full_match({text}, {form}) THEN {value} END"


def has_value(text: str) -> str:
    return f"{text} NOT IN {_listed(_NO_VALUE)}"


def readings(texts: str, column: Column) -> str:
    read = {Kind.NUMBER: _numbers, Kind.BOOL: _booleans}.get(column.type.kind, _moments)
    spaced = rf"SELECT text, trim(regexp_replace(text, '[\s\pZ]+', ' ', 'g')) AS tidy FROM {texts}"
    styles = (f"SELECT text, {literal(s)} AS style, {read(spaced, s, column)}" for s in STYLES[column.type.kind])
    return f"FROM ({' UNION ALL '.join(styles)} OFFSET 0) WHERE meaning IS NOT NULL"


def _listed(words: tuple[str, ...]) -> str:
    return f"({', '.join(map(literal, words))})"


def _steps(rows: str, *steps: str) -> str:
    """Each step adds columns, which later steps may read without their being computed again."""
    for step in steps:
        rows = f"SELECT *, {step} FROM ({rows})"
    return f"({rows})"


def _booleans(texts: str, style: str, column: Column) -> str:
    truth = f"CASE WHEN lower(tidy) IN {_listed(_TRUE)} THEN true WHEN lower(tidy) IN {_listed(_FALSE)} THEN false END"
    return f"{truth} AS meaning, {truth} AS value, false AS noisy FROM ({texts})"


def _numbers(texts: str, style: str, column: Column) -> str:
    mark, other = (r"\.", ",") if style == "point" else (",", r"\.")
    whole = rf"\d*|[1-9]\d{{0,2}}(?:[{other} '\x{{2019}}]\d{{3}})+|[1-9]\d?(?:{other}\d\d)+{other}\d{{3}}"
    form = rf"^([-+(]?) ?({whole})(?:{mark}(\d*))?(?:[eE]([-+]?\d{{1,3}}))? ?([-)]?)$"
    fits = f"length(rtrim(part.fraction, '0')) - power <= {column.type.scale or 0} OR meaning = 0"
    rows = _steps(
        texts,
        r"trim(regexp_replace(regexp_replace(tidy, ' ?\p{Sc} ?', ''), '[\x{2212}\x{2013}]', '-')) AS bare",
        f"regexp_extract(bare, {literal(form)}, ['open', 'whole', 'fraction', 'exponent', 'close']) AS part",
        r"regexp_replace(part.whole, '\D', '', 'g') AS digits, part.open || part.close AS sign, "
        "coalesce(TRY_CAST(part.exponent AS INTEGER), 0) AS power",
        # A spreadsheet writes 1.23457E+11 where it has dropped digits.
        "CASE WHEN digits || part.fraction <> '' AND sign IN ('', '+', '-', '()') AND power <= length(part.fraction) "
        "THEN if(sign IN ('-', '()'), '-0', '0') || digits || '.' || part.fraction || '0e' || power END AS number",
        f"TRY_CAST(number AS DOUBLE) AS meaning, {'isfinite(meaning)' if column.is_unsized else fits} AS is_exact",
        "length(trim(digits || part.fraction, '0')) BETWEEN 14 AND 17 "
        f"AND {within_noise('meaning', column)} AS is_near",
    )
    value = f"CASE WHEN is_exact OR is_near THEN TRY_CAST(number AS {exact_type(column)})::{column.sql_type} END"
    return f"meaning, {value} AS value, is_near AND NOT is_exact AS noisy FROM {rows}"


def _moments(texts: str, style: str, column: Column) -> str:
    days = []
    for shape, formats in _DAYS.items():
        if form := formats.get(style) or formats.get(""):
            day = f"try_strptime(dashed, '{form}')"
            day = f"if(year({day}) BETWEEN 2000 AND {_LAST_SHORT_YEAR}, {day}, NULL)" if "%y" in form else day
            days.append(f"WHEN regexp_full_match(dashed, '{shape}') THEN {day}")
    parts = "['day', 'hour', 'minute', 'second', 'fraction', 'half', 'utc', 'sign', 'hours', 'minutes']"
    rows = _steps(
        texts,
        f"regexp_extract(tidy, {literal(_MOMENT)}, {parts}) AS part",
        r"trim(regexp_replace(lower(part.day), '^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|[-/., ]+', '-', 'g'), '-') AS cut",
        rf"regexp_replace(regexp_replace(cut, '{_MONTH_ENDINGS}', '\1'), '(\d)(st|nd|rd|th)', '\1') AS dashed",
        f"CASE {' '.join(days)} END AS midnight, {_whole('hour')} AS dial",
        "CASE WHEN part.half = '' AND dial < 24 THEN dial "
        "WHEN part.half <> '' AND dial <= 12 THEN dial % 12 + if(upper(part.half) = 'PM', 12, 0) END AS hours",
        f"midnight + to_microseconds(((hours * 60 + {_whole('minute')}) * 60 + {_whole('second')}) * 1000000 "
        "+ rpad(left(part.fraction, 6), 6, '0')::BIGINT) AS meaning, "
        f"to_minutes(if(part.sign = '-', -1, 1) * ({_whole('hours')} * 60 + {_whole('minutes')})) AS ahead",
    )
    if column.type.kind == Kind.DATE:
        value = "CASE WHEN meaning = midnight THEN meaning END"
    else:
        stated = in_storage_zone("timezone('UTC', meaning - ahead)", column)
        value = f"CASE WHEN part.utc || part.sign = '' THEN meaning ELSE {stated} END"
    return f"meaning, CAST({value} AS {column.sql_type}) AS value, false AS noisy FROM {rows}"


def _whole(part: str) -> str:
    return f"coalesce(TRY_CAST(part.{part} AS BIGINT), 0)"
