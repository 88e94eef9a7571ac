"""The session's zone, and zone data that differs between bizsem and an engine, from the user's side."""

import json
import zoneinfo
from datetime import datetime, timedelta

import duckdb
import pytest
from servers import engine_address
from support import run

import bizsem
from bizsem.base import zones
from bizsem.language.compile import Overrides, load, select
from bizsem.search.zones.data import dispute
from bizsem.sql.generation import metric_sql

POLICY = """
reporting zone "{}"
table visits {{ id int key  began timestamptz  fee decimal(8, 2) in 0..500 }}
metric fees {{ add v in visits on v.began amount v.fee }}
request {{ period = 2026-11 }}
"""
SUM = "SELECT sum(fee) FROM visits WHERE {0} >= DATE '2026-11-01' AND {0} < DATE '2026-12-01'"
BY_SESSION = SUM.format("CAST(began AS DATE)")
LOS_ANGELES = "America/Los_Angeles"


def policy(folder, zone):
    (folder / "p.bz").write_text(POLICY.format(zone))
    return folder / "p.bz"


def checked(folder, sql, zone="UTC", **options):
    (result,) = bizsem.check(policy=policy(folder, zone), sql=sql, **options).results
    return result


@pytest.mark.slow
@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "snowflake"])
@pytest.mark.parametrize("sql", [BY_SESSION, SUM.format("began")])
def test_a_query_that_leans_on_its_session_is_right_only_in_the_reporting_zone(tmp_path, dialect, sql):
    right = checked(tmp_path, sql, LOS_ANGELES, dialect=dialect, session_zone="america/los_angeles")
    assert (right.verdict, right.session_zone, bool(right.bound)) == ("agrees", LOS_ANGELES, True)
    wrong = checked(tmp_path, sql, LOS_ANGELES, dialect=dialect, session_zone="America/Denver")
    assert (wrong.verdict, wrong.session_zone) == ("nonconforming", "America/Denver")


@pytest.mark.parametrize(
    ("dialect", "zone", "verdict"), [("snowflake", LOS_ANGELES, "nonconforming"), ("redshift", "UTC", "agrees")]
)
def test_the_default_is_the_vendors(tmp_path, dialect, zone, verdict):
    result = checked(tmp_path, BY_SESSION, dialect=dialect)
    assert (result.verdict, result.session_zone) == (verdict, zone)
    assert any(zone in note and "--session-zone" in note for note in result.notes)


@pytest.mark.slow
@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "redshift", "snowflake", "bigquery", "spark", "oracle"])
def test_compiled_sql_is_right_in_any_session_and_states_none(tmp_path, dialect):
    # Anchorage's midnight falls in the hour that Los Angeles repeats.
    path = policy(tmp_path, "America/Anchorage")
    sql = metric_sql(select(load(path), Overrides(by="day")), dialect)
    report = bizsem.check(policy=path, sql=sql, by="day", dialect=dialect, session_zone=LOS_ANGELES)
    assert report.results[0].verdict == "agrees"
    (result,) = report.to_json()["results"]
    assert result.pop("session_zone") is None
    assert "session" not in json.dumps(result).replace(str(tmp_path), "")


@pytest.mark.parametrize("engine", ["postgres", "mysql"])
def test_a_server_runs_in_the_sessions_zone(tmp_path, engine):
    options = {"engine": engine_address(engine), "zone": "Etc/GMT+8", "bound": 0}
    right = checked(tmp_path, BY_SESSION, session_zone="Etc/GMT+8", **options)
    assert (right.verdict, right.session_zone) == ("agrees", "Etc/GMT+8")
    assert checked(tmp_path, BY_SESSION, **options).verdict == "nonconforming"


@pytest.mark.parametrize("dialect", ["duckdb", "snowflake"])
def test_evidence_and_a_witness_keep_the_zone(tmp_path, dialect):
    report = bizsem.check(policy=policy(tmp_path, "UTC"), sql=BY_SESSION, dialect=dialect, session_zone="Asia/Tokyo")
    report.write_evidence(tmp_path / "e.json")
    assert bizsem.replay(tmp_path / "e.json").reproduced
    ((total,),) = duckdb.connect().execute(report.witness_sql()).fetchall()
    (actual,) = report.results[0].witness["actual"]
    assert float(total or 0) == float(actual["value"] or 0)


@pytest.mark.slow
def test_real_data_is_read_in_the_sessions_zone(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "visits.csv").write_text("id,began,fee\n1,2026-12-01 03:00:00Z,7\n")
    options = {"data": tmp_path / "data", "ledgers": 2}
    assert checked(tmp_path, BY_SESSION, LOS_ANGELES, session_zone=LOS_ANGELES, **options).on_data["agrees"]
    assert not checked(tmp_path, BY_SESSION, LOS_ANGELES, **options).on_data["agrees"]


@pytest.mark.slow
def test_compared_queries_share_the_session(tmp_path):
    named = SUM.format(f"timezone('{LOS_ANGELES}', began)")
    pair = {"gold_sql": named, "candidate_sql": BY_SESSION, "policy": policy(tmp_path, "UTC")}
    same = bizsem.compare(**pair, session_zone=LOS_ANGELES)
    assert (same.verdict, same.session_zone) == ("agrees", LOS_ANGELES)
    same.write_evidence(tmp_path / "e.json")
    assert bizsem.replay(tmp_path / "e.json").reproduced
    other = bizsem.compare(**pair)
    assert (other.verdict, other.session_zone) == ("nonconforming", "UTC")


