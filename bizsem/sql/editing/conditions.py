"""Edits of tests that need nothing of the definition."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from sqlglot import exp

from bizsem.sql.editing.editor import Editor, Move, Proposal, Proposer
from bizsem.sql.editing.placed import is_test, operands, whole_condition
from bizsem.sql.generation.fragments import Fragment, Precedence, predicate

_BOUNDARIES = {exp.LT: "<=", exp.LTE: "<", exp.GT: ">=", exp.GTE: ">"}
_COMPARISONS = {
    exp.LT: (">", "<>"),
    exp.LTE: ("=", ">="),
    exp.GT: ("<", "<>"),
    exp.GTE: ("=", "<="),
    exp.EQ: ("<=", ">=", "<>"),
    exp.NEQ: (">", "<", "="),
}
_ODD = 10  # ids and names are seldom meant to be compared by their order
_NULL_SAFE = {exp.EQ: "IS NOT DISTINCT FROM", exp.NEQ: "IS DISTINCT FROM"}


def _dropped(editor: Editor, node: Any) -> Iterator[Proposal]:
    if is_test(node) and not isinstance(node, exp.Boolean):
        proposal = Proposal.of(Move.DROP_TEST, node, editor.query.drop_tests([node]))
        yield proposal.weighted(0.3 if editor.parts.tests_any_of(editor.columns_at(node)) else 1)


def _less_logic(editor: Editor, node: Any) -> Iterator[Proposal]:
    query = editor.query
    if isinstance(node, exp.Not) and "from" in node.this.meta:
        yield Proposal.of(Move.LOGIC, node, query.keep_only(node, node.this.unnest()))
    elif isinstance(node, exp.Boolean) and not is_test(node):
        yield Proposal.of(Move.LOGIC, node, query.replace(node, Fragment("FALSE" if node.this else "TRUE")))
    elif isinstance(node, exp.Or):
        yield Proposal.of(Move.LOGIC, node, query.rewrite_words(query.words_between(node.left, node.right), "AND"))
        for side in (node.left, node.right):
            yield Proposal.of(Move.LOGIC, node, query.keep_only(node, side))
        if isinstance(node.left, exp.And):  # as in `a AND b OR c`, where `a AND (b OR c)` is meant
            opening = query.insert(query.span(node.left.right).start, "(")
            first = next(operands(node.right, exp.And))
            yield Proposal.of(Move.LOGIC, node, [*opening, *query.after(first, ")")])


def _negated(editor: Editor, node: Any) -> Iterator[Proposal]:
    if not isinstance(node, exp.Exists | exp.In | exp.Is | exp.Column) or not is_test(node):
        return
    query = editor.query
    if isinstance(node, exp.Exists | exp.Column):
        edits = query.around(node, "NOT ", "")
    else:
        keyword = query.words(query.span(node.this).end, query.span(node).end)[0].span
        edits = query.insert(keyword.start, "NOT ") if isinstance(node, exp.In) else query.insert(keyword.end, " NOT")
    is_of_a_flag = isinstance(node.expression, exp.Boolean)  # IS NOT TRUE is meant as often as IS FALSE
    yield Proposal.of(Move.LOGIC, node, edits).weighted(1 if is_of_a_flag else 0.3)


def _other_comparison(editor: Editor, node: Any) -> Iterator[Proposal]:
    if type(node) not in _COMPARISONS:
        return
    query = editor.query
    sign = query.words_between(node.left, node.right)
    if type(node) in _BOUNDARIES:
        yield Proposal.of(Move.BOUNDARY, node, query.rewrite_words(sign, _BOUNDARIES[type(node)]))
    is_unordered = editor.scopes.sort(editor.scopes.footprint(node)) in ("id", "text")
    is_key_match = isinstance(node, exp.EQ) and editor.scopes.footprint(node.right)
    for other in _COMPARISONS[type(node)]:
        if not (is_key_match and is_unordered):
            proposal = Proposal.of(Move.COMPARISON, node, query.rewrite_words(sign, other))
            yield proposal.weighted(_ODD if is_unordered and other == "=" and not isinstance(node, exp.NEQ) else 1)


def _half_open(editor: Editor, node: Any) -> Iterator[Proposal]:
    if not isinstance(node, exp.Between):
        return
    query, low, high = editor.query, node.args["low"], node.args["high"]
    subject = query.fragment(node.this).text
    for lower, upper in ((">=", "<"), (">", "<=")):
        edits = query.rewrite_words(query.words_between(node.this, low), lower)
        edits += query.insert(query.span(high).start, f"{subject} {upper} ")
        yield Proposal.of(Move.BOUNDARY, node, edits + query.extend(node, "", "", Precedence.AND, Precedence.OR))


def _letting_null_pass(editor: Editor, node: Any) -> Iterator[Proposal]:
    query, schema = editor.query, editor.definition.schema
    if not isinstance(node, exp.Predicate | exp.Not | exp.Column) or not is_test(node):
        return
    if not any(schema.tables[table].columns[name].nullable for table, name in editor.scopes.read_in(node)):
        return
    if isinstance(node, exp.EQ) and isinstance(node.right, exp.Boolean):
        passing = f"IS NOT {'FALSE' if node.right.this else 'TRUE'}"
        words = query.words(query.span(node.left).end, query.span(node).end)
        yield Proposal.of(Move.NULLS, node, query.rewrite_words(words, passing))
    elif isinstance(node, exp.EQ | exp.NEQ):
        sign = query.words_between(node.left, node.right)
        yield Proposal.of(Move.NULLS, node, query.rewrite_words(sign, _NULL_SAFE[type(node)]))
    if isinstance(node, exp.Not) and isinstance(node.this, exp.Column):
        yield Proposal.of(
            Move.NULLS, node, query.replace(node, predicate(f"{query.fragment(node.this).text} IS NOT TRUE"))
        )
    for column in (each for each in node.find_all(exp.Column) if each.parent_select is node.parent_select):
        or_null = f" OR {query.fragment(column).text} IS NULL"
        yield Proposal.of(Move.NULLS, node, query.extend(node, "", or_null, Precedence.OR, Precedence.OR))


def _moved_into_its_join(editor: Editor, node: Any) -> Iterator[Proposal]:
    """In WHERE, a test of an outer join's table drops the rows that have no partner."""
    if not (is_test(node) and isinstance(whole_condition(node).parent, exp.Where) and node.parent_select):
        return
    query = editor.query
    owners = {id(named.source) for column in node.find_all(exp.Column) if (named := editor.scopes.named_by(column))}
    for join in node.parent_select.args.get("joins") or ():
        if join.side and join.args.get("on") and id(join.this) in owners:
            proper = [each for each in operands(node.unnest(), exp.Or) if not isinstance(each, exp.Is)]
            test = query.fragment(proper[0] if len(proper) == 1 else node)
            yield Proposal.of(Move.JOIN, node, [*query.add_tests(join, [test]), *query.drop_tests([node])])


