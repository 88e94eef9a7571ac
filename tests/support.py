"""Paths and helpers that several test files share."""

import subprocess
import sys
from pathlib import Path

from bizsem.language.compile import Overrides, load, select

ROOT = Path(__file__).parent.parent
V1, V2 = ROOT / "policies" / "v1.bz", ROOT / "policies" / "v2.bz"
SHOP, BILLING = ROOT / "examples" / "shop", ROOT / "examples" / "billing"
EXAMPLE_QUERY = ROOT / "examples" / "revenue" / "query.sql"


def run(*arguments, stdin=b"", cwd=None, env=None, timeout=300):
    """The real command, in a process of its own."""
    command = [sys.executable, "-m", "bizsem", *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, cwd=cwd, env=env, timeout=timeout, check=False)
    return subprocess.CompletedProcess(command, done.returncode, done.stdout.decode(), done.stderr.decode())


def write(folder, name, text):
    path = folder / name
    path.write_text(text, encoding="utf-8")
    return path


def definition(path, **overrides):
    return select(load(path), Overrides(**overrides))
