"""The other readings of a metric: what its choices could have been.

They are listed nearest first, with no solver. Listing is capped, so finding none does not show that there is none.
"""

from __future__ import annotations

import math
from collections.abc import Container, Iterable, Iterator, Sequence
from datetime import date, datetime, time
from fractions import Fraction
from itertools import combinations, islice, product

from bizsem.base.values import Value, exact
from bizsem.ir.definition import Definition
from bizsem.ir.evaluate import broken_requirements
from bizsem.ir.nodes import Setting
from bizsem.ir.policy import Choice, Metric, Settings
from bizsem.ir.sum_of_terms import unsettled
from bizsem.ir.types import Kind, type_of

_MOST_SUBSETS = 300
_MOST_COMPANIONS = 2000


def is_valid(metric: Metric, settings: Settings) -> bool:
    return not broken_requirements(metric, settings) and not unsettled(metric, settings)


def changes(old: Settings, new: Settings) -> dict[str, Setting]:
    return {name: value for name, value in new.items() if old.get(name) != value}


def is_continuous(choice: Choice) -> bool:
    """Whether it has too many values to list."""
    return choice.type.values is None and choice.type.kind != Kind.BOOL


def count(metric: Metric) -> float:
    """Of all combinations, allowed or not."""

    def values(choice: Choice) -> float:
        if is_continuous(choice):
            return math.inf
        listed = len(choice.type.values or (True, False))
        if choice.is_set:
            return 2.0 ** min(listed, 64) - 1
        return listed

    return math.prod(map(values, metric.choices.values()))


def trimmed(metric: Metric, settings: Settings, kept: Container[str]) -> Settings:
    """Without the choices that the others leave unread."""
    for name in [name for name in settings if name not in kept]:
        rest = {other: value for other, value in settings.items() if other != name}
        if is_valid(metric, rest):
            settings = rest
    return settings


def fitting(choice: Choice, values: Iterable[Value]) -> list[Value]:
    """Those that a parameter can take."""
    assert choice.domain is not None
    if choice.type.kind == Kind.TIMESTAMP:
        values = (datetime.combine(value, time.min) if type(value) is date else value for value in values)
    return list(dict.fromkeys(v for v in values if type_of(v).kind == choice.type.kind and choice.domain.admits(v)))


def alternatives(choice: Choice, current: Setting, hints: Iterable[Value] = (), toggles: int = 1) -> list[Setting]:
    """Nearest first. A set gains or loses up to `toggles` members; a parameter moves a step, or takes a hint."""
    values = choice.type.values
    if choice.is_set:
        members = set(current) if isinstance(current, tuple) else set()
        flips = (set(each) for size in range(1, toggles + 1) for each in combinations(values or (), size))
        subsets = (tuple(v for v in values or () if v in members ^ flip) for flip in islice(flips, _MOST_SUBSETS))
        return [subset for subset in subsets if subset]
    if not is_continuous(choice):
        return [value for value in values or (True, False) if value != current]
    return [value for value in fitting(choice, [*hints, *_beside(current, choice)]) if value != current]


def _beside(value: Setting, choice: Choice) -> list[Value]:
    if isinstance(value, date):
        return [*choice.type.beside(value)] if 1 < value.year < 9999 else []
    if isinstance(value, int | Fraction):
        unit = Fraction(1, 10 ** (choice.type.scale or 0))
        return [exact(value - unit), exact(value + unit)]
    return []


def by_distance(
    metric: Metric, base: Settings, names: Sequence[str], hints: Sequence[Value], toggles: int
) -> Iterator[Settings]:
    """The base, then the readings that change one of these choices, then two, and so on. Not all are valid."""
    options = {name: alternatives(metric.choices[name], base.get(name), hints, toggles) for name in names}
    for size in range(len(names) + 1):
        for chosen in combinations(names, size):
            for values in product(*(options[name] for name in chosen)):
                yield {**base, **dict(zip(chosen, values, strict=True))}


def nearest_valid(metric: Metric, base: Settings, name: str, value: Setting, hints: Sequence[Value]) -> Settings | None:
    """The reading with this one change, and as few others as the metric's requirements force."""
    others = [other for other in metric.choices if other != name]
    candidates = islice(by_distance(metric, {**base, name: value}, others, hints, 1), _MOST_COMPANIONS)
    return next((settings for settings in candidates if is_valid(metric, settings)), None)


def neighbours(definition: Definition, usual_day: date) -> Iterator[tuple[str, Settings]]:
    """The replaced revision, and each other value of each choice."""
    metric, settings = definition.metric, definition.settings
    replaced = definition.revision.replaces if definition.revision else None
    if replaced:  # it may be older than some of the choices
        yield "the replaced revision", {**settings, **replaced.settings}
    for name, choice in metric.choices.items():
        for value in alternatives(choice, settings.get(name)):
            if found := nearest_valid(metric, settings, name, value, (usual_day, 100)):
                yield f"{name} = {choice.spell(value)}", found
