"""How rows stand to each other: children, siblings, twins, and terms that stand alone."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import permutations

from bizsem.base.values import Value
from bizsem.ir import build, rewrite
from bizsem.ir.nodes import Apply, Carried, Const, Expr, Field, Fold, Lookup, Op, Var
from bizsem.ir.schema import Reference, Table
from bizsem.search.ledgers.obligations.focus import (
    MOST_PARTNERS,
    Focus,
    Obligation,
    different_rows,
    equal_amounts,
    fresh,
    inputs_of,
)
from bizsem.search.ledgers.roles import Roles

_LONGEST = {"week": 7, "month": 31, "quarter": 92, "year": 366}
_MOST_LABELS = 4


def whole_ledger(all_focuses: list[Focus]) -> Iterator[Obligation]:
    """Subtotals that are NULL, totals that are negative, and totals that come to nothing."""
    silent = {focus: build.not_(build.exists(focus.var, focus.counted)) for focus in all_focuses}
    empty = {focus: build.not_(build.exists(focus.var, focus.term.where)) for focus in all_focuses}
    for focus in all_focuses:
        for how, quiet in (("has no rows", empty), ("adds nothing", silent)):
            others = [quiet[other] for other in all_focuses if other is not focus]
            goal = build.and_(build.not_(silent[focus]), *others)
            yield Obligation(f"{focus.name}: every other term {how}", goal, alone=True)
    for sign in (-1, 1):
        some, none = (build.or_(*(_moves(focus, way) for focus in all_focuses)) for way in (sign, -sign))
        yield Obligation(f"all that counts has the sign {sign}", build.and_(some, build.not_(none)), alone=True)
    some_rows = build.or_(*(build.exists(focus.var) for focus in all_focuses))
    yield Obligation("rows, but none that count", build.and_(some_rows, *empty.values()), alone=True)
    for focus in all_focuses:
        if focus.definition.tells_absence_from_zero:
            yield from _idle_groups(focus, all_focuses)


def _idle_groups(focus: Focus, all_focuses: list[Focus]) -> Iterator[Obligation]:
    """A group whose rows just fail to count does not exist. One whose rows count for nothing does."""
    term = focus.term
    no_group = build.and_(
        *(build.not_(build.exists(each.var, each.term.where, _is_known(each.term.amount))) for each in all_focuses)
    )
    near_misses = {f"fails only test {at}": focus.fails_only(test) for at, test in enumerate(focus.conditions, 1)}
    near_misses |= {f"{how}, and is large": build.and_(miss, _would_show(focus)) for how, miss in near_misses.items()}
    near_misses["has no amount"] = build.and_(term.where, build.is_null(term.amount))
    for how, near_miss in near_misses.items():
        goal = build.and_(build.exists(focus.var, near_miss), no_group)
        yield Obligation(f"{focus.name}: no group exists, though a row {how}", goal, alone=True)
    adds_nothing = (build.not_(build.exists(each.var, each.counted)) for each in all_focuses)
    goal = build.and_(build.exists(focus.var, term.where, _is_known(term.amount)), *adds_nothing)
    yield Obligation(f"{focus.name}: a group exists, though its amounts are zero", goal, alone=True)


def _would_show(focus: Focus) -> Expr:
    """The row's amount alone would change its group's value, which a minimum may hide."""
    definition, amount = focus.definition, focus.term.amount
    if focus.total.distinct:
        return build.FALSE
    zeros = definition.over_no_rows
    alone = zeros | {focus.total.parameter: amount if focus.term.sign > 0 else build.apply(Op.NEG, amount)}
    return build.unlike(*(rewrite.replace(definition.formula, totals) for totals in (zeros, alone)))


def _is_known(amount: Expr) -> Expr:
    return build.not_(build.is_null(amount))


def _moves(focus: Focus, sign: int) -> Expr:
    """Some row moves the term's total this way."""
    if focus.total.distinct:
        return build.FALSE
    return build.exists(focus.var, focus.term.where, _has_sign(focus.term.amount, sign * focus.term.sign))


