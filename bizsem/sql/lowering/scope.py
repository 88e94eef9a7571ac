"""What names mean at one place in a query."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

from bizsem.ir import build, rewrite
from bizsem.ir.nodes import Const, Expr, Field, Function, Op, Relation, Rows, Select, Unit, Var
from bizsem.ir.schema import Schema
from bizsem.ir.types import Type
from bizsem.sql.lowering.calculator import Calculator
from bizsem.sql.lowering.values import Node, Unmodelled, Val, sql_type_of

_UNKNOWNS = count(-1, -1)
_MOST_VARIABLES = 5_000
_MOST_STEPS = 20_000  # an alias is lowered at each use, so a short query can be a long one


@dataclass(frozen=True)
class View:
    """A relation, with each column as read through `var`. No two rows agree on a key's columns, NULL aside."""

    relation: Relation
    var: Var
    names: tuple[str, ...]
    columns: tuple[Val, ...]
    keys: tuple[frozenset[Expr], ...] = ()

    def through(self, var: Var) -> View:
        def moved(expr: Expr) -> Expr:
            return rewrite.replace(expr, {self.var: var})

        columns = tuple(column.holding(moved(column.expr)) for column in self.columns)
        return View(self.relation, var, self.names, columns, tuple(frozenset(map(moved, key)) for key in self.keys))

    def rows(self, where: Expr = build.TRUE) -> Rows:
        return Rows(self.var, self.relation, where)

    def renamed(self, names: Sequence[str]) -> View:
        """As DuckDB names a subquery's columns: the second `a` becomes `a_1`."""
        given = (*(name.lower() for name in names), *self.names[len(names) :])[: len(self.names)]
        seen, unique = Counter[str](), []
        for name in given:
            unique.append(f"{name}_{seen[name]}" if name and seen[name] else name)
            seen[name] += 1
        if _has_repeats(unique) or (names and (_has_repeats(given) or _has_repeats(self.names))):
            raise Unmodelled("the naming of these repeated columns")
        return replace(self, names=tuple(unique))


def _has_repeats(names: Sequence[str]) -> bool:
    return any(name and times > 1 for name, times in Counter(names).items())


class LoweringSettings(NamedTuple):
    zone: str = "UTC"  # of the session
    is_translated: bool = False  # then DuckDB's tables have no collations or enums of their own
    floats_as_functions: bool = False  # each operation on floats is uninterpreted, in place of exact arithmetic


