"""Loading and comparing policies."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from bizsem.app.api.snapshots import snapshot
from bizsem.base.encoding import parse_encodings, reading_as
from bizsem.ir.policy import Policy
from bizsem.language.compile import Overrides, load, select
from bizsem.warehouse.data import compare_totals
from bizsem.warehouse.data.options import on_server

if TYPE_CHECKING:
    from bizsem.search.difference import Difference
    from bizsem.warehouse.data.results import TotalsChange

PathLike: TypeAlias = str | os.PathLike[str]


def load_policy(path: PathLike, *, encoding: str | Iterable[str] | None = None) -> Policy:
    """Compile a policy file and all that it uses. Raises `PolicyError` with every fault found."""
    with reading_as(parse_encodings(encoding)):
        return load(Path(path))


def as_policy(policy: Policy | PathLike) -> Policy:
    return policy if isinstance(policy, Policy) else load_policy(policy)


class Diff:
    """What changed between two revisions."""

    def __init__(self, difference: Difference, totals: TotalsChange | None) -> None:
        self._difference, self._totals = difference, totals

    def to_json(self) -> dict[str, Any]:
        """What `bizsem diff --format json` prints."""
        return {**self._difference.to_json(), "on_data": self._totals.to_json() if self._totals else None}


def diff(
    old: Policy | PathLike,
    new: Policy | PathLike,
    *,
    metric: str | None = None,
    period: str | None = None,
    cutoff: date | str | None = None,
    by: Sequence[str] | str | None = None,
    data: PathLike | None = None,
    engine: str | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
    check_rules: bool = True,
    encoding: str | Iterable[str] | None = None,
) -> Diff:
    """Compare the revisions that two policy files mean, for the new one's request.

    It also compares their totals on `data`, or on the tables of the server whose URL is `engine`.
    """
    from bizsem.search.difference import compare

    reading = data, date_order, decimal, check_rules
    real = snapshot(*reading) if engine is None else on_server(engine, *reading)
    encodings = parse_encodings(encoding, has_data=data is not None)
    with reading_as(encodings):
        before, after = as_policy(old), as_policy(new)
    later = select(after, Overrides(metric, None, period, cutoff, by))
    shared = later.metric.name if later.metric.name in before.metrics else metric
    earlier = select(before, Overrides(shared, None, period, cutoff, by))
    difference = compare(earlier, later)
    with reading_as(encodings):
        return Diff(difference, compare_totals(difference.old, difference.new, real) if real else None)
