"""Start bizsem's processes by forking one that has imported everything.

The tests start thousands of workers and commands, and a new interpreter spends 0.4 s on imports. A fork takes a few
milliseconds and is still a process of its own: it has the caller's folder and variables, shares no state with an
earlier one, and can be killed. It is not the caller's child, and Python's start-up variables do not reach it.
"""

import contextlib
import gc
import importlib
import os
import pkgutil
import runpy
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection, Pipe

IS_SUPPORTED = sys.platform == "linux"

_server_lock = threading.Lock()
_server = None  # the socket on which the server takes requests


class Fork:
    """As much of `subprocess.Popen` as workers and `communicate` need. The process calls `function(*arguments)`."""

    def __init__(self, function, *arguments, cwd=None, env=None, pipes_stderr=False):
        child_stdin, stdin = os.pipe()
        stdout, child_stdout = os.pipe()
        stderr, child_stderr = os.pipe() if pipes_stderr else (None, os.dup(2))
        self.stdin, self.stdout = os.fdopen(stdin, "wb"), os.fdopen(stdout, "rb")
        self.stderr = os.fdopen(stderr, "rb") if pipes_stderr else None
        self.returncode = None
        self._status_lock = threading.Lock()

        self._keeper, keepers_end = Pipe()
        streams = [child_stdin, child_stdout, child_stderr]
        server = _started_server()
        socket.send_fds(server, [b"fork"], [keepers_end.fileno(), server.fileno(), *streams])
        keepers_end.close()
        for stream in streams:
            os.close(stream)

        folder = os.path.realpath(cwd or os.curdir)
        self._keeper.send((function, arguments, folder, dict(os.environ if env is None else env)))
        self.pid = self._keeper.recv()

    def poll(self):
        with self._status_lock:
            if self.returncode is None and self._keeper.poll():
                self.returncode = self._keeper.recv()
        return self.returncode

    def wait(self, timeout=None):
        if self.returncode is None and not self._keeper.poll(timeout):
            raise subprocess.TimeoutExpired(str(self.pid), timeout)
        return self.poll()

    def kill(self):
        if self.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)

    def communicate(self, stdin=b"", timeout=None):
        with ThreadPoolExecutor(3) as threads:
            threads.submit(_write_all, self.stdin, stdin)
            outputs = [threads.submit(_read_all, stream) for stream in (self.stdout, self.stderr) if stream]
            try:
                self.wait(timeout)
            finally:
                self.kill()
            return [output.result() for output in outputs]


def _write_all(stream, data):
    with contextlib.suppress(BrokenPipeError), stream:
        stream.write(data)


def _read_all(stream):
    with stream:
        return stream.read()


def launch_worker(target):
    """Stands in for `bizsem.base.workers._launch`."""
    return Fork(_be_worker, target, sys.path)


def launch_command(arguments, cwd, env):
    return Fork(_be_command, arguments, cwd=cwd, env=env, pipes_stderr=True)


def _be_worker(target, import_path):
    from bizsem.base.workers import serve

    sys.path[:] = import_path
    serve(target)


def _be_command(arguments):
    sys.argv[1:] = arguments
    runpy.run_module("bizsem", run_name="__main__")


def _started_server():
    global _server
    with _server_lock:
        if _server is None:
            _server, servers_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
            with servers_end:
                command = [sys.executable, "-P", "-c", _BOOT, *sys.path]
                _running.append(subprocess.Popen(command, stdin=servers_end, stdout=subprocess.DEVNULL))
    return _server


_running = []  # the server ends by itself, when this process and its forks have
_BOOT = "import sys; sys.path[:] = sys.argv[1:]; import forks; forks.serve()"


def serve():
    """The server's main loop. It has one thread and has opened no database, so it is safe to fork."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _import_everything()
    gc.freeze()  # or each fork's first collection would copy every page
    requests = socket.socket(fileno=os.dup(0))
    while descriptors := socket.recv_fds(requests, 16, 5)[1]:
        if os.fork() == 0:
            requests.close()
            _keep(*descriptors)
            return
        for descriptor in descriptors:
            os.close(descriptor)
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def _import_everything():
    import bizsem

    ours = [module.name for module in pkgutil.walk_packages(bizsem.__path__, "bizsem.")]
    ours.remove("bizsem.__main__")
    dialects = ["bigquery", "duckdb", "mysql", "oracle", "postgres", "snowflake", "spark", "sqlite", "tsql"]
    for name in [*ours, "lark", "psutil", "rich.console", *(f"sqlglot.dialects.{name}" for name in dialects)]:
        with contextlib.suppress(ModuleNotFoundError):  # an extra that is not installed
            importlib.import_module(name)


def _keep(caller_descriptor, server, *streams):
    """Only a parent learns how a process ended, so each has a keeper that tells the caller. Returns in the process."""
    caller = Connection(caller_descriptor)
    request = caller.recv()
    if pid := os.fork():
        for descriptor in (server, *streams):
            os.close(descriptor)
        with contextlib.suppress(OSError):  # the caller is gone
            caller.send(pid)
            caller.send(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        os._exit(0)
    caller.close()
    _become(server, streams, *request)


def _become(server, streams, function, arguments, folder, variables):
    from bizsem.base import workers

    global _server
    _server = socket.socket(fileno=server)
    workers._launch = launch_worker

    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdin = os.fdopen(0, "r", closefd=False)
    sys.stdout = os.fdopen(1, "w", closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, errors="backslashreplace", closefd=False)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    time.tzset()
    function(*arguments)
