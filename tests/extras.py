"""What the scripts in .ci install. Without it a test is skipped, except in CI."""

import importlib
import os

import pytest


def absent(reason):
    (pytest.fail if os.environ.get("BIZSEM_CI") == "1" else pytest.skip)(f"{reason}; .ci/run installs it")


def needs(module):
    try:
        return importlib.import_module(module)
    except ImportError:
        absent(f"{module} is not installed")
