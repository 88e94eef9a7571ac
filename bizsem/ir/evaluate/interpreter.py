"""Evaluate IR on a concrete ledger, exactly, with None for NULL.

It assumes well-typed IR, a value for each parameter, and a ledger that does not change while an `Evaluation` lives.
The ledger need not be legal, but two equal rows must be two objects.

Where the IR leaves a choice open, it makes one: an ARBITRARY number is zero, and a look-up that several rows fit
takes the first.

Each node becomes a closure once. Equality filters use hash indexes, and a row's identity is that of its dict.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple, TypeAlias

from bizsem.base.values import Value
from bizsem.ir import build
from bizsem.ir.evaluate.operators import STRICT
from bizsem.ir.ledger import Ledger, Row
from bizsem.ir.nodes import (
    Aggregate,
    Apply,
    Call,
    Carried,
    Carry,
    Const,
    Direction,
    Expr,
    Field,
    Fold,
    Function,
    Groups,
    IsFirst,
    Lateral,
    Lookup,
    Node,
    Op,
    Parameter,
    Ranking,
    Relation,
    Rows,
    Scan,
    Select,
    Series,
    Union,
    Unit,
    Var,
    Window,
)
from bizsem.ir.policy import Settings

_REMEMBERED = 100_000
_NOT_YET = object()  # None is a value
_FEW_ROWS = 3  # scanning these beats indexing them
_FEW_DERIVED_ROWS = 8
_MANY_ROWS = 32


class Link(NamedTuple):
    """One row's place in a carry."""

    row: Row
    previous: Row | None
    before: Row
    after: Row


class Evaluation:
    """One ledger, with the rows and parameters that free names stand for."""

    def __init__(self, ledger: Ledger, parameters: Settings | None = None) -> None:
        self.ledger = ledger
        self.parameters = parameters or {}
        self.bound: dict[Var, Row] = {}
        self.ordinals: dict[int, int] = {}
        self.has_gaps = False  # a function had no value that the IR can hold, and NULL was taken for it
        # This also makes a derived row the same object however often it is read.
        self.remembered: dict[tuple[object, ...], Any] = {}
        self._indexes: dict[tuple[str, tuple[str, ...]], dict[tuple[Any, ...], list[Row]]] = {}

    def value(self, expr: Expr) -> Any:
        return _compiled(expr)(self)

    def holds(self, condition: Expr) -> bool:
        return self.value(condition) is True

    def each(self, rows: Rows) -> Iterator[Row]:
        """Binds `rows.var` to each matching row in turn. Exhaust it, or keep no other use of that variable."""
        outer = self.bound.get(rows.var)
        candidates = _candidates(rows)(self)
        where = _compiled(rows.where)
        for row in candidates:
            self.bound[rows.var] = row
            if where(self):
                yield row
        if outer is not None:
            self.bound[rows.var] = outer

    def afresh(self) -> Evaluation:
        """With the same rows bound, for a ledger that has been edited in place."""
        other = Evaluation(self.ledger, self.parameters)
        other.bound = dict(self.bound)
        return other

    def links(self, carry: Carry) -> Mapping[int, Link]:
        """For each of its rows, by the row's id."""
        found: Mapping[int, Link] = _links(carry)(self)
        return found

    def index(self, table: str, columns: tuple[str, ...]) -> dict[tuple[Any, ...], list[Row]]:
        index = self._indexes.get((table, columns))
        if index is None:
            index = self._indexes[table, columns] = {}
            for row in self.ledger[table]:
                index.setdefault(tuple([row[column] for column in columns]), []).append(row)
        return index


Closure: TypeAlias = Callable[[Evaluation], Any]


@functools.lru_cache(_REMEMBERED)
def _compiled(node: Expr) -> Closure:
    match node:
        case Const(value=value):
            return lambda _: value
        case Parameter(name=name):
            return lambda run: run.parameters[name]
        case Var():
            return lambda run: run.bound[node]
        case Field(row=Var() as var, column=column):
            return lambda run: run.bound[var][column]
        case Field(column=column):
            find = _compiled(node.row)
            return lambda run: None if (row := find(run)) is None else row[column]
        case Apply():
            return _operator(node.op, [_compiled(arg) for arg in node.args])
        case Call():
            return _call(node.function, [_compiled(arg) for arg in node.args])
        case Aggregate():
            return _shared(node, _aggregate(node))
        case Ranking():
            return _ranking(node)
        case Carried():
            return _carried(node)
    assert isinstance(node, Lookup), node
    return _remembered(node, _lookup(node))


