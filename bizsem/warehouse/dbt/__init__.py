"""Checking dbt models from their compiled artifacts, without dbt or a warehouse."""

from bizsem.warehouse.dbt.export import unit_test, unit_tests
from bizsem.warehouse.dbt.model import Model, load_models

__all__ = ["Model", "load_models", "unit_test", "unit_tests"]
