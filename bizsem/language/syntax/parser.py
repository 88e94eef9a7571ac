"""Parse a policy file into syntax trees."""

from __future__ import annotations

import re
from itertools import islice
from typing import Any

import lark

from bizsem.base.diagnostics import PolicyError, Source, Span, policy_error
from bizsem.language.syntax.errors import STRING_OR_COMMENT, SYNTAX_ERRORS, explain, faulty_declarations
from bizsem.language.syntax.tables import shipped_parser
from bizsem.language.syntax.tree import MOST_NESTING, Syntax

_MOST_ERRORS = 20


def parse(source: Source) -> list[Syntax]:
    _refuse_deep_brackets(source)
    try:
        tree = _parse_text(source.text)
    except SYNTAX_ERRORS as error:
        errors = list(islice(faulty_declarations(source, shipped_parser(), _parse_text), _MOST_ERRORS))
        raise PolicyError(*errors or [explain(error, source, shipped_parser())]) from None
    return list(_convert(tree, source, 0))


def _parse_text(text: str) -> lark.ParseTree:
    return shipped_parser().parse(text, on_error=_retry_as_name)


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
