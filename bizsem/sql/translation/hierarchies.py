"""CONNECT BY, as a series where it only counts and as a recursive query otherwise."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction

from sqlglot import exp

from bizsem.sql.translation import conversions, numbers, sources
from bizsem.sql.translation.expressions import condition, translate
from bizsem.sql.translation.scopes import ScopeColumn, SelectScope, Sort, sort
from bizsem.sql.translation.terms import BIGINT, TEXT, SqlKind, SqlTerm, SqlType, error


def expanded(node: exp.Expr, tables: str, scope: SelectScope) -> str:
    scope.context.allow(node.args["connect"], "start", "connect", "nocycle")
    if not tables:
        raise scope.context.mistake("CONNECT BY needs a FROM")
    return _spine(node, scope) or _Hierarchy(node, scope).sql(tables)


def _spine(node: exp.Expr, scope: SelectScope) -> str | None:
    connect = node.args["connect"]
    test = connect.args["connect"].unnest()
    is_counting = isinstance(test, exp.LT | exp.LTE) and test.this.sql().lower() in ("level", "rownum")
    if (
        not is_counting
        or connect.args.get("start")
        or node.args.get("joins")
        or not sources.is_dual(node.args["from_"].this, scope)
    ):
        return None
    limit = conversions.as_number(scope.context, translate(test.expression, scope))
    if isinstance(limit.constant, Fraction):
        last = str(max(1, -int(-limit.constant // 1) - 1 if isinstance(test, exp.LT) else int(limit.constant // 1)))
    else:
        exact = numbers.snapped(limit).sql
        last = f"CAST(greatest(1, {f'ceil({exact}) - 1' if isinstance(test, exp.LT) else f'floor({exact})'}) AS BIGINT)"
    alias = scope.context.fresh("levels")
    scope.rename({column: SqlTerm("'X'", TEXT) for column in scope.read_columns})
    scope.given["level"] = level = SqlTerm(f"{alias}.n", BIGINT)
    scope.given.update({} if node.args.get("where") else {"rownum": level})
    scope.order[:] = [Sort(level, "ASC")]
    return f"generate_series(1, {last}) AS {alias}(n)"


class _Hierarchy:
    """Each row of the recursion holds a base row, its level, and what the query asks about its ancestors."""

    def __init__(self, node: exp.Expr, scope: SelectScope) -> None:
        self._node, self._scope, self._connect = node, scope, node.args["connect"]
        self._columns = scope.read_columns
        self._originals = [column.term for column in self._columns]
        inside = node.walk(prune=lambda each: each is not node and isinstance(each, exp.Query | exp.With | exp.Connect))
        self._asked = [each for each in inside if isinstance(each, exp.Prior | exp.ConnectByRoot) or _is_path(each)]
        self._priors = list(self._connect.args["connect"].find_all(exp.Prior))

    def _on(self, row: str, level: str = "1") -> SelectScope:
        """The scope, with its columns read from one alias."""
        terms: dict[ScopeColumn, SqlTerm] = {
            c: SqlTerm(f"{row}.c{at}", self._originals[at].type) for at, c in enumerate(self._columns)
        }
        self._scope.rename(terms)
        return replace(self._scope, given={"level": SqlTerm(level, BIGINT)})

    def _link(self, parent: str, child: str) -> str:
        above = self._on(parent, f"{parent}.level")
        priors: dict[object, SqlTerm] = {id(each): translate(each.this, above) for each in self._priors}
        below = self._on(child, f"({parent}.level + 1)")
        return condition(self._connect.args["connect"], replace(below, given={**below.given, **priors})).sql

    def _identity(self, row: str) -> str:
        """Oracle sees a loop where a row has the PRIOR values of an ancestor."""
        values = ", ".join(translate(each.this, self._on(row)).sql for each in self._priors)
        return f"CAST(row({values or 'NULL'}) AS VARCHAR)"

    def _carried(self, each: exp.Expr, at: int) -> tuple[str, str, SqlType]:
        """Its value at a root, and at a step down."""
        if _is_path(each):
            value, separator = (
                conversions.as_text(self._scope.context, translate(n, self._on("b"))) for n in each.expressions
            )
            return f"concat({separator.sql}, {value.sql})", f"concat(p.x{at}, {separator.sql}, {value.sql})", TEXT
        own = translate(each.this, self._on("b"))
        if isinstance(each, exp.ConnectByRoot):
            return own.sql, f"p.x{at}", own.type
        return f"CASE WHEN FALSE THEN {own.sql} END", translate(each.this, self._on("p")).sql, own.type

    def _base(self, tables: str) -> str:
        order = self._node.args.get("order")
        siblings = order.expressions if order and order.args.get("siblings") else ()
        keys = ", ".join(
            str(sort(each, translate(each.this, self._scope.within("order")), self._scope)) for each in siblings
        )
        cells = [f"{term.sql} AS c{at}" for at, term in enumerate(self._originals)]
        cells.append(f"row_number() OVER ({'ORDER BY ' + keys if keys else ''}) AS place")
        return f"SELECT {', '.join(cells)} FROM {tables}"

    def sql(self, tables: str) -> str:
        context, connect = self._scope.context, self._connect
        base, tree, alias = (context.fresh(name) for name in ("base", "tree", "hierarchy"))
        rows = self._base(tables)
        start = condition(connect.args["start"], self._on("b")).sql if connect.args.get("start") else "TRUE"
        carried = [self._carried(each, at) for at, each in enumerate(self._asked)]
        identity, seen = (
            self._identity("b"),
            f"list_contains(p.seen, {self._identity('b')})" if self._priors else "FALSE",
        )
        skips = f" AND NOT {seen}" if connect.args.get("nocycle") else ""
        level = f"CASE WHEN {seen} THEN {error('CONNECT BY loop in user data')} ELSE p.level + 1 END"
        roots = ["b.*", "CAST(1 AS BIGINT) AS level", "[b.place] AS path", f"[{identity}] AS seen"]
        steps = ["b.*", level, "list_append(p.path, b.place)", f"list_append(p.seen, {identity})"]
        roots += [f"{root} AS x{at}" for at, (root, _, _) in enumerate(carried)]
        steps += [step for _, step, _ in carried]
        link = self._link("p", "b") + skips
        recursion = (
            f"SELECT {', '.join(roots)} FROM {base} AS b WHERE {start} "
            f"UNION ALL SELECT {', '.join(steps)} FROM {tree} AS p JOIN {base} AS b ON {link}"
        )
        leaf = (
            f"CAST(NOT EXISTS (SELECT 1 FROM {base} AS b WHERE {link}) AS INTEGER)"
            if context.may_read("connect_by_isleaf")
            else "0"
        )
        self._on(alias)
        self._scope.given.update(
            level=SqlTerm(f"{alias}.level", BIGINT), connect_by_isleaf=SqlTerm(f"{alias}.leaf", BIGINT)
        )
        self._scope.given.update(
            {id(each): SqlTerm(f"{alias}.x{at}", carried[at][2]) for at, each in enumerate(self._asked)}
        )
        self._scope.order[:] = [Sort(SqlTerm(f"{alias}.path", SqlType(SqlKind.LIST)), "ASC")]
        steps_sql = f"{base} AS MATERIALIZED ({rows}), {tree} AS ({recursion})"
        return f"(WITH RECURSIVE {steps_sql} SELECT p.*, {leaf} AS leaf FROM {tree} AS p) AS {alias}"


def _is_path(node: exp.Expr) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.lower() == "sys_connect_by_path" and len(node.expressions) == 2
