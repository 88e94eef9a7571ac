"""Which other reading of the metric a refuted query follows, if any."""

from __future__ import annotations

from collections.abc import Sequence

from bizsem.evidence.trials import Candidate, Trial
from bizsem.ir.definition import Definition
from bizsem.ir.policy import Revision, Settings
from bizsem.search import settings as readings
from bizsem.search.ledgers.roles import Roles
from bizsem.search.readings.fitting import ReadingSearch

_MOST_CANDIDATES = 6


def other_reading(
    candidate: Candidate, trials: Sequence[Trial], revisions: Sequence[Revision], scale: int
) -> Settings | None:
    """The nearest reading that the query agrees with in every trial. Put small refuting trials first."""
    definition, search = candidate.definition, ReadingSearch(candidate, revisions)
    for _ in range(_MOST_CANDIDATES):
        settings = search.nearest(definition.settings, trials)
        if settings is None or _is_within_the_suite(definition, settings):
            return settings
        misfits = list(search.misfits(settings, at_its_boundaries(candidate, settings, scale)))
        if not misfits:
            return settings
        trials = [*misfits, *trials]
    return None


def _is_within_the_suite(definition: Definition, settings: Settings) -> bool:
    """The suite is built around one reading. It says little of one that is several steps away, or counts other rows."""
    moved = readings.changes(definition.settings, settings)
    for name, value in moved.items():
        was = definition.settings.get(name)
        shares_no_member = isinstance(value, tuple) and isinstance(was, tuple) and set(value).isdisjoint(was)
        if definition.metric.choices[name].domain or shares_no_member:
            return False
    return len(moved) <= 1


def at_its_boundaries(candidate: Candidate, settings: Settings, scale: int) -> list[Trial]:
    """Trials on and beside each of a reading's own tests, without which 30 cannot be told from 100."""
    from bizsem.search.ledgers.fulfilment import fulfil
    from bizsem.search.ledgers.obligations import boundaries
    from bizsem.search.ledgers.obligations.focus import focuses

    reading = candidate.definition.under(settings)
    roles = Roles(reading)
    obligations = [each for focus in focuses(reading) for each in boundaries.obligations(focus, roles)]
    return candidate.screen([ledger for _, ledger in fulfil(roles, scale, obligations, [], lambda *_: None).built])
