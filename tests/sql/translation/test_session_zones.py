"""Translations under a session that is not in UTC, against the real engines and the vendors' manuals."""

import random
from datetime import date, datetime, timedelta

import pytest
from servers import engine_address

from bizsem.base import zones
from bizsem.base.diagnostics import Source
from bizsem.engines import Clock, Engine, Limits, Target, open_engine
from bizsem.language.compile import load

POLICY = """
table t { id int key  at_tz timestamptz  at_wall timestamp  on_day date }
metric n { add r in t amount r.id }
"""
ROW = {"id": 1, "at_tz": datetime(2026, 3, 8, 3), "at_wall": datetime(2026, 3, 7, 23), "on_day": date(2026, 3, 8)}


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    path = tmp_path_factory.mktemp("zones") / "p.bz"
    path.write_text(POLICY)
    return load(path).schema


@pytest.fixture(scope="module")
def translator(schema):
    with Engine(Limits()) as engine:
        engine.use(schema)
        yield engine


def values(engine, expression, rows, zone, dialect=None):
    source = Source("q", f"SELECT id, {expression} AS v FROM t")
    query = engine.prepare(source, Clock({}, date(2026, 3, 8), zone), dialect=dialect)
    result = engine.run_alone(query, {"t": rows})
    assert isinstance(result, list), (expression, result)
    return [value for _, value in sorted(result)]


@pytest.mark.parametrize(
    ("dialect", "zone", "expression", "expected"),
    [
        ("snowflake", None, "at_tz::date", date(2026, 3, 7)),
        ("snowflake", "UTC", "at_tz::date", date(2026, 3, 8)),
        ("snowflake", None, "at_wall::date", date(2026, 3, 7)),
        ("snowflake", None, "at_tz >= '2026-03-08'", False),
        ("snowflake", None, "at_tz >= '2026-03-08 00:00:00Z'", True),
        ("snowflake", None, "at_tz < at_wall", True),
        ("snowflake", None, "CONVERT_TIMEZONE('UTC', at_wall)::timestamp_ntz", datetime(2026, 3, 8, 7)),
        ("snowflake", None, "CONVERT_TIMEZONE('UTC', 'Asia/Tokyo', at_wall)", datetime(2026, 3, 8, 8)),
        ("snowflake", None, "DATEDIFF(day, at_tz, on_day)", 1),
        ("snowflake", None, "DATEDIFF(hour, at_tz, DATEADD(day, 1, at_tz))", 23),
        ("snowflake", None, "CURRENT_TIMESTAMP()::date = CURRENT_DATE()", True),
        ("postgres", "Pacific/Auckland", "now()::date = current_date", True),
        ("bigquery", None, "DATE(at_tz)", date(2026, 3, 8)),
        ("bigquery", "America/New_York", "DATE(at_tz)", date(2026, 3, 7)),
        ("bigquery", "America/New_York", "DATETIME(TIMESTAMP_ADD(at_tz, INTERVAL 1 DAY))", datetime(2026, 3, 8, 23)),
        ("redshift", "Asia/Tokyo", "CONVERT_TIMEZONE('Europe/Paris', at_wall)", datetime(2026, 3, 8)),
        ("spark", "Asia/Tokyo", "CONVERT_TIMEZONE('UTC', at_wall)", datetime(2026, 3, 7, 14)),
        ("spark", "Asia/Tokyo", "hour(from_utc_timestamp(at_tz, 'Europe/Paris'))", 13),
        ("tsql", "America/New_York", "CAST(at_tz AS DATE)", date(2026, 3, 8)),
    ],
)
def test_what_the_session_decides(translator, dialect, zone, expression, expected):
    assert values(translator, expression, [ROW], zone, dialect) == [expected]


