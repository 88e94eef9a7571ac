"""SQL, data and file names print as plain text, and long work shows a progress bar."""

import contextlib
import os
import re
import subprocess
import sys

import pytest
from support import run, write

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs pseudo-terminals and odd file names")

NASTY = "[/b][red]\x1b]0;title\x07\x1b[5m\u202e"
SPELLED = r"[/b][red]\x1b]0;title\x07\x1b[5m\u202e"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"


@pytest.fixture
def folder(tmp_path):
    write(
        tmp_path,
        "p.bz",
        """table t { id int key  label text in ["[/i]\u202e", "[blink]\u202e"] }
           metric rows { count r in t by label = r.label }""",
    )
    write(tmp_path, "error.sql", f"SELECT 'a', error('{NASTY}')::INT")
    write(tmp_path, "excerpt.sql", f"SELECT nope, '{NASTY}'")
    write(tmp_path, "label.sql", f"SELECT label, count(*) FROM t GROUP BY 1 UNION ALL SELECT '{NASTY}', 1")
    write(tmp_path, "[bold]\x1b[5m\n.sql", "SELECT label, 7 FROM t GROUP BY 1")
    return tmp_path


def in_terminal(*arguments, cwd):
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "bizsem", *arguments]
    env = {name: value for name, value in os.environ.items() if "COLOR" not in name and "TTY_" not in name}
    env |= {"TERM": "xterm", "COLUMNS": "200", "PYTHONUTF8": "1"}
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, cwd=cwd, env=env) as process:
        os.close(theirs)
        output = b""
        with contextlib.suppress(OSError):  # how Linux reports the end
            while chunk := os.read(ours, 65536):
                output += chunk
    os.close(ours)
    return process.returncode, output.decode()


def assert_plain(output):
    assert output.count(SPELLED) >= 3  # in a message, in an excerpt and as a group
    assert r"[bold]\x1b[5m\n.sql" in output
    assert re.search(r"\[(/i|blink)\]\\u202e", output)
    assert not re.search("\x1b]|\x1b\\[5m|\x07|\u202e", output)


@pytest.mark.slow
def test_in_a_pipe(folder):
    done = run("check", ".", "-p", "p.bz", "--by", "label", cwd=folder, env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stderr) == (1, "")
    assert_plain(done.stdout)
    assert "\x1b" not in done.stdout


@pytest.mark.slow
def test_in_a_terminal_with_a_progress_bar(folder):
    write(folder, "slow.sql", ENDLESS.replace("count(*)", "'a', count(*)"))
    code, output = in_terminal("check", ".", "-p", "p.bz", "--by", "label", "--timeout", "2", cwd=folder)
    assert code == 1
    assert_plain(output)
    assert re.search("Checking queries.*4/5", output)
    assert "\x1b[1;31m✗" in output


def test_in_a_usage_error(folder):
    for arguments in ([NASTY, "-p", "p.bz"], [".", "-p", "p.bz", f"--{NASTY}"]):
        done = run("check", *arguments, cwd=folder)
        assert done.returncode == 2
        assert SPELLED in done.stderr
