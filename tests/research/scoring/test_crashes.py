"""A question whose process dies costs only its own verdict, or at worst its own row."""

import os
from datetime import date

import pytest
from banks import bank_file, sqlite_file

from bizsem.app.report.pairs import witness_lines
from bizsem.base.executors import open_executor
from bizsem.engines import Limits
from bizsem.research.scoring.judging import Settings, score_task
from bizsem.research.scoring.layout import open_bank
from bizsem.research.scoring.running import Run
from bizsem.search.judge import Depth


def dying(task):
    if "always" in task.predicted or ("once" in task.predicted and not task.crash):
        os._exit(9)
    return score_task(task)


@pytest.mark.slow
def test_a_crash_costs_as_little_as_it_can(tmp_path, monkeypatch):
    gold = "SELECT name FROM teams"
    records = {name: {"gold": gold, "predicted": f"{gold} AS {name}"} for name in ("always", "once")}
    bank = open_bank(bank_file(tmp_path / "b.jsonl", records), None, sqlite_file(tmp_path / "league.db"))
    settings = Settings(Limits(), Depth(bound=0), date(2026, 1, 1), False, witness_lines)
    monkeypatch.setattr("bizsem.research.scoring.running.score_task", dying)
    work, counts = Run(bank, settings, None, None), []
    with open_executor(1) as executor:
        work.finish(executor, lambda done, total: counts.append(done))

    always, once = (row.score for row in work.scores().rows)
    assert (always.outcome, always.reason) == ("unresolved", "scoring it stopped: its process died (exit status 9)")
    assert (once.outcome, once.verdict) == ("match", "unresolved")
    assert once.reason == "the search stopped: its process died (exit status 9)"
    assert counts == [0, 1, 2]
    assert Run(bank, settings, None, None).resumed == 0
