"""Paths and helpers that several test files share."""

import os
import subprocess
import sys
from pathlib import Path

import forks

from bizsem.language.compile import Overrides, load, select

ROOT = Path(__file__).parent.parent
V1, V2 = ROOT / "policies" / "v1.bz", ROOT / "policies" / "v2.bz"
SHOP, BILLING = ROOT / "examples" / "shop", ROOT / "examples" / "billing"
EXAMPLE_QUERY = ROOT / "examples" / "revenue" / "query.sql"


def run(*arguments, stdin=b"", cwd=None, env=None, timeout=300):
    """The real command, in a process of its own."""
    words = list(map(str, arguments))
    command = [sys.executable, "-m", "bizsem", *words]
    if forks.IS_SUPPORTED and not _changes_python(env):
        process = forks.launch_command(words, cwd, env)
        stdout, stderr = process.communicate(stdin, timeout)
    else:
        process = subprocess.run(command, input=stdin, capture_output=True, cwd=cwd, env=env, timeout=timeout)
        stdout, stderr = process.stdout, process.stderr
    return subprocess.CompletedProcess(command, process.returncode, stdout.decode(), stderr.decode())


def _changes_python(env):
    """Whether it sets a variable that only a new interpreter reads."""
    changed = (env or {}).items() - os.environ.items()
    return any(name.startswith(("PYTHON", "LC_", "LANG")) for name, _ in changed)


def write(folder, name, text):
    path = folder / name
    path.write_text(text, encoding="utf-8")
    return path


def definition(path, **overrides):
    return select(load(path), Overrides(**overrides))
