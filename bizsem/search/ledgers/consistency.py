"""Before trusting any search: can every table hold a row at all?

Under rules that contradict each other every query would agree, so they are an error. Only the solver's `unsat`, at
every scale tried, counts as a contradiction.
"""

from __future__ import annotations

from bizsem.base.diagnostics import Diagnostic, PolicyError
from bizsem.base.values import listed
from bizsem.ir import build
from bizsem.ir.ledger import Ledger
from bizsem.ir.nodes import Expr
from bizsem.search.ledgers.drafting import Drafter
from bizsem.search.ledgers.roles import Roles
from bizsem.search.ledgers.synthesis import LedgerSpace, sizes_at
from bizsem.smt.encoder import Encoder
from bizsem.smt.solver import Answer, Solver
from bizsem.smt.terms import Symbol
from bizsem.smt.universe import Origin, Universe

SCALES = (2, 3, 5, 8, 13)
_MOST_FOR_A_TERM = 8


def least_scale(roles: Roles) -> int:
    """The fewest slots with which each table can have a row, and each term that ever counts can count.

    Raises PolicyError if the rules leave a table no row.
    """
    tables = [name for name, table in roles.schema.tables.items() if table.fixed_rows is None]
    filled = {build.exists(build.row_of(name, "row")): name for name in tables}
    counting = roles.definition.counting
    least = SCALES[0]
    waiting = _undrafted(roles, [build.TRUE, *filled, *counting], least)  # goals that no scale so far can meet
    if not waiting:
        return least
    for scale in SCALES:
        space = LedgerSpace(roles, sizes_at(roles, scale))
        still = [goal for goal in waiting if space.check(space.encoder.holds(goal)) == Answer.UNSAT]
        if still != waiting:
            least = scale
        waiting = still
        if not waiting or (scale >= _MOST_FOR_A_TERM and set(waiting) <= set(counting)):
            return least
    raise PolicyError(_conflict(roles, filled.get(waiting[0])))


def _undrafted(roles: Roles, goals: list[Expr], scale: int) -> list[Expr]:
    """The goals that are left to the solver, because no ledger drafted for them fits the scale."""
    drafter, slots = Drafter(roles), sizes_at(roles, scale)
    tables = [name for name, table in roles.schema.tables.items() if table.fixed_rows is None]

    def fits(ledger: Ledger | None) -> bool:
        return ledger is not None and all(len(ledger[name]) <= slots[name] for name in tables)

    return [goal for goal in goals if not fits(drafter.meeting(goal, "scale"))]


def _conflict(roles: Roles, table: str | None) -> Diagnostic:
    universe = Universe(roles.schema, sizes_at(roles, SCALES[-1]), roles.years, far_days=roles.far_days)
    Encoder(universe).assume_rules()
    terms = universe.terms
    solver = Solver(terms)
    # Each rule holds only if its switch is on, so that an unsat core names rules.
    switches = {origin: terms.declare("Bool") for origin, _ in universe.assumptions if origin}
    solver.require(
        *(terms.implies(switches[origin], holds) if origin else holds for origin, holds in universe.assumptions)
    )
    subject = "no ledger at all"
    if table and solver.check(list(switches.values())) != Answer.UNSAT:
        solver.require(universe.slots[table][0].present)
        subject = f"no row in {table}"
    culprits = _fewest(solver, switches)
    names = listed(f'"{origin.name}"' for origin in culprits)
    message = f"the rules contradict each other: {names} allow" if len(culprits) > 1 else f"the rule {names} allows"
    places = [(f'"{origin.name}"', origin.span) for origin in culprits if origin.span]
    hint = f"searched ledgers of up to {SCALES[-1]} rows a table; a check that has no rows to try would pass anything"
    return Diagnostic(f"{message} {subject}", places[-1][1] if places else None, hint, tuple(places[:-1]))


def _fewest(solver: Solver, switches: dict[Origin, Symbol]) -> list[Origin]:
    """Leave each rule out in turn, and keep it only if the conflict needs it."""
    needed = dict(switches)
    for origin in reversed(switches):
        if origin in needed and solver.check([s for other, s in needed.items() if other != origin]) == Answer.UNSAT:
            conflict = set(solver.conflict())
            needed = {other: switch for other, switch in needed.items() if switch in conflict}
    return list(needed)
