"""Numbers typed with separators, which mean one thing in London and another in Berlin."""

from __future__ import annotations

import re
from collections.abc import Callable
from fractions import Fraction

from bizsem.base.values import Number, exact, format_number

_WITH_SEPARATORS = re.compile(r"[-+]?[0-9.,]{1,60}")
_GROUPED_BY_POINTS = re.compile(r"[-+]?[1-9][0-9]{0,2}(\.[0-9]{3})+")
# How each convention writes a number, with its mark for thousands and its mark for decimals.
_CONVENTIONS = (
    (re.compile(r"[-+]?([0-9]+|[1-9][0-9]{0,2}(,[0-9]{2,3})*,[0-9]{3})(\.[0-9]+)?"), ",", "."),
    (re.compile(r"[-+]?([0-9]+|[1-9][0-9]{0,2}(\.[0-9]{3})+)(,[0-9]+)?"), ".", ","),
)
_GROUP_DIGITS = 3


def doubt_about(text: str, places: int | None, fits: Callable[[Number], bool]) -> tuple[str, list[str]] | None:
    """Why a number cannot be taken as typed, and plain spellings of what it may mean. None if there is no doubt.

    `places` is the most decimals that it may have, if there is a limit. What `format_number` writes is never in doubt.
    """
    if not _WITH_SEPARATORS.fullmatch(text):
        return None
    meanings = _meanings(text)
    fitting = [format_number(number) for number in meanings if fits(number)]
    if "," in text:
        return "a comma may group thousands or mark decimals", fitting
    if not _GROUPED_BY_POINTS.fullmatch(text):
        return None
    if text.count(".") == 1 and (places is None or places >= _GROUP_DIGITS):
        # Three decimals are ordinary here. Only a needless zero at the end hints at thousands, as in 24.500.
        as_thousands = meanings[-1]
        if not (text.endswith("0") and fits(as_thousands)):
            return None
    return "a point before three digits may group thousands or mark decimals", fitting


def _meanings(text: str) -> list[Number]:
    """In rising size."""
    meanings = set()
    for pattern, thousands, decimals in _CONVENTIONS:
        if pattern.fullmatch(text):
            plain = text.replace(thousands, "").replace(decimals, ".")
            meanings.add(exact(Fraction(plain)))
    return sorted(meanings, reverse=text.startswith("-"))
