"""A command that is stopped leaves no copy of real data, and ends as a shell expects."""

import os
import signal
import subprocess
import sys

import pytest
from support import write

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows ends a process without a signal")

POLICY = "table pay {\n id int key\n wage int\n}\nmetric wages {\n add p in pay\n amount p.wage\n}\n"
# Stands still once the first copy is on disk, and says so.
HELD = """
import signal, sys
from bizsem.warehouse.data.stored import Workspace
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests themselves may run under nohup
spool = Workspace.spool
def held(self, select):
    relation = spool(self, select)
    print("copied", flush=True)
    {wait}
    return relation
Workspace.spool = held
"""
READING, COMPUTING = "sys.stdin.read()", "self.rows('SELECT max(hash(range)) FROM range(1000000000000000)')"
COMMAND = "from bizsem.app.cli import main; sys.exit(main())"
LIBRARY = "import bizsem; bizsem.diff('p.bz', 'p.bz', data='pay.csv')"
EVAL = ["eval", "-p", "p.bz", "--data", "pay.csv"]


@pytest.fixture
def scratch(tmp_path):
    write(tmp_path, "p.bz", POLICY)
    write(tmp_path, "pay.csv", "id,wage\n1,5000\n")
    write(tmp_path, "q.sql", "SELECT sum(wage) FROM pay")
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


def holding_a_copy(scratch, code, arguments=(), wait=READING):
    process = subprocess.Popen(
        [sys.executable, "-c", HELD.format(wait=wait) + code, *arguments],
        cwd=scratch.parent,
        env={**os.environ, "TMPDIR": str(scratch)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    assert process.stdout.readline() == b"copied\n"
    assert list(scratch.glob("*/*.parquet"))
    return process


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "name", "wait"),
    [
        (["check", "q.sql", "--ledgers", "1", *EVAL[1:]], "SIGTERM", READING),
        (EVAL, "SIGHUP", READING),
        (EVAL, "SIGTERM", COMPUTING),
        (["init", "pay.csv"], "SIGTERM", READING),
    ],
)
def test_the_copy_is_gone_when_the_command_ends(scratch, arguments, name, wait):
    with holding_a_copy(scratch, COMMAND, arguments, wait) as process:
        os.killpg(process.pid, getattr(signal, name))
        assert process.wait() == -getattr(signal, name)
        assert list(scratch.iterdir()) == []
        assert process.stderr.read() == b""


@pytest.mark.slow
@pytest.mark.parametrize(("code", "name"), [(LIBRARY, "SIGTERM"), (COMMAND, "SIGKILL")])
def test_a_process_that_cannot_tidy_up_has_it_done(scratch, code, name):
    """So it goes for a program that uses the API, and for a worker, which its parent kills."""
    with holding_a_copy(scratch, code, EVAL) as process:
        os.killpg(process.pid, getattr(signal, name))
        process.communicate()
    assert list(scratch.iterdir()) == []


def test_nohup_is_respected(scratch):
    ignoring = f"signal.signal(signal.SIGHUP, signal.SIG_IGN); {COMMAND}"
    with holding_a_copy(scratch, ignoring, EVAL) as process:
        process.send_signal(signal.SIGHUP)
        assert b"5000" in process.communicate()[0]
        assert process.returncode == 0
