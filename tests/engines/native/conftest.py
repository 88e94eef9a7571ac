import json
import os
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from servers import engine_address
from warehouses import scratch_warehouse


@dataclass
class ConnectServer:
    address: str
    process: subprocess.Popen

    def is_running(self, in_plan=""):
        """Whether any task runs, and the newest query's plan holds this text."""
        self.process.stdin.write(b"\n")
        self.process.stdin.flush()
        state = json.loads(self.process.stdout.readline())
        return state["tasks"] > 0 and in_plan in state["newest_plan"]


@pytest.fixture(scope="session")
def spark_connect(tmp_path_factory):
    engine_address("spark")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    folder = tmp_path_factory.mktemp("spark")
    command = [sys.executable, Path(__file__).with_name("connect_server.py"), str(port), folder / "warehouse"]
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, env={**os.environ, "SPARK_LOCAL_IP": "127.0.0.1"}, **streams) as server:
        assert any(line.strip() == b"ready" for line in server.stdout)
        yield ConnectServer(f"sc://127.0.0.1:{port}", server)


def _address(request):
    if request.param == "connect":
        return request.getfixturevalue("spark_connect").address
    return engine_address(request.param)


@pytest.fixture(scope="session", params=["sqlite", "postgres", "mysql", "spark", "connect"])
def address(request):
    return _address(request)


@pytest.fixture(scope="session")
def engine(address, shared_engine):
    return shared_engine(None, address)


@pytest.fixture(params=["postgres", "mysql", "connect"])
def warehouse(request):
    with scratch_warehouse(_address(request)) as scratch:
        yield scratch
