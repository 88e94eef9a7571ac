"""Answers that the metric's requirements forbid, and what is allowed instead."""

from __future__ import annotations

from collections.abc import Sequence

from bizsem.base.diagnostics import Diagnostic, UsageError
from bizsem.base.values import listed
from bizsem.ir import rewrite
from bizsem.ir.nodes import Parameter, Setting
from bizsem.ir.policy import Requirement, Settings
from bizsem.search.readings.answers import allowed, typed, values_of
from bizsem.search.readings.completion import Readings


class Forbidden(UsageError):
    reason = ""  # the requirements' own words


def settled_by(readings: Readings, answers: Settings, reopen_all: bool) -> Settings:
    """What stays as the earlier revision has it. Raises Forbidden if the answers are a forbidden combination."""
    settled = {} if reopen_all else {name: value for name, value in readings.signed.items() if name not in answers}
    so_far = dict(settled)
    for name, value in answers.items():
        if readings.completed({**so_far, name: value}) is None:
            raise forbidden(readings, so_far, name, value, settled)
        so_far[name] = value
    return settled


def forbidden(readings: Readings, so_far: Settings, name: str, value: Setting, settled: Settings) -> Forbidden:
    choice, obstacles = readings.metric.choices[name], readings.obstacles({**so_far, name: value})
    read = {parameter.name for parameter in rewrite.find(Parameter, *(each.condition for each in obstacles))}
    involved = {each: setting for each, setting in so_far.items() if each in read}
    left = [typed(each) for each in readings.offered(choice) if readings.completed({**so_far, name: each})]
    if not left and (whole := readings.completed(so_far)):
        left = [typed(whole[name])]
    are_examples = (choice.is_set or not values_of(choice)) and readings.forcing(so_far, name) is None
    hint = f"with {spelled(involved)}, " * bool(involved) + f"{name} can be {listed(left, 'or') or allowed(choice)}"
    hint += ", for example" * are_examples
    if inherited := [each for each in involved if each in settled]:
        hint += f"; or answer {listed(inherited)} too, or reopen every choice with --all"
    reason = messages(obstacles) or "no reading was found that has it and meets the requirements"
    related = tuple(("required here", each.span) for each in obstacles if each.span)
    error = Forbidden(Diagnostic(f"{name} = {typed(value)} is not allowed: {reason}", None, hint, related))
    error.reason = reason
    return error


def spelled(settings: Settings) -> str:
    return listed(f"{name} = {typed(value)}" for name, value in settings.items())


def messages(requirements: Sequence[Requirement]) -> str:
    return "; ".join(each.message for each in requirements)
