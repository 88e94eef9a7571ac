"""A statement's structure, as far as its tokens show it. Unlike a parser, this reads all that an engine accepts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot.tokenizer_core import TokenType

from bizsem.base.diagnostics import Span, query_error
from bizsem.sql.front.statement import Statement


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_QUERY_STARTS = words("select with values table from")
_CLAUSES = words(
    "where group having order limit offset fetch for window qualify union except intersect select values "
    "cluster distribute sort |>"
)
_AFTER_A_TABLE = _CLAUSES | words(
    ", ) join left right inner cross full natural straight_join anti semi on using minus lateral pivot unpivot "
    "use force ignore indexed not lock tablesample"
)


@dataclass(frozen=True)
class Word:
    span: Span
    text: str  # without quotes
    bare: str  # in lower case, and of GROUP BY and the like only the first word; empty if it is quoted
    is_string: bool

    @property
    def is_name(self) -> bool:
        return not self.is_string and (not self.bare or bool(re.fullmatch(r"(?![0-9]+$)[\w$]+", self.bare)))


@dataclass
class _Level:
    """Inside one pair of brackets."""

    is_query: bool = False
    in_from: bool = False
    wants_table: bool = False


class Words:
    """Positions past either end hold an empty word, so that looking around needs no care."""

    def __init__(self, statement: Statement) -> None:
        self.source, self._words = statement.source, list(_words_of(statement))
        self._nothing = Word(Span(self.source, 0, 0), "", " ", False)
        self.closers = self._matched()

    def __len__(self) -> int:
        return len(self._words)

    def __getitem__(self, at: int) -> Word:
        return self._words[at] if 0 <= at < len(self._words) else self._nothing

    def __iter__(self) -> Iterator[Word]:
        return iter(self._words)

    def span(self, first: int, last: int) -> Span:
        return Span(self.source, self[first].span.start, self[last].span.end)

    def reads(self, at: int, *bare: str) -> bool:
        return all(self[at + step].bare == each for step, each in enumerate(bare))

    def _matched(self) -> dict[int, int]:
        """Sessions wrap a query in brackets, which it must not be able to close."""
        closers, opened = {}, []
        for at, word in enumerate(self._words):
            if word.bare == "(":
                opened.append(at)
            elif word.bare == ")" and opened:
                closers[opened.pop()] = at
            elif word.bare == ")":
                raise query_error("this is not valid SQL: a bracket closes that was never opened", word.span)
        if opened:
            raise query_error("this is not valid SQL: a bracket is never closed", self[opened[-1]].span)
        return closers

    def dotted(self, at: int) -> list[int]:
        """The parts of the name that starts here."""
        parts = [at]
        while self[parts[-1] + 1].bare == "." and (self[parts[-1] + 2].is_name or self[parts[-1] + 2].bare == "*"):
            parts.append(parts[-1] + 2)
        return parts

    def has_alias(self, last: int) -> bool:
        return last + 1 < len(self) and self[last + 1].bare not in _AFTER_A_TABLE

    def arguments(self, opener: int) -> int:
        at, count = opener + 1, int(self.closers[opener] > opener + 1)
        while at < self.closers[opener]:
            count += self[at].bare == ","
            at = self.closers.get(at, at) + 1
        return count

    def cte_names(self) -> list[int]:
        return [at for at in range(len(self)) if self[at - 1].bare in ("with", "recursive", ",") and self._is_cte(at)]

    def _is_cte(self, name: int) -> bool:
        at = name + 1
        if at in self.closers and self[at + 1].bare not in _QUERY_STARTS:
            at = self.closers[at] + 1
        is_marked = self[name - 1].bare != "," or self[name - 2].bare == ")"
        while self[at].bare in ("as", "not", "materialized"):
            at, is_marked = at + 1, True
        return self[name].is_name and is_marked and at in self.closers and self[at + 1].bare in {*_QUERY_STARTS, "("}

    def tables(self) -> Iterator[int]:
        """Where each name starts that a FROM clause reads."""
        levels = [_Level()]
        for at, word in enumerate(self._words):
            level, bare = levels[-1], "" if self[at - 1].bare == "." else word.bare
            wanted, level.wants_table = level.wants_table, False
            if bare in ("(", "["):
                levels.append(_Level(in_from=wanted, wants_table=wanted))
            elif bare in (")", "]"):
                levels = levels[:-1] or levels
            elif self._introduces_table(at, bare, level):
                level.in_from = level.wants_table = True
            elif bare in _CLAUSES or bare == "with" or self.reads(at, "lateral", "view"):
                level.is_query |= bare == "select"
                level.in_from = bare == "with" and level.in_from and not wanted  # as in WITH ORDINALITY
            elif wanted and bare in ("lateral", "only"):
                level.wants_table = True
            elif wanted and (word.is_name or word.is_string) and not self._is_call(at):
                yield at

    def _is_call(self, at: int) -> bool:
        return self[self.dotted(at)[-1] + 1].bare == "(" or self.reads(at, "rows", "from")

    def _introduces_table(self, at: int, bare: str, level: _Level) -> bool:
        if bare == "from":
            starts_query = level.is_query or at == 0
            return starts_query and self[at - 1].bare != "distinct" and not self.reads(at - 1, "rows", "from", "(")
        if bare == "table":
            return self[at - 1].bare in (" ", "(", ")", "union", "all", "distinct", "except", "intersect")
        return bare == "join" or (level.in_from and bare in (",", "straight_join"))


def _words_of(statement: Statement) -> Iterator[Word]:
    end = 0
    for token in statement.tokens:
        if token.token_type != TokenType.HINT and token.start >= end:  # sqlglot reads 1L as three tokens in one place
            span, end = Span(statement.source, token.start, token.end + 1), token.end + 1
            is_string = token.token_type.name.endswith("STRING")
            is_quoted = is_string or token.token_type == TokenType.IDENTIFIER
            yield Word(span, token.text, "" if is_quoted else (span.text.lower().split() or [" "])[0], is_string)
