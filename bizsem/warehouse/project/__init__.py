"""A project's file, which binds queries and dbt models to policies. docs/how-to/project.md describes it."""

from bizsem.warehouse.project.bindings import Binding, Project
from bizsem.warehouse.project.discovery import find_project, load_project

__all__ = ["Binding", "Project", "find_project", "load_project"]
