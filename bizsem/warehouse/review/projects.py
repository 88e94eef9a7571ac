"""Reading a target folder for a review."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from bizsem.base.diagnostics import Diagnostic, QueryError, UsageError, usage_error
from bizsem.engines import Limits
from bizsem.search.judge import Depth
from bizsem.sql.dialects import dialect_named
from bizsem.warehouse.dbt.branches import for_run
from bizsem.warehouse.dbt.dialects import ADAPTERS
from bizsem.warehouse.dbt.manifest import DbtNode, DbtProject, folded, load_project, mapping
from bizsem.warehouse.dbt.staleness import refuse_stale
from bizsem.warehouse.dbt.templates import template_of


@dataclass(frozen=True)
class Conditions:
    """Under which the models run."""

    dialect: str | None = None  # None for the adapter's
    today: date | None = None  # None if any day may be
    session_zone: str | None = None
    limits: Limits = field(default_factory=Limits)
    depth: Depth = field(default_factory=Depth)


@dataclass(frozen=True)
class FullBuild:
    """A project in which each model has the SQL of a full build, and each relation is one node."""

    project: DbtProject
    as_compiled: DbtProject
    problems: dict[str, Diagnostic] = field(default_factory=dict)  # by id: why a model lacks that SQL


def read_project(folder: Path, is_current: bool) -> DbtProject:
    """With `is_current`, a project's own `target` must hold what its files say now. Raises UsageError."""
    project = load_project(folder)
    if is_current and project.target.resolve() == project.root / "target":
        try:
            refuse_stale(project, [node for node in project.nodes.values() if node.kind == "model"])
        except QueryError as error:
            raise UsageError(*error.diagnostics) from None
    models = [node for node in project.nodes.values() if node.kind == "model" and not is_python(node)]
    if models and not any(node.compiled for node in models):
        message = f"{project.target / 'manifest.json'} has no compiled SQL"
        raise usage_error(message, "run `dbt docs generate` or `dbt compile` last; `dbt parse` leaves the SQL out")
    return _with_sources_first(_with_declared_columns(project))


def with_templates(project: DbtProject) -> DbtProject:
    """With the models' files read now, so that a process on another machine sees the same ones."""
    models = (node for node in project.nodes.values() if node.kind == "model")
    return replace(project, edited={node.id: text for node in models if (text := template_of(project, node))})


def is_python(node: DbtNode) -> bool:
    return node.entry.get("language") == "python"


def dialect_of(project: DbtProject, given: str | None) -> str:
    if given:
        return dialect_named(given).name
    if dialect := ADAPTERS.get(project.adapter or "duckdb"):
        return dialect
    message = f"the models were compiled for {project.adapter}, whose SQL is not translated"
    raise usage_error(message, "if they mean the same in another dialect, name it with --dialect")


def _with_declared_columns(project: DbtProject) -> DbtProject:
    """Without a catalog, a source whose columns all have a `data_type` needs no warehouse."""
    typed = {}
    for node in (each for each in project.nodes.values() if each.kind == "source" and not each.columns):
        types = {name: mapping(each).get("data_type") for name, each in mapping(node.entry.get("columns")).items()}
        if types and all(isinstance(each, str) for each in types.values()):
            typed[node.id] = replace(node, columns={name: str(type_) for name, type_ in types.items()})
    return project.with_nodes(typed)


def _with_sources_first(project: DbtProject) -> DbtProject:
    """A seed that loads a source only stands in for its data."""
    relations = dict(project.relations)
    for node in project.nodes.values():
        if node.kind == "source" and relations[folded(node.path)].kind == "seed":
            relations[folded(node.path)] = node
    return replace(project, relations=relations)


def full_build(project: DbtProject, dialect: str) -> FullBuild:
    derived, problems = {}, {}
    for node in project.nodes.values():
        try:
            derived[node.id] = for_run(project, node, dialect, is_later=False)
        except QueryError as error:
            problems[node.id] = error.diagnostics[0]
    return FullBuild(project.with_nodes(derived), project, problems)


def seeds_are_data(project: DbtProject) -> bool:
    """In a project without sources, they stand for the raw tables. Otherwise they are a part of its code."""
    return not any(node.kind == "source" for node in project.nodes.values())
