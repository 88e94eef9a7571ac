"""A project's check on a real Dask cluster."""

import pytest
from extras import needs
from workspace import ALL

import bizsem
from bizsem.base import executors
from bizsem.search.check import Checker


@pytest.mark.slow
def test_a_cluster_reports_what_one_process_does(project, scheduler, monkeypatch):
    flags = ("--policy", "policies/v2.bz")  # so each query is checked under two revisions
    alone = project.json(*flags, "--jobs", "1")
    assert alone == project.json(*flags, "--jobs", "2")
    verdicts = {(each["previous"]["verdict"], each["verdict"]) for each in alone[1]["results"]}
    assert ("agrees", "nonconforming") in verdicts
    fixed = bizsem.fix(sql=f"{ALL} AND region = 'north'", policy="policies/v1.bz", scheduler=scheduler)
    assert fixed.results[0].repair
    monkeypatch.delattr(Checker, "check")  # nothing is left to this process
    assert project.json(*flags, "--scheduler", scheduler) == alone


def test_only_what_runs_in_duckdb_goes_to_the_cluster(project, monkeypatch):
    monkeypatch.delattr(executors, "_Cluster")
    report = bizsem.check(sql=ALL, policy="policies/v1.bz", engine="sqlite", ledgers=2, scheduler="127.0.0.1:1")
    assert report.exit_code == 0


def test_a_bad_scheduler_is_a_usage_error(project):
    needs("distributed")
    assert "is not a scheduler's address" in project.error("--scheduler", "nonsense")
    project.bind('queries = "reports/all.sql"\nscheduler = "127.0.0.1:1"')  # a file must not send anything away
    assert "scheduler" in project.error()
