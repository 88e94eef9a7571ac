"""Models are judged by their warehouse's rules."""

import pytest
from dbt_targets import POLICY, SALES_TYPES, model, write_target
from support import write

import bizsem

PAID = (
    """select id, sold_on, coupon, cast(amount * 100 as int) as cents from "db"."raw"."sales" where status = 'paid'"""
)
DAILY = 'select sold_on as date_day, sum(paid.cents / 100{}) as takings from "db"."main"."paid" group by 1'
CATALOG = {"source.shop.till.sales": {**SALES_TYPES, "coupon": "TEXT"}}


@pytest.fixture
def check(tmp_path):
    def checked(mart, adapter, paid=PAID, **options):
        target = write_target(tmp_path, {"paid": paid, "mart": mart}, CATALOG, adapter)
        return bizsem.check(policy=write(tmp_path, "p.bz", POLICY), dbt=target, select="mart", ledgers=8, **options)

    return checked


@pytest.mark.slow
def test_the_adapter_chooses_the_dialect(check, tmp_path):
    report = check(DAILY.format(""), "postgres")
    assert report.results[0].verdict == "nonconforming"
    assert (report.results[0].engine["dialect"], report.results[0].engine["translated"]) == ("postgres", True)
    report.write_evidence(tmp_path / "evidence.json")
    assert bizsem.replay(tmp_path / "evidence.json").reproduced
    assert "unit_tests:" in report.dbt_unit_tests()
    assert check(DAILY.format(".0"), "postgres").results[0].verdict == "agrees"


def test_the_flag_overrides_the_adapter(check):
    (result,) = check(DAILY.format(""), "postgres", dialect="duckdb").results
    assert (result.verdict, result.engine["translated"]) == ("agrees", False)
    assert any("ran untranslated" in note for note in result.notes)
    with pytest.raises(bizsem.UsageError, match="run on no other engine"):
        check(DAILY.format(""), "sqlite", engine="sqlite")


def test_backticks_name_relations(check):
    mart, paid = (sql.replace('"', "`") for sql in (DAILY.format(""), PAID.replace("as int)", "as int64)")))
    assert check(mart, "bigquery", paid).results[0].reason is None


def test_a_refusal_names_its_model(check):
    (result,) = check(DAILY.format(".0"), "postgres", PAID.replace("amount * 100", "my_cents(amount)")).results
    assert result.reason.startswith("in the model paid: ")
    assert "--dialect duckdb" in result.reason


def test_an_undeclared_column_still_stops_a_verdict(check):
    (result,) = check(DAILY.format(".0").replace("group by", "where coupon is null group by"), "postgres").results
    assert "depends on the column coupon" in result.reason


ZONED = POLICY.replace("sold_on  date in 2020-01-01..2030-12-31", "sold_on  timestamptz")
BY_SESSION = """select sold_on::date as date_day, sum(amount) as takings from "db"."raw"."sales"
    where status = 'paid' group by 1"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("adapter", "given", "verdict", "stated"),
    [
        ("snowflake", None, "nonconforming", "America/Los_Angeles"),
        ("snowflake", "UTC", "agrees", "UTC"),
        ("postgres", "Asia/Tokyo", "nonconforming", "Asia/Tokyo"),
        ("duckdb", "Asia/Tokyo", "nonconforming", "Asia/Tokyo"),
    ],
)
def test_a_model_runs_in_its_warehouses_zone(tmp_path, adapter, given, verdict, stated):
    target = write_target(tmp_path, {"mart": BY_SESSION}, adapter=adapter)
    report = bizsem.check(policy=write(tmp_path, "p.bz", ZONED), dbt=target, select="mart", session_zone=given, bound=0)
    assert (report.results[0].verdict, report.results[0].session_zone) == (verdict, stated)
    report.write_evidence(tmp_path / "evidence.json")
    assert bizsem.replay(tmp_path / "evidence.json").reproduced


@pytest.mark.slow
def test_a_hook_that_sets_another_zone_withholds_the_verdict(tmp_path):
    mart = model(BY_SESSION, config={"pre-hook": [{"sql": "alter session set timezone = 'UTC'"}]})
    target = write_target(tmp_path, {"mart": mart}, adapter="snowflake")
    options = {"policy": write(tmp_path, "p.bz", ZONED), "dbt": target, "select": "mart", "bound": 0}
    assert "sets its session's time zone to UTC" in bizsem.check(**options).results[0].reason
    assert bizsem.check(**options, session_zone="UTC").results[0].verdict == "agrees"
