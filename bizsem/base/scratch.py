"""Private folders for copies of real data. Each is removed however its process ends.

A process that is killed runs no code of its own, and a library must not take over its caller's signals. So each
folder has a janitor: a small process that waits for its owner to go, and then removes what is left.
"""

from __future__ import annotations

import contextlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

# Its input closes when the owner ends. A CI runner may signal every process of a job, so it ignores that.
_JANITOR = """
import signal, sys
signal.signal(signal.SIGTERM, signal.SIG_IGN)
sys.stdin.buffer.read()
import shutil
shutil.rmtree(sys.argv[1], ignore_errors=True)
"""


@contextlib.contextmanager
def private_folder() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="bizsem-"))
    command = [sys.executable, "-I", "-S", "-c", _JANITOR, str(folder)]
    # It keeps standard error open, so a caller who reads that to its end also waits for the removal.
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True) as janitor:
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            janitor.kill()  # not reached if a signal cuts the removal short: then the janitor completes it
