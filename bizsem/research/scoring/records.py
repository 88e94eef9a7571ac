"""The entries of a JSON, JSON Lines or plain text file, told apart by content and not by name."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bizsem.base.diagnostics import usage_error
from bizsem.base.files import read_text, reading
from bizsem.warehouse.data.stored import loosely

MOST_BYTES = 200_000_000
_WRAPPERS = ("questions", "pairs", "predictions", "records", "items", "examples", "results", "data")
_SPANS_LINES = re.compile(r"\s*(?:[\[{]|\[\s*\{.*,|\{.*:\s*[\[{])[ \t]*\n")
_NOT_DATA = re.compile(r"^[ \t]*(?:```|//|#).*", re.M)  # code fences and comments
_OPENS_JSON = re.compile(r'(?:\s*(?:```|//|#).*\n)?\s*(?:\{\s*"|\[\s*[{\["])')
_DECODER = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class ListedRecord:
    place: str  # how messages name it
    value: Any = None
    key: str | None = None  # its name, in a file that is one object
    problem: str | None = None


@dataclass(frozen=True)
class Listing:
    entries: list[ListedRecord]
    is_text: bool  # then there is an entry for every line, also blank ones


def read_listing(path: Path, fields: Sequence[str]) -> Listing:
    """An object with one of the `fields` is a record; any other holds records."""
    with reading(path):
        text = read_text(path, MOST_BYTES)
    if not text.strip():
        raise usage_error(f"{path} is empty")
    lines = text.removesuffix("\n").split("\n")
    if path.suffix.lower() not in (".json", ".jsonl", ".ndjson") and not _OPENS_JSON.match(text):
        return Listing(
            [ListedRecord(f"{path.name}:{number}", line) for number, line in enumerate(lines, 1)], is_text=True
        )
    with contextlib.suppress(ValueError, RecursionError):
        return Listing(list(_in_document(_DECODER.decode(text), path, fields)), is_text=False)
    return _leniently(_NOT_DATA.sub("", text), path, fields)


def _leniently(text: str, path: Path, fields: Sequence[str]) -> Listing:
    try:
        return Listing(list(_in_document(_DECODER.decode(text), path, fields)), is_text=False)
    except (ValueError, RecursionError) as error:
        lines = enumerate(text.split("\n"), 1)
        entries = [_in_line(line, f"{path.name}:{number}") for number, line in lines if line.strip()]
        # In a broken document, a line may also happen to be a whole record.
        if not any(isinstance(entry.value, dict | list) for entry in entries) or _SPANS_LINES.match(text):
            place = f"{path}:{error.lineno}:{error.colno}" if isinstance(error, json.JSONDecodeError) else path
            hint = "write one array of objects, or one object to a line"
            raise usage_error(f"{place}: this is not JSON: {_reason(error)}", hint) from None
        return Listing(entries, is_text=False)


def _in_document(document: Any, path: Path, fields: Sequence[str]) -> Iterator[ListedRecord]:
    if isinstance(document, dict):
        inner = field(document, _WRAPPERS)
        document = inner if isinstance(inner, list | dict) else document
    if isinstance(document, list):
        yield from (ListedRecord(f"{path.name}, record {number}", each) for number, each in enumerate(document, 1))
    elif isinstance(document, dict) and field(document, fields) is None:
        yield from (ListedRecord(f"{path.name}, record {key}", each, key) for key, each in document.items())
    else:
        yield ListedRecord(f"{path.name}, record 1", document)


def _in_line(line: str, place: str) -> ListedRecord:
    try:
        return ListedRecord(place, _DECODER.decode(line.rstrip().removesuffix(",")))
    except (ValueError, RecursionError) as error:
        return ListedRecord(place, problem=f"this line is not JSON: {_reason(error)}")


def _reason(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return error.msg[:1].lower() + error.msg[1:].removesuffix(" at").removesuffix(" starting")
    return "it is nested too deeply, or holds too long a number"


def field(record: Mapping[str, Any], names: Sequence[str]) -> Any:
    """The value of the first of the names that the record has, whatever its case and punctuation."""
    values = {loosely(key): value for key, value in record.items()}
    return next((value for name in names if (value := values.get(loosely(name))) is not None), None)


def label(value: Any) -> str | None:
    """An id, a tier or a name, as text: a spreadsheet's 1.0 is 1."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return None if value is None else text.strip() or None
