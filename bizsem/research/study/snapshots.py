"""Have the solver tell a family's revisions apart, and build its snapshot."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product

from bizsem.ir import build
from bizsem.ir.definition import Definition, differs
from bizsem.ir.ledger import Ledger
from bizsem.ir.nodes import Expr
from bizsem.research.study.families import SEPARATING, Family
from bizsem.search.ledgers.consistency import least_scale
from bizsem.search.ledgers.obligations.focus import focuses
from bizsem.search.ledgers.roles import Roles
from bizsem.search.ledgers.suite import merge_densely
from bizsem.search.ledgers.synthesis import Synthesizer
from bizsem.smt.solver import Answer

_TRIES = 3
_MORE_PIECES = 2


class Search:
    """Raises PolicyError if the rules contradict each other."""

    def __init__(self, family: Family, seed: int = 0) -> None:
        self._family, self._seed, roles = family, seed, Roles(family.new, also=family.old)
        self.scale = max(least_scale(roles), least_scale(Roles(family.old)))
        self._synthesizer, self._differ = Synthesizer(roles, self.scale), differs(family.old, family.new)

    def _find(self, goal: Expr, label: object) -> Ledger | Answer:
        return self._synthesizer.find(goal, f"{self._seed} {self._family.name} {label}", self.scale)

    @cached_property
    def separating(self) -> Ledger | Answer:
        """The solver may give up on totals of quotients, so any ledger in which rows count is worth a look."""
        found = self._find(self._differ, "separating")
        if found is not Answer.UNKNOWN:
            return found
        goals = product(self._family.old.counting + self._family.new.counting, range(_TRIES))
        ledgers = (self._find(goal, attempt) for goal, attempt in goals)
        return next((one for one in ledgers if not isinstance(one, Answer) and self._family.separates(one)), found)

    def inseparable(self) -> str | None:
        """Why the revisions cannot be told apart, if they cannot."""
        if self.separating is Answer.UNSAT:
            return f"no legal ledger of up to {self.scale + 1} rows a table tells the revisions apart"
        return (
            "the search for a ledger that tells the revisions apart gave up"
            if self.separating is Answer.UNKNOWN
            else None
        )

    def snapshot(self) -> Ledger | None:
        """As much like a month's books as the declaration allows: each term counts, and some rows do not."""
        family = self._family
        as_declared = self._differ if family.declared == SEPARATING else build.not_(self._differ)
        old, new = family.old.counting, family.new.counting
        full, least = build.and_(*old, *new), build.and_(build.or_(*old), build.or_(*new))
        goals = [build.and_(as_declared, full), build.and_(as_declared, least), full, least]
        for goal, attempt in product(goals, range(_TRIES)):
            found = self._find(goal, attempt)
            if not isinstance(found, Answer) and not family.misfit(found):
                uncounted = (build.and_(as_declared, each) for each in _uncounted(family.new))
                return self._grown(found, [*[goal] * _MORE_PIECES, *uncounted])
        return None

    def _grown(self, ledger: Ledger, goals: Sequence[Expr]) -> Ledger:
        for number, goal in enumerate(goals):
            if not isinstance(piece := self._find(goal, f"piece {number}"), Answer):
                merged, _ = merge_densely(self._family.schema, [ledger, piece])
                ledger = merged[0] if merged and not self._family.misfit(merged[0]) else ledger
        return ledger


def _uncounted(definition: Definition) -> Iterator[Expr]:
    for focus in focuses(definition)[:1]:
        if focus.conditions:
            yield focus.some("", build.is_not_true(focus.term.where)).goal
