"""Edits that write a test, a value or an operand of the definition into the query."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from sqlglot import exp

from bizsem.base.edits import Edit
from bizsem.ir.nodes import Expr, Op
from bizsem.sql.editing.editor import Editor, Move, Proposal, Proposer
from bizsem.sql.editing.phrasing import Phrase, footprint_of
from bizsem.sql.editing.placed import is_test, operands, whole_condition
from bizsem.sql.editing.relations import columns_from
from bizsem.sql.editing.scopes import Footprint
from bizsem.sql.editing.values import ARITHMETIC, is_whole_amount, replacing
from bizsem.sql.front.trees import sources
from bizsem.sql.generation.fragments import Fragment, Precedence, predicate

_VALUES = (exp.Column, exp.Func, exp.Neg, exp.AtTimeZone, exp.Subquery, *ARITHMETIC)
_MOST_VALUES = 16  # for one node; a long rate card has one for each branch, and its query has a node for each
_REVISED = 10  # the reading that the query follows lacks the value or the test, so that is likely what changed


def _footprint(exprs: Sequence[Expr]) -> Footprint:
    return frozenset().union(*map(footprint_of, exprs))


def _one_more_test(editor: Editor, node: Any) -> Iterator[Proposal]:
    """Where the SELECT or the join does not test those columns as often as the definition does."""
    is_join = isinstance(node, exp.Join) and node.args.get("on")
    if not is_join and not (isinstance(node, exp.Select) and node.args.get("from_")):
        return
    scopes, where = editor.scopes, node.args.get("where")
    condition = node.args["on"] if is_join else where and where.this
    written = list(operands(condition, exp.And)) if condition else []
    present = [scopes.read_in(test) for test in written for _ in range(1 + isinstance(test, exp.Between))]
    own = [node.this] if is_join else sources(node)
    stored = set(map(scopes.stored_table, own))
    at_hand = frozenset().union(*(column.meaning.footprint for source in own for column in scopes.columns_of(source)))
    for tests in editor.parts.tests:
        footprint = _footprint(tests)
        is_there = sum(footprint <= each for each in present) >= editor.parts.tests_of(footprint)
        is_link = len({var for test in tests for var in test.free}) > 1
        is_its_place = is_link or bool(node.side) if is_join else not (is_link and _links_by_joins(node))
        if is_there or not is_its_place or not editor.parts.is_reached(tests, at_hand):
            continue
        # The key of a table that is looked up, or a filter where the table is read.
        is_at_its_table = editor.parts.table_of(tests) in stored
        for phrase in editor.phrasing.phrases(tests, node):
            edits = [*editor.query.add_tests(node, phrase.parts), *phrase.edits]
            proposal = Proposal.of(Move.ADD_TEST, node if is_join else where or node.args["from_"], edits, footprint)
            yield proposal.weighted((2 if is_link else 1) if is_at_its_table else 0.4)


def _links_by_joins(select: Any) -> bool:
    """Otherwise its WHERE says which rows belong together, as in a correlated subquery or after a comma."""
    joins = select.args.get("joins") or ()
    if joins:
        return all(each.args.get("on") or each.args.get("using") for each in joins)
    return select.find_ancestor(exp.Select) is None or isinstance(select.find_ancestor(exp.CTE, exp.Select), exp.CTE)


def _other_test(editor: Editor, node: Any) -> Iterator[Proposal]:
    """In place of one test, and of all those beside it that read the same columns."""
    is_branch = isinstance(node.parent, exp.If) and node.arg_key == "this"
    is_flag = isinstance(node, exp.Predicate) and isinstance(node.parent, exp.Alias)
    if not (is_test(node) or is_branch or is_flag):
        return
    query, read = editor.query, editor.scopes.read_in(node)
    alike = [each for each in operands(whole_condition(node), exp.And) if editor.scopes.read_in(each) == read]
    for tests in (each for each in editor.parts.tests if read & _footprint(each)):
        replaced = alike if len(tests) > 1 else [node]
        is_whole = len(tests) == editor.parts.tests_of(_footprint(tests[:1]))
        is_revised = is_whole and editor.former and tests not in editor.former.tests
        for at, phrase in enumerate(editor.phrasing.phrases(tests, node) if replaced[0] is node else ()):
            edits = query.replace(node, _conjunction(phrase, query.space_before_and(whole_condition(node)))) + (
                query.drop_tests(replaced[1:]) if replaced[1:] else []
            )
            proposal = Proposal.of(Move.OTHER_TEST, node, [*edits, *phrase.edits], _footprint(tests))
            yield proposal.weighted(_REVISED if is_revised and not at else 1)


def _conjunction(phrase: Phrase, space: str) -> Fragment:
    if len(phrase.parts) == 1:
        return phrase.parts[0]
    return predicate(f"{space}AND ".join(part.within(Precedence.AND) for part in phrase.parts), Precedence.AND)


def _stand_ins(editor: Editor, footprint: Footprint) -> Iterator[Expr]:
    """The definition's values that a value of the query may be meant as. Any date may be taken for another."""
    sort = editor.scopes.sort(footprint)
    for value in editor.parts.values if sort else ():
        theirs = footprint_of(value)
        if editor.scopes.sort(theirs) == sort and (
            sort == "time" or theirs & footprint or not footprint & editor.parts.read
        ):
            yield value


