"""CHAR(n) and VARCHAR(n): cutting text to a length, and the spaces that pad it.

A CHAR(n) is held without its trailing spaces, and its type has the `width`.
The spaces are put back where a dialect shows them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from bizsem.sql.dialects.traits import Trait
from bizsem.sql.translation.context import Context
from bizsem.sql.translation.terms import TEXT, SqlKind, SqlTerm, ValueForm, call, choose, text, unmodelled

_RAGGED = -1  # the width of a CHAR whose values each keep their own padding


def _mapped(term: SqlTerm, change: Callable[[str], str], changed: SqlTerm) -> SqlTerm:
    """`changed` is the SQL for `change`. It is left out where it would do nothing, so that a proof stays possible."""
    if isinstance(term.constant, str):
        constant = text(change(term.constant))
        return constant.typed(replace(term.type, values=constant.type.values))
    if term.type.values is None:
        return changed.typed(replace(term.type, is_iso_date=False))
    if all(change(value) == value for value in term.type.values):
        return term
    return changed.typed(replace(term.type, values=frozenset(map(change, term.type.values))))


def trimmed(term: SqlTerm) -> SqlTerm:
    if term.type.width or term.type.is_iso_date or term.type.form == ValueForm.DIGITS:
        return term
    return _mapped(term, lambda value: value.rstrip(" "), call("rtrim", TEXT, term, "' '"))


def padded(term: SqlTerm) -> SqlTerm:
    """As plain text, with all the spaces of a CHAR(n)."""
    width = term.type.width
    if not width:
        return term
    if width == _RAGGED:
        return choose(f"{term.sql} IS NOT NULL", unmodelled("the padding of CHAR values of several widths"), term)
    plain = term.typed(replace(term.type, width=0, precision=width, shows_padding=False))
    if term.type.is_iso_date and width == len("YYYY-MM-DD"):
        return plain
    value = _mapped(plain, lambda value: value.ljust(width), call("rpad", TEXT, term, width, "' '"))
    return value.typed(replace(value.type, form=ValueForm.CASELESS)) if value.type.form == ValueForm.DIGITS else value


def varying(context: Context, term: SqlTerm) -> SqlTerm:
    """What a function or an operator that takes text is given."""
    if context.semantics.fixed_text == "padded":
        return padded(term)
    return term.typed(replace(term.type, width=0, shows_padding=False))


def fixed(term: SqlTerm, width: int) -> SqlTerm:
    """A text that is no longer than the width, as a CHAR of it."""
    value = trimmed(term)
    return value.typed(replace(value.type, width=width, precision=width, shows_padding=True))


def stored(cell: SqlTerm, width: int) -> SqlTerm:
    """Of a CHAR column. A ledger's cell has no trailing spaces, unless the policy lists it with them."""
    value = cell if cell.type.values is None else trimmed(cell)
    return value.typed(replace(value.type, width=width, precision=width))


def cut(context: Context, written: SqlTerm, length: int, overflow: str | None = None) -> SqlTerm:
    """`overflow` is what a longer text becomes, if it is not cut off."""
    values = written.type.values
    longest = max(map(len, values)) if values else written.type.precision
    counts_bytes = context.has(Trait.LENGTHS_COUNT_BYTES) and not written.type.form
    if 0 < longest <= length and not (counts_bytes and any(not value.isascii() for value in values or ())):
        return written.typed(replace(written.type, precision=length))
    type_ = replace(TEXT, precision=length, form=written.type.form)
    if overflow:
        # A star is no digit.
        type_ = replace(type_, form=ValueForm.CASELESS) if type_.form == ValueForm.DIGITS else type_
        return choose(f"length({written.sql}) > {length}", overflow, SqlTerm(written.sql, type_))
    value = call("left", type_, written, length)
    if counts_bytes:
        return choose(
            f"strlen({value.sql}) > {length}", unmodelled("cutting accented text to a number of bytes"), value
        )
    if isinstance(written.constant, str):
        return text(written.constant[:length])
    return value


def comparable(context: Context, terms: Sequence[SqlTerm]) -> list[SqlTerm]:
    """Trailing spaces do not count between CHAR values and literals, even in a dialect where they otherwise do."""
    texts = [term for term in terms if term.kind == SqlKind.TEXT]
    has_fixed = any(term.type.width for term in texts)
    if context.semantics.ignores_trailing_spaces or not (has_fixed or context.has(Trait.LITERALS_ARE_CHAR)):
        return list(terms)
    if all(_compares_as_fixed(context, term) for term in texts):
        return [trimmed(term) if term.kind == SqlKind.TEXT else term for term in terms]
    return [varying(context, term) if term.kind == SqlKind.TEXT else term for term in terms]


def _compares_as_fixed(context: Context, term: SqlTerm) -> bool:
    """PostgreSQL also converts a VARCHAR to CHAR, but not a TEXT."""
    is_varchar = context.semantics.fixed_text == "trimmed" and term.type.precision > 0
    return bool(term.type.width) or term.constant is not None or is_varchar


def meeting(context: Context, terms: Sequence[SqlTerm]) -> list[SqlTerm]:
    """The branches of a CASE or a UNION, where only some are CHAR or their widths differ."""
    texts = [term for term in terms if term.kind == SqlKind.TEXT]
    if context.semantics.fixed_text == "trimmed" and all(_compares_as_fixed(context, term) for term in texts):
        return [_ragged(term) if term.kind == SqlKind.TEXT else term for term in terms]
    return [varying(context, term) if term.kind == SqlKind.TEXT else term for term in terms]


def _ragged(term: SqlTerm) -> SqlTerm:
    value = trimmed(term)
    return value.typed(replace(value.type, width=_RAGGED, shows_padding=False))
