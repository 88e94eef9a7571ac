"""The options of a check. Flags, keyword arguments and a project's keys all end up here, under the same names."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

from bizsem.app.api.params import as_params
from bizsem.app.api.policies import PathLike
from bizsem.base import zones
from bizsem.base.diagnostics import usage_error
from bizsem.engines import Limits, Target, target_of
from bizsem.evidence.trials import MetricQuestion
from bizsem.ir.definition import Definition
from bizsem.ir.policy import Policy
from bizsem.language.compile import Overrides, select
from bizsem.language.compile.selection import as_date
from bizsem.search.judge import HOPED_BOUND, USUAL_BOUND, Depth
from bizsem.warehouse.data.options import DataOptions

_LEAST_MEGABYTES = 64
_MOST_BOUND = 20


@dataclass(frozen=True)
class Options:
    """None leaves the matter to the binding, then to the policy or the default."""

    metric: str | None = None
    revision: int | str | None = None
    period: str | None = None
    cutoff: date | str | None = None
    by: Sequence[str] | str | None = None
    value: str | None = None
    date_column: str | None = None
    params: Mapping[str, object] | None = None
    today: date | str | None = None
    session_zone: str | None = None
    ledgers: int | None = None
    bound: int | None = None
    require_proof: bool | None = None
    jobs: int | None = None
    scheduler: str | None = None
    timeout: float | None = None
    memory: int | None = None
    dialect: str | None = None
    engine: str | None = field(default=None, repr=False)
    dbt: PathLike | None = None
    data: DataOptions | None = None
    all_faults: bool | None = None
    accept: Mapping[str, str] | None = None  # known faults by name, each with the reason
    verbose: bool = False

    def __post_init__(self) -> None:
        if self.ledgers is not None and self.ledgers < 1:
            raise usage_error(f"a check needs at least one ledger, not {self.ledgers}")
        if self.bound is not None and not 0 <= self.bound <= _MOST_BOUND:
            raise usage_error(f"the bound must be 0 to {_MOST_BOUND} rows a table, not {self.bound}")
        if self.jobs is not None and self.jobs < 1:
            raise usage_error(f"a check needs at least one job, not {self.jobs}")
        if self.require_proof and (self.ledgers is not None or self.bound == 0):
            raise usage_error(f"a proof is required, but {'--ledgers' if self.ledgers else '--bound 0'} leaves it out")
        limits(self.timeout, self.memory)
        target_of(self.dialect, self.engine)
        zone_named(self.session_zone)
        as_params(self.params)

    @property
    def target(self) -> Target:
        return target_of(self.dialect, self.engine)

    @property
    def depth(self) -> Depth:
        bound, hoped = (USUAL_BOUND, HOPED_BOUND) if self.bound is None else (self.bound, 0)
        depth = Depth(self.ledgers, bound, self.timeout, bool(self.require_proof), hoped_bound=hoped)
        return replace(depth, locates=True, all_faults=bool(self.all_faults or self.accept), shows_steps=self.verbose)

    def over(self, settings: Mapping[str, Any]) -> Options:
        """These options, with a binding's settings where they are silent."""
        options = replace(self, **{name: value for name, value in settings.items() if getattr(self, name) is None})
        if self.params and "params" in settings:
            return replace(options, params={**settings["params"], **self.params})
        return options

    def question(self, policy: Policy) -> MetricQuestion:
        definition = select(policy, Overrides(self.metric, self.revision, self.period, self.cutoff, self.by))
        return self.question_about(definition)

    def question_about(self, definition: Definition) -> MetricQuestion:
        return MetricQuestion(
            definition,
            None if self.today is None else as_date(self.today, "today"),
            self.value,
            session_zone=zone_named(self.session_zone),
            params=as_params(self.params),
            date_column=self.date_column,
        )


def zone_named(given: str | None) -> str | None:
    """As the tz database spells it. None leaves it to the dialect's vendor."""
    return None if given is None else zones.named(given)


def limits(timeout: float | None, memory: int | None) -> Limits:
    seconds = Limits.seconds if timeout is None else timeout
    megabytes = Limits.megabytes if memory is None else memory
    if not (math.isfinite(seconds) and seconds > 0):
        raise usage_error(f"the timeout must be a positive number of seconds, not {timeout}")
    if not _LEAST_MEGABYTES <= megabytes < 2**31:
        raise usage_error(f"the memory cap must be a number of megabytes, at least {_LEAST_MEGABYTES}, not {memory}")
    return Limits(seconds, megabytes)