def test_a_project_names_its_zone(tmp_path):
    policy(tmp_path, "Asia/Tokyo")
    (tmp_path / "q.sql").write_text(BY_SESSION)
    config = tmp_path / "bizsem.toml"
    config.write_text('format = 1\nsession_zone = "Asia/Tokyo"\n[[check]]\npolicy = "p.bz"\nqueries = "q.sql"\n')
    assert bizsem.check(config=config, ledgers=4).exit_code == 0
    config.write_text(config.read_text().replace("Tokyo", "Tokio"))
    with pytest.raises(bizsem.UsageError, match="names no time zone: did you mean Asia/Tokyo"):
        bizsem.check(config=config)


def test_a_score_states_the_zone_that_its_rows_depend_on(tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as db:
        db.execute("CREATE TABLE visits AS SELECT TIMESTAMPTZ '2026-12-01 03:00:00Z' AS began")
    record = {"gold": "SELECT DATE '2026-11-30'", "predicted": "SELECT began::date FROM visits"}
    (tmp_path / "bank.jsonl").write_text(json.dumps(record))
    flags = ("--data", "shop.duckdb", "--jobs", "1", "--format", "json", "--session-zone", LOS_ANGELES)
    (row,) = json.loads(run("score", "bank.jsonl", *flags, cwd=tmp_path).stdout)["results"]
    assert row["outcome"] == "match"
    assert sum(LOS_ANGELES in note for note in row["notes"]) == 1


def test_the_systems_zone_files_are_never_read(tmp_path):
    (tmp_path / "Asia").mkdir()
    (tmp_path / "Asia" / "Seoul").write_bytes(zones.file_of("Europe/Paris").read_bytes())
    zoneinfo.reset_tzpath([str(tmp_path)])
    try:
        zones.load.cache_clear()
        assert zones.offset_at(datetime(2026, 1, 1), "Asia/Seoul") == timedelta(hours=9)
    finally:
        zoneinfo.reset_tzpath()


@pytest.fixture
def other_data(monkeypatch, tmp_path):
    """Our Thule keeps Puerto Rico's clocks, as if its summer time had been abolished and DuckDB had not heard."""
    real = zones.load
    monkeypatch.setenv("BIZSEM_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(zones, "load", lambda name: real("America/Puerto_Rico" if name == "America/Thule" else name))


def in_thule(first, after):
    local = "timezone('America/Thule', began)"
    return f"SELECT sum(fee) FROM visits WHERE {local} >= DATE '{first}' AND {local} < DATE '{after}'"


@pytest.mark.slow
def test_no_verdict_turns_on_zone_data_that_differs(tmp_path, other_data):
    by_our_data = "SELECT sum(fee) FROM visits WHERE began >= '2026-07-01 04:00:00Z' AND began < '2026-08-01 04:00:00Z'"
    by_duckdbs = by_our_data.replace("04:00", "03:00")
    for sql in (in_thule("2026-07-01", "2026-08-01"), by_our_data, by_duckdbs):
        result = checked(tmp_path, sql, "America/Thule", period="2026-07")
        assert result.verdict == "unresolved"
        assert "disagree on the time in America/Thule on 2026-0" in result.reason


def test_zone_data_that_differs_only_at_other_times_costs_nothing(tmp_path, other_data):
    options = {"zone": "America/Thule", "period": "2026-01"}
    assert checked(tmp_path, in_thule("2026-01-01", "2026-02-01"), **options).bound
    assert checked(tmp_path, in_thule("2026-01-02", "2026-02-01"), **options).verdict == "nonconforming"


def test_zone_data_that_differs_withholds_the_proof_of_a_comparison(tmp_path, other_data):
    gold = in_thule("2026-07-01", "2026-08-01")
    result = bizsem.compare(gold_sql=gold, candidate_sql=f"{gold} AND true", policy=policy(tmp_path, "UTC"))
    assert (result.verdict, result.bound) == ("agrees", None)
    assert "disagree on the time in America/Thule" in result.to_json()["results"][0]["unproved"]


@pytest.mark.parametrize("dialect", ["duckdb", "snowflake"])
def test_an_instant_labels_the_same_group_in_any_session(tmp_path, dialect):
    (tmp_path / "p.bz").write_text(POLICY.format("UTC").replace("amount v.fee", "amount v.fee by began = v.began"))
    options = {"by": "began", "period": "all", "dialect": dialect, "session_zone": LOS_ANGELES}
    report = bizsem.check(policy=tmp_path / "p.bz", sql="SELECT began, sum(fee) FROM visits GROUP BY 1", **options)
    assert (report.results[0].verdict, report.results[0].session_zone) == ("agrees", None)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["postgres", "spark"])
def test_a_server_is_asked_for_its_zone_data(other_data, shared_engine, engine):
    summer = [(datetime(2020, 7, 1), datetime(2020, 7, 2))]
    running = shared_engine(None, engine_address(engine))
    assert dispute(running, ["Europe/Paris"], summer) is None
    assert "America/Thule on 2020-07-01" in dispute(running, ["America/Thule"], summer).message