ON_POSTGRES = [
    "at_tz::date",
    "to_char(at_wall, 'YYYY-MM-DD HH24:MI:SS')::timestamptz::date",
    "(to_char(at_wall, 'YYYY-MM-DD HH24:MI:SS') || '+02:00')::timestamptz::date",
    "at_tz::timestamp",
    "at_wall::timestamptz AT TIME ZONE 'UTC'",
    "at_tz >= on_day",
    "at_tz < at_wall",
    "at_tz BETWEEN '2026-03-08' AND '2026-11-01 01:30:00Z'",
    "coalesce(nullif(at_tz, at_tz), on_day) AT TIME ZONE 'UTC'",
    "date_trunc('month', at_tz) AT TIME ZONE 'UTC'",
    "date_trunc('week', on_day) AT TIME ZONE 'Asia/Tokyo'",
    "date_trunc('day', at_tz, 'Europe/Paris')::timestamp",
    "(at_tz + interval '1 day') AT TIME ZONE 'UTC'",
    "(at_tz - interval '1 month') AT TIME ZONE 'UTC'",
    "(at_wall AT TIME ZONE 'Europe/Paris')::date",
    "on_day AT TIME ZONE 'UTC'",
    "extract(hour from at_tz)::int",
    "extract(epoch from at_tz - at_wall)::int",
    "to_char(at_tz, 'YYYY-MM-DD HH24')",
    "to_timestamp('2026-03-08 12', 'YYYY-MM-DD HH24') < at_tz",
    "(SELECT count(*) FROM generate_series(date '2026-03-05', date '2026-03-12', interval '1 day') d WHERE d < at_tz)",
]
ON_MYSQL = [
    "DATE(at_tz)",
    "at_tz < at_wall",
    "UNIX_TIMESTAMP(at_wall)",
    "CONVERT_TZ(at_tz, @@session.time_zone, '+00:00')",
]

ON_SPARK = [
    "CAST(at_tz AS DATE)",
    "at_tz < at_wall",
    "CAST(from_utc_timestamp(at_tz, 'Asia/Tokyo') AS TIMESTAMP_NTZ)",
    "CAST(at_tz + INTERVAL 1 DAY AS TIMESTAMP_NTZ)",
    "convert_timezone('UTC', at_wall)",
    "convert_timezone(date_format(at_tz, 'xxxxx'), 'UTC', at_tz)",
    "timestampdiff(HOUR, at_wall, at_tz)",
    "unix_timestamp(at_wall)",
    "unix_timestamp(on_day)",
]


def rows_near_clock_changes():
    pick = random.Random(11)

    def moment():
        return pick.choice([datetime(2026, 3, 8), datetime(2026, 11, 1)]) + timedelta(
            minutes=30 * pick.randint(-60, 60)
        )

    return [{"id": id_, "at_tz": moment(), "at_wall": moment(), "on_day": moment().date()} for id_ in range(80)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "zone", "expressions"),
    [
        ("postgres", "America/Los_Angeles", ON_POSTGRES),
        ("postgres", "Asia/Kolkata", ON_POSTGRES),
        ("mysql", "Etc/GMT+8", ON_MYSQL),
        ("spark", "America/Los_Angeles", ON_SPARK),
    ],
)
def test_translations_match_the_engine(schema, translator, shared_engine, name, zone, expressions):
    rows, differing = rows_near_clock_changes(), []
    engine = shared_engine(None, engine_address(name))
    engine.use(schema)
    for expression in expressions:
        real = values(engine, expression, rows, zone)
        if values(translator, expression, rows, zone, name) != real:
            differing.append(expression)
    assert not differing


def test_sqlite_has_the_session_as_its_local_time(schema):
    with open_engine(Target("sqlite", "sqlite"), Limits()) as engine:
        engine.use(schema)
        row = {**ROW, "at_tz": datetime(2026, 12, 1, 12)}
        local = row["at_tz"] + zones.offset_at(row["at_tz"], "America/Vancouver")
        assert values(engine, "datetime(at_tz, 'localtime')", [row], "America/Vancouver") == [str(local)]
