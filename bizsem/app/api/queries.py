"""From files, folders and text to the queries to check."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from bizsem.base.diagnostics import Diagnostic, Source, did_you_mean, usage_error
from bizsem.base.files import (
    STANDARD_INPUT_FILE,
    UnreadableFile,
    decode,
    normalize_sql,
    os_reason,
    read_limited,
    read_sql,
)
from bizsem.sql.front.facts import MOST_BYTES

if TYPE_CHECKING:
    from bizsem.warehouse.dbt import Model

STANDARD_INPUT = "-"


@dataclass(frozen=True)
class Query:
    source: Source
    problem: Diagnostic | None = None  # why its text could not be read
    file: str | None = None
    model: Model | None = None


def gather(names: Iterable[str], sql: str | Mapping[str, str] | None = None, noun: str = "query") -> list[Query]:
    """A path that does not exist is a usage error. A file that cannot be read costs only its own verdict."""
    files = dict.fromkeys(file for name in names for file in expanded(name))
    texts = {"<sql>": sql} if isinstance(sql, str) else sql or {}
    return [_read(file, noun) for file in files] + [_given(name, text, noun) for name, text in texts.items()]


def expanded(name: str) -> list[str]:
    if name == STANDARD_INPUT:
        return [name]
    path = Path(name)
    try:
        path.stat()
    except (OSError, ValueError) as error:
        if name.lstrip().lower().startswith(("select ", "select\n", "with ")):
            hint: str | None = "pass SQL text on standard input or, in Python, as sql="
        else:
            beside = path.parent.glob("*.sql") if isinstance(error, FileNotFoundError) else ()
            hint = did_you_mean(path.name, sorted(other.name for other in beside))
        raise usage_error(f"cannot read {name[:200]}: {os_reason(error)}", hint) from None
    if not path.is_dir():
        return [name]
    visible = (file for file in path.rglob("*") if not any(part[0] == "." for part in file.relative_to(path).parts))
    found = sorted(file for file in visible if file.suffix.lower() == ".sql" and not file.is_dir())
    if not found:
        raise usage_error(f"the folder {name} has no .sql files")
    return list(map(str, found))


def _read(name: str, noun: str) -> Query:
    shown = "<stdin>" if name == STANDARD_INPUT else name
    try:
        if name == STANDARD_INPUT:
            data = read_limited(sys.stdin.buffer, MOST_BYTES) if sys.stdin else b""
            return Query(Source(shown, normalize_sql(decode(data, STANDARD_INPUT_FILE))))
        return Query(Source(shown, read_sql(Path(name), MOST_BYTES)), file=name)
    except UnreadableFile as reason:
        file = None if name == STANDARD_INPUT else name
        return Query(Source(shown, ""), Diagnostic(f"cannot read the {noun}: {reason}"), file)


def _given(name: str, text: str, noun: str) -> Query:
    data = text.encode(errors="replace")
    if len(data) > MOST_BYTES or b"\0" in data:
        why = "it is not text" if b"\0" in data else f"it is larger than the limit of {MOST_BYTES:,} bytes"
        return Query(Source(name, ""), Diagnostic(f"cannot read the {noun}: {why}"))
    return Query(Source(name, normalize_sql(data.decode())))
