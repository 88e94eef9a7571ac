import contextlib
import threading
from pathlib import Path

import pytest
from support import write
from worlds import TICKET_ROWS, TICKETS

from bizsem.clarify.drafts import Destination
from bizsem.clarify.questionnaire import open_questionnaire
from bizsem.clarify.web import Page
from bizsem.clarify.web.server import Server
from bizsem.language.compile import Overrides, load
from bizsem.search.readings.completion import Readings
from bizsem.warehouse.data import DataOptions


@pytest.fixture
def office(tmp_path, monkeypatch):
    """A working folder with tickets.bz, which no revision settles, and its data."""
    write(tmp_path, "tickets.bz", TICKETS)
    (tmp_path / "data").mkdir()
    write(tmp_path / "data", "tickets.csv", TICKET_ROWS)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def serving(office):
    """Starts the page's server for tickets.bz, in this process."""
    with contextlib.ExitStack() as stack:

        def start(destination):
            readings = Readings(load(Path("tickets.bz")), Overrides())
            questionnaire = stack.enter_context(open_questionnaire(readings, {}, DataOptions(Path("data")), print))
            server = stack.enter_context(Server(Page(questionnaire, {}, destination, lambda *_: None), 0))
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            stack.callback(server.shutdown)
            return server

        yield start


@pytest.fixture
def server(serving):
    return serving(Destination(Path("v1.bz")))
