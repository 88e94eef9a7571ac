"""The DECLARE and SET statements that may come before a query. A variable's value is written in wherever it is used."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from sqlglot import exp
from sqlglot.parser import Parser
from sqlglot.tokenizer_core import Token, TokenType

from bizsem.base.diagnostics import Source
from bizsem.sql.dialects.semantics import SEMANTICS
from bizsem.sql.dialects.traits import Trait
from bizsem.sql.front.statement import Statement, find_statement
from bizsem.sql.front.tokens import code_only
from bizsem.sql.translation import casts
from bizsem.sql.translation.context import Context
from bizsem.sql.translation.parsing import parse
from bizsem.sql.translation.queries import outermost_scope
from bizsem.sql.translation.terms import NULL, SqlTerm

_STARTS = (TokenType.DECLARE, TokenType.SET)
_DECLARATION = re.compile(r"\b(declare|set)\b", re.I)


def find_script(source: Source, dialect: str) -> Statement:
    """As one statement: without its last GO or /, and without the semicolons of its declarations."""
    rules = SEMANTICS[dialect]
    text = re.sub(rf"(?im)^[ \t]*{rules.batch_end}(?=\s*\Z)", _blank, source.text) if rules.batch_end else source.text
    if Trait.HAS_VARIABLES in rules.traits and _DECLARATION.search(text):
        tokens = find_statement(Source(source.name, _without_semicolons(text)), dialect).tokens
        start = next((each[0].start for each in _statements(tokens) if each[0].token_type not in _STARTS), len(text))
        text = _without_semicolons(text[:start]) + text[start:] if tokens else text
    return replace(find_statement(source if text == source.text else Source(source.name, text), dialect), source=source)


def _without_semicolons(text: str) -> str:
    return "".join(" " if code == ";" else written for code, written in zip(code_only(text), text, strict=True))


def _statements(tokens: list[Token]) -> Iterator[list[Token]]:
    return _pieces(tokens, lambda token: token.token_type in (*_STARTS, TokenType.SELECT, TokenType.WITH))


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])


def declare(context: Context, tokens: list[Token]) -> list[Token]:
    """Gives the tokens of the query itself."""
    types: dict[str, casts.CastTarget | None] = {}
    for first, *rest in _statements(tokens):
        if first.token_type not in _STARTS or not context.has(Trait.HAS_VARIABLES):
            return tokens[tokens.index(first) :]
        if [token.text.upper() for token in rest] != ["NOCOUNT", "ON"]:
            for item in _pieces([first, *rest], lambda token: token.token_type == TokenType.COMMA):
                with context.at(exp.Var().update_positions(start=item[0].start, end=item[-1].end)):
                    _assign(context, item[1:], types)
    return []


def _pieces(tokens: list[Token], begins: Callable[[Token], bool]) -> Iterator[list[Token]]:
    """Cut before each token that begins a piece, outside brackets."""
    depth = start = 0
    for at, token in enumerate(tokens):
        if at and not depth and begins(token):
            yield tokens[start:at]
            start = at
        depth += (token.token_type == TokenType.L_PAREN) - (token.token_type == TokenType.R_PAREN)
    if tokens:
        yield tokens[start:]


def _assign(context: Context, item: list[Token], types: dict[str, casts.CastTarget | None]) -> None:
    """Of `name [[AS] type] [= value]`."""
    head, *tail = list(_pieces(item, lambda token: token.token_type in (TokenType.EQ, TokenType.DEFAULT))) or [[]]
    head = [token for token in head if token.token_type not in (TokenType.PARAMETER, TokenType.ALIAS)]
    if not head or head[0].token_type == TokenType.L_PAREN or not (tail or head[1:]):
        raise context.refuse("this statement")
    name = context.semantics.variable_mark + head[0].text.lower()
    types[name] = _declared_type(context, head[1:]) if head[1:] else types.get(name)
    value = _value(context, [token for piece in tail for token in piece][1:]) if tail else NULL
    context.variables[name] = casts.convert(context, value, target) if (target := types[name]) else value


def _declared_type(context: Context, tokens: list[Token]) -> casts.CastTarget:
    if tokens[0].token_type not in Parser.TYPE_TOKENS:
        raise context.refuse("this statement")
    target = casts.target_of(context, parse(context.statement, context.dialect, tokens, exp.DataType) or exp.Null())
    is_one_character = target.meaning in ("text", "char") and not target.sizes and context.semantics.bare_text_length
    return replace(target, sizes=(1,)) if is_one_character else target


def _value(context: Context, tokens: list[Token]) -> SqlTerm:
    if (node := parse(context.statement, context.dialect, tokens)) is None:
        raise context.mistake("the variable has no value")
    return outermost_scope(context).term(node)
