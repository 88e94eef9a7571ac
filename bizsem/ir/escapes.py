"""Control characters in SQL that is printed or saved. An editor, a terminal or new line ends would alter raw ones."""

from __future__ import annotations

import re

CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff]")


def with_byte_escapes(literal: str) -> str:
    """A standard literal as DuckDB's escape string, if it needs to be one."""
    if not CONTROL.search(literal):
        return literal
    return "E" + CONTROL.sub(_bytes, literal.replace("\\", "\\\\"))


def _bytes(match: re.Match[str]) -> str:
    return "".join(f"\\x{byte:02x}" for byte in match[0].encode())


def with_unicode_escapes(sql: str) -> str:
    """For a literal or a name whose backslashes are already doubled."""
    return CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", sql)
