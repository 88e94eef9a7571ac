"""From a TOML document to bindings, with every fault reported at once."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bizsem.base.diagnostics import Diagnostic, Span, UsageError, did_you_mean, suggest
from bizsem.base.encoding import Encodings, parse_encodings
from bizsem.warehouse.project.document import Document, KeyPath
from bizsem.warehouse.project.settings import PATHS, SETTINGS, SUBJECTS, SYNONYMS

FORMAT = 1


@dataclass(frozen=True)
class Binding:
    """Its paths are relative to the current folder."""

    policy: str
    settings: Mapping[str, Any]  # by the name of their flag
    files: tuple[str, ...]
    models: tuple[str, ...]
    document: Document
    origins: Mapping[str, KeyPath]  # where each key was given; the empty one is the binding itself

    def place(self, key: str = "") -> Span:
        return self.document.value(self.origins[key]) if key else self.document.key(self.origins[""])


@dataclass(frozen=True)
class Project:
    name: str
    bindings: tuple[Binding, ...]
    encodings: Encodings


def read_project(document: Document, top: KeyPath, folder: Path) -> Project:
    """`top` leads to bizsem's table, and paths start at `folder`."""
    reader = _Reader(document, top, folder)
    bindings = reader.bindings()
    if reader.faults:
        raise UsageError(*dict.fromkeys(reader.faults))
    return Project(document.source.name, tuple(bindings), reader.encodings)


