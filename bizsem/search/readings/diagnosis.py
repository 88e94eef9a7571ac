"""The reading that a refuted query does follow, which the report gives as "behaves like".

A reading is named if the query is proved to follow it on ledgers of any size, or else if it does on the whole suite.
Most wrong queries fit no reading even on the opening ledgers, and need neither.
"""

from __future__ import annotations

from collections.abc import Sequence

from bizsem.base.diagnostics import UsageError
from bizsem.evidence.trials import Candidate, Trial
from bizsem.ir.definition import Definition
from bizsem.ir.ledger import row_count
from bizsem.ir.policy import Revision, Settings
from bizsem.search import settings as readings
from bizsem.search.judge import Depth
from bizsem.search.ledgers.roles import Roles
from bizsem.search.ledgers.stock import Stock
from bizsem.search.readings.fitting import ReadingSearch, at_its_boundaries

_MOST_DIAGNOSES = 6  # readings that are tried at their own boundaries


class Diagnosis:
    """`trials` are those of the judge. It adds those that it runs itself."""

    def __init__(
        self, candidate: Candidate, revisions: Sequence[Revision], stock: Stock, trials: Sequence[Trial]
    ) -> None:
        self._candidate, self._definition = candidate, candidate.definition
        self._search = ReadingSearch(candidate, revisions)
        self._stock = stock
        self.trials = list(trials)

    def reading(self, witness: Trial, depth: Depth) -> Settings | None:
        """The nearest. Raises CutShort."""
        if not self._definition.metric.choices:
            return None
        if self._stock.opening:
            settings = self._nearest([witness])
            if settings is None or (depth.bound and self._is_proved(settings, depth)):
                return settings
        if not self.try_the_suite():
            return None
        misfits: list[Trial] = []
        for _ in range(_MOST_DIAGNOSES):
            settings = self._nearest([witness], misfits)
            if settings is None or _is_within_the_suite(self._definition, settings):
                return settings
            more = list(self._search.misfits(settings, self._at_its_boundaries(settings)))
            if not more:
                return settings
            misfits = [*more, *misfits]
        return None

    def try_the_suite(self) -> bool:
        """On the ledgers that the judge did not get to. False if a time-out keeps some of them untried."""
        tried = {id(trial.ledger) for trial in self.trials}
        ledgers, expected = self._stock.suite.ledgers, self._stock.expected
        left = [at for at, ledger in enumerate(ledgers) if id(ledger) not in tried]
        trials = self._candidate.screen([ledgers[at] for at in left], [expected[at] for at in left])
        self.trials += trials
        return len(trials) == len(left)

    def _nearest(self, witnesses: Sequence[Trial], misfits: Sequence[Trial] = ()) -> Settings | None:
        by_size = sorted([*witnesses, *self.trials], key=lambda trial: (not trial.differs, row_count(trial.ledger)))
        return self._search.nearest(self._definition.settings, [*misfits, *by_size])

    def _at_its_boundaries(self, settings: Settings) -> list[Trial]:
        from bizsem.search.ledgers.finding import Finder

        finder = Finder(Roles(self._definition.under(settings)), self._stock.suite.coverage.scale)
        return at_its_boundaries(self._candidate, settings, finder)

    def _is_proved(self, settings: Settings, depth: Depth) -> bool:
        from bizsem.search.proof.any_size import provers

        try:
            reading = self._definition.under(settings)
        except UsageError:
            return False
        return provers.follows(self._candidate, Roles(reading), self.trials, depth)


def _is_within_the_suite(definition: Definition, settings: Settings) -> bool:
    """The suite is built around one reading. It says little of one that is several steps away, or counts other rows."""
    moved = readings.changes(definition.settings, settings)
    for name, value in moved.items():
        was = definition.settings.get(name)
        shares_no_member = isinstance(value, tuple) and isinstance(was, tuple) and set(value).isdisjoint(was)
        if definition.metric.choices[name].domain or shares_no_member:
            return False
    return len(moved) <= 1
