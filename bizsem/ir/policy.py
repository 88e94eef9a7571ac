"""A compiled policy: metrics with open choices, the revisions that settle them, and a request.

Only the compiler builds these, so their expressions are well typed, and a term's read no row but its own `var`.
Choices and the parts of the request are still parameters here. `sum_of_terms.define` gives them values.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import TypeAlias

from bizsem.base.diagnostics import Source, Span
from bizsem.base.values import Period, format_value
from bizsem.ir import types
from bizsem.ir.nodes import Expr, Parameter, Setting, Var
from bizsem.ir.schema import Column, Schema
from bizsem.ir.types import Kind, Type

RevisionId: TypeAlias = int | str
Settings: TypeAlias = Mapping[str, Setting]

REQUEST_PARAMETERS = (":period_start", ":period_end", ":cutoff")
# The cutoff as `known on` reads it: unlike :cutoff it may be NULL, and then every row is known.
KNOWN_BY = Parameter(types.DATE, "known by")


@dataclass(frozen=True)
class Choice:
    name: str
    question: str | None
    type: Type  # text for options, a list for sets, else a parameter's type
    options: Mapping[str, str | None] = field(default_factory=dict)  # each with its description
    domain: Column | None = None  # what a parameter may be
    span: Span | None = field(default=None, repr=False, compare=False)

    @property
    def is_set(self) -> bool:
        return self.type.kind == Kind.SET

    def spell(self, setting: Setting) -> str:
        """A setting as a revision writes it."""
        if isinstance(setting, tuple):
            return "[" + ", ".join(map(self.spell, setting)) + "]"
        quoted = isinstance(setting, str) and not self.options
        return json.dumps(setting, ensure_ascii=False) if quoted else format_value(setting)


@dataclass(frozen=True)
class Requirement:
    condition: Expr
    message: str
    span: Span | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Term:
    """Each row of `var`'s table for which `where` is true contributes `sign` × `amount` on `day`."""

    sign: int
    var: Var
    where: Expr
    day: Expr | None
    amount: Expr
    dimensions: tuple[tuple[str, Expr], ...]
    span: Span | None = field(default=None, repr=False, compare=False)

    @property
    def table(self) -> str:
        assert self.var.type.table is not None
        return self.var.type.table

    @property
    def group(self) -> tuple[Expr, ...]:
        return tuple(value for _, value in self.dimensions)

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return (self.where, self.amount, *self.group, *([self.day] if self.day else []))

    def map(self, change: Callable[[Expr], Expr]) -> Term:
        dimensions = tuple((name, change(value)) for name, value in self.dimensions)
        day = change(self.day) if self.day else None
        return Term(self.sign, self.var, change(self.where), day, change(self.amount), dimensions, self.span)


@dataclass(frozen=True)
class Total:
    """The sum of its terms' contributions or, if `distinct`, the number of different amounts among them."""

    name: str
    terms: tuple[Term, ...]
    distinct: bool = False

    @property
    def parameter(self) -> Parameter:
        return Parameter(types.RATIONAL, f"total of {self.name}")

    def map(self, change: Callable[[Term], Term]) -> Total:
        return Total(self.name, tuple(map(change, self.terms)), self.distinct)


@dataclass(frozen=True)
class Metric:
    name: str
    description: str | None
    choices: Mapping[str, Choice]
    requirements: tuple[Requirement, ...]
    totals: tuple[Total, ...]
    formula: Expr  # over the totals' parameters, group by group
    span: Span | None = field(default=None, repr=False, compare=False)

    @property
    def _terms(self) -> list[Term]:
        return [term for total in self.totals for term in total.terms]

    @property
    def expressions(self) -> list[Expr]:
        return [self.formula, *(part for term in self._terms for part in term.expressions)]

    @property
    def tables(self) -> list[str]:
        """Those whose rows contribute under some reading."""
        return list(dict.fromkeys(term.table for term in self._terms))

    @property
    def measures(self) -> list[Expr]:
        """The amounts that are quantities, unlike the ids of a distinct count."""
        return [term.amount for total in self.totals if not total.distinct for term in total.terms]

    @property
    def is_dated(self) -> bool:
        """Whether every reading can be asked for a period."""
        return all(term.day is not None for term in self._terms)

    @property
    def dimensions(self) -> list[str]:
        """Those by which some reading may be split."""
        return list(dict.fromkeys(name for term in self._terms for name, _ in term.dimensions))

    @property
    def shared_dimensions(self) -> list[str]:
        """Those by which every reading can be split."""
        return [name for name in self.dimensions if all(name in dict(term.dimensions) for term in self._terms)]


@dataclass(frozen=True)
class Revision:
    metric: str
    id: RevisionId
    settings: Settings  # inherited ones included
    replaces: Revision | None = None
    note: str | None = None
    span: Span | None = field(default=None, repr=False, compare=False)


def spell_revision(id_: RevisionId) -> str:
    return json.dumps(id_, ensure_ascii=False)


@dataclass(frozen=True)
class Request:
    period: Period | None = None
    cutoff: date | None = None
    by: tuple[str, ...] = ()

    @property
    def parameters(self) -> dict[str, date | None]:
        start, end = (self.period.start, self.period.end) if self.period else (None, None)
        return dict(zip(REQUEST_PARAMETERS, (start, end, self.cutoff), strict=True))

    def __str__(self) -> str:
        parts = [str(self.period or "all dates")]
        if self.cutoff:
            parts.append(f"known by {self.cutoff}")
        if self.by:
            parts.append(f"by {' and '.join(self.by)}")
        return ", ".join(parts)


@dataclass(frozen=True)
class PolicyFile:
    source: Source
    uses: tuple[int, ...]  # for each `use`, in order, the position of its file in `Policy.files`


@dataclass(frozen=True, repr=False)
class Policy:
    """A compiled policy. Pass it to the API's functions; its attributes are not part of the API."""

    files: tuple[PolicyFile, ...]  # the file that was asked for comes last
    schema: Schema
    metrics: Mapping[str, Metric]
    revisions: tuple[Revision, ...]  # the one that the file means comes last
    request: Request

    @property
    def name(self) -> str:
        return self.files[-1].source.name

    def __repr__(self) -> str:
        return f"<Policy {self.name}>"