class _Reader:
    def __init__(self, document: Document, top: KeyPath, folder: Path) -> None:
        self._document, self._top, self._folder = document, top, folder
        self._header = f"[[{'.'.join(map(str, (*top, 'check')))}]]"
        self.faults: list[Diagnostic] = []
        self.encodings: Encodings = ()

    def _fault(self, message: str, span: Span, hint: str | None = None) -> None:
        self.faults.append(Diagnostic(message, span, hint))

    def bindings(self) -> list[Binding]:
        table: Any = self._document.content
        for step in self._top:
            table = table[step]
        if not isinstance(table, dict):
            self._fault("bizsem's settings must be a table", self._document.key(self._top), "write [tool.bizsem]")
            return []
        if "format" in table and not self._is_known_format(table["format"]):
            return []  # its other keys may mean anything
        shared = self._read(table, self._top, {"format": _as_is, "check": _as_is, "encoding": _encodings, **SETTINGS})
        self.encodings = shared.pop("encoding", ())
        own = [self._read(each, path, {**SUBJECTS, **SETTINGS}) for path, each in self._tables(table)]
        if self.faults:
            return []
        start = self._document.key
        if "format" not in table:
            self._fault("the format is not stated", start(self._top), f"add format = {FORMAT} above the bindings")
        if not own:
            self._fault("nothing is bound to a policy", start(self._top), f'add {self._header} and queries = "*.sql"')
        bindings = (self._binding(shared, each, (*self._top, "check", at)) for at, each in enumerate(own))
        return [binding for binding in bindings if binding]

    def _is_known_format(self, stated: object) -> bool:
        if type(stated) is int and stated == FORMAT:
            return True
        place = self._document.value((*self._top, "format"))
        if type(stated) is int and stated > FORMAT:
            self._fault(f"this bizsem reads format {FORMAT}, not {stated}", place, "upgrade bizsem")
        else:
            message = f"format is this file's version, and must be the number {FORMAT}"
            self._fault(message, place, "write no quotes" if stated == str(FORMAT) else "--format chooses the output")
        return False

    def _tables(self, table: dict[str, Any]) -> list[tuple[KeyPath, dict[str, Any]]]:
        path, tables = (*self._top, "check"), table.get("check", [])
        if isinstance(tables, list) and all(isinstance(each, dict) for each in tables):
            return [((*path, at), each) for at, each in enumerate(tables)]
        self._fault("check must be a list of bindings", self._document.key(path), f"start each with {self._header}")
        return []

    def _read(
        self, table: dict[str, Any], path: KeyPath, readers: Mapping[str, Callable[[object], object]]
    ) -> dict[str, Any]:
        values = {}
        for key, value in table.items():
            if key not in readers:
                self._fault(f"unknown key {key}", self._document.key((*path, key)), self._key_hint(key, readers))
                continue
            try:
                values[key] = readers[key](value)
            except ValueError as error:
                self._fault(f"{key} {error}", self._document.value((*path, key)))
        return values

    def _key_hint(self, key: str, known: Mapping[str, object]) -> str | None:
        meant = SYNONYMS.get(key, key)
        if meant in known:
            return f"did you mean {meant}?"
        if meant in SUBJECTS:
            return f"{meant} belongs in a binding, below {self._header}"
        if meant in ("format", "encoding"):
            return f"{meant} belongs above the first binding"
        return suggest(key, known, "keys here")

    def _binding(self, shared: dict[str, Any], own: dict[str, Any], path: KeyPath) -> Binding | None:
        given = {**shared, **own}
        origins = {"": path, **{key: (*(path if key in own else self._top), key) for key in given}}
        settings = {key: value for key, value in given.items() if key in SETTINGS}
        settings |= {key: self._path(settings[key].replace("\\", "/")) for key in PATHS if key in settings}
        if "policy" not in settings:
            self._fault("this binding has no policy", self._document.key(path), 'add policy = "FILE.bz"')
            return None
        if not own.get("queries") and not own.get("models"):
            self._fault("this binding names nothing to check", self._document.key(path), "add queries or models")
        if own.get("models") and "dbt" not in settings:
            place = self._document.key(origins["models"])
            self._fault("models need dbt's target folder", place, 'add dbt = "target"')
        files = self._files(own, origins)
        return Binding(settings.pop("policy"), settings, files, own.get("models", ()), self._document, origins)

    def _files(self, own: dict[str, Any], origins: Mapping[str, KeyPath]) -> tuple[str, ...]:
        excluded = {file for pattern in own.get("exclude", ()) for file in self._matches(pattern)}
        files = []
        for pattern in own.get("queries", ()):
            found = self._matches(pattern)
            files += [file for file in found if file not in excluded]
            if excluded.issuperset(found):
                message = f"all that {pattern} matches is excluded" if found else f"{pattern} matches no .sql file"
                place = self._document.value(origins["queries"], pattern)
                self._fault(message, place, None if found else self._path_hint(pattern))
        return tuple(dict.fromkeys(files))

    def _path(self, written: str) -> str:
        path = self._folder / written
        try:
            return os.path.relpath(path)
        except ValueError:  # on another drive
            return str(path)

    def _matches(self, pattern: str) -> list[str]:
        """A name that exists is taken as it is, since brackets are legal in one."""
        pattern = pattern.replace("\\", "/")
        if os.path.isfile(self._folder / pattern):  # noqa: PTH113  (pathlib raises on a name that is too long)
            return [self._path(pattern)]
        if os.path.isdir(self._folder / pattern):  # noqa: PTH112
            pattern = glob.escape(pattern)
        found = {
            self._path(name)
            for each in (pattern, f"{pattern}/**")
            for name in glob.glob(each, root_dir=self._folder, recursive=True)  # noqa: PTH207  (skips hidden files)
        }
        return sorted(name for name in found if name.lower().endswith(".sql") and not Path(name).is_dir())

    def _path_hint(self, pattern: str) -> str:
        """Mends the first part of the path that does not exist."""
        parts = pattern.split("/")
        for at, part in enumerate(parts):
            beside = glob.glob("*", root_dir=self._folder.joinpath(*parts[:at]))  # noqa: PTH207
            if part not in beside and not glob.has_magic(part) and (hint := did_you_mean(part, beside)):
                return hint
        return f"paths start at the folder of {self._document.source.name}"


def _encodings(value: object) -> Encodings:
    named: list[Any] = value if isinstance(value, list) else [value]
    if not all(isinstance(each, str) for each in named):
        raise ValueError('must be text like "sales.csv=windows-1252", or a list of such texts')
    try:
        return parse_encodings(named)
    except UsageError as error:
        raise ValueError(f"is wrong: {error.diagnostics[0].summary()}") from None


def _as_is(value: object) -> object:
    return value
