"""The readings that generated families are made of."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date, datetime, time
from fractions import Fraction
from itertools import chain, combinations, islice, product

from bizsem.base.diagnostics import UsageError, usage_error
from bizsem.base.values import DAY, Value
from bizsem.ir.nodes import Setting
from bizsem.ir.policy import Choice, Metric, Policy, Request, Settings
from bizsem.ir.sum_of_terms import define
from bizsem.search import settings as readings

_MOST_TRIED = 5000
_MOST_KEPT = 300
_MOST_TOGGLES = 4


def valid_readings(policy: Policy, metric: Metric, request: Request) -> list[Settings]:
    """The policy's last revision, then the nearest others. Each sets every choice, and no two compute alike."""
    revisions = [revision.settings for revision in policy.revisions if revision.metric == metric.name]
    values = {name: _values(choice, revisions, request) for name, choice in metric.choices.items()}
    settled = revisions[-1] if revisions else {}
    free = ([settled[name]] if name in settled else values[name] for name in values)
    every = (dict(zip(values, each, strict=True)) for each in islice(product(*free), _MOST_TRIED))
    if (first := next((each for each in every if readings.is_valid(metric, each)), None)) is None:
        raise usage_error(f"found no valid reading of {metric.name}", "give the policy a revision to start from")
    distinct: dict[object, Settings] = {}
    refusals = []
    for settings in islice(_by_distance(first, values), _MOST_TRIED):
        if len(distinct) < _MOST_KEPT and readings.is_valid(metric, settings):
            try:
                distinct.setdefault(define(policy.schema, metric, None, settings, request).expressions, settings)
            except UsageError as refusal:  # that reading cannot answer this request
                refusals.append(refusal)
    if not distinct:
        raise refusals[0]
    return list(distinct.values())


def _by_distance(first: Settings, values: dict[str, list[Setting]]) -> Iterator[Settings]:
    others = {name: [value for value in values[name] if value != first[name]] for name in values}
    for names in chain.from_iterable(combinations(values, size) for size in range(len(values) + 1)):
        for chosen in product(*(others[name] for name in names)):
            yield {**first, **dict(zip(names, chosen, strict=True))}


def _values(choice: Choice, revisions: list[Settings], request: Request) -> list[Setting]:
    used = [settings[choice.name] for settings in reversed(revisions) if choice.name in settings]
    hints = [*_days(request), 100, 1000, *(2 * each for each in used if isinstance(each, int | Fraction))]
    found = readings.alternatives(choice, used[0] if used and choice.is_set else None, hints, _MOST_TOGGLES)
    ends = choice.domain.declared or () if choice.domain and not found else ()
    return list(dict.fromkeys([*used, *found, *ends]))


def _days(request: Request) -> list[Value]:
    """A date parameter shows only if it falls in or near the period."""
    start, end = (request.period.start, request.period.end) if request.period else (date(2025, 7, 1), date(2026, 7, 1))
    days = [start + (end - start) // 2, start, end, end - DAY]
    return [*days, *(datetime.combine(day, time.min) for day in days)]
