"""Paired comparisons with the family as the unit, since a family's cells share queries and ledgers."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Tally:
    """One family's nonconforming cells, and how many more of them the first arm detects than the second."""

    cells: int
    gain: int


def difference(tallies: Sequence[Tally]) -> Fraction | None:
    """In percentage points; None if no cell is nonconforming."""
    cells = sum(tally.cells for tally in tallies)
    return Fraction(100 * sum(tally.gain for tally in tallies), cells) if cells else None


def sign_flip(gains: Sequence[int]) -> Fraction:
    """The exact two-sided p: the share of all assignments of signs whose sum is at least as far from zero.

    Assignments are counted by their sum, so the work grows with the square of the families and not as a power of two.
    """
    sizes, ways = [abs(gain) for gain in gains if gain], Counter({0: 1})
    for size in sizes:
        before, ways = ways, Counter()
        for total, count in before.items():
            ways[total + size] += count
            ways[total - size] += count
    observed = abs(sum(gains))
    return Fraction(sum(count for total, count in ways.items() if abs(total) >= observed), 2 ** len(sizes))


def bootstrap(tallies: Sequence[Tally], resamples: int, seed: int) -> tuple[float, float] | None:
    """The 95% percentile interval of the difference. Resamples with no nonconforming cell are left out."""
    # Python promises the same numbers in later versions only for random() itself.
    draw, size, estimates = random.Random(seed).random, len(tallies), []
    for _ in range(resamples):
        if (estimate := difference([tallies[int(draw() * size)] for _ in range(size)])) is not None:
            estimates.append(float(estimate))
    if size < 2 or not estimates:
        return None
    estimates.sort()
    return _quantile(estimates, 0.025), _quantile(estimates, 0.975)


def _quantile(ordered: Sequence[float], share: float) -> float:
    position = share * (len(ordered) - 1)
    below = int(position)
    above = min(below + 1, len(ordered) - 1)
    return ordered[below] + (ordered[above] - ordered[below]) * (position - below)