def _other_members(editor: Editor, node: Any) -> Iterator[Proposal]:
    if not (isinstance(node, exp.In) and node.expressions):
        return
    query, members = editor.query, node.expressions
    for member in members if len(members) > 1 else ():
        yield Proposal.of(Move.CONSTANT, node, query.drop_members(members, [member]))
    values = _listed_values(editor, node.this)
    misspelt = [each for each in members if each.is_string and each.name not in values]
    for value in values:
        if value not in (each.name for each in members):
            for member in misspelt[:2]:
                yield Proposal.of(Move.CONSTANT, node, query.replace(member, query.spelling.constant(value)))
            yield Proposal.of(Move.CONSTANT, node, query.after(members[-1], f", {query.spelling.text(value)}"))


def _other_text(editor: Editor, node: Any) -> Iterator[Proposal]:
    if isinstance(node, exp.Literal) and node.is_string and isinstance(node.parent, exp.Predicate):
        for value in _listed_values(editor, node.parent.this):
            yield Proposal.of(Move.CONSTANT, node, editor.query.replace(node, editor.query.spelling.constant(value)))


def _listed_values(editor: Editor, node: Any) -> list[str]:
    tables = editor.definition.schema.tables
    lists = (tables[table].columns[name].type.values or () for table, name in sorted(editor.scopes.footprint(node)))
    named = [each for each in editor.parts.constants if isinstance(each, str)]
    values = [each for values in lists for each in values if isinstance(each, str)]
    return sorted(dict.fromkeys(values), key=lambda value: value not in named)[:8]


PROPOSERS: list[Proposer] = [
    _dropped,
    _less_logic,
    _negated,
    _other_comparison,
    _half_open,
    _letting_null_pass,
    _moved_into_its_join,
    _other_members,
    _other_text,
]
