"""Rounds of drawn ledgers. Later rounds vary the ledgers on which the standard said something."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from bizsem.evidence.trials import Tried
from bizsem.ir.evaluate import is_legal
from bizsem.ir.ledger import Ledger, row_count
from bizsem.ir.schema import Schema
from bizsem.search.judge import Round
from bizsem.search.ledgers.drawn.drawing import Drawer
from bizsem.search.ledgers.drawn.mutation import Mutator
from bizsem.search.ledgers.drawn.sweeps import Sweep
from bizsem.search.ledgers.extremes import at_range_ends

_FEW_INFORMATIVE = 15
_MOST_ROWS_VARIED = 150
_STARTS = 4


class Drawing:
    """The drawer may know only some tables of `schema`; the others stay empty. A round has about `size` ledgers."""

    def __init__(self, drawer: Drawer, schema: Schema, size: int) -> None:
        self.drawer = drawer
        self._mutator = Mutator(drawer)
        self._schema = schema
        self._size = size
        self._empty: Ledger = {name: list(table.fixed_rows or ()) for name, table in schema.tables.items()}
        self._tried: set[str] = set()

    def rounds(self, trials: Sequence[Tried]) -> Iterator[Round]:
        yield from self.first_rounds(trials)
        yield from self.later_rounds(trials)
        yield from self.sweeps(trials)

    def first_rounds(self, trials: Sequence[Tried], head: int = 0) -> Iterator[Round]:
        """The first `head` ledgers are offered before the rest are drawn. The ledgers are the same either way."""
        ledgers = [self._empty] if is_legal(self._schema, self._empty) else []
        if head:
            yield self.untried([*ledgers, *self._drawn(head, 3)])
        yield self.untried([*ledgers, *self._drawn(self._size * 2 // 3 - head, 3)])
        informative = self.informative(trials)
        largest = at_range_ends(self.drawer.schema, self.drawer.value_pool.read, informative)
        yield self.untried([*self._drawn(self._size // 2, 6), *self._mutants(informative, self._size), *largest])

    def built_on(self, leads: Sequence[Ledger]) -> Round:
        """Ledgers that hold the rows of one that was made for other queries. What it lacks is drawn."""
        ledgers = []
        for number in range(max(self._size // 3, len(leads))):
            is_bare = number < len(leads)
            self.drawer.vary_distribution(1 if is_bare else None)
            ledgers.append(self.drawer.around(leads[number % len(leads)], 0 if is_bare else 2))
        return self.untried(each for each in ledgers if each is not None)

    def later_rounds(self, trials: Sequence[Tried], seeds: Iterable[Ledger] = ()) -> Iterator[Round]:
        """`seeds` are asked for only if chance has seldom made the standard say anything."""
        if len(self.informative(trials)) < _FEW_INFORMATIVE:
            yield self.untried([*seeds, *self._drawn(self._size, 2, pass_rate=1)])
            latest = [self._own_tables(each.ledger) for each in trials[-self._size - 3 :]]
            yield self.untried(self._mutants(self.informative(trials) or latest, self._size))
        smallest = sorted(self.informative(trials), key=row_count)[:_STARTS]
        neighbours = (islice(self._mutator.neighbours(ledger), self._size) for ledger in smallest)
        near = islice((each for found in neighbours for each in found if each), self._size)
        yield self.untried([*near, *self._mutants(self.informative(trials), self._size)])

    def sweeps(self, trials: Sequence[Tried]) -> Iterator[Round]:
        return map(self.untried, Sweep(self.drawer, self._size).rounds(trials))

    def whole(self, ledger: Ledger) -> Ledger:
        """With the tables that the drawer does not know."""
        return {**self._empty, **ledger}

    def untried(self, ledgers: Iterable[Ledger]) -> Round:
        fresh = {text: each for each in ledgers if (text := repr(each)) not in self._tried}
        self._tried.update(fresh)
        if self.drawer.schema is self._schema:
            return Round(list(fresh.values()))
        whole = map(self.whole, fresh.values())
        return Round([each for each in whole if is_legal(self._schema, each)])

    def _own_tables(self, ledger: Ledger) -> Ledger:
        return {name: ledger[name] for name in self.drawer.schema.tables}

    def _drawn(self, count: int, most_rows: int, pass_rate: float | None = None) -> list[Ledger]:
        ledgers = []
        for _ in range(count):
            self.drawer.vary_distribution(pass_rate)
            ledgers.append(self.drawer.ledger(most_rows))
        return [each for each in ledgers if each is not None]

    def informative(self, trials: Sequence[Tried]) -> list[Ledger]:
        """Small ledgers on which the standard said something: a few for each answer, so that rare ones count."""
        by_answer: dict[str, list[Ledger]] = {}
        for trial in trials:
            if (answer := trial.informative_answer) and row_count(trial.ledger) <= _MOST_ROWS_VARIED:
                by_answer.setdefault(answer, []).append(trial.ledger)
        return [self._own_tables(ledger) for alike in by_answer.values() for ledger in alike[:_FEW_INFORMATIVE]]

    def _mutants(self, ledgers: Sequence[Ledger], count: int) -> list[Ledger]:
        """The greater a ledger, the fewer of its mutants are made."""
        pick = self.drawer.pick
        mutants: list[Ledger | None] = []
        rows = 0
        while ledgers and len(mutants) < count and rows < 25 * count:
            parent = min(pick.choices(ledgers, k=2), key=row_count)
            mutants.append(self._mutator.mutant(parent))
            rows += row_count(parent)
        return [each for each in mutants if each is not None]
