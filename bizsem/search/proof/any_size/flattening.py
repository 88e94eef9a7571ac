"""The IR as flat expressions. A relation becomes a list of branches, each with a row for every tuple of its variables.

For every way in which an engine may break ties, some reading of the `TieBreak`s gives `flattened(e)` the value of `e`
on every legal ledger. It assumes what the IR's nodes promise: that only what its keys determine is read from a group,
that a look-up has one best row, and that nothing depends on a tie which no ARBITRARY value breaks.

Where it does not matter how often a row comes up, a relation is taken *as a set*: a group is then any of its members.
Otherwise a group is a value variable for each key, under the condition that some member has those values. Either way
its identity is its keys. But if a key depends on which row it is read from, as a row number does, the group is its
first member, with that member's identity.

A node that is not known here raises `NoProof`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import TypeAlias

from bizsem.ir import build, nodes, rewrite, types
from bizsem.ir.build import FALSE, NULL, TRUE, ZERO, and_, not_, or_
from bizsem.ir.derived import DERIVED, expansion
from bizsem.ir.nodes import Aggregate, Apply, Direction, Expr, Fold, IsFirst, Op, Relation, RowNumber, Rows, Var, Window
from bizsem.ir.schema import Schema
from bizsem.ir.types import Kind
from bizsem.search.proof.any_size import branches, forms, scopes, windows
from bizsem.search.proof.any_size.branches import MOST_BRANCHES, NO_ROW, BestRow, Branch, FlatRow, Identity
from bizsem.search.proof.any_size.forms import NoProof
from bizsem.search.proof.any_size.scopes import TupleScope

# Where a proof follows, a node seldom takes more than 20 steps. Far more are a sign of growth without end.
_FIRST_STEPS, _STEPS_A_NODE = 8_000, 40
_STEPS_A_BRANCH = 10


Bindings: TypeAlias = Mapping[Var, FlatRow]
_Match: TypeAlias = tuple[Branch, Bindings]  # with the filter's variable standing for the branch's row


class Flattener:
    """With `endless_calendar`, a shift past the years 1 to 9999 gives a date, as in DuckDB, and not NULL."""

    def __init__(self, schema: Schema, endless_calendar: bool) -> None:
        self._schema = schema
        self._endless_calendar = endless_calendar
        self._steps_left = _FIRST_STEPS
        self._allowed_for: set[nodes.Node] = set()
        self._values: dict[tuple[object, ...], Expr] = {}
        self._relations: dict[tuple[object, ...], list[Branch]] = {}
        self._lookups: dict[tuple[object, ...], BestRow] = {}

    def flattened(self, node: Expr) -> Expr:
        self._allow_for(node)
        return self._value(node, {})

    def of_row(self, node: Expr, row: Expr) -> Expr:
        """Of an expression that reads one stored row, for which this row term stands."""
        self._allow_for(node)
        return self._value(node, dict.fromkeys(node.free, self._stored(row)))

    def _stored(self, row: Expr) -> FlatRow:
        return FlatRow(
            branches.identified_by(row), functools.partial(scopes.cell, scopes.table_of(self._schema, row), row)
        )

    def scopes_of(self, rows: Rows) -> list[TupleScope]:
        """One of them has a tuple just when there is such a row."""
        self._allow_for(rows)
        return [branch.scope() for branch, _ in self._matches(rows, {}, as_set=True)]

    def _allow_for(self, root: nodes.Node) -> None:
        new = set(rewrite.walk(root)) - self._allowed_for
        self._allowed_for |= new
        self._steps_left += _STEPS_A_NODE * len(new)

    def _spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise NoProof

    # Values

    def _value(self, node: Expr, bound: Bindings) -> Expr:
        key = _key(node, bound)
        if key not in self._values:
            self._spend(1)
            self._values[key] = self._computed(node, bound)
        return self._values[key]

    def _computed(self, node: Expr, bound: Bindings) -> Expr:
        match node:
            case nodes.Const():
                return node
            case nodes.Parameter():  # a timestamp with no resolution would pass for whole seconds
                return nodes.Parameter(forms.plain(node.type), node.name)
            case nodes.Field():
                found, row, _ = self._row(node.row, bound)
                return forms.if_(found, row.cell(node.column), NULL)
            case Apply():
                return self._applied(node, bound)
            case nodes.Call():
                return forms.rebuilt(node, tuple(self._value(arg, bound) for arg in node.args))
            case Aggregate():
                return self._aggregate(node, bound)
            case IsFirst():
                return self._is_first(node.window, bound[node.row], bound)
            case RowNumber():
                return self._row_number(node.window, bound[node.row], bound)
        raise NoProof

    def _applied(self, node: Apply, bound: Bindings) -> Expr:
        if node is forms.INFINITY:
            return node
        if node.op in DERIVED:
            return self._value(expansion(node), bound)
        if node.op == Op.TIME_OF_DAY:
            raise NoProof
        if node.op == Op.ARBITRARY or any(map(forms.is_row, node.args)):
            return self._of_rows(node, bound)
        if node.op == Op.COALESCE and build.is_op(node.args[0], Op.EQ):
            sides = build.operands(node.args[0], Op.EQ)
            if node is build.alike(*sides):
                return forms.alike(*(self._value(side, bound) for side in sides))
        result = forms.apply(node.op, *(self._value(arg, bound) for arg in node.args))
        if neighbours := windows.neighbours(node):
            return self._is_next(neighbours, result, bound)
        if node.op == Op.SHIFT and not self._endless_calendar:
            first, last = (date.min, date.max) if node.kind == Kind.DATE else (datetime.min, datetime.max)
            ends = forms.apply(Op.GE, result, build.const(first)), forms.apply(Op.LE, result, build.const(last))
            return forms.if_(and_(*ends), result, NULL)
        return result

    def _of_rows(self, node: Apply, bound: Bindings) -> Expr:
        match node.op, node.args:
            case Op.IS_NULL, (row,):
                return not_(self._row(row, bound).found)
            case Op.SAME_ROW, (left, right):
                one, other = self._row(left, bound), self._row(right, bound)
                return and_(one.found, other.found, branches.same(one.row, other.row))
            case Op.ARBITRARY, (nodes.Const(value=int() as tag), *rows):
                return branches.tie_break(tag, [branches.or_none(self._row(row, bound)) for row in rows])
        raise NoProof

    def _row(self, node: Expr, bound: Bindings) -> BestRow:
        if node is NULL:
            return BestRow(FALSE, NO_ROW)
        if isinstance(node, Var):
            return BestRow(TRUE, bound[node])
        if not isinstance(node, nodes.Lookup):
            raise NoProof
        key = _key(node, bound)
        if key not in self._lookups:
            matches = self._matches(node.rows, bound, as_set=False)
            if any(self._keeps_a_value_variable(branch) for branch, _ in matches):
                matches = self._matches(node.rows, bound, as_set=True)
            self._lookups[key] = self._best(matches, node.body, [Direction(node.latest)] * len(node.body))
        return self._lookups[key]

    def _keeps_a_value_variable(self, branch: Branch) -> bool:
        """Z3 finds no instances for one. A group that is looked up by its keys has none left."""
        if all(map(forms.is_row, branch.variables)):
            return False
        smaller = scopes.reduced(self._schema, branch.scope())
        return smaller is not None and not all(map(forms.is_row, smaller.variables))

    def _best(self, matches: Sequence[_Match], order: Sequence[Expr], directions: Sequence[Direction]) -> BestRow:
        """A row before which none sorts."""
        best = BestRow(FALSE, NO_ROW)
        for branch, inner in matches:
            ranks = [self._value(part, inner) for part in order]
            choice = scopes.chosen(self._schema, branch.scope(*ranks), directions)
            if choice is None:
                continue
            found, parts = choice
            filled = forms.substitution(dict(zip(branch.variables, parts, strict=True)))
            rival = BestRow(found, branch.row.mapped(filled), [filled(rank) for rank in ranks])
            best = rival if best.found is FALSE else branches.better(best, rival, directions)
        return best

    def _aggregate(self, node: Aggregate, bound: Bindings) -> Expr:
        if node.fold in (Fold.COUNT, Fold.SUM):
            matches = self._matches(node.rows, bound, as_set=False)
            amount = node.body[0] if node.fold == Fold.SUM else forms.ONE
            counted = self._known(matches, node.body) if node.fold == Fold.COUNT else matches
            return forms.total([_sum(branch, self._value(amount, inner)) for branch, inner in counted])
        if node.fold == Fold.EXISTS and not node.body and (window := windows.sought_for_a_repeat(node.rows)):
            return self._has_a_repeat(window, bound)
        matches = self._known(self._matches(node.rows, bound, as_set=True), node.body)
        if node.fold == Fold.EXISTS:
            return self._exists(matches)
        if node.fold == Fold.COUNT_DISTINCT:
            values, having_them = self._by_values(matches, node.body)
            return _sum(Branch(tuple(values.values()), self._exists(having_them), NO_ROW), forms.ONE)
        if node.fold not in (Fold.MIN, Fold.MAX):
            raise NoProof
        found, _, order = self._best(matches, node.body, [Direction(descending=node.fold == Fold.MAX)])
        return forms.if_(found, order[0], NULL) if order else NULL

    def _known(self, matches: Sequence[_Match], values: Sequence[Expr]) -> list[_Match]:
        return self._narrowed(matches, lambda inner: and_(*(forms.is_known(self._value(v, inner)) for v in values)))

    def _exists(self, matches: Sequence[_Match]) -> Expr:
        return or_(*(scopes.exists(self._schema, branch.scope()) for branch, _ in matches))

    # Windows

    def _partition(self, window: Window, row: FlatRow, bound: Bindings, as_set: bool) -> list[_Match]:
        own = self._binding(bound, window.rows.var, row)
        keys = {key: self._value(key, own) for key in window.body[: window.key_count]}
        return self._having(self._matches(window.rows, bound, as_set), keys)

    def _has_a_repeat(self, window: Window, bound: Bindings) -> Expr:
        """Some row is not the first of its partition just when two different rows share one."""
        pairs = []
        for one, _ in self._matches(window.rows, bound, as_set=True):
            for other, _ in self._partition(window, one.row, bound, as_set=True):
                both = branches.joined(one, other).scope().where(not_(branches.same(one.row, other.row)))
                pairs.append(scopes.exists(self._schema, both))
        return or_(*pairs)

    def _is_next(self, neighbours: windows.Neighbours, otherwise: Expr, bound: Bindings) -> Expr:
        """Within one partition, the row whose number is one greater is the first of those that come later."""
        window = neighbours.window
        order, directions = windows.total_order(window)
        if neighbours.step < 0:
            directions = [Direction(not each.descending, not each.nulls_first) for each in directions]
        own, theirs = (self._binding(bound, window.rows.var, bound[var]) for var in (neighbours.row, neighbours.other))
        mine = [self._value(part, own) for part in order]

        def is_later(inner: Bindings) -> Expr:
            return forms.sorts_before(mine, [self._value(part, inner) for part in order], directions)

        later = self._narrowed(self._partition(window, bound[neighbours.row], bound, as_set=True), is_later)
        best = self._best(later, order, directions)
        keys = window.body[: window.key_count]
        together = [forms.alike(self._value(key, theirs), self._value(key, own)) for key in keys]
        together += [self._value(window.rows.where, inner) for inner in (own, theirs)]
        return forms.if_(and_(*together), and_(best.found, branches.same(bound[neighbours.other], best.row)), otherwise)

    def _is_first(self, window: Window, row: FlatRow, bound: Bindings) -> Expr:
        order, directions = windows.total_order(window)
        best = self._best(self._partition(window, row, bound, as_set=True), order, directions)
        if best.found is FALSE:
            return TRUE
        own = self._binding(bound, window.rows.var, row)
        is_preceded = forms.sorts_before(best.order, [self._value(part, own) for part in order], directions)
        is_member = self._value(window.rows.where, own)
        return forms.if_(is_member, branches.same(row, best.row), not_(and_(best.found, is_preceded)))

    def _row_number(self, window: Window, row: FlatRow, bound: Bindings) -> Expr:
        order, directions = windows.total_order(window)
        own = self._binding(bound, window.rows.var, row)
        mine = [self._value(part, own) for part in order]

        def precedes(inner: Bindings) -> Expr:
            return forms.sorts_before([self._value(part, inner) for part in order], mine, directions)

        preceding = self._narrowed(self._partition(window, row, bound, as_set=False), precedes)
        number = forms.total([forms.ONE, *(_sum(branch, forms.ONE) for branch, _ in preceding)])
        return forms.position(self._is_first(window, row, bound), number)

    # Relations

    def _binding(self, bound: Bindings, var: Var, row: FlatRow) -> Bindings:
        for key, value in row.keys.items():
            self._values[rewrite.replace(key, {key.free[0]: var}), row] = value
        return {**bound, var: row}

    def _narrowed(self, matches: Sequence[_Match], condition: Callable[[Bindings], Expr]) -> list[_Match]:
        narrowed = [(each._replace(guard=and_(each.guard, condition(inner))), inner) for each, inner in matches]
        return [(branch, inner) for branch, inner in narrowed if branch.guard not in (FALSE, NULL)]

    def _having(self, matches: Sequence[_Match], keys: Mapping[Expr, Expr]) -> list[_Match]:
        def has_keys(inner: Bindings) -> Expr:
            return and_(*(forms.alike(self._value(key, inner), value) for key, value in keys.items()))

        return self._narrowed(matches, has_keys)

    def _by_values(self, matches: Sequence[_Match], keys: Sequence[Expr]) -> tuple[dict[Expr, Var], list[_Match]]:
        """A value variable for each key, and the rows that have those values."""
        values = {key: forms.fresh(key.type) for key in keys if key.kind != Kind.NULL}
        return values, self._having(matches, values)

    def _matches(self, rows: Rows, bound: Bindings, as_set: bool) -> list[_Match]:
        first = None if as_set else windows.first_of_each_partition(rows)
        if first:
            source = [self._first_rows(first.window, bound)]
            where = and_(*(part for part in build.operands(rows.where, Op.AND) if part is not first))
        else:
            source, where = self._relation(rows.source, bound, as_set), rows.where
        matches = [(branch, self._binding(bound, rows.var, branch.row)) for branch in source]
        return self._narrowed(matches, lambda inner: self._value(where, inner))

    def _first_rows(self, window: Window, bound: Bindings) -> Branch:
        """Like groups, each represented by its first member."""
        keys = _varying(window.body[: window.key_count], window.rows.var)
        values, members = self._by_values(self._matches(window.rows, bound, as_set=True), keys)
        best = self._best(members, *windows.total_order(window))
        found = best.found if window.directions else self._exists(members)  # the same, as a group spells it
        return Branch(tuple(values.values()), found, replace(best.row, keys=_own(values, window.rows.var)))

    def _relation(self, node: Relation, bound: Bindings, as_set: bool) -> list[Branch]:
        """With variables that nothing else has."""
        key = (as_set, *_key(node, bound))
        if key not in self._relations:
            self._relations[key] = self._branches(node, bound, as_set)
        known = self._relations[key]
        self._spend(_STEPS_A_BRANCH * len(known))
        if len(known) > MOST_BRANCHES:
            raise NoProof
        return [branch.renamed() for branch in known]

    def _branches(self, node: Relation, bound: Bindings, as_set: bool) -> list[Branch]:
        match node:
            case nodes.Scan():
                stored = forms.fresh(build.row_of(node.table, "").type)
                return [Branch((stored,), TRUE, self._stored(stored))]
            case nodes.Unit():
                return [Branch((), TRUE, NO_ROW)]
            case nodes.Series():
                return [_series(node)]
            case nodes.Select():
                return [self._projected(node, *match) for match in self._matches(node.rows, bound, as_set)]
            case nodes.Union():
                return [
                    branch._replace(row=branches.within(branches.identified_by(build.const(number)), branch.row))
                    for number, part in enumerate(node.parts)
                    for branch in self._relation(part, bound, as_set)
                ]
            case nodes.Lateral():
                return [
                    branches.joined(outer, branch)
                    for outer, inner in self._matches(node.rows, bound, as_set)
                    for branch in self._relation(node.inner, inner, as_set)
                ]
            case nodes.Groups():
                return self._groups(node, bound, as_set)
        raise NoProof

    def _projected(self, node: nodes.Select, branch: Branch, inner: Bindings) -> Branch:
        columns = dict(zip(node.names, node.body, strict=True))
        return branch._replace(row=FlatRow(branch.row.identities, lambda name: self._value(columns[name], inner)))

    def _groups(self, node: nodes.Groups, bound: Bindings, as_set: bool) -> list[Branch]:
        keys = _varying(node.body, node.rows.var)
        if any(_reads_identity(key, node.rows.var) for key in keys):
            return [self._first_rows(build.window(node.rows, keys), bound)]
        signature = tuple(forms.plain(key.type) for key in keys)
        members = self._matches(node.rows, bound, as_set=True)
        if as_set:
            groups = []
            for branch, inner in members:
                identity = Identity(TRUE, signature, tuple(self._value(key, inner) for key in keys))
                groups.append(branch._replace(row=FlatRow((identity,), branch.row.cell)))
            return groups
        values, members = self._by_values(members, keys)
        variables = tuple(values.values())
        representative = functools.cache(lambda: self._best(members, (), ()).row)
        row = FlatRow(
            branches.identified_by(*variables), lambda name: representative().cell(name), _own(values, node.rows.var)
        )
        return [Branch(variables, self._exists(members), row)]


def _key(node: nodes.Node, bound: Bindings) -> tuple[object, ...]:
    return (node, *[bound[var] for var in node.free])


def _series(node: nodes.Series) -> Branch:
    first, last = build.const(node.first), build.const(node.last)
    value = forms.fresh(first.type)
    is_a_step = forms.is_whole(value) if value.kind == Kind.NUMBER else TRUE
    guard = and_(forms.apply(Op.GE, value, first), forms.apply(Op.LE, value, last), is_a_step)
    return Branch((value,), guard, FlatRow(branches.identified_by(value), lambda _: value))


def _sum(branch: Branch, amount: Expr) -> Expr:
    if amount is NULL:
        return ZERO
    if not branch.variables:
        return forms.if_(branch.guard, forms.coalesce(amount, ZERO), ZERO)
    return forms.Sum(types.RATIONAL, *forms.closed(branch.variables, branch.guard, [amount]))


def _varying(keys: Sequence[Expr], var: Var) -> list[Expr]:
    """The other keys are alike in all rows."""
    return [key for key in dict.fromkeys(keys) if var in key.free and key.kind != Kind.NULL]


@functools.lru_cache(20_000)
def _reads_identity(node: nodes.Node, var: Var) -> bool:
    """Whether it can tell apart two rows whose cells are equal."""
    if var not in node.free:
        return False
    is_about_rows = isinstance(node, nodes.Ranking) or build.is_op(node, Op.ARBITRARY, Op.SAME_ROW)
    if is_about_rows and var in node.children:
        return True
    return any(_reads_identity(child, var) for child in node.children)


def _own(values: Mapping[Expr, Var], var: Var) -> dict[Expr, Expr]:
    return {key: value for key, value in values.items() if key.free == (var,)}