def _operator(op: Op, args: list[Closure]) -> Closure:
    first, last = args[0], args[-1]
    match op:
        case Op.AND | Op.OR:
            return _connective(args, deciding=op == Op.OR)
        case Op.IF:
            then = args[1]
            return lambda run: then(run) if first(run) else last(run)
        case Op.COALESCE:
            return lambda run: last(run) if (value := first(run)) is None else value
        case Op.IS_NULL:
            return lambda run: first(run) is None
        case Op.SAME_ROW:
            return lambda run: (row := first(run)) is not None and row is last(run)
        case Op.ORDINAL:
            return lambda run: run.ordinals.setdefault(id(first(run)), len(run.ordinals))
        case Op.ARBITRARY:
            return lambda _: 0
    function = STRICT[op]
    if len(args) == 1:
        return lambda run: None if (a := first(run)) is None else function(a)
    if len(args) == 2:
        return lambda run: None if (a := first(run)) is None or (b := last(run)) is None else function(a, b)
    return lambda run: None if None in (values := [arg(run) for arg in args]) else function(*values)


def _call(function: Function, args: list[Closure]) -> Closure:
    def call(run: Evaluation) -> Value:
        values = tuple([arg(run) for arg in args])
        if function.is_strict and None in values:
            return None
        known = function.values_at([values])
        run.has_gaps |= values not in known
        return known.get(values)

    return call


def _connective(args: list[Closure], deciding: bool) -> Closure:
    def connect(run: Evaluation) -> bool | None:
        result: bool | None = not deciding
        for arg in args:
            value = arg(run)
            if value is None:
                result = None
            elif value == deciding:
                return deciding
        return result

    return connect


def _collector(rows: Rows, take: Closure, only_first: bool = False) -> Callable[[Evaluation], list[Any]]:
    """A closure that gives `take` of each matching row."""
    var, candidates, where = rows.var, _candidates(rows), _compiled(rows.where)

    def collect(run: Evaluation) -> list[Any]:
        bound, taken = run.bound, []
        outer = bound.get(var)
        for row in candidates(run):
            bound[var] = row
            if where(run):
                taken.append(take(run))
                if only_first:
                    break
        if outer is not None:
            bound[var] = outer
        return taken

    return collect


_FOLDS: dict[Fold, Callable[[list[Any]], Any]] = {
    Fold.EXISTS: bool,
    Fold.COUNT: len,
    Fold.COUNT_DISTINCT: lambda values: len(set(values)),
    Fold.SUM: sum,
    Fold.MIN: lambda values: min(values, default=None),
    Fold.MAX: lambda values: max(values, default=None),
}


def _aggregate(node: Aggregate) -> Closure:
    take = _compiled(node.body[0] if node.body else build.TRUE)
    collect, fold = _collector(node.rows, take, only_first=node.fold == Fold.EXISTS), _FOLDS[node.fold]
    if not node.body:
        return lambda run: fold(collect(run))
    return lambda run: fold([value for value in collect(run) if value is not None])


def _shared(node: Aggregate, compute: Closure) -> Closure:
    """Over a long table, computed once for each combination of the outer cells that it reads.

    Otherwise each of a parent's thousand children would count its siblings afresh.
    """
    source = node.rows.source
    if not isinstance(source, Scan):
        return compute
    table = source.table

    @functools.cache
    def inputs() -> list[Closure]:
        return list(map(_compiled, dict.fromkeys(_outer_parts(node, frozenset(node.free)))))

    def recall(run: Evaluation) -> Any:
        if len(run.ledger[table]) < _MANY_ROWS:
            return compute(run)
        values = (each(run) for each in inputs())
        key = (node, *[id(value) if isinstance(value, Mapping) else value for value in values])
        found = run.remembered.get(key, _NOT_YET)
        if found is _NOT_YET:
            found = run.remembered[key] = compute(run)
        return found

    return recall


def _outer_parts(node: Node, outer: frozenset[Var]) -> Iterator[Expr]:
    """The largest cells and rows that depend on the `outer` variables alone. The node reads those through no other."""
    if isinstance(node, Var | Field | Lookup) and outer.issuperset(node.free):
        yield node
    else:
        for child in (each for each in node.children if not outer.isdisjoint(each.free)):
            yield from _outer_parts(child, outer)


