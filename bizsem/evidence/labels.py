"""What a group's label may mean, besides itself: the rows that have no such value, or a total of all of them.

Only a label that the query writes itself can stand for something else, and only a query with grouping sets or a UNION
can have a total row. Whether a row is one is then told by its value, since a total's label is often just NULL.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from bizsem.base.values import Value
from bizsem.ir import build, rewrite
from bizsem.ir.definition import Definition, GroupExpr
from bizsem.ir.nodes import Const, Expr, Field
from bizsem.ir.types import type_of

_NOTHING = re.compile(
    r"|n ?a|null|nil|none|blank|empty|missing|others?|misc\w*|undefined|unknown|unnamed|unset"
    r"|un(assigned|specified|categori[sz]ed|classified|attributed|mapped|allocated)"
    r"|(no|not|without|unknown|missing) .*|.* (unknown|missing)"
)
_TOTAL = re.compile(r"(.* )?((sub)?totals?|all|overall|sum)( .*)?")


class Sense(Enum):
    ITSELF = auto()
    NULL = auto()
    BOTH = auto()  # the rows with that very value, and those with NULL
    TOTAL = auto()


class LabelMeaning(NamedTuple):
    """Of one label."""

    label: Value
    sense: Sense
    is_clear: bool = True  # false if a reader could as well take it for something else

    @property
    def covers(self) -> tuple[Value, ...]:
        """The dimension's values that it reports, other than as a total."""
        by_sense = {Sense.ITSELF: (self.label,), Sense.NULL: (None,), Sense.BOTH: (self.label, None)}
        return by_sense.get(self.sense, ())


@dataclass(frozen=True)
class Labels:
    """Those of one group column."""

    stand_ins: frozenset[Value] = frozenset()  # the query writes them, and the definition does not know them
    impossible: frozenset[Value] = frozenset()  # those of them that the dimension cannot hold
    has_totals: bool = False

    @classmethod
    def of(cls, definition: Definition, index: int, written: Iterable[Value], has_totals: bool) -> Labels:
        dimensions = definition.labels(index)
        known: list[object] = [each.value for each in rewrite.find(Const, *dimensions)]
        known += definition.group_types[index].values or ()
        folded = {str(each).casefold() for each in known}
        stand_ins = frozenset(each for each in written if each is not None and str(each).casefold() not in folded)
        impossible = (each for each in stand_ins if not any(_may_hold(definition, d, each) for d in dimensions))
        return cls(stand_ins, frozenset(impossible), has_totals)

    def is_special(self, label: Value) -> bool:
        return self.has_totals if label is None else label in self.stand_ins

    def meanings(self, label: Value) -> Iterator[LabelMeaning]:
        yield LabelMeaning(label, Sense.ITSELF)
        if not self.is_special(label):
            return
        is_made_up = label in self.impossible and not (says_nothing(label) or says_total(label))
        if label is not None:
            yield LabelMeaning(label, Sense.NULL, says_nothing(label) or is_made_up)
        if label is not None and label not in self.impossible:
            yield LabelMeaning(label, Sense.BOTH, says_nothing(label))
        if self.has_totals:
            yield LabelMeaning(label, Sense.TOTAL, label is None or says_total(label) or is_made_up)


def says_nothing(label: object) -> bool:
    """Whether it is one of the usual words for a missing value."""
    return label == -1 or (isinstance(label, str) and bool(_NOTHING.fullmatch(_words(label))))


def says_total(label: object) -> bool:
    return bool(_TOTAL.fullmatch(_words(label)))


def _words(label: object) -> str:
    return " ".join(re.findall(r"[^\W_]+", str(label).casefold()))


def _may_hold(definition: Definition, dimension: Expr, label: Value) -> bool:
    if type_of(label).kind != dimension.kind or dimension.type.values is not None:
        return False
    if isinstance(dimension, Field) and dimension.row.type.table:
        return definition.schema.tables[dimension.row.type.table].columns[dimension.column].admits(label)
    return True


def as_null(value: Expr, labels: Iterable[Value]) -> Expr:
    is_label = build.or_(*(build.eq(value, build.const(each)) for each in labels if type_of(each).kind == value.kind))
    return build.if_(is_label, build.NULL, value)


def regrouped(definition: Definition, merged: Mapping[int, Sequence[Value]], totalled: Sequence[int]) -> Definition:
    """With some values of its dimensions merged into NULL, and other dimensions left out. Both go by position."""

    kept = [at for at in range(len(definition.request.by)) if at not in totalled]

    def relabel(group: GroupExpr) -> GroupExpr:
        return tuple(as_null(group[at], merged.get(at, ())) for at in kept)

    return definition.regrouped(tuple(definition.request.by[at] for at in kept), relabel)
