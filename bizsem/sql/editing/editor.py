"""All that a proposer may ask about one text and one definition, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any, TypeAlias

from sqlglot import exp

from bizsem.base.diagnostics import Source, Span
from bizsem.base.edits import Edit
from bizsem.ir.definition import Definition
from bizsem.ir.schema import Table
from bizsem.sql.editing.parts import Parts
from bizsem.sql.editing.phrasing import Phrasing
from bizsem.sql.editing.placed import PlacedQuery, Unwritable, is_test
from bizsem.sql.editing.scopes import Footprint, Scopes
from bizsem.sql.front.catalog import Layout
from bizsem.sql.front.query_mutants import feeding_generators
from bizsem.sql.front.trees import sources


class Move(Enum):
    """What kind of edit it is."""

    DROP_TEST = auto()
    ADD_TEST = auto()
    OTHER_TEST = auto()
    BOUNDARY = auto()  # < for <=
    COMPARISON = auto()
    LOGIC = auto()
    CONSTANT = auto()
    COLUMN = auto()
    OTHER_VALUE = auto()
    UNWRAP = auto()  # a call, such as a rounding
    ARITHMETIC = auto()
    OPERAND = auto()  # one more, or one less
    NULLS = auto()
    JOIN = auto()
    KEEP_ROWS = auto()  # less DISTINCT, or no LIMIT
    MERGE_ROWS = auto()  # more DISTINCT, or an earlier GROUP BY
    ORDER = auto()
    TERM = auto()
    OTHER_TABLE = auto()


@dataclass(frozen=True, eq=False)
class Proposal:
    move: Move
    node: Any  # what it holds to be at fault
    edits: tuple[Edit, ...]
    brought_in: Footprint = frozenset()
    weight: float = 1  # how much likelier than others of its kind, by the text alone

    def weighted(self, weight: float) -> Proposal:
        return replace(self, weight=weight)

    @classmethod
    def of(cls, move: Move, node: Any, edits: Iterable[Edit], brought_in: Footprint = frozenset()) -> Proposal:
        real = (edit for edit in edits if edit.text or edit.start < edit.end)
        return cls(move, node, tuple(dict.fromkeys(real)), brought_in)


@dataclass(frozen=True)
class UserSql:
    """A text to edit. Its map leads back to what the user wrote."""

    source: Source
    dialect: str
    aliases: Mapping[str, str] = field(default_factory=dict)  # if any, the only names that the policy's tables have
    may_add_columns: bool = True


class Editor:
    """`at_stake` are the tables that have a row in the witness.

    `former` is another reading of the definition that the query is known to follow.
    """

    def __init__(
        self,
        sql: UserSql,
        definition: Definition,
        layouts: Sequence[Layout],
        at_stake: Collection[str],
        former: Definition | None = None,
    ) -> None:
        self.sql, self.definition = sql, definition
        self.query = PlacedQuery(sql.source, sql.dialect)
        self.scopes = Scopes(self.query, definition.schema, layouts, sql.aliases, sql.may_add_columns)
        self.phrasing = Phrasing(self.query, self.scopes, definition, self.table_name)
        self.parts = Parts(definition, at_stake)
        self.former = Parts(former, at_stake) if former else None
        self._columns: dict[int, Footprint] = {}  # by a node's id
        calendars = {name for name, table in definition.schema.tables.items() if table.days}
        self._filled = calendars.union(at_stake)
        self._has_no_rows: dict[int, bool] = {}  # by the id of a list of visible columns

    def table_name(self, table: Table) -> str:
        if not self.sql.aliases:
            return self.query.spelling.name(*table.path)
        if table.name not in self.sql.aliases:
            raise Unwritable
        return self.query.name(self.sql.aliases[table.name])

    @cached_property
    def nodes(self) -> list[Any]:
        """Those that the user wrote. What feeds a recursion or a series is left alone, since that might never end."""
        if self.query.tree is None:
            return []
        endless = feeding_generators(self.query.tree)
        return [node for node in self.query.tree.walk(bfs=False) if id(node) not in endless and self._is_written(node)]

    def _is_written(self, node: Any) -> bool:
        if isinstance(node, exp.Identifier | exp.TableAlias | exp.DataType | exp.Var):
            return False
        place = self.place(node)
        return bool(place and place.source.text)

    def columns_at(self, node: Any) -> Footprint:
        """The stored columns that an edit of the node bears on. A constant has those of the test around it."""
        if isinstance(node, exp.Select | exp.SetOperation | exp.Limit):
            return frozenset()
        while not node.find(exp.Column) and not isinstance(node.parent, exp.Select | None):
            node = node.parent
        if id(node) not in self._columns:
            self._columns[id(node)] = self.scopes.read_in(node)
        return self._columns[id(node)]

    def has_no_rows_at(self, node: Any) -> bool:
        """Stored tables' columns can be named there, and the witness leaves all of those tables empty."""
        visible = self.scopes.visible(node)
        if id(visible) not in self._has_no_rows:
            tables = {table for column in visible for table, _ in column.meaning.footprint}
            self._has_no_rows[id(visible)] = bool(tables) and tables.isdisjoint(self._filled)
        return self._has_no_rows[id(visible)]

    def joined_at(self, node: Any) -> set[str]:
        """The tables that come in by the join that the node is a part of."""
        join = node if isinstance(node, exp.Join) else node.find_ancestor(exp.Join, exp.Select)
        columns = self.scopes.columns_of(join.this) if isinstance(join, exp.Join) else []
        return {table for column in columns for table, _ in column.meaning.footprint}

    def surroundings(self, node: Any) -> str:
        """The CTE that it is in, and the first table of its SELECT."""
        cte, select = node.find_ancestor(exp.CTE), node if isinstance(node, exp.Select) else node.parent_select
        first = sources(select)[:1] if select else []
        return " ".join([cte.alias if cte else "", *(each.name for each in first)]).lower()

    def changes_text(self, proposal: Proposal) -> bool:
        text = self.sql.source.text
        return any(_folded(text[edit.start : edit.end]) != _folded(edit.text) for edit in proposal.edits)

    def place(self, node: Any) -> Span | None:
        """In the user's own text, of the clause around the node."""
        span = self.clause(node)
        return span and span.as_written()

    def clause(self, node: Any) -> Span | None:
        """The test, the column of a select list or the join that the node is a part of."""
        for each in _outwards(node):
            try:
                return self._clause_at(each, node)
            except Unwritable:
                continue
        return None

    def _clause_at(self, node: Any, inner: Any) -> Span:
        query = self.query
        if isinstance(node, exp.SetOperation):
            start = query.span(_last_select(node.this).expressions[0]).start
            operator = [word for word in query.words(start, query.span(node.expression).start) if word.bare][-2:]
            return Span(query.source, operator[operator[-1].bare != "all"].span.start, operator[-1].span.end)
        if isinstance(node, exp.Select):  # up to its first column
            first = query.span(node.expressions[0])
            return Span(query.source, query.keyword_before(first.start, "select").span.start, first.end)
        if is_test(node) or isinstance(node.parent, exp.Select) or node.parent is None:
            span = query.span(node)
            is_long = "\n" in span.text and "from" in inner.meta
            return query.span(inner) if is_long else span
        raise Unwritable


Proposer: TypeAlias = Callable[[Editor, Any], Iterator[Proposal]]


def _folded(sql: str) -> list[str]:
    """Case counts only between quotes."""
    return [part if at % 2 else part.lower() for at, part in enumerate(sql.split("'"))]


def _outwards(node: Any) -> Iterator[Any]:
    while node is not None:
        yield node
        node = node.parent


def _last_select(query: Any) -> Any:
    while isinstance(query, exp.SetOperation | exp.Subquery):
        query = query.args.get("expression") or query.this
    if not isinstance(query, exp.Select):
        raise Unwritable
    return query