def _other_value(editor: Editor, node: Any) -> Iterator[Proposal]:
    if isinstance(node, exp.Literal) and isinstance(node.parent, exp.Mul | exp.Div):
        values = [value for operator, value in editor.parts.operands if operator in (Op.MUL, Op.DIV)]
    elif isinstance(node, _VALUES) and not isinstance(node, exp.Predicate | exp.Connector) and _is_of_one_row(node):
        values = list(_stand_ins(editor, editor.scopes.footprint(node)))
    else:
        return
    revised = set(values).difference(editor.former.values) if editor.former else set()
    if len(values) > _MOST_VALUES:
        values = sorted(values, key=lambda value: value not in revised)[:_MOST_VALUES]
    for value in values:
        is_revised = value in revised
        for at, phrase in enumerate(editor.phrasing.phrases([value], node)):
            replaced = replacing(editor, Move.OTHER_VALUE, node, phrase.parts[0], phrase.edits, footprint_of(value))
            yield from (each.weighted(_REVISED if is_revised and not at else 1) for each in replaced)


def _is_of_one_row(node: Any) -> bool:
    is_branch = isinstance(node, exp.If) and isinstance(node.parent, exp.Case)
    is_aggregate = any(each.parent_select is node.parent_select for each in node.find_all(exp.AggFunc, exp.Window))
    return not (is_branch or is_aggregate or isinstance(node.parent, exp.From | exp.Join) or node.is_star)


def _other_key(editor: Editor, node: Any) -> Iterator[Proposal]:
    """USING cannot match two names, so the join gets an ON."""
    if not (isinstance(node, exp.Join) and node.args.get("using")):
        return
    query, scopes = editor.query, editor.scopes
    names = [each.name.lower() for each in node.args["using"]]
    visible = scopes.visible(node)
    own = {each.name: each for each in visible if each.source is node.this}
    earlier = {each.name: each for each in reversed(visible) if each.source is not node.this}
    if not set(names) <= own.keys() & earlier.keys():
        return
    partners = {name: scopes.written(earlier[name], node) for name in names}
    qualified: list[Edit] = []
    for name in names:
        bare = (each for each in columns_from(editor, earlier[name].source, node.parent) if not each.table)
        owner = query.name(earlier[name].source.alias_or_name)
        qualified += (
            edit for each in bare if each.name.lower() == name for edit in query.around(each, f"{owner}.", "")
        )
    start, end = query.keyword_before(query.span(node).end, "using").span.start, query.span(node).end
    for name in names:
        for value in _stand_ins(editor, earlier[name].meaning.footprint):
            for phrase in editor.phrasing.phrases([value], node):
                matched = {**partners, name: phrase.parts[0].within(Precedence.SUM)}
                on = " AND ".join(f"{scopes.written(own[key], node)} = {matched[key]}" for key in names)
                edits = [*query.rewrite(start, end, f"ON {on}"), *qualified, *phrase.edits]
                yield Proposal.of(Move.OTHER_VALUE, node, edits, footprint_of(value))


def with_one_more_operand(editor: Editor, node: Any) -> Iterator[Proposal]:
    """A factor or a summand that the amount lacks."""
    if not is_whole_amount(editor, node) or not _is_of_one_row(node):
        return
    for operator, value in editor.parts.operands:
        footprint = footprint_of(value)
        if footprint & editor.scopes.footprint(node):
            continue
        binding = Precedence.PRODUCT if operator in (Op.MUL, Op.DIV) else Precedence.SUM
        for phrase in editor.phrasing.phrases([value], node):
            operand = f" {operator} {phrase.parts[0].within(Precedence(binding + 1))}"
            edits = editor.query.extend(node, "", operand, binding, binding)
            yield Proposal.of(Move.OPERAND, node, [*edits, *phrase.edits], footprint)


PROPOSERS: list[Proposer] = [_one_more_test, _other_test, _other_value, _other_key, with_one_more_operand]
