"""Trace a query's result back through its subqueries to the stored columns and constants that flow into it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from bizsem.sql.front.flow import Flow, Operation, Step, StoredColumn
from bizsem.sql.front.trees import defined_by, sources

_ARITHMETIC: dict[type, Operation] = {
    exp.Add: Operation.ADD,
    exp.Neg: Operation.NEGATE,
    exp.Mul: Operation.MULTIPLY,
    **dict.fromkeys((exp.Div, exp.IntDiv, exp.SafeDivide), Operation.DIVIDE),
    exp.Sum: Operation.SUM,
    **dict.fromkeys((exp.Avg, exp.Median, exp.PercentileCont), Operation.AVERAGE),
    exp.Sqrt: Operation.ROOT,
}
_SUMS = ("total", "fsum", "sumkahan", "kahan_sum")
_COUNTS = (exp.Count, exp.CountIf, exp.RowNumber, exp.Rank, exp.DenseRank)
_ONLY_FIRST = (exp.Filter, exp.Window, exp.Nullif, exp.Order, exp.Ordered, exp.Cast, exp.Alias, exp.Round)
_PICKS = (exp.ArgMax, exp.ArgMin, exp.NthValue, exp.Lag, exp.Lead, exp.Trunc)
# Each of these subtracts within itself: its input from its like, the squares of that, or numbers near one.
_DEVIATIONS = (exp.Stddev, exp.StddevPop, exp.StddevSamp, exp.Mod)
_VARIANCES = (exp.Variance, exp.VariancePop, exp.CovarPop, exp.CovarSamp)
_NEAR_ONE = (exp.Ln, exp.Log, exp.Corr, exp.Sin, exp.Cos, exp.Tan, exp.Acos)
# About how large a moment is once it is a number.
_SECONDS = 2e9
_CLOCK_READINGS = {"julianday": 2.5e6, "julian": 2.5e6, "epoch": _SECONDS, "unixepoch": _SECONDS}
_MOST_PLACES_ROUNDED = 6  # a rounding to more places than this may keep some noise
_MAY_TOTAL = (TokenType.ROLLUP, TokenType.CUBE, TokenType.GROUPING_SETS, TokenType.UNION)


class _Output(NamedTuple):
    name: str
    parts: tuple[Any, ...]  # its expression in each branch of a UNION


class _Columns(NamedTuple):
    named: list[_Output]
    starred: tuple[str, ...] = ()  # stored tables, all of whose columns it has too


def trace(tree: Any, tokens: Sequence[Token]) -> Flow:
    """Without a tree, whatever the query names may flow anywhere."""
    tracer = _Tracer()
    if tree is not None:
        with contextlib.suppress(RecursionError):
            columns = tracer.columns_of(tree)
            outputs = tuple((each.name, tracer.of_output(each)) for each in columns.named)
            return Flow(tuple(tracer.steps), outputs, columns.starred)
    everything = tracer.of_tokens(tokens)
    return Flow(tuple(tracer.steps), (), (), everything)


class _Tracer:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._traced: dict[int, int] = {}
        self._columns: dict[int, _Columns] = {}
        self._nothing = self._add(Operation.EITHER)

    def _add(self, operation: Operation, *inputs: int, origin: StoredColumn | None = None, literal: Any = None) -> int:
        self.steps.append(Step(operation, inputs, origin, literal))
        return len(self.steps) - 1

    def _difference(self, one: int, other: int) -> int:
        return self._add(Operation.ADD, one, self._add(Operation.NEGATE, other))

    def of_tokens(self, tokens: Sequence[Token]) -> int:
        leaves = []
        for kind, text in dict.fromkeys((token.token_type, token.text) for token in tokens):
            if kind == TokenType.STRING:
                leaves.append(self._add(Operation.TEXT, literal=text))
            elif kind in (TokenType.VAR, TokenType.IDENTIFIER):
                leaves.append(self._add(Operation.COLUMN, origin=StoredColumn(text.lower(), ())))
        may_total = any(token.token_type in _MAY_TOTAL for token in tokens)
        return self._add(Operation.ROLLED_UP if may_total else Operation.EITHER, *leaves)

    def of_output(self, output: _Output) -> int:
        inputs = [self._step(part) for part in output.parts]
        return inputs[0] if len(inputs) == 1 else self._add(Operation.UNION, *inputs)

    def either(self, nodes: Iterable[Any]) -> int:
        inputs = [self._step(node) for node in nodes if node is not None]
        return inputs[0] if len(inputs) == 1 else self._add(Operation.EITHER, *inputs)

    def _step(self, node: Any) -> int:
        if id(node) not in self._traced:
            self._traced[id(node)] = self._nothing  # what a recursive CTE reads of itself adds nothing new
            step = self._trace(node)
            self._traced[id(node)] = self._add(Operation.ROLLED_UP, step) if _is_rolled_up(node) else step
        return self._traced[id(node)]

    def _trace(self, node: Any) -> int:
        match node:
            case exp.Literal() if node.is_string:
                return self._add(Operation.TEXT, literal=node.this)
            case exp.Literal():
                with contextlib.suppress(ValueError):
                    return self._add(Operation.NUMBER, literal=float(node.this))
                return self._nothing
            case exp.Null():
                return self._add(Operation.NULL)
            case exp.Column():
                return self._column(node)
            case exp.Query():
                return self.either(part for each in self.columns_of(node).named for part in each.parts)
            case exp.Predicate() | exp.Connector() | exp.Not():
                return self._add(Operation.NUMBER, literal=1.0)
            case exp.Case():
                return self.either([*node.args["ifs"], node.args.get("default")])
            case exp.If():
                return self.either([node.args.get("true"), node.args.get("false")])
            case exp.Order() if node.this is None or isinstance(node.this, exp.Literal):
                return self.either(node.expressions)  # a percentile or a mode is of its sort keys
            case exp.Sub():
                return self._difference(self._step(node.this), self._step(node.expression))
        return self._function(node)

    def _function(self, node: Any) -> int:
        name = node.name.lower() if isinstance(node, exp.Anonymous | exp.Extract) else ""
        if isinstance(node, _COUNTS):
            return self._add(Operation.COUNT)
        if isinstance(node, exp.TimeToUnix) or name in _CLOCK_READINGS:
            return self._add(Operation.NUMBER, literal=_CLOCK_READINGS.get(name, _SECONDS))
        if _drops_noise(node):
            return self._add(Operation.ROUND, self._step(node.this))
        if isinstance(node, exp.Cast) and node.to.is_type(exp.DataType.Type.FLOAT):
            return self._add(Operation.TO_SINGLE, self._step(node.this))
        if isinstance(node, _ONLY_FIRST):
            return self._step(node.this)
        if isinstance(node, _PICKS):
            return self.either([node.this, node.args.get("default")])
        if isinstance(node, exp.Pow):
            base = self._step(node.this)
            if node.expression.name == "0.5":
                return self._add(Operation.ROOT, base)
            return self._add(Operation.MULTIPLY, base, base) if node.expression.name == "2" else base
        if operation := _ARITHMETIC.get(type(node), Operation.SUM if name in _SUMS else None):
            return self._add(operation, *map(self._step, node.iter_expressions()))
        if isinstance(node, _NEAR_ONE):
            one = self._add(Operation.NUMBER, literal=1.0)
            return self._difference(one, one)
        given = self.either(node.iter_expressions())
        if isinstance(node, _VARIANCES):
            given = self._add(Operation.MULTIPLY, given, given)
        return self._difference(given, given) if isinstance(node, _DEVIATIONS + _VARIANCES) else given

    def _column(self, column: Any) -> int:
        name, owner = column.name.lower(), column.table.lower()
        aliases: list[Any] = []
        tables: list[str] = []
        for select in _selects_around(column):
            in_scope = list(self._in_scope(select, owner))
            if found := [each for columns in in_scope for each in columns.named if each.name == name]:
                return self._add(Operation.EITHER, *map(self.of_output, found))
            tables = [table for columns in in_scope for table in columns.starred]
            if not owner:  # it may be an alias of the same select list, or a stored column that has its name
                aliases = [item for item in select.expressions if item.alias.lower() == name]
            if aliases or tables:
                break
        stored = self._add(Operation.COLUMN, origin=StoredColumn(name, tuple(tables)))
        return self._add(Operation.EITHER, stored, self.either(aliases)) if aliases else stored

    def _in_scope(self, select: Any, owner: str) -> Iterator[_Columns]:
        for source in sources(select):
            if owner not in ("", source.alias_or_name.lower()):
                continue
            definition = defined_by(source)
            if isinstance(source, exp.Values):
                yield _renamed(self.columns_of(source), source)
            elif definition is None:
                yield _Columns([], (source.name.lower(),))
            else:
                yield _renamed(_renamed(self.columns_of(definition.this), definition), source)

    def columns_of(self, query: Any) -> _Columns:
        if id(query) not in self._columns:
            self._columns[id(query)] = _Columns([])
            self._columns[id(query)] = self._list_columns(query)
        return self._columns[id(query)]

    def _list_columns(self, query: Any) -> _Columns:
        if isinstance(query, exp.Subquery):
            return self.columns_of(query.this)
        if isinstance(query, exp.SetOperation):
            return _united(self.columns_of(query.this), self.columns_of(query.expression), query.args.get("by_name"))
        if isinstance(query, exp.Values):
            rows = (row.expressions for row in query.expressions)
            return _Columns([_Output("", cells) for cells in zip(*rows, strict=False)])
        if not isinstance(query, exp.Select):
            return _Columns([], (query.name.lower(),))
        named: list[_Output] = []
        starred: list[str] = []
        for item in query.expressions:
            if not (item.is_star and isinstance(item, exp.Star | exp.Column)):
                named.append(_Output(item.alias_or_name.lower(), (item,)))
                continue
            star, owner = (item, "") if isinstance(item, exp.Star) else (item.this, item.table.lower())
            left_out = {each.name.lower() for each in star.args.get("except_") or ()}
            replaced = {each.alias.lower(): (each,) for each in star.args.get("replace") or ()}
            for columns in self._in_scope(query, owner):
                kept = (each for each in columns.named if each.name not in left_out)
                named += [_Output(each.name, replaced.pop(each.name, each.parts)) for each in kept]
                starred += columns.starred
            named += [_Output(*each) for each in replaced.items()]
        return _Columns(named, tuple(dict.fromkeys(starred)))


def _selects_around(node: Any) -> Iterator[Any]:
    while node := node.find_ancestor(exp.Select):
        yield node


def _is_rolled_up(node: Any) -> bool:
    """Whether it is an item of a select list that grouping sets may total over."""
    group = node.parent.args.get("group") if isinstance(node.parent, exp.Select) else None
    has_sets = group is not None and group.find(exp.Rollup, exp.Cube, exp.GroupingSets) is not None
    if not has_sets:
        return False
    aggregates = (each for each in node.find_all(exp.AggFunc) if not isinstance(each, exp.Grouping))
    return node.find(exp.Grouping) is not None or next(aggregates, None) is None


def _drops_noise(node: Any) -> bool:
    if not isinstance(node, exp.Round):
        return isinstance(node, exp.Floor | exp.Ceil)
    places = node.args.get("decimals")
    return places is None or (places.is_int and places.to_py() <= _MOST_PLACES_ROUNDED)


def _renamed(columns: _Columns, aliased: Any) -> _Columns:
    """By a list of names, as in `t(a, b)`."""
    names = aliased.alias_column_names
    renamed = [each._replace(name=name.lower()) for each, name in zip(columns.named, names, strict=False)]
    return _Columns([*renamed, *columns.named[len(renamed) :]], columns.starred)


def _united(first: _Columns, second: _Columns, by_name: bool | None) -> _Columns:
    named = []
    for position, each in enumerate(first.named):
        if by_name or first.starred or second.starred:
            partners = [other for other in second.named if other.name == each.name]
        else:
            partners = second.named[position : position + 1]
        parts = {id(part): part for output in (each, *partners) for part in output.parts}
        named.append(_Output(each.name, tuple(parts.values())))
    return _Columns(named, tuple(dict.fromkeys(first.starred + second.starred)))