def _remembered(node: Node, compute: Closure) -> Closure:
    """Computed once for the rows that it reads."""
    free = node.free

    def recall(run: Evaluation) -> Any:
        if len(free) == 1:  # by far the most common, and quicker without a loop
            key: tuple[object, ...] = (node, id(run.bound[free[0]]))
        else:
            key = (node, *[id(run.bound[var]) for var in free])
        found = run.remembered.get(key, _NOT_YET)
        if found is _NOT_YET:
            found = run.remembered[key] = compute(run)
        return found

    return recall


def _lookup(node: Lookup) -> Closure:
    row = _compiled(node.rows.var)
    if not node.body:
        first = _collector(node.rows, row, only_first=True)
        return lambda run: found[0] if (found := first(run)) else None
    order = [_compiled(part) for part in node.body]
    pick = max if node.latest else min
    ranked = _collector(node.rows, lambda run: ([part(run) for part in order], row(run)))
    return lambda run: pick(found, key=lambda pair: pair[0])[1] if (found := ranked(run)) else None


def _ranking(node: Ranking) -> Closure:
    numbers, var = _remembered(node.window, _row_numbers(node.window)), node.row
    if isinstance(node, IsFirst):
        return lambda run: numbers(run)[id(run.bound[var])] == 1
    return lambda run: numbers(run)[id(run.bound[var])]


def _carried(node: Carried) -> Closure:
    links, row, column = _links(node.carry), _compiled(node.row), str(node.index)
    return lambda run: link.after[column] if (link := links(run).get(id(row(run)))) else None


@functools.lru_cache(_REMEMBERED)
def _links(carry: Carry) -> Closure:
    var = carry.rows.var
    parts = (carry.keys, carry.order, carry.starts, carry.nexts)
    keys, order, starts, nexts = ([_compiled(each) for each in part] for part in parts)
    read_all = _collector(carry.rows, lambda run: ([each(run) for each in order], run.bound[var]))

    def numbers(values: Sequence[Closure], run: Evaluation) -> Row:
        return {str(at): value(run) for at, value in enumerate(values)}

    def walk(run: Evaluation) -> dict[int, Link]:
        outer = dict(run.bound)
        start = numbers(starts, run)
        links: dict[int, Link] = {}
        latest: dict[tuple[Any, ...], Link] = {}
        for _, row in sorted(read_all(run), key=lambda pair: pair[0]):
            run.bound[var] = row
            partition = tuple([key(run) for key in keys])
            previous = latest.get(partition)
            before = run.bound[carry.before] = previous.after if previous else start
            link = Link(row, previous.row if previous else None, before, numbers(nexts, run))
            links[id(row)] = latest[partition] = link
        run.bound.update(outer)
        return links

    return _remembered(carry, walk)


class _WindowRow(NamedTuple):
    row: Row
    is_member: bool  # it passes the window's filter
    values: list[Any]  # of the window's body


def _row_numbers(window: Window) -> Callable[[Evaluation], dict[int, int]]:
    """A closure that numbers every row of the window's source, by the row's id."""
    var, where = window.rows.var, _compiled(window.rows.where)
    body = [_compiled(part) for part in window.body]

    def read(run: Evaluation) -> _WindowRow:
        return _WindowRow(run.bound[var], bool(where(run)), [part(run) for part in body])

    read_all = _collector(Rows(var, window.rows.source, build.TRUE), read)

    def number(run: Evaluation) -> dict[int, int]:
        entries: list[_WindowRow] = read_all(run)
        # Stable sorts, from the last value to the first, leave rows that tie in the order of their source.
        for at, direction in reversed(list(enumerate(window.directions, window.key_count))):
            entries = _sorted_by(entries, at, direction)
        members_seen: Counter[tuple[Any, ...]] = Counter()
        numbers = {}
        for entry in entries:
            keys = tuple(entry.values[: window.key_count])
            numbers[id(entry.row)] = members_seen[keys] + 1
            if entry.is_member:
                members_seen[keys] += 1
        return numbers

    return number


def _sorted_by(entries: list[_WindowRow], at: int, direction: Direction) -> list[_WindowRow]:
    nulls = [entry for entry in entries if entry.values[at] is None]
    known = [entry for entry in entries if entry.values[at] is not None]
    known.sort(key=lambda entry: entry.values[at], reverse=direction.descending)
    return nulls + known if direction.nulls_first else known + nulls


