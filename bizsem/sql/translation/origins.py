"""Which stretch of the user's text each stretch of a translation came from.

The translator compares terms by their SQL, so that text can carry no marks. It notes instead what it made of each
node. Afterwards each node's SQL is looked up within the SQL of the node around it, from the whole query downwards.
What a node adds around its operands, such as a cast or a test for zero, is thus that node's own.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp

from bizsem.base.diagnostics import Source, Span
from bizsem.base.source_maps import Generated, Segment, SourceMap


class _Made(NamedTuple):
    node: exp.Expr
    sql: str
    parts: Sequence[_Made]


class Origins:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._loose: list[_Made] = []  # not yet a part of anything
        self._bounds: dict[int, list[int]] = {}  # by a node's id: its first and last position, if it has any

    def mark(self) -> int:
        return len(self._loose)

    def note(self, node: exp.Expr, sql: str, since: int) -> None:
        """`sql` was made of the node, and of all that was noted since that mark."""
        parts = self._loose[since:]
        is_known = len(parts) == 1 and parts[0].node is node and parts[0].sql == sql
        if not is_known:
            self._loose[since:] = [_Made(node, sql, parts)]

    def mapped(self, sql: str) -> Generated:
        """The finished translation. What was noted last is the query itself."""
        segments = []
        pending = list(self._placed(self._loose[-1:], sql, 0))
        while pending:  # without recursion, since a long sum is as deep as it is long
            made, start = pending.pop()
            if bounds := self._bounds_of(made.node):
                origin = Span(self._source, bounds[0], bounds[1] + 1)
                segments.append(Segment(start, start + len(made.sql), origin))
            pending += self._placed(made.parts, made.sql, start)
        return Generated(self._source.name, sql, SourceMap(segments))

    def _placed(self, parts: Sequence[_Made], outer: str, offset: int) -> Iterator[tuple[_Made, int]]:
        """Each place in `outer` where a part stands. Long parts go first, since they may hold a short one's text."""
        by_sql = _surviving(parts, outer)
        taken = bytearray(len(outer))
        for sql in sorted(by_sql, key=len, reverse=True):
            starts = _take(sql, outer, taken)
            alike = sorted(by_sql[sql].values(), key=lambda made: self._bounds_of(made.node))
            if len(alike) != len(starts):  # they are one expression, so the first may stand for all
                alike = alike[:1] * len(starts)
            for made, start in zip(alike, starts, strict=True):
                yield made, offset + start

    def _bounds_of(self, node: exp.Expr) -> list[int]:
        if id(node) not in self._bounds:
            unknown = list(node.walk(prune=lambda inner: id(inner) in self._bounds))
            for each in reversed(unknown):  # children before their parents
                own = (each.meta.get(key) for key in ("from", "to", "start", "end", "last"))
                positions = [at for at in own if at is not None]
                positions += [at for child in each.iter_expressions() for at in self._bounds[id(child)]]
                self._bounds[id(each)] = [min(positions), max(positions)] if positions else []
        return self._bounds[id(node)]


def _surviving(parts: Sequence[_Made], outer: str) -> dict[str, dict[int, _Made]]:
    """By their SQL and their node's id. A part that was rewritten, as a rounded quotient is, gives way to its own."""
    found: dict[str, dict[int, _Made]] = {}
    pending = list(parts)
    while pending:
        made = pending.pop()
        if made.sql and made.sql in outer:
            found.setdefault(made.sql, {})[id(made.node)] = made
        else:
            pending += made.parts
    return found


def _take(sql: str, outer: str, taken: bytearray) -> list[int]:
    """Where `sql` starts in the stretches of `outer` that are still free. Those become taken."""
    starts = []
    start = outer.find(sql)
    while start >= 0:
        end = start + len(sql)
        if taken.find(1, start, end) < 0:
            taken[start:end] = b"\1" * len(sql)
            starts.append(start)
        start = outer.find(sql, end)
    return starts
