"""A small legal ledger for a goal: drafted if that works, which takes about a millisecond, and else by the solver."""

from __future__ import annotations

from functools import cached_property

from bizsem.ir.ledger import Ledger
from bizsem.ir.nodes import Expr
from bizsem.search.ledgers.consistency import least_scale
from bizsem.search.ledgers.drafting import Drafter
from bizsem.search.ledgers.roles import Roles
from bizsem.search.ledgers.synthesis import Synthesizer
from bizsem.smt.solver import Answer


class Finder:
    """Without a `scale`, it works one out when it first needs the solver. That may raise PolicyError.

    More `drafts` for each goal are worth it where few goals are impossible.
    """

    def __init__(self, roles: Roles, scale: int | None = None, drafts: int = 1) -> None:
        self._roles, self._scale, self._drafts = roles, scale, drafts
        self._drafter = Drafter(roles)

    @cached_property
    def scale(self) -> int:
        return self._scale or least_scale(self._roles)

    @cached_property
    def _synthesizer(self) -> Synthesizer:
        return Synthesizer(self._roles, self.scale)

    def find(self, goal: Expr, seed: str, rows: int = 1) -> Ledger | Answer:
        """`rows` is how many rows of one table the goal asks for."""
        drafted = (self._drafter.meeting(goal, seed + "'" * at, has_nulls=True) for at in range(self._drafts))
        return next(filter(None, drafted), None) or self._synthesizer.find(goal, seed, rows)
