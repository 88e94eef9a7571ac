"""JSON documents that hold the fields which a query reads. Without them, every such field would be NULL.

They only steer the search, so a wrong guess costs time and never a verdict.
"""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from sqlglot import exp

_EXTRACTIONS = (exp.JSONExtract, exp.JSONExtractScalar, exp.JSONBExtract, exp.JSONBExtractScalar)
_ANY_VALUE = 7  # it passes for text and for a number
_LONGEST_ARRAY = 10

Step = str | int  # a key, or a position in an array


def documents_for(tree: exp.Expr) -> Iterator[tuple[exp.Column, str]]:
    """Each column from which a field is read, with a document for each value that the field is compared with."""
    tree = tree.transform(partial(_as_extraction, sources=_source_names(tree)))
    for extraction in tree.find_all(*_EXTRACTIONS, bfs=False):
        if _is_continued(extraction):
            continue
        column, path = _origin(extraction)
        if column is not None and path:
            values = [value for use in _uses(extraction, tree) for value in _compared_values(use)]
            for value in values or [_ANY_VALUE]:
                yield column, json.dumps(_holding(value, path), ensure_ascii=False)


def _source_names(tree: exp.Expr) -> set[str]:
    return {each.name.lower() for each in tree.find_all(exp.Table, exp.TableAlias)}


def _as_extraction(node: exp.Expr, sources: set[str]) -> exp.Expr:
    """`meta.buyer` and `meta['buyer']`, written as `meta -> 'buyer'`."""
    if isinstance(node, exp.Bracket) and len(node.expressions) == 1 and node.expressions[0].is_string:
        return _extraction(_as_extraction(node.this, sources), [node.expressions[0].name])
    if not isinstance(node, exp.Column) or not node.table or node.table.lower() in sources:
        return node
    names = [part.name for part in node.parts]
    table = names.pop(0) if names[0].lower() in sources else None
    return _extraction(exp.column(names[0], table), names[1:])


def _extraction(document: exp.Expr, keys: list[str]) -> exp.Expr:
    path = exp.JSONPath(expressions=[exp.JSONPathRoot(), *(exp.JSONPathKey(this=key) for key in keys)])
    return exp.JSONExtract(this=document.copy(), expression=path)


def _is_continued(extraction: exp.Expr) -> bool:
    """As the first step of `meta -> 'buyer' ->> 'tier'` is."""
    around = extraction.parent
    while isinstance(around, exp.Paren):
        around = around.parent
    return isinstance(around, _EXTRACTIONS)


def _origin(node: exp.Expr) -> tuple[exp.Column | None, list[Step]]:
    path: list[Step] = []
    while isinstance(node, (*_EXTRACTIONS, exp.Paren, exp.Cast)):
        if isinstance(node, _EXTRACTIONS):
            path[:0] = _steps(node.expression)
        node = node.this
    # As a function's argument, `meta -> 'buyer'` parses as a lambda whose body starts with the key.
    arrow = node.find_ancestor(exp.Lambda)
    if node.is_string and arrow is not None:
        return exp.column(arrow.expressions[0].name), [node.name, *path]
    return (node if isinstance(node, exp.Column) else None), path


def _steps(path: exp.Expr) -> Iterator[Step]:
    for part in path.expressions:
        is_key = isinstance(part, exp.JSONPathKey) and isinstance(part.this, str)
        is_position = isinstance(part, exp.JSONPathSubscript) and part.this in range(_LONGEST_ARRAY)
        if is_key or is_position:
            yield part.this


def _uses(extraction: exp.Expr, tree: exp.Expr) -> list[exp.Expr]:
    """The field itself and, where a subquery gives it a name, each use of that name."""
    named = extraction.find_ancestor(exp.Alias, exp.Select)
    if not isinstance(named, exp.Alias):
        return [extraction]
    return [extraction, *(each for each in tree.find_all(exp.Column) if each.name.lower() == named.alias.lower())]


def _compared_values(extraction: exp.Expr) -> list[Any]:
    cast = extraction.find_ancestor(exp.Cast, exp.Predicate, exp.Select)
    if isinstance(cast, exp.Cast) and cast.to.is_type("boolean"):
        return [True, False]
    values: list[Any] = []
    test = extraction.find_ancestor(exp.Predicate, exp.Nullif, exp.Case, exp.Select)
    if test is not None and not isinstance(test, exp.Select):
        for literal in test.find_all(exp.Literal, bfs=False):
            values += _at_and_beside(literal)
    return values


def _at_and_beside(literal: exp.Literal) -> list[Any]:
    if literal.is_string and literal.name.startswith('"'):  # `->` gives text in its quotes
        return [literal.name.strip('"')]
    if literal.is_string:
        return [literal.name.replace("%", "") if isinstance(literal.parent, exp.Like | exp.ILike) else literal.name]
    with contextlib.suppress(ValueError):
        number = json.loads(literal.name)
        number = -number if isinstance(literal.parent, exp.Neg) else number
        return [number, number - 1, number + 1]
    return []


def _holding(value: Any, path: list[Step]) -> Any:
    for step in reversed(path):
        value = {step: value} if isinstance(step, str) else [*[None] * step, value]
    return value
