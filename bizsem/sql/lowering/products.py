"""A FROM clause as nested loops. A table that is joined on its key becomes a look-up, which adds no rows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from bizsem.ir import build, rewrite
from bizsem.ir.nodes import Expr, Lateral, Op, Relation, Var
from bizsem.sql.lowering.scope import Lowering, Named, View, select, with_keys


def probes(view: View, conditions: Iterable[Expr], allowed: set[Var] | None = None) -> list[Expr] | None:
    """Equalities that fix one of the view's keys from outside it, if there are any."""
    fixing: dict[Expr, Expr] = {}
    for condition in conditions:
        sides = build.operands(condition, Op.EQ)
        for cell, value in (sides, sides[::-1]) if len(sides) == 2 else ():
            if view.var not in value.free and (allowed is None or allowed.issuperset(value.free)):
                fixing.setdefault(cell, condition)
    key = next((key for key in view.keys if key <= fixing.keys()), None)
    return None if key is None else [condition for cell, condition in fixing.items() if cell in key]


@dataclass(frozen=True)
class Product:
    """Every combination of the loops' rows that meets the conditions. A loop may read those before it."""

    loops: tuple[View, ...] = ()
    conditions: tuple[Expr, ...] = ()
    columns: tuple[Named, ...] = ()

    @classmethod
    def of(cls, view: View, table: str) -> Product:
        return cls(
            (view,), (), tuple(Named(table.lower(), *each) for each in zip(view.names, view.columns, strict=True))
        )

    def where(self, condition: Expr) -> Product:
        return replace(self, conditions=(*self.conditions, *build.operands(condition, Op.AND)))

    def substituted(self, var: Var, row: Expr) -> Product:
        """Without the variable's loop, and with the row in its place."""
        loops = (replace(v, relation=rewrite.replace(v.relation, {var: row})) for v in self.loops if v.var is not var)
        conditions = (rewrite.replace(condition, {var: row}) for condition in self.conditions)
        columns = (replace(c, value=c.value.holding(rewrite.replace(c.value.expr, {var: row}))) for c in self.columns)
        return Product(tuple(loops), tuple(conditions), tuple(columns))

    def _with_lookups(self) -> Product:
        for index, view in reversed(list(enumerate(self.loops))):
            allowed = None
            if any(view.var in later.relation.free for later in self.loops[index + 1 :]):
                free = {var for condition in self.conditions for var in condition.free}
                allowed = free - {later.var for later in self.loops[index:]}
            if (fixing := probes(view, self.conditions, allowed)) is not None:
                found = build.lookup(view.rows(build.and_(*fixing)))
                rest = replace(self, conditions=tuple(c for c in self.conditions if c not in fixing))
                return rest.substituted(view.var, found).where(build.not_(build.is_null(found)))._with_lookups()
        return self

    def _is_fixed_by_an_outer_row(self) -> bool:
        """As a subquery is that looks a row up by its key. It then has one row at most."""
        if len(self.loops) != 1:
            return False
        (view,) = self.loops
        fixing = probes(view, self.conditions) or ()
        return any(var is not view.var for condition in fixing for var in condition.free)

    def closed(self, lowering: Lowering) -> Product:
        """The same rows and names, as one loop with no conditions."""
        if (
            len(self.loops) == 1
            and not self.conditions
            and [c.value for c in self.columns] == list(self.loops[0].columns)
        ):
            return self
        product = self._with_lookups() if len(self.loops) > 1 else self
        values, where = [column.value for column in product.columns], build.and_(*product.conditions)
        relation: Relation = select(product.loops[-1].rows(where) if product.loops else lowering.unit(where), values)
        for loop in reversed(product.loops[:-1]):
            relation = Lateral(loop.rows(), (), relation)
        keys: list[frozenset[Expr]] = [frozenset()]
        for loop in product.loops:
            keys = [key | more for key in keys for more in loop.keys][:4]
        if product._is_fixed_by_an_outer_row():
            keys.append(frozenset())
        view = with_keys(lowering.view(relation, [column.name for column in self.columns], values), values, keys)
        return Product((view,), (), tuple(replace(c, value=v) for c, v in zip(self.columns, view.columns, strict=True)))
