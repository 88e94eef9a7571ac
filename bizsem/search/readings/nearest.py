"""For a query that follows no reading, the one that it agrees with on the most ledgers, as far as a climb finds it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from bizsem.evidence.trials import Trial
from bizsem.ir.ledger import row_count
from bizsem.ir.policy import Settings
from bizsem.search.readings.completion import Readings
from bizsem.search.readings.fitting import ReadingSearch
from bizsem.search.settings import alternatives, changes, fitting, is_continuous, nearest_valid
from bizsem.search.shrink.witnesses import MOST_ROWS_SIFTED

_MOST_LEAPS = 24


def best_fit(
    readings: Readings, search: ReadingSearch, trials: Sequence[Trial], start: Settings | None = None
) -> Settings:
    """From `start` it only climbs. Without one, it also leaps."""
    small = [trial for trial in trials if row_count(trial.ledger) <= MOST_ROWS_SIFTED]
    counting = list(filter(counts, small))
    known: dict[str, tuple[int, ...]] = {}  # a climb comes back to many readings

    def distance(settings: Settings) -> tuple[int, ...]:
        key = repr(sorted(settings.items()))
        known[key] = known.get(key) or measured(settings)
        return known[key]

    def measured(settings: Settings) -> tuple[int, ...]:
        # What the query counts comes first, or a reading that counts nothing would be near to many.
        misfits = list(search.misfits(settings, small))
        moved = changes(readings.usual, settings)
        unfounded = sum(name in readings.stops and value not in search.hints for name, value in moved.items())
        return sum(map(counts, misfits)), unfounded, len(misfits), len(moved)

    def exceeds(settings: Settings, most: int) -> bool:
        """In the first part of its distance. Most steps do, and a few trials show it."""
        return any(islice(search.misfits(settings, counting), most, None))

    def climbed(settings: Settings) -> Settings:
        while True:
            most = distance(settings)[0]
            steps = (each for each in _steps(readings, search, settings) if not exceeds(each, most))
            better = min([settings, *steps], key=distance)
            if better is settings:
                return settings
            settings = better

    best = climbed(start or readings.usual)
    return best if start else min(best, climbed(_leap(search, small, best)), key=distance)


def counts(trial: Trial) -> bool:
    return any(amount for _, amount in trial.answer)


def _steps(readings: Readings, search: ReadingSearch, settings: Settings) -> Iterator[Settings]:
    for name, choice in readings.metric.choices.items():
        values = fitting(choice, search.hints) if is_continuous(choice) else alternatives(choice, settings[name])
        for value in values:
            if found := nearest_valid(readings.metric, settings, name, value, search.hints):
                yield found


def _leap(search: ReadingSearch, trials: Sequence[Trial], settings: Settings) -> Settings:
    """Where several choices are wrong at once, no single step helps. This explains one more trial at a time."""
    explained: list[Trial] = []
    leaps = 0
    for trial in trials:
        if next(search.misfits(settings, [trial]), None) is None:
            explained.append(trial)
        elif (leaps := leaps + 1) <= _MOST_LEAPS and (found := search.nearest(settings, [trial, *explained])):
            settings, explained = found, [*explained, trial]
    return settings
