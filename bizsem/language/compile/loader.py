"""Find and parse a policy file and all that it uses."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from bizsem.base.diagnostics import Diagnostic, PolicyError, Source, did_you_mean, policy_error, suggest
from bizsem.base.files import UnreadableFile, os_reason, read_own_text, read_text, shipped
from bizsem.ir.policy import PolicyFile
from bizsem.language.compile import literals
from bizsem.language.syntax import Syntax, parse

MOST_BYTES = 2_000_000
MOST_FILES = 200


@dataclass(frozen=True)
class ParsedFile:
    file: PolicyFile
    declarations: list[Syntax]


def read_all(path: Path) -> list[ParsedFile]:
    """Each file once, after the files that it uses."""
    loader = _Loader()
    loader.visit(path, str(path), None)
    if loader.errors:
        raise PolicyError(*loader.errors)
    return loader.files


class _Loader:
    def __init__(self) -> None:
        self.files: list[ParsedFile] = []
        self.errors: list[Diagnostic] = []
        self._positions: dict[str, int] = {}
        self._open: dict[str, str] = {}

    def visit(self, path: Path, name: str, use: Syntax | None) -> int:
        source = self._read(path, name, use)
        identity = os.path.realpath(path)
        if use and identity in self._open:
            chain = list(self._open.values())[list(self._open).index(identity) :]
            raise use.error("these files use each other in a cycle", " → ".join([*chain, name]))
        if use and len(self._positions) + len(self._open) >= MOST_FILES and identity not in self._positions:
            raise use.error(f"a policy can be made of at most {MOST_FILES} files")
        if identity not in self._positions:
            self._open[identity] = name
            declarations, uses = self._parse(source, path)
            del self._open[identity]
            self._positions[identity] = len(self.files)
            self.files.append(ParsedFile(PolicyFile(source, uses), declarations))
        return self._positions[identity]

    @staticmethod
    def _read(path: Path, name: str, use: Syntax | None) -> Source:
        read = read_own_text if path.is_relative_to(shipped("policies")) else read_text
        try:
            return Source(name, read(path, MOST_BYTES))
        except (UnreadableFile, OSError) as error:
            reason = os_reason(error) if isinstance(error, OSError) else error
            hint = did_you_mean(path.name, [other for other in _policies_beside(path) if other != path.name])
            raise policy_error(f"cannot read {name}: {reason}", use.span if use else None, hint) from None

    def _parse(self, source: Source, path: Path) -> tuple[list[Syntax], tuple[int, ...]]:
        try:
            declarations = parse(source)
        except PolicyError as error:
            self.errors += error.diagnostics
            return [], ()
        uses = []
        for target in (node[0] for node in declarations if node.kind == "use"):
            try:
                uses.append(self.visit(*_locate(target, path), target))
            except PolicyError as error:
                self.errors += error.diagnostics
        return declarations, tuple(uses)


def _policies_beside(path: Path) -> list[str]:
    try:
        return sorted(other.name for other in path.parent.glob("*.bz"))
    except (OSError, ValueError):
        return []


def _locate(target: Syntax, user: Path) -> tuple[Path, str]:
    if target.kind == "STRING":
        path = user.parent / literals.string(target)
        return path, os.path.normpath(path)
    profiles = {p.stem: p for p in sorted(shipped("policies").glob("*.bz")) if "\nmetric " in p.read_text("utf-8")}
    if target.name not in profiles:
        is_local = f"{target.name}.bz" in _policies_beside(user)
        hint = f'for your own file, write use "{target.name}.bz"' if is_local else None
        raise target.error(
            f"no profile called {target.name} ships with bizsem", hint or suggest(target.name, profiles, "profiles")
        )
    return profiles[target.name], f"<{target.name}>"
