"""Rounds of ledgers for one pair. Later rounds vary the ledgers on which the gold query said something."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from bizsem.evidence.pairs import Pair, PairTrial
from bizsem.ir.evaluate import is_legal
from bizsem.ir.ledger import Ledger, row_count
from bizsem.search.ledgers.drawn.drawing import Drawer
from bizsem.search.ledgers.drawn.mutation import Mutator

MOST_ALIKE_ROWS = 120
_ROUND = 150
_FEW_PLAIN = 15
_STARTS = 4
_MOST_SIZES = 3


class Search:
    def __init__(self, pair: Pair, drawer: Drawer, seeds: Callable[[], Iterable[Ledger]]) -> None:
        self._pair, self._drawer, self._mutator, self._seeds = pair, drawer, Mutator(drawer), seeds
        limits = sorted({n for each in pair.contestants for n in each.query.facts.row_limits})
        windows = [o.offset + (o.limit or 0) for each in pair.contestants if (o := each.ordering) and o.offset]
        self._sizes = sorted({n for n in (*limits, *windows) if 2 <= n <= MOST_ALIKE_ROWS})[-_MOST_SIZES:]
        self._tried: set[str] = set()
        self.beyond_reach = [n for n in limits if n > MOST_ALIKE_ROWS]

    def untried(self, ledgers: Sequence[Ledger]) -> list[Ledger]:
        fresh = {text: each for each in ledgers if (text := repr(each)) not in self._tried}
        self._tried.update(fresh)
        return list(fresh.values())

    def rounds(self, trials: Sequence[PairTrial]) -> Iterator[list[Ledger]]:
        """The caller adds each round's trials to `trials` before it asks for the next."""
        empty = {name: list(table.fixed_rows or ()) for name, table in self._drawer.schema.tables.items()}
        yield [*([empty] if is_legal(self._drawer.schema, empty) else []), *self._drawn(_ROUND * 2 // 3, 3)]
        yield self._drawn(_ROUND // 2, 6) + self._mutants(self._plain(trials), _ROUND)
        yield self._grown(trials)
        if len(self._plain(trials)) < _FEW_PLAIN:
            yield list(self._seeds()) + self._drawn(_ROUND, 2, keenness=1)
            yield self._mutants(self._plain(trials) or [each.ledger for each in trials[-_ROUND - 3 :]], _ROUND)
        smallest = sorted(self._plain(trials), key=row_count)[:_STARTS]
        near = (each for ledger in smallest for each in islice(self._mutator.neighbours(ledger), _ROUND) if each)
        yield list(islice(near, _ROUND)) + self._mutants(self._plain(trials), _ROUND)

    def _drawn(self, count: int, most_rows: int, keenness: float | None = None) -> list[Ledger]:
        ledgers = []
        for _ in range(count):
            self._drawer.set_mood(keenness)
            ledgers.append(self._drawer.ledger(most_rows))
        return [each for each in ledgers if each is not None]

    @staticmethod
    def _plain(trials: Sequence[PairTrial]) -> list[Ledger]:
        """A few for each result, so that rare results are varied as often as common ones."""
        by_result: dict[str, list[Ledger]] = {}
        for trial in (each for each in trials if each.is_plain and each.expected):
            by_result.setdefault(repr(trial.expected and trial.expected.rows), []).append(trial.ledger)
        return [ledger for alike in by_result.values() for ledger in alike[:_FEW_PLAIN]]

    def _mutants(self, ledgers: Sequence[Ledger], count: int) -> list[Ledger]:
        """The greater a ledger, the fewer of its mutants are made."""
        pick, mutants, rows = self._drawer.pick, list[Ledger | None](), 0
        while ledgers and len(mutants) < count and rows < 25 * count:
            parent = min(pick.choices(ledgers, k=2), key=row_count)
            mutants.append(self._mutator.mutant(parent))
            rows += row_count(parent)
        return [each for each in mutants if each is not None]

    def _grown(self, trials: Sequence[PairTrial]) -> list[Ledger]:
        """For LIMIT 10 or COUNT(*) > 10, one row of some table becomes 10 alike, or one more."""
        drawer, plain, grown = self._drawer, sorted(self._plain(trials), key=row_count)[:20], []
        for size in self._sizes if drawer.read else ():
            for attempt in range(max(6 * len(drawer.read), min(60, 400 // size))):
                drawer.set_mood(keenness=1)
                name = drawer.read[attempt // 2 % len(drawer.read)]
                start = drawer.pick.choice(plain) if plain and attempt % 3 == 2 else self._with_one_row(name)
                if start and start[name]:
                    grown.append(self._mutator.grown(start, name, len(start[name]) - 1 + size + attempt % 2))
        return [each for each in grown if each]

    def _with_one_row(self, name: str) -> Ledger | None:
        """A rule may demand several rows of a parent, as when an origin is not its destination."""
        for most_rows in (1, 2, 3, 3):
            ledger = self._drawer.ledger(most_rows, least_rows=most_rows)
            if ledger and all(ledger[each] for each in self._drawer.read):
                return self._drawer.legal({**ledger, name: ledger[name][:1]}) or ledger
        return None
