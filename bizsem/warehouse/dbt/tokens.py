"""Just enough of SQL's lexical form to find relations in a compiled model, however its adapter quotes them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bizsem.base.diagnostics import Source, Span, query_error

_TOKEN = re.compile(
    r"""(?P<gap>\s+|--[^\n]*)
    |(?P<text>[eE]'(?:[^'\\]|\\.|'')*+'|'(?:[^']|'')*+'|(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?P=tag))
    |(?P<quoted>"(?:[^"]|"")*+"|`[^`]*`)
    |(?P<number>\d[\w.]*)
    |(?P<word>\w[\w$]*)
    |(?P<mark>/\*|::|.)""",
    re.X | re.S,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
# All that may follow a table's name, other than its alias.
_AFTER_TABLE = re.compile(
    "anti|asof|at|cross|except|fetch|from|full|group|having|inner|intersect|join|left|limit|natural|offset|on|order"
    "|pivot|positional|qualify|right|select|semi|tablesample|union|unpivot|using|where|window"
)


@dataclass(frozen=True)
class Token:
    kind: str
    text: str
    start: int
    end: int

    @property
    def name(self) -> str | None:
        """In lower case and without quotes, if it can name something."""
        if self.kind == "quoted":
            return self.text[1:-1].replace('""', '"').lower()
        return self.text.lower() if self.kind == "word" else None

    def is_(self, *words: str) -> bool:
        return self.text.lower() in words


NOTHING = Token("mark", "", 0, 0)


@dataclass(frozen=True)
class DottedName:
    parts: tuple[str, ...]
    ends: tuple[int, ...]  # where each part ends
    start: int
    before: Token
    after: Token

    @property
    def has_alias(self) -> bool:
        follows = self.after.name is not None and not _AFTER_TABLE.fullmatch(self.after.text.lower())
        return follows or self.before.is_(":")


def tokenize(source: Source) -> list[Token]:
    """One statement, less comments and closing semicolons. What would spill into the next model is refused."""
    tokens = list(_scan(source))
    while tokens and tokens[-1].is_(";"):
        tokens.pop()
    opened: list[Token] = []
    for token in tokens:
        if token.is_(";"):
            raise query_error("there are several statements", span_of(source, token), "a model is one SELECT")
        if token.is_("("):
            opened.append(token)
        elif token.is_(")") and not (opened and opened.pop()):
            raise query_error("this parenthesis closes nothing", span_of(source, token))
    if opened:
        raise query_error("this parenthesis is never closed", span_of(source, opened[-1]))
    if not tokens:
        raise query_error("there is no SELECT", Span(source, 0, 1))
    return tokens


def span_of(source: Source, token: Token) -> Span:
    return Span(source, token.start, token.end)


def _scan(source: Source) -> Iterator[Token]:
    position = 0
    while match := _TOKEN.match(source.text, position):
        token, position = Token(match.lastgroup or "", match[0], *match.span()), match.end()
        if token.is_("/*"):
            position = _comment_end(source, token)
        elif token.is_("'", '"', "`"):
            raise query_error("this quote is never closed", span_of(source, token))
        elif token.kind != "gap":
            yield token


def _comment_end(source: Source, opening: Token) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(source.text, opening.start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    raise query_error("this comment is never closed", span_of(source, opening))


def dotted_names(tokens: Sequence[Token]) -> Iterator[DottedName]:
    """Each name of two or more parts."""
    padded = [NOTHING, *tokens, NOTHING, NOTHING]
    for first, token in enumerate(padded):
        if token.name is None or padded[first - 1].is_("."):
            continue
        last = first
        while padded[last + 1].is_(".") and padded[last + 2].name is not None:
            last += 2
        if last > first:
            parts = padded[first : last + 1 : 2]
            names, ends = tuple(part.name or "" for part in parts), tuple(part.end for part in parts)
            yield DottedName(names, ends, token.start, padded[first - 1], padded[last + 1])


def cte_body(tokens: Sequence[Token], name: str) -> tuple[int, int] | None:
    """Where the text between the parentheses of `name AS (…)` starts and ends."""
    for at, (token, keyword, opening) in enumerate(zip(tokens, tokens[1:], tokens[2:], strict=False)):
        if token.name == name.lower() and keyword.is_("as") and opening.is_("("):
            depth = 0
            for inner in tokens[at + 2 :]:
                depth += inner.is_("(") - inner.is_(")")
                if depth == 0:
                    return opening.end, inner.start
    return None


def null_columns(tokens: Sequence[Token]) -> Iterator[tuple[Token, Token]]:
    """The NULL and the name of each `NULL AS name`, `NULL::type AS name` and `CAST(NULL AS type) AS name`."""
    padded = [NOTHING, NOTHING, *tokens]
    for at, token in enumerate(padded):
        first = at - 2 if padded[at - 1].is_("(") and padded[at - 2].is_("cast") else at
        if not (token.is_("null") and padded[first - 1].is_("select", "distinct", ",")):
            continue
        depth = 0
        for keyword, name in zip(padded[first : first + 20], padded[first + 1 : first + 21], strict=False):
            depth += keyword.is_("(") - keyword.is_(")")
            if depth == 0 and keyword.is_("as"):
                yield token, name
            if depth < 0 or (depth == 0 and keyword.is_("as", ",", "from")):
                break
