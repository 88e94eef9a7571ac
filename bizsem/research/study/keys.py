"""The kinds of value that only a protocol has. Each function returns the value, or raises WrongValue."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from urllib.parse import urlsplit

from msgspec import Meta

from bizsem.base.diagnostics import UsageError, suggest
from bizsem.sql.dialects import dialect_named
from bizsem.warehouse.project.tables import SecretValue, ValueType, WrongValue, text, texts

# Names become parts of file names, on any system.
NAME = re.compile(r"(?!(?i:con|prn|aux|nul|com\d|lpt\d)$)[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
NAME_RULE = "up to 64 letters, digits, - and _"


def some_texts(value: object) -> tuple[str, ...]:
    items = texts(value)
    if not items:
        raise WrongValue("must not be empty")
    return items


def words(value: object) -> tuple[str, ...]:
    listed = ValueType(list, "a list of words (no shell reads it)", hint='write ["python3", "produce.py"]')
    return some_texts(listed(value))


def name(value: object) -> str:
    if not NAME.fullmatch(given := text(value)):
        raise WrongValue(f"must be {NAME_RULE}")
    return given


def whole(least: int, most: int) -> ValueType:
    return ValueType(int, f"a whole number from {least:,} to {most:,}", Meta(ge=least, le=most))


def number(least: float, most: float) -> ValueType:
    return ValueType(float, f"a number from {least:,} to {most:,}", Meta(ge=least, le=most))


def some_of(known: Sequence[str], may_be_empty: bool = False) -> Callable[[object], tuple[str, ...]]:
    def read(value: object) -> tuple[str, ...]:
        items = texts(value) if may_be_empty else some_texts(value)
        for at, item in enumerate(items):
            if item not in known:
                raise WrongValue(f"cannot hold {item}", suggest(item, known, "choices"), item)
            if item in items[:at]:
                raise WrongValue(f"holds {item} twice")
        return items

    return read


def dialect(value: object) -> str:
    try:
        return dialect_named(text(value)).name
    except UsageError as error:
        raise WrongValue(f"is wrong: {error.diagnostics[0].message}", error.diagnostics[0].hint) from None


def variable(value: object) -> str:
    if not re.fullmatch("[A-Z_][A-Z0-9_]*", given := text(value)):
        raise SecretValue("must be the name of an environment variable, in capitals, and never the key itself")
    return given


def address(value: object) -> str:
    given = text(value)
    if re.search("[@?]", given):
        raise SecretValue("must hold no password and no query, since a protocol is published; key_env names the key")
    try:
        parts = urlsplit(given)
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound or re.search(r"[\x00-\x20]", given):
        raise WrongValue("must be a URL that starts with http:// or https://", 'write "http://127.0.0.1:8080/v1"')
    if parts.path.rstrip("/").endswith("/chat/completions"):
        raise WrongValue("must stop before /chat/completions")
    return given