def _has_sign(amount: Expr, sign: int) -> Expr:
    """Said of the factors, which keeps it linear."""
    if isinstance(amount, Apply) and amount.op in (Op.MUL, Op.DIV):
        left, right = amount.args
        return build.or_(*(build.and_(_has_sign(left, sign * way), _has_sign(right, way)) for way in (1, -1)))
    if isinstance(amount, Carried):  # a guess, which spares the solver the whole chain
        return build.const(sign > 0)
    if isinstance(amount, Apply) and amount.op == Op.ROUND:
        return _has_sign(amount.args[0], sign)
    return build.apply(Op.GT if sign > 0 else Op.LT, amount, build.ZERO)


def obligations(focus: Focus, all_focuses: list[Focus], roles: Roles) -> Iterator[Obligation]:
    for parent, reference in focus.families():
        yield from _children(focus, parent, reference, roles)
    yield from _pairs(focus, roles)
    yield from _left_out(focus, roles)
    for other in all_focuses:
        if other is not focus:
            yield from _under_term(focus, other)
    for other in all_focuses[all_focuses.index(focus) + 1 :][:MOST_PARTNERS]:
        yield from _beside_term(focus, other)


def children_of(focus: Focus, parent: Expr, reference: Reference, name: str) -> tuple[Var, Expr]:
    child = fresh(reference.table, name)
    return child, focus.schema.belongs(reference, child, parent)


def twins(table: Table, one: Expr, other: Expr, roles: Roles) -> Expr:
    """Equal in all that the policy reads, but for what keys force apart."""
    unique = {name for identity in table.identities for name in identity[-1:]}
    columns = [c for name, c in table.columns.items() if name not in unique and (table.name, name) in roles.read]
    return build.and_(*(build.alike(column.of(one), column.of(other)) for column in columns))


def _children(focus: Focus, parent: Expr, reference: Reference, roles: Roles) -> Iterator[Obligation]:
    one, is_child = children_of(focus, parent, reference, "child")
    other, is_sibling = children_of(focus, parent, reference, "sibling")
    number = build.aggregate(Fold.COUNT, build.rows_of(one, is_child))
    name = f"{reference.table} of its {reference.target}"
    table = focus.schema.tables[reference.table]
    has_parent = build.not_(build.is_null(parent))
    for count in range(4):
        yield focus.counts(f"{count} {name}", has_parent, build.eq(number, build.const(count)), rows=max(count, 1))
    equal = build.exists(other, is_sibling, different_rows(one, other), twins(table, one, other, roles))
    yield focus.counts(f"equal {name}", build.exists(one, is_child, equal), rows=2)


def _left_out(focus: Focus, roles: Roles) -> Iterator[Obligation]:
    """A query may take a parent's total less the children that do not count, so those need shapes too."""
    if all(reference.target == focus.table.name for reference in focus.table.references):
        return
    for index, condition in enumerate(focus.conditions, 1):
        if rewrite.find(Lookup, condition) or not any(cell.type.values for cell in rewrite.find(Field, condition)):
            continue
        fails = focus.fails_only(condition)
        twin = fresh(focus.table.name, "second")
        has_twin = build.exists(twin, different_rows(focus.var, twin), twins(focus.table, focus.var, twin, roles))
        yield focus.some(f"two equal rows fail filter {index}", fails, has_twin, rows=2)
        for parent, reference in focus.families():
            several = at_least(2, *children_of(focus, parent, reference, "child"))
            name = f"fails filter {index}, with several {reference.table} of its {reference.target}"
            yield focus.some(name, fails, several, rows=2)


def at_least(count: int, var: Var, where: Expr) -> Expr:
    return build.apply(Op.GE, build.aggregate(Fold.COUNT, build.rows_of(var, where)), build.const(count))


def _admitted_labels(focus: Focus) -> Iterator[tuple[Expr, Value]]:
    """The values that the filter lists for the row's own columns."""
    for condition in focus.conditions:
        match build.operands(condition, Op.IN):
            case Field() as cell, Const(value=tuple() as values) if cell.row is focus.var:
                yield from ((cell, value) for value in values[:_MOST_LABELS])


# The next two ask for more than they need, which spares the solver calendars.


def _together(one: Expr, other: Expr) -> Expr:
    """Two rows' labels are equal."""
    return build.alike(build.operands(one, Op.START_OF)[0], build.operands(other, Op.START_OF)[0])


