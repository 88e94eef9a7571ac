"""Format a policy, and make sure that nothing but its layout changed."""

from __future__ import annotations

from bizsem.base.diagnostics import PolicyError, Source
from bizsem.language.formatter.concrete import Node, Token, read, walk
from bizsem.language.formatter.declarations import file_layout
from bizsem.language.formatter.document import render


class MeaningChanged(Exception):
    """A fault in the formatter, caught before it reached a file."""


def format_source(source: Source) -> str:
    """Raises `PolicyError` for a syntax error. Names and types are not checked, so `use` is never followed."""
    tree = read(source)
    text = render(file_layout(tree))
    try:
        is_faithful = text == source.text or _content(read(Source(source.name, text))) == _content(tree)
    except PolicyError:
        is_faithful = False
    if not is_faithful:
        raise MeaningChanged(f"formatting would change what {source.name} says, so it was left alone")
    return text


def _content(tree: Node) -> list[object]:
    """The tree's shape, its tokens, and each comment in its place between them."""
    return [
        (item.gap.trailing, [line for line in item.gap.lines if line], item.text)
        if isinstance(item, Token)
        else (item.kind, len(item.items))
        for item in walk(tree)
    ]
