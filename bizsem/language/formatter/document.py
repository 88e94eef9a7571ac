"""Print a document in Wadler's way: a group goes on one line if it fits, and else breaks at each of its own breaks.

A comment stays between the two tokens that it was written between, and breaks every group around it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from rich.cells import cell_len

from bizsem.language.formatter.concrete import Token

WIDTH = 120
INDENT = 2


@dataclass(frozen=True)
class Break:
    flat: str | None = " "  # what it prints where its group fits; None always breaks
    keeps_blank_lines: bool = False
    adds_blank_line: bool = False
    only_if_needed: bool = False  # as between the words of a paragraph


@dataclass(frozen=True)
class Nest:
    body: Document
    by: int = INDENT


@dataclass(frozen=True)
class Group:
    body: Document


Document: TypeAlias = "Token | str | Break | Nest | Group | list[Document]"

SPACE, JOINT, WRAP, NEWLINE = Break(), Break(""), Break(only_if_needed=True), Break(None)
MEMBER = Break(None, keeps_blank_lines=True)
PARAGRAPH = Break(None, keeps_blank_lines=True, adds_blank_line=True)


def render(document: Document) -> str:
    page = _Page()
    waiting: list[tuple[Document, int, bool]] = [(document, 0, False)]
    while waiting:
        part, indent, is_flat = waiting.pop()
        match part:
            case list():
                waiting += ((each, indent, is_flat) for each in reversed(part))
            case Nest():
                waiting.append((part.body, indent + part.by, is_flat))
            case Group():
                waiting.append((part.body, indent, is_flat or _fits(part.body, waiting, page, indent)))
            case Break() if part.flat is not None and is_flat:
                page.space(part.flat)
            case Break() if part.only_if_needed and _fits(" ", waiting, page, indent):
                page.space(" ")
            case Break():
                page.start_line(part, indent)
            case Token():
                page.write(part, indent)
            case str():
                page.space(part)
    return page.text()


def _atoms(document: Document) -> Iterator[Token | str | Break]:
    waiting = [iter([document])]
    while waiting:
        match part := next(waiting[-1], None):
            case None:
                waiting.pop()
            case list():
                waiting.append(iter(part))
            case Nest() | Group():
                waiting.append(iter([part.body]))
            case _:
                yield part


def _fits(body: Document, rest: list[tuple[Document, int, bool]], page: _Page, indent: int) -> bool:
    """Whether the body fits on this line, with what follows it up to the next chance to break."""
    room, has_started = WIDTH - page.column(), False
    for atom in _atoms(body):
        if isinstance(atom, Token):
            if atom.gap.has_comment:
                if has_started:
                    return False
                room = WIDTH - page.indent_after_comment(indent)
            room, has_started = room - cell_len(atom.text), True
        elif (text := atom if isinstance(atom, str) else atom.flat) is None:
            return False
        else:
            room -= len(text)
        if room < 0:
            return False
    for part, _, _ in reversed(rest):
        for atom in _atoms(part):
            if isinstance(atom, Break) or (isinstance(atom, Token) and atom.gap.has_comment):
                return True
            room -= cell_len(atom if isinstance(atom, str) else atom.text)
            if room < 0:
                return False
    return True


class _Page:
    """Holds spaces and breaks back until the next token, whose comments go before them."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._spaces = ""
        self._break: tuple[Break, int] | None = None
        self._is_after_opening = True

    def column(self) -> int:
        return self._break[1] if self._break else cell_len(self._lines[-1]) + len(self._spaces)

    def indent_after_comment(self, indent: int) -> int:
        return self._break[1] if self._break else indent + INDENT

    def space(self, text: str) -> None:
        self._spaces += text

    def start_line(self, kind: Break, indent: int) -> None:
        self._break = kind, indent

    def write(self, token: Token, indent: int) -> None:
        if token.gap.trailing:
            self._lines[-1] += f"  {token.gap.trailing}"
        if self._break or token.gap.has_comment:
            kind, indent = self._break or (NEWLINE, indent + INDENT)
            is_closing = token.text in (")", "]", "}") and self._break is not None
            margin = " " * (indent + INDENT * is_closing)
            self._lines += (line and margin + line for line in self._lines_above(token, kind, is_closing))
            self._lines.append(" " * indent + token.text)
        else:
            self._lines[-1] += self._spaces + token.text
        self._spaces, self._break, self._is_after_opening = "", None, token.text == "{"

    def _lines_above(self, token: Token, kind: Break, is_closing: bool) -> list[str]:
        lines = [line for line in token.gap.lines if line or kind.keeps_blank_lines]
        if kind.adds_blank_line and lines[:1] != [""]:
            lines.insert(0, "")
        if self._is_after_opening and lines[:1] == [""]:
            del lines[0]
        if is_closing and lines[-1:] == [""]:
            del lines[-1]
        return lines

    def text(self) -> str:
        text = "\n".join(self._lines).rstrip("\n")
        return text and text + "\n"
