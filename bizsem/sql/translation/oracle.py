"""The rows of a SELECT before grouping, with Oracle's own ways of making them: (+), CONNECT BY and ROWNUM."""

from __future__ import annotations

from dataclasses import replace

from sqlglot import exp

from bizsem.sql.translation import hierarchies, sources
from bizsem.sql.translation.context import DialectRule
from bizsem.sql.translation.expressions import condition, translate
from bizsem.sql.translation.join_marks import outer_joined, own_columns
from bizsem.sql.translation.scopes import SelectScope, Sort, sort
from bizsem.sql.translation.terms import BIGINT, SqlTerm

_MIRRORED: dict[type, type] = {exp.GT: exp.LT, exp.GTE: exp.LTE, exp.LT: exp.GT, exp.LTE: exp.GTE, exp.EQ: exp.EQ}


def _conjuncts(node: exp.Expr) -> list[exp.Expr]:
    pending, found = [node.args["where"].this] if node.args.get("where") else [], []
    while pending:
        if isinstance(each := pending.pop().unnest(), exp.And):
            pending += [each.expression, each.this]
        else:
            found.append(each)
    return found


def _rows(tables: str, tests: list[exp.Expr], scope: SelectScope) -> str:
    where = " AND ".join(condition(test, scope.within("where")).sql for test in tests)
    return " ".join([*([f"FROM {tables}"] if tables else []), *([f"WHERE {where}"] if where else [])])


def plain_rows(node: exp.Expr, scope: SelectScope) -> str:
    if node.args.get("connect"):
        with scope.context.at(node.args["connect"]):
            raise scope.context.refuse("CONNECT BY")
    where = node.args.get("where")
    return _rows(sources.from_clause(node, scope), [where.this] if where else [], scope)


def _has_rownum(node: exp.Expr) -> bool:
    return any(c.name.lower() == "rownum" and not c.table and not c.this.quoted for c in own_columns(node))


def rows(node: exp.Expr, scope: SelectScope) -> str:
    tests = _conjuncts(node)
    is_marked = any(column.args.get("join_mark") for test in tests for column in own_columns(test))
    tables, tests = outer_joined(node, tests, scope) if is_marked else (sources.from_clause(node, scope), tests)
    if connect := node.args.get("connect"):
        with scope.context.at(connect):
            if any(map(sources.is_comma, node.args.get("joins") or ())) and tests:
                raise scope.context.refuse("CONNECT BY with joins in WHERE", "write them with JOIN")
            tables = hierarchies.expanded(node, tables, scope)
    others = [each for key in ("group", "having", "order") if (each := node.args.get(key))]
    if "rownum" in scope.given or not any(map(_has_rownum, [*node.expressions, *tests, *others])):
        return _rows(tables, tests, scope)
    return _numbered(
        node,
        _rows(tables, [test for test in tests if not _has_rownum(test)], scope),
        list(filter(_has_rownum, tests)),
        scope,
    )


def _numbered(node: exp.Expr, unnumbered: str, tests: list[exp.Expr], scope: SelectScope) -> str:
    """Rows get their numbers as they pass WHERE: in a subquery's order, and before this query's own."""
    context, alias, order = scope.context, scope.context.fresh("numbered"), list(scope.order)
    if tests and (own := node.args.get("order")) and not node.args.get("group"):
        with context.at(tests[0]):
            keys = [
                each
                for each in own.expressions
                if isinstance(each.this, exp.Column) and scope.own_column(each.this.table, each.this.name)
            ]
            if not context.follows(DialectRule.ROWNUM_ORDER):
                order = [sort(each, translate(each.this, scope), scope) for each in keys]
    columns = scope.read_columns
    cells = [f"{column.term.sql} AS c{at}" for at, column in enumerate(columns)]
    cells += [f"{term.sql} AS g{at}" for at, term in enumerate(scope.given.values())]
    cells.append(f"row_number() OVER ({'ORDER BY ' + ', '.join(map(str, order)) if order else ''}) AS n")
    scope.rename({column: SqlTerm(f"{alias}.c{at}", column.term.type) for at, column in enumerate(columns)})
    scope.given.update(
        {key: SqlTerm(f"{alias}.g{at}", term.type) for at, (key, term) in enumerate(scope.given.items())}
    )
    scope.given["rownum"] = number = SqlTerm(f"{alias}.n", BIGINT)
    scope.order[:] = [Sort(number, "ASC")] if order else []
    where = " AND ".join(_first_rows(test, scope.within("where")) for test in tests)
    return f"FROM (SELECT {', '.join(cells)} {unnumbered}) AS {alias}" + (f" WHERE {where}" if where else "")


def _first_rows(test: exp.Expr, scope: SelectScope) -> str:
    """A row that fails keeps its number from being used up, so no later row passes either."""
    with scope.context.at(test):
        sides = list(test.iter_expressions())
        numbered = [each for each in sides if isinstance(each, exp.Column) and _has_rownum(each)]
        is_simple = (type(test) in _MIRRORED or isinstance(test, exp.Between)) and len(numbered) == 1
        if not is_simple or any(next(own_columns(each), None) for each in sides if each is not numbered[0]):
            raise scope.context.refuse("this test of ROWNUM")
        of_first = condition(test, replace(scope, given={**scope.given, "rownum": SqlTerm("1", BIGINT)}))
        is_upper_limit = (type(test) if numbered[0] is test.this else _MIRRORED.get(type(test))) in (exp.LT, exp.LTE)
        return condition(test, scope).sql + ("" if is_upper_limit else f" AND {of_first.sql}")