@functools.lru_cache(_REMEMBERED)
def _candidates(rows: Rows) -> Callable[[Evaluation], Sequence[Row]]:
    """A superset of the matching rows."""
    probes: dict[str, Closure] = {}
    for condition in build.operands(rows.where, Op.AND):
        if not build.is_op(condition, Op.EQ):
            continue
        left, right = build.operands(condition, Op.EQ)
        for cell, value in ((left, right), (right, left)):
            if isinstance(cell, Field) and cell.row is rows.var and rows.var not in value.free:
                probes[cell.column] = _compiled(value)
    if not isinstance(rows.source, Scan):
        return _derived_candidates(rows)
    if not probes:
        return _relation(rows.source)
    table, columns, values = rows.source.table, tuple(probes), list(probes.values())

    def probe(run: Evaluation) -> Sequence[Row]:
        everything = run.ledger[table]
        if len(everything) <= _FEW_ROWS:
            return everything
        return run.index(table, columns).get(tuple([value(run) for value in values]), ())

    return probe


def _matched_sides(condition: Expr) -> tuple[Expr, ...]:
    """Two values that are alike if the condition is true, or else none."""
    equality = build.operands(condition, Op.COALESCE)[0]
    sides = build.operands(equality, Op.EQ)
    is_match = len(sides) == 2 and condition in (equality, build.alike(*sides))
    return sides if is_match else ()


def _derived_candidates(rows: Rows) -> Callable[[Evaluation], Sequence[Row]]:
    """Without an index, each group of a long date spine would go through all of it again."""
    everything, var = _relation(rows.source), rows.var
    probes: dict[Expr, Expr] = {}
    for sides in filter(None, map(_matched_sides, build.operands(rows.where, Op.AND))):
        probes.update(
            (own, other) for own, other in (sides, sides[::-1]) if own.free == (var,) and var not in other.free
        )
    if not probes or rows.source.free:
        return everything
    owns, others = [_compiled(own) for own in probes], [_compiled(other) for other in probes.values()]
    keyed_rows = _collector(
        Rows(var, rows.source, build.TRUE), lambda run: (tuple([own(run) for own in owns]), run.bound[var])
    )

    def probe(run: Evaluation) -> Sequence[Row]:
        if len(everything(run)) <= _FEW_DERIVED_ROWS:
            return everything(run)
        index: dict[tuple[Any, ...], list[Row]] | None = run.remembered.get((rows.source, *probes))
        if index is None:
            index = run.remembered[rows.source, *probes] = {}
            for key, row in keyed_rows(run):
                index.setdefault(key, []).append(row)
        return index.get(tuple([other(run) for other in others]), ())

    return probe


@functools.lru_cache(_REMEMBERED)
def _relation(node: Relation) -> Callable[[Evaluation], Sequence[Row]]:
    if isinstance(node, Scan):
        return lambda run: run.ledger[node.table]
    return _remembered(node, _derivation(node))


def _derivation(node: Relation) -> Callable[[Evaluation], Sequence[Row]]:
    """A row that may come up twice is copied, so that each has an identity of its own."""
    match node:
        case Unit():
            return lambda _: [{}]
        case Series():
            return lambda _: [{Series.COLUMN: value} for value in _values_in(node)]
        case Union():
            parts = [_relation(part) for part in node.parts]
            return lambda run: [{**row} for part in parts for row in part(run)]
        case Lateral():
            inner = _collector(node.rows, _relation(node.inner))
            return lambda run: [{**row} for rows in inner(run) for row in rows]
        case Groups():
            return _groups(node)
    assert isinstance(node, Select), node
    columns = {name: _compiled(value) for name, value in zip(node.names, node.body, strict=True)}
    return _collector(node.rows, lambda run: {name: value(run) for name, value in columns.items()})


def _values_in(series: Series) -> Sequence[int | date]:
    first, last = series.first, series.last
    if isinstance(first, date) and isinstance(last, date):
        return [date.fromordinal(day) for day in range(first.toordinal(), last.toordinal() + 1)]
    assert isinstance(first, int) and isinstance(last, int)
    return range(first, last + 1)


def _groups(node: Groups) -> Callable[[Evaluation], Sequence[Row]]:
    var, keys = node.rows.var, [_compiled(key) for key in node.body]
    keyed_rows = _collector(node.rows, lambda run: (run.bound[var], tuple([key(run) for key in keys])))

    def first_members(run: Evaluation) -> Sequence[Row]:
        first: dict[tuple[Any, ...], Row] = {}
        for row, values in keyed_rows(run):
            first.setdefault(values, row)
        return list(first.values())

    return first_members
