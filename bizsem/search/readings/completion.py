"""Completing a few answers to a whole reading that the metric's requirements allow."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from itertools import islice
from typing import Any

from bizsem.base.diagnostics import policy_error
from bizsem.base.values import Value
from bizsem.ir import rewrite
from bizsem.ir.definition import Definition
from bizsem.ir.evaluate import broken_requirements
from bizsem.ir.nodes import Parameter, Setting
from bizsem.ir.policy import Choice, Policy, Request, Requirement, Settings
from bizsem.ir.sum_of_terms import define
from bizsem.language.compile import Overrides
from bizsem.language.compile.selection import subject_of
from bizsem.search.ledgers.roles import Roles
from bizsem.search.ledgers.sampling import made_up_text
from bizsem.search.readings.answers import values_of
from bizsem.search.readings.choices import ChoiceSpace
from bizsem.search.readings.stops import previewed, stops, widened
from bizsem.search.settings import is_continuous
from bizsem.smt.solver import Answer

_MOST_SINGLE_ANSWERS = 24


class Readings:
    """Of the metric that a policy means, which needs no revision yet.

    A choice without an answer is as in the earlier revision, or else has its first option, all its members or a
    middle value, as far as the requirements let it.
    """

    def __init__(self, policy: Policy, overrides: Overrides) -> None:
        self.policy, self._overrides = policy, overrides
        self.metric, self.earlier, self.request = subject_of(policy, overrides)
        self.signed: Settings = self.earlier.settings if self.earlier else {}
        self._unbound = define(policy.schema, self.metric, None, {}, Request(self.request.period, self.request.cutoff))
        roles, choices = Roles(self._unbound), self.metric.choices
        self.stops = {name: stops(choice, roles) for name, choice in choices.items() if is_continuous(choice)}
        self._usual = {name: self.signed.get(name, self._default(choice)) for name, choice in choices.items()}
        conditions = (each.condition for each in self.metric.requirements)
        self._restricted = {parameter.name for parameter in rewrite.find(Parameter, *conditions)}
        self._completed: dict[frozenset[tuple[str, Setting]], Settings | None] = {}
        usual = self.completed({})
        if usual is None:
            first = self.metric.requirements[0]
            raise policy_error(f"the requirements of {self.metric.name} allow no reading at all", first.span)
        self.usual: Settings = usual

    def afresh(self) -> Readings:
        """With a solver that has been asked nothing, whose answers therefore depend on no earlier work."""
        return Readings(self.policy, self._overrides)

    def __reduce__(self) -> tuple[type[Readings], tuple[Policy, Overrides]]:
        return Readings, (self.policy, self._overrides)

    def _default(self, choice: Choice) -> Setting:
        if choice.is_set:
            return values_of(choice)
        if values := values_of(choice):
            return values[0]
        assert choice.domain is not None
        shown = previewed(self.stops[choice.name])
        return shown[len(shown) // 2] if shown else made_up_text(choice.domain, 1)

    def widen_stops(self, figure: Callable[[str, Value], object]) -> None:
        """The policy says little of where real data lies: amounts in cents can all be above the usual stops."""
        roles = Roles(self._unbound)
        for name, values in self.stops.items():
            self.stops[name] = widened(self.metric.choices[name], roles, values, partial(figure, name))

    @cached_property
    def _space(self) -> ChoiceSpace:
        return ChoiceSpace(self._unbound)

    def definition(self, settings: Settings, by: tuple[str, ...] | None = None) -> Definition:
        """Raises UsageError if the reading cannot answer the request."""
        request = self.request if by is None else Request(self.request.period, self.request.cutoff, by)
        return define(self.policy.schema, self.metric, None, settings, request)

    def offered(self, choice: Choice, current: Setting = None) -> list[Setting]:
        """A set's options are each member alone and all of them, or with `current`, each member put in or taken out."""
        members = values_of(choice)
        if choice.is_set and isinstance(current, tuple):
            return [tuple(each for each in members if (each in current) != (each == member)) for member in members]
        if choice.is_set:
            return list(dict.fromkeys([*((member,) for member in members), members]))
        if members:
            return list(members)
        shown: set[Any] = {*previewed(self.stops[choice.name]), self.signed.get(choice.name)} - {None}
        return sorted(shown)

    def single_answers(self) -> list[Settings]:
        """No answer, then each that departs from the usual reading, sets aside."""
        singles = (
            {name: value}
            for name, choice in self.metric.choices.items()
            for value in self.offered(choice)
            if value != self.usual[name] and not choice.is_set
        )
        return [{}, *islice(singles, _MOST_SINGLE_ANSWERS)]

    def completed(self, fixed: Settings) -> Settings | None:
        """None if the requirements forbid it."""
        wanted = {**self._usual, **fixed}
        if not broken_requirements(self.metric, wanted):
            return wanted
        binding = {name: value for name, value in fixed.items() if name in self._restricted}
        key = frozenset(binding.items())
        if key not in self._completed:
            hints: list[Value] = [value for values in self.stops.values() for value in previewed(values)]
            found = self._space.nearest(self._usual, [self._space.has(binding)], hints)
            self._completed[key] = None if isinstance(found, Answer) else found
        allowed = self._completed[key]
        return None if allowed is None else {**allowed, **fixed}

    def obstacles(self, fixed: Settings) -> list[Requirement]:
        """Why settings cannot be completed: all the requirements that they break, or else some that conflict."""
        return broken_requirements(self.metric, fixed) or self._space.obstacles(self._space.has(fixed))

    def forcing(self, fixed: Settings, name: str) -> list[Requirement] | None:
        """The requirements that leave a choice one value; none if it never had another. None if it has several."""
        if len(values_of(self.metric.choices[name])) == 1:
            return []
        reading = self.completed(fixed) if name in self._restricted else None
        if reading is None:
            return None
        space = self._space
        return space.obstacles(space.has(fixed), space.terms.no(space.has({name: reading[name]}))) or None
