"""Functions of text."""

from __future__ import annotations

from dataclasses import replace

from bizsem.sql.dialects.traits import Trait
from bizsem.sql.translation import collation, conversions, numbers, operators, sized_text
from bizsem.sql.translation.calls import MANY, Call, means
from bizsem.sql.translation.operators import text_result
from bizsem.sql.translation.terms import (
    BOOL,
    INT,
    NULL,
    TEXT,
    SqlKind,
    SqlTerm,
    ValueForm,
    call,
    choose,
    text,
    unmodelled,
)

_SURROGATES = range(0xD800, 0xE000)
_WHITESPACE = (
    " \t\n\v\f\r\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)


def _piece_of(term: SqlTerm) -> SqlTerm:
    """Whatever is cut from digits is digits too."""
    return term.typed(replace(TEXT, form=term.type.form))


def _count(c: Call, at: int) -> SqlTerm:
    value = c.number(at)
    if value.kind != SqlKind.INT and (value.kind != SqlKind.DECIMAL or value.type.held):
        raise c.context.refuse("a length or position that may have a fraction")
    return value if value.constant is not None else numbers.as_integer(value, 19)


@means("lower upper", 1)
def _case(c: Call) -> SqlTerm:
    stays_fixed = c[0].type.width and c.context.has(Trait.LITERALS_ARE_CHAR)
    value, change = c[0] if stays_fixed else c.text(0), str.lower if c.option == "lower" else str.upper
    known = value.type.values
    if isinstance(value.constant, str) and value.constant.isascii() and not stays_fixed:
        return text(change(value.constant))
    values = frozenset(map(change, known)) if known and all(each.isascii() for each in known) else None
    if c.context.semantics.dates_are_text and values is None:  # SQLite changes only ASCII letters
        letters = "abcdefghijklmnopqrstuvwxyz"
        return call("translate", TEXT, value, text(change(letters).swapcase()), text(change(letters)))
    type_ = replace(value.type, values=values)
    if c.context.semantics.fixed_text == "trimmed":  # the result is TEXT, and no VARCHAR
        type_ = replace(type_, precision=0)
    if c.option == "upper" and values is None:  # DuckDB has a capital sharp s
        capital = text("SS" if c.context.has(Trait.CASE_MAY_CHANGE_LENGTH) else "ß")
        return call("replace", type_, call("upper", type_, value), "'\u1e9e'", capital)
    return call(c.option, type_, value)


@means("trim ltrim rtrim", 1, 2)
def _trim(c: Call) -> SqlTerm:
    value, characters = c.text(0), c.constant_text(1) if len(c) > 1 else " "
    if len(characters) != 1 and c.context.has(Trait.TRIMS_WHOLE_TEXT):
        raise c.context.refuse("trimming several characters")
    if len(c) > 1 and c.name != "trim" and c.context.has(Trait.TRIMMED_TEXT_COMES_FIRST):
        raise c.context.refuse(f"{c.name.upper()} with two arguments")
    if value.type.values and not any(
        each != each.strip() or each != each.strip(characters) or not each for each in value.type.values
    ):
        return value
    if len(c) == 1 and c.context.has(Trait.TRIMS_ALL_WHITESPACE):
        characters = _WHITESPACE
    return text_result(c.context, call(c.option, _piece_of(value).type, value, text(characters)))


@means("concat", 1, MANY)
def _concat(c: Call) -> SqlTerm:
    return operators.joined(c.context, _concatenated(c), c.context.semantics.concat_skips_null)


@means("concat_ws", 2, MANY)
def _concat_ws(c: Call) -> SqlTerm:
    parts = [conversions.as_text(c.context, term) for term in _concatenated(c)[1:]]
    return call("concat_ws", TEXT, text(c.constant_text(0)), *parts)


def _concatenated(c: Call) -> list[SqlTerm]:
    return [sized_text.padded(term) for term in c.terms] if c.context.has(Trait.CONCAT_KEEPS_PADDING) else c.terms


@means("length byte_length trimmed_length", 1)
def _length(c: Call) -> SqlTerm:
    value = call("rtrim", TEXT, c.text(0), "' '") if c.option == "trimmed_length" else c.text(0)
    return call("strlen" if c.option == "byte_length" else "length", INT, value)


@means("substr", 2, 3)
def _substring(c: Call) -> SqlTerm:
    """Dialects read a start below 1 in four ways, so that is refused, or an error if it only shows on a ledger."""
    value, start = c.text(0), _count(c, 1)
    length = [_count(c, 2)] if len(c) > 2 else []
    counts_back = c.context.has(Trait.SUBSTRING_COUNTS_BACK)
    if start.constant is not None and (at := c.whole(1)) < 1:
        if at == 0 and c.context.has(Trait.SUBSTRING_AT_ZERO_IS_AT_ONE):
            start = SqlTerm("1", INT, is_nonzero=True)
        elif at == 0 and c.context.has(Trait.SUBSTRING_AT_ZERO_IS_EMPTY):
            length = [SqlTerm("0", INT, is_nonzero=True)]
        elif at < 0 and not counts_back:
            raise c.context.refuse("a substring that starts before its text")
        elif at < 0:
            guard = f"length({value.sql}) < {-at}"
            value = choose(guard, unmodelled("a substring that starts before its text"), value)
    elif start.constant is None:
        start = choose(f"{start.sql} < 1", unmodelled("a substring that starts before its text"), start)
    length = [each if each.is_nonzero else _not_negative(c, each) for each in length]
    return text_result(c.context, call("substring", _piece_of(value).type, value, start, *length))


def _not_negative(c: Call, count: SqlTerm) -> SqlTerm:
    if count.constant is not None and c.context.whole(count, "a length") >= 0:
        return count
    is_empty = c.context.has(Trait.NEGATIVE_LENGTH_IS_EMPTY)
    return choose(f"{count.sql} < 0", "0" if is_empty else unmodelled("a negative length"), count)


@means("left right", 2)
def _end(c: Call) -> SqlTerm:
    count = _count(c, 1) if c.context.has(Trait.NEGATIVE_LENGTH_LEAVES_OUT) else _not_negative(c, _count(c, 1))
    return call(c.option, _piece_of(c.text(0)).type, c.text(0), count)


@means("replace", 2, 3)
def _replace(c: Call) -> SqlTerm:
    context, sought = c.context, c.constant_text(1)
    if context.has(Trait.REPLACE_FOLLOWS_COLLATION) and sought.lower() != sought.upper():
        raise context.refuse("REPLACE of letters, which follows the collation,")
    is_removal = len(c) == 2 or (c[2] is NULL and context.semantics.empty_text_is_null)
    new = text("") if is_removal else c.text(2)
    return text_result(context, call("replace", TEXT, c.text(0), c[1], new))


@means("strpos locate", 2)
def _position(c: Call) -> SqlTerm:
    within, sought = collation.caseless(c.context, [c.text(0), c.text(1)][:: -1 if c.option == "locate" else 1])
    found = call("strpos", INT, within, sought)
    return (
        choose(f"{sought.sql} = ''", "0", found)
        if c.context.has(Trait.EMPTY_TEXT_IS_NEVER_FOUND) and not sought.constant
        else found
    )


@means("starts_with ends_with contains", 2)
def _contains(c: Call) -> SqlTerm:
    return call(c.option, BOOL, c.text(0), c.text(1))


@means("lpad rpad", 2, 3)
def _pad(c: Call) -> SqlTerm:
    value, padding = c.text(0), text(c.constant_text(2) if len(c) > 2 else " ")
    if c.whole(1) < 1 or not padding.constant:
        raise c.context.refuse("padding with nothing")
    is_digits = value.type.form == ValueForm.DIGITS and str(padding.constant).isdecimal()
    return call(c.option, replace(TEXT, form=ValueForm.DIGITS) if is_digits else TEXT, value, c.whole(1), padding)


@means("split_part", 3)
def _split_part(c: Call) -> SqlTerm:
    if c.whole(2) < 1 or not c.constant_text(1):
        raise c.context.refuse("this SPLIT_PART")
    return choose(f"{c.text(0).sql} IS NULL", NULL, call("split_part", TEXT, c.text(0), c[1], c.whole(2)))


@means("reverse", 1)
def _reverse(c: Call) -> SqlTerm:
    """By code point. DuckDB's own keeps an accent on its letter."""
    return call("array_to_string", TEXT, f"list_reverse(regexp_extract_all({c.text(0).sql}, '(?s).'))", "''")


@means("character", 1)
def _character(c: Call) -> SqlTerm:
    """Only of a constant. Beyond ASCII the code depends on the database's encoding, unless it is one of Unicode."""
    code = c.whole(0)
    if not 0 < code < (0x10000 if c.option == "unicode" else 0x80) or code in _SURROGATES:
        raise c.context.refuse(f"the character with the code {code}")
    return text(chr(code))
