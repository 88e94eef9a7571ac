"""The syntax tree. Its shapes are those of the rules in grammar/bizsem.lark."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from bizsem.base.diagnostics import PolicyError, Span, policy_error

MOST_NESTING = 100


@dataclass(frozen=True)
class Syntax:
    """`kind` is a rule's or a terminal's name. An optional part that was left out is a falsy node."""

    kind: str
    span: Span
    children: tuple[Syntax, ...] = ()

    def __bool__(self) -> bool:
        return self.kind != "absent"

    def __iter__(self) -> Iterator[Syntax]:
        return iter(self.children)

    def __getitem__(self, index: int) -> Syntax:
        return self.children[index]

    @property
    def text(self) -> str:
        return self.span.text

    @property
    def name(self) -> str:
        return self.text.strip("`")

    def all(self, *kinds: str) -> list[Syntax]:
        return [child for child in self.children if child.kind in kinds]

    def error(self, message: str, hint: str | None = None) -> PolicyError:
        return policy_error(message, self.span, hint)
