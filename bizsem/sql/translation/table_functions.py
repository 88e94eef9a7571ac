"""Functions in FROM, which make rows of a series or an array."""

from __future__ import annotations

import re

from sqlglot import exp

from bizsem.sql.dialects.traits import Trait
from bizsem.sql.translation.expressions import translate
from bizsem.sql.translation.scopes import FromItem, SelectScope, SqlRelation, add_relation, register
from bizsem.sql.translation.terms import SqlKind, SqlTerm, SqlType, spread_item


def rows_of(node: exp.Expr, scope: SelectScope) -> str:
    context = scope.context
    context.allow(node, "this", "expressions", "alias", "view", "cross_apply")
    made = node.expressions[0] if isinstance(node, exp.Unnest) and len(node.expressions) == 1 else node.this
    if not isinstance(made, exp.Expr):
        raise context.refuse("this UNNEST")
    while isinstance(made, exp.Anonymous) and made.name.lower() in ("table", "explode") and len(made.expressions) == 1:
        made = made.expressions[0]
    if isinstance(made, exp.Anonymous) and made.name.lower() == "generator" and context.has(Trait.HAS_GENERATOR):
        return _generator(made, node, scope)
    items = translate(made, scope.within("from"))
    if items.type.item is None:
        raise context.refuse("this function in FROM")
    unnamed = (node.alias or made.name) if context.has(Trait.SERIES_ARE_ROWS) else ""
    name = next(iter(node.alias_column_names), unnamed or context.semantics.item_column)
    alias = add_relation(SqlRelation("", (name,), (items.type.item,)), scope, node.alias)
    column = scope.sources[-1].columns[0]
    column.term = spread_item(column.term)
    return f"unnest({items.sql}) AS {alias}"


def _generator(made: exp.Expr, node: exp.Expr, scope: SelectScope) -> str:
    if (
        len(made.expressions) != 1
        or not isinstance(size := made.expressions[0], exp.Kwarg)
        or size.name.lower() != "rowcount"
    ):
        raise scope.context.refuse("this GENERATOR")
    alias, count = (
        scope.context.fresh("generator"),
        scope.context.whole(translate(size.expression, scope), "a row count"),
    )
    register(scope, FromItem(node.alias, alias, []))
    # SEQ4() may have gaps, so only its order is known.
    select = node.find_ancestor(exp.Select)
    for each in select.find_all(exp.Anonymous) if select else ():
        if re.fullmatch("seq[1248]", each.name, re.I) and isinstance(each.parent, exp.Ordered):
            scope.given[id(each)] = SqlTerm(f"{alias}.n", SqlType(SqlKind.INT, 19))
    return f"range({count}) AS {alias}(n)"
