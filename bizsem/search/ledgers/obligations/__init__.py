"""What a suite of ledgers must show, derived from the IR and from nothing else.

An obligation only asks for a ledger. One that is missing weakens the search, and one that no legal ledger meets is
counted as impossible; neither can blame a right query. Their order and names seed the ledgers, so both are fixed.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import product

from bizsem.base.diagnostics import UsageError
from bizsem.ir import build
from bizsem.ir.definition import Definition, differs
from bizsem.ir.nodes import Expr
from bizsem.ir.sum_of_terms import SumOfTerms
from bizsem.search import settings as readings
from bizsem.search.ledgers.obligations import boundaries, cells, histories, orders, quotients, shapes, timing
from bizsem.search.ledgers.obligations.focus import Focus, Obligation, focuses, inputs_of
from bizsem.search.ledgers.roles import Roles, days_after

__all__ = ["Obligation", "at_the_ends", "distinct", "of_policy"]


def of_policy(roles: Roles) -> list[Obligation]:
    """The most telling first: where ledgers tie, the suite keeps this order."""
    definition = roles.definition
    all_focuses = focuses(definition)
    counting = zip(definition.by_name, definition.counting, strict=True)
    found = [Obligation(f"{alike[0].name}: a row counts", counts) for alike, counts in counting]
    if isinstance(definition, SumOfTerms):
        found += shapes.whole_ledger(all_focuses)
        found += quotients.obligations(definition)
        found += timing.obligations(definition, all_focuses)
    for focus in all_focuses:
        found += boundaries.obligations(focus, roles)
        found += shapes.obligations(focus, all_focuses, roles)
        found += histories.obligations(focus, roles)
        found += orders.obligations(focus)
        found += cells.obligations(focus, list(focus.places()), set(roles.read), roles)
    return distinct([*found, *_other_readings(roles, all_focuses)])


def at_the_ends(roles: Roles) -> list[Obligation]:
    """Those of `of_policy` on which a query may overflow."""
    return distinct(each for focus in focuses(roles.definition) for each in cells.at_the_ends(focus, roles))


def distinct(obligations: Iterable[Obligation]) -> list[Obligation]:
    by_goal: dict[Expr, Obligation] = {}
    for obligation in obligations:
        if obligation.goal not in (build.FALSE, build.NULL):
            by_goal.setdefault(obligation.goal, obligation)
    return list(by_goal.values())


def _other_readings(roles: Roles, all_focuses: list[Focus]) -> Iterator[Obligation]:
    definition, (first, last) = roles.definition, roles.window
    for name, settings in readings.neighbours(definition, days_after(first, (last - first).days // 2)):
        try:
            other = definition.under(settings)
        except UsageError:
            continue  # that reading cannot answer this request
        yield from _other_amounts(all_focuses, other, name)
        yield Obligation(f"differs from {name}", differs(definition, other))


def _other_amounts(all_focuses: list[Focus], other: Definition, name: str) -> Iterator[Obligation]:
    """The solver may give up on totals of quotients. A row with one input changed is linear, and usually enough."""
    for focus, contributor in product(all_focuses, other.contributors):
        ours = inputs_of(focus.term.amount)
        theirs = inputs_of(contributor.amount)
        if contributor.rows is build.rows_of(focus.var, focus.term.where) and len(ours) == len(theirs):
            yield focus.counts(f"its amount differs under {name}", build.or_(*map(build.unlike, ours, theirs)))
