"""From a project's bindings to a plan."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from bizsem.app.api.options import Options
from bizsem.app.api.plans import Batch, Plan, pointing_at
from bizsem.app.api.queries import STANDARD_INPUT, expanded, gather
from bizsem.base.diagnostics import Span, UsageError, suggest, usage_error
from bizsem.base.values import listed
from bizsem.evidence.trials import MetricQuestion
from bizsem.ir.policy import Policy, spell_revision
from bizsem.warehouse.project import Binding, Project
from bizsem.warehouse.project.settings import SETTINGS


def plan_project(
    project: Project,
    names: Sequence[str],
    models: Sequence[str],
    new: Policy | None,
    given: Options,
    load_policy: Callable[[Path], Policy],
) -> Plan:
    """`names`, `models` and the metric narrow the project; the other options override its bindings."""
    _check_dates(given)
    load = functools.cache(load_policy)
    flags = replace(given, metric=None, revision=None if new else given.revision)
    batches, left_out, metrics = [], [], []
    for binding in _narrowed(project, names, models):
        with pointing_at(functools.partial(binding.place, "policy")):
            policy = load(binding.policy)
        options, question = _asked(binding, policy, flags)
        metrics.append(question.definition.metric.name)
        if given.metric not in (None, metrics[-1]):
            continue
        if new and (reason := _why_unconcerned(binding, question, new)):
            left_out += [(name, reason) for name in (*binding.files, *binding.models)]
            continue
        with pointing_at(binding.place):
            batch = Batch(policy, question, options, gather(binding.files), binding.models, binding.place)
            batches.append(_revised(batch, new, given.revision) if new else batch)
    if given.metric and given.metric not in metrics:
        hint = suggest(given.metric, metrics, "bound metrics")
        raise usage_error(f"{project.name} binds none of these queries to the metric {given.metric}", hint)
    if new and not batches:
        raise usage_error(f"{new.name} concerns no binding in {project.name}", ": ".join(left_out[0]))
    return Plan(batches, project.name, left_out)


def _check_dates(given: Options) -> None:
    """First, or a malformed flag would be blamed on a binding."""
    for name in ("period", "cutoff", "today"):
        if isinstance(text := getattr(given, name), str):
            try:
                SETTINGS[name](text.strip())
            except ValueError as error:
                raise usage_error(f"{name} {error}") from None


def _narrowed(project: Project, names: Sequence[str], models: Sequence[str]) -> list[Binding]:
    if not names and not models:
        return list(project.bindings)
    bound = {os.path.realpath(file) for binding in project.bindings for file in binding.files}
    known = [model for binding in project.bindings for model in binding.models]
    wanted = set()
    for name in names:
        if name == STANDARD_INPUT:
            raise usage_error("a query on standard input has no binding", "pass --policy FILE")
        found = bound.intersection(map(os.path.realpath, expanded(name)))
        if not found:
            what = f"nothing in {name}" if Path(name).is_dir() else f"no policy to {name}"
            hint = "add it to a binding's queries, or pass --policy FILE" + "; name a dbt model with --select" * bool(
                known
            )
            raise usage_error(f"{project.name} binds {what}", hint)
        wanted |= found
    for model in models:
        if model not in known:
            hint = suggest(model, known, "bound models") or "pass --policy FILE"
            raise usage_error(f"{project.name} binds no policy to the model {model}", hint)
    narrowed = (
        replace(
            binding,
            files=tuple(file for file in binding.files if os.path.realpath(file) in wanted),
            models=tuple(model for model in binding.models if model in models),
        )
        for binding in project.bindings
    )
    return [binding for binding in narrowed if binding.files or binding.models]


def _asked(binding: Binding, policy: Policy, flags: Options) -> tuple[Options, MetricQuestion]:
    def fault_without(key: str) -> str | None:
        try:
            flags.over({name: value for name, value in binding.settings.items() if name != key}).question(policy)
        except UsageError as error:
            return str(error)
        return None

    def culprit() -> Span:
        suspects = ("memory", "engine", "dialect", "by", "revision", "period", "cutoff", "metric")
        keys = (key for key in suspects if key in binding.settings)
        return binding.place(next((key for key in keys if fault_without(key) != fault_without("")), ""))

    with pointing_at(culprit):
        options = flags.over(binding.settings)
        return options, options.question(policy)


def _why_unconcerned(binding: Binding, question: MetricQuestion, new: Policy) -> str | None:
    definition = question.definition
    name = definition.metric.name
    if "revision" in binding.settings:
        return f"its binding is pinned to revision {spell_revision(binding.settings['revision'])}"
    if name not in new.metrics:
        return f"{new.name} has no metric {name}"
    if definition.revision and all(revision.metric != name for revision in new.revisions):
        return f"{new.name} has no revision of {name}"
    if missing := sorted(set(definition.tables).difference(new.schema.tables)):
        return f"its {name} reads {listed(missing)}, which {new.name} does not declare"
    return None


def _revised(bound: Batch, new: Policy, revision: int | str | None) -> Batch:
    """The report keeps its request, or a right query would be blamed for the new file's period."""
    definition = bound.question.definition
    options = replace(bound.options, metric=definition.metric.name, revision=revision)
    question = options.question(replace(new, request=definition.request))
    previous = replace(bound, options=replace(bound.options, data=None))
    return replace(bound, policy=new, question=question, options=options, previous=previous)
