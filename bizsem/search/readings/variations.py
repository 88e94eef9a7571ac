"""More legal ledgers to try a query on. Those on which it counts something say most of the reading nearest to it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice, product

from bizsem.base.values import Value
from bizsem.ir import build
from bizsem.ir.definition import Definition, differs
from bizsem.ir.evaluate import is_legal
from bizsem.ir.ledger import Ledger
from bizsem.ir.nodes import Expr
from bizsem.ir.policy import Settings
from bizsem.ir.types import Kind
from bizsem.search.ledgers import repair
from bizsem.search.ledgers.obligations.focus import focuses
from bizsem.search.ledgers.roles import Roles
from bizsem.search.ledgers.sampling import Between, Sampler
from bizsem.search.readings.completion import Readings
from bizsem.search.readings.sample import Distinguisher
from bizsem.search.settings import fitting, is_continuous

_MOST_HINTS = 3
_MOST_ISOLATED = 2
_MOST_VARIED = 6
_MOST_VARIATIONS = 60  # of one ledger


def well_filled(readings: Readings, distinguisher: Distinguisher) -> list[Ledger]:
    """For each option, a row that counts and lacks none of the rows that it refers to, as inner joins need."""
    wholes = filter(None, map(readings.completed, readings.single_answers()))
    goals = (goal for whole in wholes for goal in _counting_well_filled(readings.definition(whole, ())))
    return list(
        filter(None, (distinguisher.meeting(goal, f"filled {at}") for at, goal in enumerate(dict.fromkeys(goals))))
    )


def _counting_well_filled(definition: Definition) -> Iterator[Expr]:
    for focus in focuses(definition):
        yield focus.counts("", *(build.not_(build.is_null(row)) for row in focus.context)).goal


def at_hinted_thresholds(
    readings: Readings, distinguisher: Distinguisher, settings: Settings, hints: Sequence[Value]
) -> Iterator[Ledger]:
    """Well-filled ledgers on which it matters whether a parameter has its own value or one that the query names."""
    own = readings.definition(settings, ())
    for name, choice in readings.metric.choices.items():
        hinted = fitting(choice, hints) if is_continuous(choice) else []
        others = [each for each in hinted if each != settings.get(name)]
        for value in others[:_MOST_HINTS]:
            rival = readings.definition({**settings, name: value}, ())
            counts = build.or_(*_counting_well_filled(own), *_counting_well_filled(rival))
            if ledger := distinguisher.meeting(build.and_(counts, differs(own, rival)), f"{name} {value}"):
                yield ledger


def one_amount_each(roles: Roles, ledgers: Sequence[Ledger]) -> list[Ledger]:
    """With every amount but one at zero, an answer shows what the query does with that one."""
    amounts = [id_ for id_ in roles.read if id_ in roles.sums and roles.column(id_).admits(0)]
    amounts = [id_ for id_ in amounts if roles.schema.tables[id_[0]].fixed_rows is None]
    found = []
    for ledger, kept in product(ledgers[:_MOST_ISOLATED], amounts if len(amounts) > 1 else ()):
        zeros = {
            (name, at, cell): 0 for name, cell in amounts for at in range(len(ledger[name])) if (name, cell) != kept
        }
        found.append(repair.with_cells(ledger, zeros))
    return [ledger for ledger in found if is_legal(roles.schema, ledger)]


def with_other_amounts(roles: Roles, ledgers: Sequence[Ledger]) -> Iterator[Ledger]:
    """Legal ledgers with amounts from all over their ranges, where a floor or a cap may hide the believable ones."""
    sampler = Sampler(roles, "other amounts")
    amounts = [id_ for id_ in roles.read if id_ in roles.amounts and roles.column(id_).range]
    amounts = [id_ for id_ in amounts if roles.schema.tables[id_[0]].fixed_rows is None]
    for ledger in ledgers if amounts else ():
        drawn = {
            (name, at, cell): value
            for name, cell in amounts
            for at in range(len(ledger[name]))
            if roles.column((name, cell)).admits(value := sampler.any_in_range(roles.column((name, cell))))
        }
        if repaired := repair.by_editing(roles.schema, repair.with_cells(ledger, drawn), set()):
            yield repaired


def variations(roles: Roles, ledgers: Sequence[Ledger]) -> list[Ledger]:
    """Legal ledgers that differ from these in one cell, and in whatever the rules then demand."""
    spread = ledgers[:: -(-len(ledgers) // _MOST_VARIED) or 1]
    return [each for at, ledger in enumerate(spread) for each in islice(_varied(roles, ledger, at), _MOST_VARIATIONS)]


def _varied(roles: Roles, ledger: Ledger, seed: int) -> Iterator[Ledger]:
    sampler = Sampler(roles, f"variation {seed}")
    for name, cell in roles.read:
        table = roles.schema.tables[name]
        if (name, cell) in roles.matched or table.fixed_rows is not None or cell in table.key:
            continue
        column = table.columns[cell]
        ends = column.declared if column.declared and column.type.kind == Kind.NUMBER else ()
        for at, row in enumerate(ledger[name]):
            for value in (*ends, *sampler.preferences(table, column)):
                if isinstance(value, Between) or value == row[cell]:
                    continue
                edited = repair.with_cells(ledger, {(name, at, cell): value})
                if repaired := repair.by_editing(roles.schema, edited, {(name, at, cell)}):
                    yield repaired
