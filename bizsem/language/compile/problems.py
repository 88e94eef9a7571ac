"""Gathering faults, so that one run reports them all."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping

from bizsem.base.diagnostics import Diagnostic, PolicyError, Span, suggest
from bizsem.language.syntax import Syntax


class Problems:
    def __init__(self) -> None:
        self._found: list[Diagnostic] = []
        self._broken: set[str] = set()

    def __len__(self) -> int:
        return len(self._found)

    @contextlib.contextmanager
    def caught(self, defines: str | None = None) -> Iterator[None]:
        """Record a fault and go on. Later uses of the name that it was defining are not faults of their own."""
        try:
            yield
        except PolicyError as error:
            self._found += error.diagnostics
            self._broken.update([defines] if defines else [])

    def mark_broken(self, *names: str) -> None:
        self._broken.update(names)

    def unless_broken(self, name: str, error: PolicyError) -> PolicyError:
        """Nothing to report, where the fault may only follow from one already found in `name`."""
        return PolicyError() if name in self._broken else error

    def unknown(self, name: Syntax, message: str, hint: str | None) -> PolicyError:
        return self.unless_broken(name.name, name.error(message, hint))

    def resolve(self, name: Syntax, known: Mapping[str, object], what: str, owner: str | None = None) -> str:
        if name.name not in known:
            message = f"{owner} has no {what} {name.name}" if owner else f"there is no {what} {name.name}"
            raise self.unknown(name, message, suggest(name.name, known, f"{what}s"))
        return name.name

    def raise_any(self, sources: list[str]) -> None:
        def position(diagnostic: Diagnostic) -> tuple[int, int]:
            span = diagnostic.span
            return (sources.index(span.source.name), span.start) if span and span.source.name in sources else (-1, 0)

        if self._found:
            raise PolicyError(*sorted(dict.fromkeys(self._found), key=position))


def twice(what: str, again: Syntax, first: Span | None, hint: str | None = None) -> PolicyError:
    related = (("the first is here", first),) if first else ()
    return PolicyError(Diagnostic(f"{what} appears twice", again.span, hint, related))
