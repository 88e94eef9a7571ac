"""Date formats: from a dialect's codes to strftime's, for writing and for reading."""

from __future__ import annotations

import contextlib
import re
from dataclasses import replace
from datetime import datetime

from bizsem.sql.dialects.calendars import FORMATS
from bizsem.sql.dialects.traits import Trait
from bizsem.sql.translation.context import Context
from bizsem.sql.translation.conversions import wall_clock
from bizsem.sql.translation.terms import TEXT, TIMESTAMP, SqlTerm, ValueForm, call, choose, moment, text, unmodelled

_OWN_CODE = re.compile(r"(%Q|%[\^~][abAB]\+?|%[AB]\+)")
_PIECES = {
    "oracle": r'"[^"]*"|(?i:F[MX]|RRRR|[A-Z]?YYYY?|YEAR|MON(TH)?|HH(24|12)?|DDD?|DA?Y|SSSS+|YY|M[MI]|SS|IW|[AP]M)|.',
    "snowflake": r'"[^"]*"|(?i:YYYY|MMMM|MON|HH24|HH12|YY|MM|MI|DD|DY|HH|SS)|.',
    **dict.fromkeys(("mysql", "sqlite", "bigquery"), r"%E4Y|%.?|."),
    **dict.fromkeys(("java", "dotnet"), r"'[^']+'|(?P<letter>[A-Za-z])(?P=letter)*|."),
}


def codes(context: Context, written: str) -> str:
    family, result, unpadded = context.semantics.formats, "", False
    known = FORMATS[family]
    if family == "dotnet" and len(written) == 1:
        raise context.refuse(f"the standard format '{written}'")
    for piece in (match[0] for match in re.finditer(_PIECES[family], written, re.S)):
        code = known.get(piece) or (known.get(piece.upper()) if family in ("oracle", "snowflake") else None)
        if piece.upper() == "FM" and family == "oracle":
            unpadded = not unpadded
        elif code:
            result += re.sub(r"%([mdHIMSj])", r"%-\1", code).rstrip("+") if unpadded else code
            unpadded &= context.semantics.date_has_time  # in PostgreSQL, FM is about one code only
        elif len(piece) > 1 and piece[0] in "\"'":
            result += piece[1:-1].replace("%", "%%")
        elif piece[0] == "%" or (re.match(r"""[A-Za-z\\"'\[\]{}#]""", piece) and _PIECES[family][0] != "%"):
            raise context.refuse(f"the code {piece} in a date format")
        else:
            result += piece
    return result


def written(term: SqlTerm, pattern: str) -> SqlTerm:
    """`pattern` has strftime's codes and ours."""
    local, pieces = wall_clock(term), []
    for piece in filter(None, _OWN_CODE.split(pattern)):
        if piece == "%Q":
            pieces.append(f"CAST(quarter({local.sql}) AS VARCHAR)")
        elif _OWN_CODE.fullmatch(piece):
            name = f"strftime({local.sql}, '%{piece.strip('%^~+')}')"
            name = {"^": f"upper({name})", "~": f"lower({name})"}.get(piece[1], name)
            pieces.append(f"rpad({name}, 9, ' ')" if piece.endswith("+") else name)
        else:
            pieces.append(call("strftime", TEXT, local, text(piece)).sql)
    sample = re.sub(r"%-?[YymdHIMSjwuUWVGQ]", "0", pattern)
    form = (
        ValueForm.DIGITS
        if sample.isdecimal()
        else ValueForm.PLAIN
        if re.search(r"[^\W\d]", sample)
        else ValueForm.CASELESS
    )
    type_ = replace(TEXT, form=form, is_iso_date=pattern in ("%Y-%m-%d", "%Y-%m-01", "%Y-01-01"))
    return SqlTerm(pieces[0] if len(pieces) == 1 else f"({' || '.join(pieces) or text('').sql})", type_)


def read(context: Context, term: SqlTerm, pattern: str) -> SqlTerm:
    """A timestamp. Engines differ on what a missing month or year would be, and on two-digit years."""
    plain = re.sub(r"%[\^~-]?([a-zA-Z])\+?", r"%\1", pattern)
    used = re.findall(r"%(.)", plain)
    if "Y" not in used or not {"m", "b", "B"} & set(used) or set(used) - set("YmbBdHMS") or len(set(used)) < len(used):
        raise context.refuse("reading a date in this format")
    if not isinstance(term.constant, str):
        # Engines each forgive other departures from a format, such as a short year.
        value = call("try_strptime", TIMESTAMP, term, text(plain))
        is_odd = f"{term.sql} IS NOT NULL AND COALESCE(year({value.sql}), 0) < 1000"
        return choose(is_odd, unmodelled("reading text that does not fit its format"), value)
    # The Oracle family lets the time of day be left out.
    attempts = [plain, *([plain.partition("%H")[0].rstrip()] if context.has(Trait.TIME_OF_DAY_IS_OPTIONAL) else [])]
    for attempt in attempts:
        with contextlib.suppress(ValueError):
            return moment(datetime.strptime(term.constant.strip(), attempt))
    raise context.refuse(f"reading '{term.constant[:40]}' in a format that it does not fit")
