"""Parse a policy file into syntax trees."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import lark
from lark.lark import PostLex

from bizsem.base import cache
from bizsem.base.diagnostics import PolicyError, Source, Span, policy_error
from bizsem.base.files import shipped
from bizsem.language.syntax.errors import STRING_OR_COMMENT, SYNTAX_ERRORS, explain, faulty_declarations
from bizsem.language.syntax.tables import parser_from, tables_of
from bizsem.language.syntax.tree import MOST_NESTING, Syntax

_MOST_ERRORS = 20


class _WholeWords(PostLex):
    """Makes the lexer read a whole word everywhere, so that `order` is never `or` followed by `der`.

    At the start of a line, `key` and `unique` name a column: they do not modify the one above.
    """

    always_accept = ("NAME",)

    def process(self, stream: Iterator[lark.Token]) -> Iterator[lark.Token]:
        line = None
        for token in stream:
            starts_column = token.type in ("_KEY", "UNIQUE") and line is not None and line != token.line
            yield token.update(type="NAME") if starts_column else token
            line = token.end_line


@functools.cache
def _parser() -> lark.Lark:
    grammar = (shipped("grammar") / "bizsem.lark").read_text(encoding="utf-8")
    key = lark.__version__ + grammar
    if saved := cache.load("parser", key):
        return parser_from(saved, _WholeWords())
    parser = lark.Lark(grammar, parser="lalr", propagate_positions=True, postlex=_WholeWords())
    cache.store("parser", key, tables_of(parser))
    return parser


def parse(source: Source) -> list[Syntax]:
    _refuse_deep_brackets(source)
    try:
        tree = _parse_text(source.text)
    except SYNTAX_ERRORS as error:
        errors = list(islice(faulty_declarations(source, _parser(), _parse_text), _MOST_ERRORS))
        raise PolicyError(*errors or [explain(error, source, _parser())]) from None
    return list(_convert(tree, source, 0))


def _parse_text(text: str) -> lark.ParseTree:
    return _parser().parse(text, on_error=_retry_as_name)


def _retry_as_name(error: Any) -> bool:
    """LALR merges states, so the lexer sometimes takes a word for a keyword that cannot stand there."""
    token = getattr(error, "token", None)
    if token is None or token.type == "$END" or not token.isidentifier():
        return False
    if "NAME" not in error.interactive_parser.accepts():
        return False
    error.interactive_parser.feed_token(token.update(type="NAME"))
    return True


def _refuse_deep_brackets(source: Source) -> None:
    depth = 0
    for match in re.finditer(STRING_OR_COMMENT + r"|[()\[\]]", source.text):
        depth = max(0, depth + (match[0] in "([") - (match[0] in ")]"))
        if depth > MOST_NESTING:
            raise _too_deep(Span(source, match.start(), match.end()))


def _too_deep(span: Span) -> PolicyError:
    return policy_error(f"this is nested more than {MOST_NESTING} levels deep", span, "that is the limit")


def _convert(node: Any, source: Source, depth: int) -> Syntax:
    if isinstance(node, lark.Token):
        return Syntax(node.type, Span(source, node.start_pos or 0, node.end_pos or 0))
    if node is None:
        return Syntax("absent", Span(source, 0, 0))
    span = Span(source, 0, 0) if node.meta.empty else Span(source, node.meta.start_pos, node.meta.end_pos)
    if depth > MOST_NESTING:
        raise _too_deep(span)
    return Syntax(str(node.data), span, tuple(_convert(child, source, depth + 1) for child in node.children))
