"""TOML with places. tomllib keeps none, so a key is found again, only for an error, by parsing parts of the text."""

from __future__ import annotations

import bisect
import re
import tomllib
from functools import cached_property
from typing import Any, TypeAlias

from bizsem.base.diagnostics import Diagnostic, Source, Span, UsageError, masked

KeyPath: TypeAlias = tuple[str | int, ...]

_PLACE = re.compile(r"(.*) \(at (?:line (\d+), column (\d+)|end of document)\)", re.S)
# Each explains a line that TOML rejects.
_SLIPS = {
    "^```": "remove the Markdown code fence",
    "[“”‘’]": 'write straight quotes: "…"',  # noqa: RUF001
    "[\xa0\u200b\u202f\u3000]": "this line has an invisible or non-breaking space; type it again",
    r'"[^"]*\\': "write paths with /, also on Windows",
    r"^\s*\[(tool\.bizsem\.)?check\]": "a binding starts with double brackets: [[check]]",
    r"^\s*[\w-]+\s*:": "write key = value",
    r"""=\s*\[?\s*[^\s"'\[{][^"']*$""": 'text needs quotes, as in period = "2026-03"',
}


class Document:
    """Raises UsageError if the text is not TOML."""

    def __init__(self, source: Source) -> None:
        self.source = Source(source.name, masked(source.text))  # errors quote its lines
        try:
            self.content = tomllib.loads(source.text)
        except (ValueError, RecursionError) as error:
            raise UsageError(self._malformed(error)) from None

    def _malformed(self, error: Exception) -> Diagnostic:
        text, match = self.source.text, _PLACE.fullmatch(str(error))
        if match is None:
            return Diagnostic(f"{self.source.name} is not valid TOML: a value is too long or nested too deeply")
        message = f"this is not valid TOML: {match[1][:1].lower()}{match[1][1:]}"
        at = len(text.rstrip())
        if match[2]:
            at = sum(len(line) + 1 for line in text.split("\n")[: int(match[2]) - 1]) + int(match[3]) - 1
        span = Span(self.source, at, at + 1)
        line = text.split("\n")[span.line - 1]
        if "overwrite" in message:
            return Diagnostic(message, span, "a key is given twice; each further binding starts with [[check]]")
        return Diagnostic(message, span, next((hint for slip, hint in _SLIPS.items() if re.search(slip, line)), None))

    @cached_property
    def _ends(self) -> list[int]:
        """Where each statement ends. One that spans lines does not parse until its last."""
        text, ends = self.source.text, [0]
        for line in re.finditer(r".*\n?", text):
            try:
                tomllib.loads(text[ends[-1] : line.end()])
            except tomllib.TOMLDecodeError:
                continue
            ends.append(line.end())
        return ends

    def _statement(self, path: KeyPath) -> Span:
        """The first one after which the path exists."""
        text, ends = self.source.text, self._ends
        at = bisect.bisect_left(ends, True, 1, len(ends) - 1, key=lambda end: _has(tomllib.loads(text[:end]), path))
        whole = text[ends[at - 1] : ends[at]]
        return Span(self.source, ends[at] - len(whole.lstrip()), ends[at - 1] + len(whole.rstrip()))

    def key(self, path: KeyPath) -> Span:
        statement = self._statement(path)
        if not path or isinstance(path[-1], int):
            return statement
        return _narrowed(statement, rf"(?<![\w-])({re.escape(path[-1])})[\"']?\s*[=.\]]")

    def value(self, path: KeyPath, item: str | None = None) -> Span:
        """The key's value or, within it, the text `item`."""
        key, statement = self.key(path), self._statement(path)
        value = _narrowed(Span(self.source, key.start, statement.end), r"""=\s*("[^"\n]*"|'[^'\n]*'|[^#\n]*[^#\s])""")
        rest = Span(self.source, value.start, statement.end)
        return _narrowed(rest, f"""(["']{re.escape(item)}["'])""") if item else value


def _narrowed(span: Span, pattern: str) -> Span:
    match = re.search(pattern, span.text)
    return Span(span.source, span.start + match.start(1), span.start + match.end(1)) if match else span


def _has(content: Any, path: KeyPath) -> bool:
    try:
        for step in path:
            content = content[step]
    except (LookupError, TypeError):
        return False
    return True
