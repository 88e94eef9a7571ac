"""Many goals on one ledger. Most ask for a row that passes some tests, and they share nearly all of those tests.

The answer is that of evaluating each goal alone. Goals must read no row variable or parameter that they do not bind.
"""

from __future__ import annotations

from collections.abc import Sequence

from bizsem.ir import build
from bizsem.ir.evaluate.interpreter import Evaluation
from bizsem.ir.ledger import Ledger
from bizsem.ir.nodes import Aggregate, Expr, Fold, Op, Scan, Var

_Test = tuple[str, Var, Expr]  # a table, the variable for its row, and a condition


class GoalSet:
    """Runs each test at most once a row."""

    def __init__(self, goals: Sequence[Expr]) -> None:
        numbers: dict[_Test, int] = {}
        self._goals: list[tuple[Expr, list[int]]] = []
        for goal in goals:
            tests = [numbers.setdefault(test, len(numbers)) for test in _tests_of(goal)]
            self._goals.append((goal, tests))
        self._tests = list(numbers)

    def met(self, ledger: Ledger) -> set[int]:
        """The places of the goals that hold."""
        run = Evaluation(ledger)
        # Sets of rows, as bits: for each test, those known to pass it, and those not known to fail it.
        passed = [0] * len(self._tests)
        possible = [(1 << len(ledger[table])) - 1 for table, _, _ in self._tests]

        def passes(tests: list[int], at: int) -> bool:
            for test in tests:
                if not passed[test] >> at & 1:
                    table, var, condition = self._tests[test]
                    run.bound[var] = ledger[table][at]
                    if not run.holds(condition):
                        possible[test] ^= 1 << at
                        return False
                    passed[test] |= 1 << at
            return True

        def has_row(tests: list[int]) -> bool:
            rows = -1  # all bits
            for test in tests:
                rows &= possible[test]
            while rows:
                last = rows.bit_length() - 1
                if passes(tests, last):
                    return True
                rows ^= 1 << last
            return False

        def holds(goal: Expr, tests: list[int]) -> bool:
            return has_row(tests) if tests else run.holds(goal)

        return {at for at, (goal, tests) in enumerate(self._goals) if holds(goal, tests)}


def _tests_of(goal: Expr) -> list[_Test]:
    """Empty unless the goal is "some row of a table passes these"."""
    match goal:
        case Aggregate(fold=Fold.EXISTS, body=(), rows=rows) if isinstance(rows.source, Scan):
            return [(rows.source.table, rows.var, each) for each in build.operands(rows.where, Op.AND)]
    return []
