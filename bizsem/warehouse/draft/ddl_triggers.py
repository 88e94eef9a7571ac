"""Triggers that can reject or change a new row. Each is a constraint, and most are one that cannot be tested.

Their bodies are in as many languages as there are vendors, so they are only searched for a few words.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_NAME = r"""(?:"[^"]+"|`[^`]+`|\[[^]]+\]|[\w$#]+)"""
_PATH = rf"(?:{_NAME}\.)*"
_TRIGGER = re.compile(
    rf"\bTRIGGER\s+(?:IF\s+NOT\s+EXISTS\s+)?{_PATH}(?P<name>{_NAME})\s+(?P<before>[\w\s,\"`]{{0,300}}?)\bON\s+"
    rf"{_PATH}(?P<table>{_NAME})(?P<after>\s+(?:AFTER|FOR|INSTEAD\s+OF)\s+(?:(?:INSERT|UPDATE|DELETE)[\s,]*)+)?",
    re.I,
)
_NEXT_STATEMENT = re.compile(r"(?:^|;)[\s/*!\d]*(?:CREATE|ALTER\s+TABLE|DROP\s+TABLE)\b|^GO\s*$|\Z", re.I | re.M)
_CALL = re.compile(rf"\bEXECUTE\s+(?:FUNCTION|PROCEDURE)\s+{_PATH}({_NAME})", re.I)
_REJECTS = re.compile(r"\b(RAISE(?!\s+(NOTICE|WARNING|INFO|LOG|DEBUG))\w*|RAISERROR|SIGNAL|THROW|ROLLBACK)\b", re.I)
_ASSIGNS = re.compile(
    rf"(?:\bSET\s+|[,;]\s*|\b(?:BEGIN|THEN|ELSE)\s+):?NEW\.({_NAME})\s*:?=(?!\s*(?:now\(|current_))", re.I
)
# SQLite's usual stand-in for a CHECK.
_GUARD = re.compile(
    r"\s*(?:FOR\s+EACH\s+ROW\s+)?(?:WHEN\b(?P<when>[^;]*?))?\bBEGIN\s+SELECT\s+RAISE\s*\((?:'[^']*'|[^')])*\)\s*"
    r"(?:WHERE\b(?P<where>[^;]*))?;\s*END\s*;?\s*",
    re.I,
)


class Trigger(NamedTuple):
    name: str
    table: str
    rejects_if: str = ""  # a condition on the row, if that is all there is to it
    sets: tuple[str, ...] = ()  # the columns that it overwrites; none if it rejects rows


def triggers_in(script: str) -> Iterator[Trigger]:
    script = re.sub(r"('[^']*')|--[^\n]*", lambda match: match[1] or "", script)
    for head in _TRIGGER.finditer(script):
        if "INSERT" not in f"{head['before']} {head['after']}".upper():
            continue
        name, table, body = _bare(head["name"]), _bare(head["table"]), _statement_from(script, head.end())
        if call := _CALL.search(body):
            definition = re.search(
                rf"\bCREATE\s+(OR\s+REPLACE\s+)?FUNCTION\s+{_PATH}{re.escape(call[1])}\s*\(", script, re.I
            )
            body = _statement_from(script, definition.end()) if definition else ""
        if _REJECTS.search(body):
            yield Trigger(name, table, rejects_if=_condition(body))
        elif assigned := tuple(_bare(match[1]) for match in _ASSIGNS.finditer(body)):
            yield Trigger(name, table, sets=assigned)


def _bare(name: str) -> str:
    return name.strip('"`[]')


def _statement_from(script: str, start: int) -> str:
    end = _NEXT_STATEMENT.search(script, start)
    return script[start : end.start() if end else None]


def _condition(body: str) -> str:
    guard = _GUARD.fullmatch(body)
    tests = [f"({each})" for each in guard.groups() if each] if guard else []
    condition = " AND ".join(tests)
    if re.search(r"\bSELECT\b", condition, re.I):  # other rows are seen as they were at the time
        return ""
    return re.sub(r"('[^']*')|\bNEW\.", lambda match: match[1] or "", condition, flags=re.I)
