"""Ledgers that are asked about many goals. A goal about one table's rows is tried only on those that have some."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from bizsem.ir import build
from bizsem.ir.evaluate import Evaluation
from bizsem.ir.ledger import Ledger
from bizsem.ir.nodes import Aggregate, Expr, Fold, Op, Scan


class Shelf:
    def __init__(self, ledgers: Iterable[Ledger]) -> None:
        self.ledgers: list[Ledger] = []
        self._runs: list[Evaluation] = []
        self._filling: dict[str, list[int]] = {}
        for ledger in ledgers:
            self.add(ledger)

    def add(self, ledger: Ledger) -> None:
        for name in (name for name, rows in ledger.items() if rows):
            self._filling.setdefault(name, []).append(len(self.ledgers))
        self.ledgers.append(ledger)
        self._runs.append(Evaluation(ledger))

    def meets(self, at: int, goal: Expr) -> bool:
        return self._runs[at].holds(goal)

    def meeting(self, goal: Expr) -> Iterator[int]:
        """The positions of those on which it is true, in order."""
        match build.operands(goal, Op.AND)[0]:
            case Aggregate(fold=Fold.EXISTS, rows=rows) if isinstance(rows.source, Scan):
                positions: Iterable[int] = self._filling.get(rows.source.table, ())
            case _:
                positions = range(len(self.ledgers))
        return (at for at in positions if self.meets(at, goal))
