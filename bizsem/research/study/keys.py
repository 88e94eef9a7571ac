"""The kinds of value in a protocol. Each reader returns the value, or raises with the rest of a sentence."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from urllib.parse import urlsplit

from bizsem.base import zones
from bizsem.base.diagnostics import UsageError, suggest
from bizsem.sql.dialects import dialect_named

Reader = Callable[[object], object]

# Names become parts of file names, on any system.
NAME = re.compile(r"(?!(?i:con|prn|aux|nul|com\d|lpt\d)$)[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
NAME_RULE = "up to 64 letters, digits, - and _"


class Wrong(Exception):
    def __init__(self, message: str, hint: str | None = None, item: str | None = None) -> None:
        self.message, self.hint, self.item = message, hint, item


class Secret(Exception):
    """The value may hold a password, so its line must not be shown."""


def text(value: object) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise Wrong("must be text in quotes, and not empty")
    return value


def texts(value: object) -> tuple[str, ...]:
    if value == []:
        raise Wrong("must not be empty")
    return tuple(map(text, value if isinstance(value, list) else [value]))


def words(value: object) -> tuple[str, ...]:
    if not isinstance(value, list):
        raise Wrong("must be a list of words, since no shell reads it", 'write ["python3", "produce.py"]')
    return texts(value)


def name(value: object) -> str:
    if not NAME.fullmatch(given := text(value)):
        raise Wrong(f"must be {NAME_RULE}")
    return given


def flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise Wrong("must be true or false")
    return value


def whole(least: int, most: int) -> Reader:
    def read(value: object) -> int:
        if type(value) is not int or not least <= value <= most:
            raise Wrong(f"must be a whole number from {least:,} to {most:,}")
        return value

    return read


def number(least: float, most: float) -> Reader:
    def read(value: object) -> float:
        if isinstance(value, bool) or not isinstance(value, int | float) or not least <= value <= most:
            raise Wrong(f"must be a number from {least:,} to {most:,}")
        return value

    return read


def some_of(known: Sequence[str], may_be_empty: bool = False) -> Reader:
    def read(value: object) -> tuple[str, ...]:
        items = () if may_be_empty and value == [] else texts(value)
        for at, item in enumerate(items):
            if item not in known:
                raise Wrong(f"cannot hold {item}", suggest(item, known, "choices"), item)
            if item in items[:at]:
                raise Wrong(f"holds {item} twice")
        return items

    return read


def dialect(value: object) -> str:
    try:
        return dialect_named(text(value)).name
    except UsageError as error:
        raise Wrong(f"is wrong: {error.diagnostics[0].message}", error.diagnostics[0].hint) from None


def zone(value: object) -> str:
    if (name := zones.spelled(given := text(value))) is None:
        raise Wrong("names no time zone", zones.naming_hint(given))
    return name


def variable(value: object) -> str:
    if not re.fullmatch("[A-Z_][A-Z0-9_]*", given := text(value)):
        raise Secret("must be the name of an environment variable, in capitals, and never the key itself")
    return given


def address(value: object) -> str:
    given = text(value)
    if re.search("[@?]", given):
        raise Secret("must hold no password and no query, since a protocol is published; key_env names the key")
    try:
        parts = urlsplit(given)
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound or re.search(r"[\x00-\x20]", given):
        raise Wrong("must be a URL that starts with http:// or https://", 'write "http://127.0.0.1:8080/v1"')
    if parts.path.rstrip("/").endswith("/chat/completions"):
        raise Wrong("must stop before /chat/completions")
    return given
