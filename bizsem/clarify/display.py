"""Figures for the eye: grouped in thousands, and rounded no further than still tells them apart."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from bizsem.base.values import Number
from bizsem.clarify.points import Figure

_MOST_PLACES = 12
_SMALL_PLACES = 4


def _rounded(value: Number, places: int) -> int:
    """In units of the last place, with halves away from zero."""
    size = int(abs(value) * 10**places * 2 + 1) // 2
    return -size if value < 0 else size


@dataclass(frozen=True)
class Style:
    places: int

    @classmethod
    def fitting(cls, values: Iterable[Number | None]) -> Style:
        known = {value for value in values if value is not None}
        if all(value.denominator == 1 for value in known):
            return cls(0)
        least = _SMALL_PLACES if all(-10 < value < 10 for value in known) else 2
        telling = (at for at in range(least, _MOST_PLACES) if len({_rounded(v, at) for v in known}) == len(known))
        return cls(next(telling, _MOST_PLACES))

    def number(self, value: Number | None) -> str:
        if value is None:
            return "undefined"
        whole, part = divmod(abs(_rounded(value, self.places)), 10**self.places)
        return "−" * (value < 0) + f"{whole:,}" + (f".{part:0{self.places}}" if self.places else "")

    def change(self, value: Number | None, since: Number | None) -> str:
        """Empty if there is none."""
        if value is None or since is None or value == since:
            return ""
        return "+" * (value > since) + self.number(value - since)

    def figure(self, figure: Figure) -> str:
        return "no figure" if figure.problem else self.number(figure.value)