def _apart(one: Expr, other: Expr) -> Expr:
    day, *grain = build.operands(one, Op.START_OF)
    other_day = build.operands(other, Op.START_OF)[0]
    if grain and isinstance(grain[0], Const):
        return build.apply(Op.GE, build.apply(Op.DISTANCE, day, other_day), build.const(_LONGEST[str(grain[0].value)]))
    return build.unlike(one, other)


def _pairs(focus: Focus, roles: Roles) -> Iterator[Obligation]:
    table = focus.table
    term = focus.term
    other = fresh(focus.table.name, "second")

    def pair(name: str, *conditions: Expr, counted: Expr = focus.counted) -> Obligation:
        partner = build.exists(other, focus.on(other, counted), different_rows(focus.var, other), *conditions)
        return focus.counts(name, partner, rows=2)

    def same(expr: Expr) -> Expr:
        return _together(expr, focus.on(other, expr))

    def same_parent(reference: Reference) -> Expr:
        """Two rows without a parent are no siblings."""
        cells = (table.columns[name] for name in reference.columns)
        return build.is_true(build.and_(*(build.eq(cell.of(focus.var), cell.of(other)) for cell in cells)))

    parents = [same_parent(reference) for reference in table.references]
    same_group = build.and_(*map(same, term.group))
    inputs = inputs_of(term.amount)
    same_amount = build.and_(*map(same, inputs))
    other_amount = build.TRUE if same_amount is build.TRUE else build.not_(same_amount)
    yield pair("two rows equal but for the key", twins(table, focus.var, other, roles))
    equal_strangers = build.and_(same_amount, same_group, *map(build.not_, parents[:1]))
    # A query may sum each kind of row apart, and then lose repeats within one kind only.
    for cell, value in _admitted_labels(focus):
        yield pair(f"two equal amounts, both {value}", equal_strangers, same(cell), build.eq(cell, build.const(value)))
    yield pair("two equal amounts", equal_strangers)
    yield pair("two amounts in one group", other_amount, same_group)
    for reference, is_sibling in zip(table.references, parents, strict=True):
        yield pair(f"two amounts under one row of {reference.target}", is_sibling, other_amount, same_group)
        for index, condition in enumerate(focus.conditions, 1):
            yield pair(f"a sibling fails filter {index}", is_sibling, counted=focus.fails_only(condition))
    for name, column in table.columns.items():
        if (table.name, name) in roles.read and (name,) not in table.identities:
            cell = column.of(focus.var)
            yield pair(f"two rows share {name}", same(cell), build.TRUE if cell in inputs else other_amount)
    for (index, kept), (_, changed) in permutations(enumerate(term.group), 2):
        yield pair(f"two groups share part {index}", same(kept), _apart(changed, focus.on(other, changed)))
    if len(term.group) == 1:
        for changed in term.group:
            yield pair("two groups", _apart(changed, focus.on(other, changed)))


def _under_term(focus: Focus, other: Focus) -> Iterator[Obligation]:
    """Where this term's row has a parent that the other term goes over: each counts with and without the other."""
    for parent in focus.parents_in(other):
        parent_counts = other.on(parent, other.counted)
        yield focus.counts(f"its parent counts in {other.name}", parent_counts)
        for index, condition in enumerate(focus.conditions, 1):
            name = f"fails filter {index}, and its parent counts in {other.name}"
            yield focus.some(name, focus.fails_only(condition), parent_counts)
        for index, condition in enumerate(other.conditions, 1):
            name = f"its parent fails filter {index} of {other.name}"
            yield focus.counts(name, other.on(parent, other.fails_only(condition)))


def _beside_term(focus: Focus, other: Focus) -> Iterator[Obligation]:
    """Two terms meet in one group: with any amounts, and with amounts that cancel or repeat."""
    partner = fresh(other.table.name, "partner")
    theirs = other.term.map(lambda part: other.on(partner, part))
    meets = (other.on(partner, other.counted), *map(_together, focus.term.group, theirs.group))
    yield focus.counts(f"it shares a group with {other.name}", build.exists(partner, *meets))
    if focus.term.amount.kind == theirs.amount.kind:
        equal = equal_amounts(focus.term.amount, theirs.amount)
        yield focus.counts(f"an equal amount in {other.name}", build.exists(partner, *meets, equal))
