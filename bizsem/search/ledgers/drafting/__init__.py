"""Build a small legal ledger without the solver: draw believable rows, and mend what a goal or a rule objects to.

Each step edits one cell or adds one row. The steps are guesses, and there are only so many, so a goal that can be met
may be missed. But a ledger is given only once the evaluator finds the goal true and no rule broken, and each of its
cells is one that its column admits. The same seed and calls give the same ledger.
"""

from __future__ import annotations

from functools import cached_property

from bizsem.ir import build
from bizsem.ir.evaluate import Evaluation
from bizsem.ir.ledger import Ledger, row_count
from bizsem.ir.nodes import Expr
from bizsem.search.ledgers.drafting.draft import Draft, RuleIndex
from bizsem.search.ledgers.drafting.steps import NewRow, Steps
from bizsem.search.ledgers.drafting.values import TellingValues
from bizsem.search.ledgers.roles import Roles

__all__ = ["Draft", "Drafter"]

_STEPS, _STEPS_A_ROW = 12, 3


class Drafter:
    def __init__(self, roles: Roles) -> None:
        self.roles = roles
        self.values = TellingValues(roles)
        self._rules = RuleIndex(roles.schema)

    @cached_property
    def emptiest(self) -> Ledger | None:
        """With only the rows that the rules demand."""
        schema = self.roles.schema
        draft = self.draft({name: table.fixed_rows or () for name, table in schema.tables.items()}, "")
        draft.doubt_every_rule()
        return self.settled(draft)

    def draft(self, start: Ledger, seed: str, has_nulls: bool = False) -> Draft:
        """`start` must be legal. With `has_nulls`, some of the cells that are drawn are NULL."""
        return Draft(self.roles, self._rules, start, seed, has_nulls)

    def meeting(self, goal: Expr, seed: str, has_nulls: bool = False) -> Ledger | None:
        return self.emptiest and self.settled(self.draft(self.emptiest, seed, has_nulls), goal)

    def settled(self, draft: Draft, goal: Expr = build.TRUE) -> Ledger | None:
        """The draft's own rows, once they are legal and meet the goal."""
        steps, taken = Steps(draft, self.values), 0
        while taken <= _STEPS + _STEPS_A_ROW * row_count(draft.rows):
            taken += 1
            run = Evaluation(draft.rows)
            is_met = run.holds(goal)
            unmet = draft.broken_rule(run) if is_met else goal
            if unmet is None:
                return draft.rows
            step = steps.best(run, unmet, is_a_rule=is_met)
            if step is None:
                break
            if isinstance(step, NewRow):
                draft.add(*step)
            else:
                draft.edit(step)
        return None
