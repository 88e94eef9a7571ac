"""A query's tree beside its text, and edits of that text which keep its comments, its layout and its case."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

from sqlglot import exp

from bizsem.base.diagnostics import Source, Span
from bizsem.base.edits import Edit
from bizsem.sql.dialects import dialect_named
from bizsem.sql.front.places import parsed_with_places
from bizsem.sql.front.statement import find_statement
from bizsem.sql.front.tokens import QUOTED, Word
from bizsem.sql.generation.fragments import Fragment, Precedence, Spelling

CONDITIONS = (exp.Where, exp.Having, exp.Qualify)
_QUERIES = (exp.Select, exp.SetOperation)
_BINDINGS: list[tuple[Any, Precedence]] = [
    (exp.Or, Precedence.OR),
    (exp.And, Precedence.AND),
    (exp.Not, Precedence.NOT),
    (exp.Predicate, Precedence.COMPARISON),
    ((exp.Add, exp.Sub, exp.DPipe, exp.AtTimeZone), Precedence.SUM),
    ((exp.Mul, exp.Div, exp.IntDiv, exp.Mod), Precedence.PRODUCT),
    (exp.Neg, Precedence.SIGN),
]
_CAPITALS = re.compile(rf"{QUOTED}|`[^`]*`|\b(?P<word>[A-Z][A-Z_]+)\b", re.S)
_PIECE = re.compile(r"'[^']*'|[\w.]+|[<>=!:|]+|\s+|.", re.S)
_CAST_PARAMETER = re.compile(r"(?<![:\w]):(?=\w+\s*::)")
_COMMENT_FOLLOWS = re.compile(r"[ \t]*(?=--|/\*)")


class Unwritable(Exception):
    """An edit needs a place that the parser did not keep, or a name that the query cannot see."""


class PlacedQuery:
    """`tree` is None if sqlglot cannot read the query."""

    def __init__(self, source: Source, dialect: str) -> None:
        self.source, self.dialect = source, dialect
        self.tree = parsed_with_places(source, dialect) or parsed_with_places(_with_named_casts(source), dialect)
        self.spelling = Spelling(dialect_named(dialect))
        self._words = list(find_statement(source, dialect).words(dialect)) if self.tree else []
        self._starts = [word.span.start for word in self._words]
        self._replaced: dict[tuple[int, Fragment], list[Edit]] = {}  # by a node's id

    # Reading

    def span(self, node: Any) -> Span:
        if "from" in node.meta:
            return Span(self.source, node.meta["from"], node.meta["to"] + 1)
        if isinstance(node, exp.Binary):  # of a chain, only the whole has a place
            return Span(self.source, self.span(node.this).start, self.span(node.expression).end)
        if isinstance(node, exp.Column | exp.Identifier | exp.Literal | exp.Star):
            parts = [part.meta for part in node.walk() if "start" in part.meta]
            if parts:
                return Span(self.source, min(each["start"] for each in parts), max(each["end"] for each in parts) + 1)
        raise Unwritable

    def words(self, start: int, end: int) -> Sequence[Word]:
        return self._words[bisect_left(self._starts, start) : bisect_left(self._starts, end)]

    def words_between(self, left: Any, right: Any) -> Sequence[Word]:
        return self.words(self.span(left).end, self.span(right).start)

    def word_before(self, position: int) -> Word:
        return self._words[max(bisect_left(self._starts, position) - 1, 0)]

    def keyword_before(self, position: int, keyword: str) -> Word:
        for at in reversed(range(bisect_left(self._starts, position))):
            if self._words[at].bare == keyword:
                return self._words[at]
        raise Unwritable

    def fragment(self, node: Any) -> Fragment:
        """Its text on one line, without comments."""
        span = self.span(node)
        words = self.words(span.start, span.end)
        gaps = (" " * (before.span.end < word.span.start) for before, word in pairwise(words))
        text = "".join(word.span.text + next(gaps, "") for word in words)
        return Fragment(text, binding_of(node))

    @cached_property
    def names(self) -> dict[str, str]:
        """How the query writes each word that can be a name. A spelling without quotes is preferred."""
        named = sorted((word for word in reversed(self._words) if word.name), key=lambda word: bool(word.bare))
        return {word.text.lower(): word.span.text for word in named}

    def name(self, name: str) -> str:
        return self.names.get(name.lower()) or self.spelling.name(name)

    @cached_property
    def _is_lower_case(self) -> bool:
        places = (word.span.as_written() for word in self._words if word.bare == "select")
        selects = [place.text for place in places if place and place.text.lower() == "select"]
        return 2 * selects.count("select") > len(selects)

    def cased(self, sql: str) -> str:
        """With keywords in the case that the query uses."""

        def in_style(match: re.Match[str]) -> str:
            is_keyword = match["word"] and self.names.get(match[0].lower()) != match[0]
            return match[0].lower() if is_keyword else match[0]

        return _CAPITALS.sub(in_style, sql) if self._is_lower_case else sql

    # Editing

    def insert(self, position: int, sql: str) -> list[Edit]:
        return [Edit(position, position, self.cased(sql))]

    def after(self, node: Any, sql: str) -> list[Edit]:
        return self.insert(self.span(node).end, sql)

    def around(self, node: Any, before: str, after: str) -> list[Edit]:
        return [*self.insert(self.span(node).start, before), *self.after(node, after)]

    def rewrite(self, start: int, end: int, sql: str = "") -> list[Edit]:
        """Comments inside the stretch stay."""
        words = self.words(start, end)
        bounds = [start, *(at for word in words for at in (word.span.start, word.span.end)), end]
        gaps = zip(bounds[::2], bounds[1::2], strict=True)
        kept = [at for gap in gaps if self.source.text[gap[0] : gap[1]].strip() for at in gap]
        cuts = [start, *kept, end]
        edits = [Edit(first, last, "") for first, last in zip(cuts[::2], cuts[1::2], strict=True) if first < last]
        if not edits:
            return self.insert(start, sql)
        return [Edit(edits[0].start, edits[0].end, self.cased(sql)), *edits[1:]]

    def rewrite_words(self, words: Sequence[Word], sql: str) -> list[Edit]:
        if not words:
            raise Unwritable
        return self.rewrite(words[0].span.start, words[-1].span.end, sql)

    def replace(self, node: Any, new: Fragment) -> list[Edit]:
        """In brackets if it needs them. A column of a select list keeps its name."""
        if (id(node), new) not in self._replaced:  # each mention of a column asks for all the others
            span = self.span(node)
            first, *rest = self.rewrite(span.start, span.end, new.within(_needed_binding(node)) + self._own_name(node))
            self._replaced[id(node), new] = [self._trimmed(first), *rest]
        return list(self._replaced[id(node), new])

    def _trimmed(self, edit: Edit) -> Edit:
        """Without the words that the old and the new text both start or end with."""
        old, new = (_PIECE.findall(text) for text in (self.source.text[edit.start : edit.end], edit.text))
        start, end = edit.start, edit.end
        while old and new and old[0] == new[0]:
            start, old, new = start + len(old[0]), old[1:], new[1:]
        while old and new and old[-1] == new[-1]:
            end, old, new = end - len(old[-1]), old[:-1], new[:-1]
        return Edit(start, end, "".join(new))

    def extend(self, node: Any, before: str, after: str, binding: Precedence, inner: Precedence) -> list[Edit]:
        """Makes it an operand, which must bind as `inner`, of an expression that binds as `binding`."""
        if binding_of(node) < inner:
            before, after = f"{before}(", f"){after}"
        if binding < _needed_binding(node):
            before, after = f"({before}", f"{after})"
        return self.around(node, before, after + self._own_name(node))

    def called(self, node: Any, function: str, argument: str) -> list[Edit]:
        """Makes it the first of two arguments."""
        return self.extend(node, f"{function}(", f", {argument})", Precedence.ATOM, Precedence.OR)

    def keep_only(self, node: Any, part: Any) -> list[Edit]:
        """Deletes what the node has around one of its parts."""
        outer, inner = self.span(node), self.span(part)
        opening, closing = "()" if binding_of(part) < _needed_binding(node) else ("", "")
        return [*self.rewrite(outer.start, inner.start, opening), *self.rewrite(inner.end, outer.end, closing)]

    def delete(self, start: int, end: int) -> list[Edit]:
        """With the white space before it. A comment after it stays on its own line."""
        gap = self.source.text[self.word_before(start).span.end : start]
        comment = _COMMENT_FOLLOWS.match(self.source.text, end)
        if comment and "\n" in gap:
            return self.rewrite(start, comment.end())
        if gap.strip() and self.source.text[end : end + 1] != "\n":  # what follows must not join a comment
            return self.rewrite(start, end)
        return self.rewrite(start - (len(gap) - len(gap.rstrip())), end)

    def delete_after(self, word: Word, end: int) -> list[Edit]:
        """All words between this one and a position."""
        between = self.words(word.span.end, end)
        if not between:
            raise Unwritable
        return self.delete(between[0].span.start, between[-1].span.end)

    def drop(self, node: Any) -> list[Edit]:
        span = self.span(node)
        return self.delete(span.start, span.end)

    def drop_members(self, members: Sequence[Any], dropped: Sequence[Any]) -> list[Edit]:
        """From a list of which some stay. Each goes with the comma or the connective beside it."""
        goes = [any(member is each for each in dropped) for member in members]
        first_kept = goes.index(False)
        edits = self.rewrite(self.span(members[0]).start, self.span(members[first_kept]).start) if first_kept else []
        for member in (each for each, is_gone in zip(members[first_kept:], goes[first_kept:], strict=True) if is_gone):
            span = self.span(member)
            edits += self.delete(self.word_before(span.start).span.start, span.end)
        return edits

    def drop_tests(self, tests: Sequence[Any]) -> list[Edit]:
        """Of one condition, which goes with the last of them."""
        condition = whole_condition(tests[0])
        members = list(operands(condition, exp.And))
        if len(members) > len(tests):
            return self.drop_members(members, tests)
        clause = condition.parent
        if isinstance(clause.parent, exp.Filter):
            return self.keep_only(clause.parent, clause.parent.this)
        if not isinstance(clause, CONDITIONS):
            raise Unwritable
        return self.drop(clause)

    def add_tests(self, owner: Any, tests: Sequence[Fragment]) -> list[Edit]:
        """To a join's ON, or a SELECT's WHERE."""
        texts = [test.within(Precedence.AND) for test in tests]
        where = owner.args.get("where")
        condition = owner.args.get("on") or (where and where.this)
        if condition:
            space = self.space_before_and(condition)
            return self.extend(condition, "", "".join(f"{space}AND {each}" for each in texts), *[Precedence.AND] * 2)
        if not owner.args.get("from_"):
            raise Unwritable
        last = (owner.args.get("joins") or [owner.args["from_"]])[-1]
        return self.after_line(last, f"WHERE {' AND '.join(texts)}")

    def after_line(self, clause: Any, sql: str) -> list[Edit]:
        """On a line of its own, if the clause starts one."""
        return self.after(clause, self._line_break_before(self.span(clause).start) + sql)

    def space_before_and(self, condition: Any) -> str:
        """What would stand before one more AND."""
        last = list(operands(condition, exp.And))[-1]
        lead = self.word_before(self.span(last).start)
        space = self._line_break_before(lead.span.start)
        return space + "  " * (lead.bare != "and" and space != " ")

    def _line_break_before(self, position: int) -> str:
        line = self.source.text[self.source.text.rfind("\n", 0, position) + 1 : position]
        return " " if line.strip() else f"\n{line}"

    def _own_name(self, node: Any) -> str:
        select = node.parent
        if not (isinstance(node, exp.Column) and isinstance(select, exp.Select) and node.arg_key == "expressions"):
            return ""
        is_later_branch = isinstance(select.parent, exp.SetOperation) and select.arg_key == "expression"
        return "" if is_later_branch else f" AS {self.name(node.name)}"


def _with_named_casts(source: Source) -> Source:
    """sqlglot cannot read `:cutoff::date`, so such a parameter becomes a name of the same length."""
    return Source(source.name, _CAST_PARAMETER.sub("_", source.text))


def operands(node: Any, connective: Any) -> Iterator[Any]:
    if isinstance(node, connective):
        yield from node.flatten(unnest=False)
    else:
        yield node


def whole_condition(test: Any) -> Any:
    while isinstance(test.parent, exp.And):
        test = test.parent
    return test


def is_test(node: Any) -> bool:
    """Whether it is one of the parts that a condition joins by AND."""
    if isinstance(node, exp.And):
        return False
    condition = whole_condition(node)
    return condition is not node or isinstance(condition.parent, CONDITIONS) or condition.arg_key == "on"


def clause_around(node: Any) -> Any:
    """The test, the column of a select list or the join that the node is a part of."""
    while node.parent and not (is_test(node) or isinstance(node, _QUERIES) or isinstance(node.parent, exp.Select)):
        node = node.parent
    return node


def binding_of(node: Any) -> Precedence:
    return next((binding for kind, binding in _BINDINGS if isinstance(node, kind)), Precedence.ATOM)


def _needed_binding(node: Any) -> Precedence:
    parent = node.parent
    if isinstance(parent, exp.Cast) and node.meta.get("from") == parent.meta.get("from"):  # as in x::DATE
        return Precedence.ATOM
    binding = binding_of(parent)
    if binding == Precedence.ATOM:
        return Precedence.OR
    is_on_the_right = node.arg_key == "expression" and isinstance(parent, exp.Sub | exp.Div | exp.IntDiv | exp.Mod)
    if is_on_the_right or isinstance(parent, exp.Predicate | exp.Neg | exp.AtTimeZone):
        return Precedence(binding + 1)
    return binding