class Lowering:
    """What one query's scopes share."""

    def __init__(
        self,
        schema: Schema,
        tables: Mapping[str, str],
        query: Callable[[Node, QueryScope], View],
        calculator: Calculator,
        settings: LoweringSettings,
    ) -> None:
        self.schema, self.tables, self.query, self.calculator = schema, tables, query, calculator
        self.zone, self.is_translated, self.floats_as_functions = settings
        self.approximations: list[Unmodelled] = []
        self.free_choices = 0
        self.has_sorted = False  # a subquery has an ORDER BY, which decides a later choice that states no order
        self.passes_over_noise = False  # a float reaches a decision, which the evaluator makes in exact arithmetic
        self.has_one_row: dict[int, bool] = {}  # at most, by its keys; of each scalar subquery, by its location
        self._numbers, self._steps = count(1), count(1)

    @contextmanager
    def at(self, node: Node) -> Iterator[None]:
        """Gives a place to whatever is refused or approximated inside, if it has none yet."""
        before, refusals = len(self.approximations), []
        if next(self._steps) > _MOST_STEPS:
            raise Unmodelled("a query this large")
        try:
            yield
        except Unmodelled as refusal:
            refusals.append(refusal)
            raise
        finally:
            for problem in (*refusals, *self.approximations[before:]):
                problem.node = problem.node if problem.place else node

    def fresh(self, table: str | None = None) -> Var:
        if (number := next(self._numbers)) > _MOST_VARIABLES:
            raise Unmodelled("a query this large")
        return build.row_of(table, "sql", -1 - number)

    def copy(self, view: View) -> View:
        return view.through(self.fresh(view.var.type.table))

    def arbitrary(self, row: Var, *given: Expr | Relation, is_unknown: bool = False) -> Expr:
        """A number that the engine is free to choose for a row, and anew for each row that `given` reads.

        Two queries may be taken to choose alike. One that `is_unknown`, and not free, is shared with no other query.
        """
        others = dict.fromkeys(var for part in given for var in part.free if var is not row)
        self.free_choices += 1
        tag = next(_UNKNOWNS) if is_unknown else self.free_choices
        return build.apply(Op.ARBITRARY, build.const(tag), row, *others)

    def unknown(self, given: Expr) -> Expr:
        """A whole number of which nothing is known, for each row that `given` reads."""
        return build.apply(Op.ARBITRARY, build.const(next(_UNKNOWNS)), *given.free)

    def approximate(self, what: str, is_float: bool = False) -> None:
        """Only the first is reported."""
        self.approximations = self.approximations or [Unmodelled(what)]
        self.passes_over_noise |= is_float

    def function(self, sql: str, takes: Sequence[str], is_strict: bool) -> Function:
        return Function(sql, tuple(takes), self.calculator, self.zone, is_strict)

    def call(self, sql: str, result: Type, *args: Val) -> Expr:
        """Of a function that never fails, and is NULL just when an argument is."""
        function = self.function(sql, [sql_type_of(arg) for arg in args], is_strict=True)
        if all(isinstance(arg.expr, Const) for arg in args):
            for value in function.values_at([tuple(arg.constant for arg in args)]).values():
                return build.const(value)
        return build.call(function, result, *(arg.expr for arg in args))

    def is_never_null(self, expr: Expr) -> bool:
        if isinstance(expr, Field) and isinstance(expr.row, Var) and expr.row.type.table:
            return not self.schema.tables[expr.row.type.table].columns[expr.column].nullable
        return False

    def unit(self, where: Expr = build.TRUE) -> Rows:
        return Rows(self.fresh(), Unit(), where)

    def view(self, relation: Relation, names: Sequence[str], columns: Sequence[Val]) -> View:
        """Of a relation whose rows hold these columns by position."""
        var = self.fresh()
        fields = (c.holding(Field(c.expr.type, var, str(index))) for index, c in enumerate(columns))
        return View(relation, var, tuple(names), tuple(fields))

    def project(
        self, rows: Rows, names: Sequence[str], columns: Sequence[Val], keys: Iterable[frozenset[Expr]] = ()
    ) -> View:
        return with_keys(self.view(select(rows, columns), names, columns), columns, keys)


def select(rows: Rows, columns: Sequence[Val]) -> Select:
    return Select(rows, tuple(column.expr for column in columns), tuple(map(str, range(len(columns)))))


def with_keys(view: View, origins: Sequence[Val], keys: Iterable[frozenset[Expr]]) -> View:
    """Keep the keys all of whose parts made it into the view."""
    moved = {origin.expr: column.expr for origin, column in reversed(list(zip(origins, view.columns, strict=True)))}
    return replace(view, keys=tuple(frozenset(moved[part] for part in key) for key in keys if key <= moved.keys()))


@dataclass(frozen=True)
class Named:
    table: str
    name: str
    value: Val
    is_hidden: bool = False  # USING merged it into another, so only its table's name reaches it


@dataclass(frozen=True)
class Peers:
    """The rows that an aggregate or a window can see from `rows.var`: those of `rows` with the same `keys`."""

    rows: Rows
    keys: tuple[Expr, ...] = ()


@dataclass
class Cte:
    node: Node
    scope: QueryScope
    view: View | None = None


@dataclass(frozen=True)
class QueryScope:
    lowering: Lowering
    ctes: Mapping[str, Cte] = field(default_factory=dict)
    outer: QueryScope | None = None
    columns: tuple[Named, ...] = ()
    aliases: Mapping[str, Node | None] = field(default_factory=dict)  # None for a name that several items have
    prefers_neither: bool = False  # in this clause, DuckDB's choice between an alias and a column is intricate
    group: Peers | None = None
    window: Peers | None = None
    computed: Mapping[int, Val] = field(default_factory=dict)  # by the id of a node, what a grouping set has for it

    def inner(self) -> QueryScope:
        return QueryScope(self.lowering, self.ctes, self)

    def column(self, path: Sequence[str]) -> Val | None:
        *table, name = (part.lower() for part in path)
        found = (c for c in self.columns if c.name == name and ([c.table] == table or not (table or c.is_hidden)))
        return next((column.value for column in found), None)
