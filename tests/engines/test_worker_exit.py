"""A worker that outlives its parent leaves in silence."""

import subprocess
import sys


def test_a_reply_that_nobody_reads_is_no_error():
    script = (
        "import os; from bizsem.base.workers import serve; "
        "reader, writer = os.pipe(); os.close(reader); os.dup2(writer, 1); serve('builtins:dict')"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stderr=subprocess.PIPE) as worker:
        assert worker.stderr.read() == b""
        assert worker.wait() == 0
