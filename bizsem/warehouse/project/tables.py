"""Reading the tables of a TOML document: a project's file, or a study's protocol.

msgspec checks types and bounds. It is asked one key at a time, since it stops at the first fault and knows no places,
and users should see every fault at once, each underlined.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, time
from typing import Annotated, Any

import msgspec

from bizsem.base import zones
from bizsem.base.diagnostics import Diagnostic
from bizsem.warehouse.project.document import Document, KeyPath

# For each key, what gives its value, or raises WrongValue.
Keys = Mapping[str, Callable[[Any], Any]]

_KINDS = {bool: "true or false", int: "a whole number", float: "a fraction", str: "text", list: "a list"}


class WrongValue(ValueError):
    """Its message completes a sentence that starts with the key. `item` is the text at fault in a list."""

    def __init__(self, message: str, hint: str | None = None, item: str | None = None) -> None:
        super().__init__(message)
        self.hint, self.item = hint, item


class SecretValue(WrongValue):
    """The value may hold a password, so its line must not be shown."""


@dataclass(frozen=True)
class ValueType:
    """What a key takes. A value is not converted, since a stored 10 must not come back as 10.0."""

    type: Any
    name: str  # completes "must be"
    bounds: msgspec.Meta | None = None
    out_of_bounds: str | None = None
    hint: str | None = None

    def __call__(self, value: object) -> Any:
        if not _is_of(self.type, value):
            if isinstance(value, list) and _is_of(self.type, []):
                value = next(item for item in value if not _is_of(self.type, [item]))
            raise mistyped(self.name, value, self.hint)
        if self.bounds and not _is_of(Annotated[self.type, self.bounds], value):
            raise WrongValue(self.out_of_bounds or f"must be {self.name}")
        return value


def _is_of(type_: Any, value: object) -> bool:
    try:
        msgspec.convert(value, type_)
    except msgspec.ValidationError:
        return False
    return True


def mistyped(wanted: str, value: object, hint: str | None = None) -> WrongValue:
    found = "a date or time" if isinstance(value, date | time) else _KINDS.get(type(value), "a table")
    return WrongValue(f"must be {wanted}, not {found}", hint)


flag = ValueType(bool, "true or false")
_any_text = ValueType(str, "text in quotes")
_any_texts = ValueType(str | list[str], "text in quotes, or a list of texts")


def text(value: object) -> str:
    given: str = _any_text(value)
    if "\0" in given:
        raise WrongValue("must not hold a NUL character")
    if not given.strip():
        raise WrongValue("must not be empty")
    return given


def texts(value: object) -> tuple[str, ...]:
    given = _any_texts(value)
    return tuple(map(text, given if isinstance(given, list) else [given]))


def zone(value: object) -> str:
    given = text(value)
    name = zones.spelled(given)
    if name is None:
        raise WrongValue(f"names no time zone: {zones.naming_hint(given)}")
    return name


class TableReader(ABC):
    """Collects the faults of a document, each with its place."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.faults: list[Diagnostic] = []

    def at_key(self, path: KeyPath, message: str, hint: str | None = None) -> None:
        self.faults.append(Diagnostic(message, self.document.key(path), hint))

    def at_value(self, path: KeyPath, message: str, hint: str | None = None, item: str | None = None) -> None:
        self.faults.append(Diagnostic(message, self.document.value(path, item), hint))

    def without_line(self, path: KeyPath, message: str, hint: str | None = None) -> None:
        self.faults.append(Diagnostic(f"{self.document.key(path)}: {message}", None, hint))

    def read(self, table: Mapping[str, Any], path: KeyPath, keys: Keys, others: Sequence[str] = ()) -> dict[str, Any]:
        """The sound values of the table at `path`. The caller reads the `others` itself."""
        values = {}
        for name, value in table.items():
            if name in others:
                continue
            if name not in keys:
                self.unknown_key(path, name, [*keys, *others])
                continue
            try:
                values[name] = keys[name](value)
            except SecretValue as secret:
                self.without_line((*path, name), f"{name} {secret}")
            except WrongValue as wrong:
                self.at_value((*path, name), f"{name} {wrong}", wrong.hint, wrong.item)
        return values

    @abstractmethod
    def unknown_key(self, path: KeyPath, name: str, known: list[str]) -> None:
        """Report a key that the table at `path` does not take."""
