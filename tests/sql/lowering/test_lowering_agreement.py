"""Each modelled SQL construct gives the same rows on DuckDB and, lowered, in the evaluator and in Z3."""

import random
import re
from collections import Counter
from datetime import UTC, date, datetime, time
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import duckdb
import pytest
from inline import policy
from lowering_on_duckdb import lowered_on, lowering_of
from pinned import Pinned

from bizsem.ir import build, rewrite
from bizsem.ir.evaluate import Evaluation
from bizsem.ir.ledger_sql import create_table, insert_rows
from bizsem.ir.nodes import Fold, Groups, IsFirst, RowNumber
from bizsem.sql.lowering import Unmodelled
from bizsem.sql.lowering.values import DuckKind

SCHEMA = policy("""
type day = date in 2023-01-01..2027-12-31
table t {
  id int key
  g int or null, n bigint or null, x decimal(12, 3) or null, p bool or null
  k text in ["ab", "Cd", "a_"] or null, s text or null
  d day or null, e day or null, a timestamp in 2023-01-01..2027-12-31 or null
}
table u { id int key, g int or null, y decimal(8, 2) or null, d day }
table r { g int, d day, rate decimal(9, 4)  key (g, d) }
""").schema
DAYS = [date(2023, 12, 31), date(2024, 2, 29), date(2026, 3, 1), date(2026, 3, 8), date(2026, 3, 31), date(2027, 1, 1)]
POOLS = {
    "g": [1, 1, 2, 3],
    "n": [-7, 0, 2, 15],
    "x": [Fraction(text) for text in ("-2.5", "-0.005", "0", "1.25", "2.5")],
    "y": [Fraction(text) for text in ("1.25", "2.5", "-3")],
    "rate": [Fraction(text) for text in ("0.5", "1.0625", "2")],
    "p": [True, False],
    "k": ["ab", "Cd", "a_"],
    "s": ["ab", "AB", "other", " 12", "é-b", ""],
    "d": DAYS,
    "e": DAYS,
    "a": [datetime(2026, 3, 1, 4, 59, 59), datetime(2026, 3, 1, 5), datetime(2026, 4, 1, 4), datetime(2024, 2, 29)],
}
LOCAL = "timezone('America/New_York', timezone('UTC', a))"

SCALARS = [
    "-n + x * 2 - 1.50, +g, abs(x), sign(x)",
    "n // 2, n % 4, mod(n, -4), n // nullif(n, 0)",
    "x / 4, n / nullif(g - 1, 0), n * 1e1, x::DOUBLE",
    "round(x), round(x, 2), round(x, 1), round(n, -1), round(n, 2), floor(x), ceil(x), trunc(x), floor(n)",
    "x::INT, x::DECIMAL(9, 1), n::NUMERIC, CAST(p AS INT), x::DECIMAL(9), NULL::BIGINT",
    "least(n, x), greatest(n, x, 1), greatest(d, e), least(d, a)",
    "coalesce(n, x, 0), ifnull(k, s), nullif(n, 2), if(p, k, 'none'), coalesce(d, '2026-01-05')",
    "CASE WHEN n > 0 THEN x WHEN p THEN 1 END, CASE k WHEN 'ab' THEN d ELSE a END",
    "n = x, n <> g, n < x, n <= 2, 2 > n, x >= 1.25, s = k, p = (n > 0), n = '2'",
    "p AND n > 0, p OR n > 0, NOT p, p IS TRUE, p IS NOT FALSE, n IS NULL, s IS NOT NULL",
    "n IS DISTINCT FROM g, k IS NOT DISTINCT FROM s, (n, g) = (2, 1), (k, p) = (s, true)",
    "row(n) = row(n), (id, n) = (g, n), NOT (id, 1) = (g, 1), id IS DISTINCT FROM g",
    "d + g * INTERVAL '1 day', date_add(d, INTERVAL '2' DAY), date_trunc('month', d) + INTERVAL '1 mon'",
    "k NOT ILIKE 'c%'",
    "count(*) OVER (PARTITION BY year(d), month(d)), count(*) OVER (PARTITION BY year(d), month(e))",
    "n BETWEEN 0 AND g, d NOT BETWEEN '2024-02-29' AND e, n IN (2, NULL), n NOT IN (0, g), k IN ('ab', s)",
    "lower(k), upper(k) = 'CD', trim(k), k LIKE 'a_', k NOT LIKE '%d', k ILIKE 'c%', k::VARCHAR",
    "d + 30, 1 + d, d - g, d - e, date_diff('day', d, e), d + INTERVAL 2 WEEK, d - INTERVAL '1 day'",
    "a + INTERVAL 5 HOUR, d - INTERVAL 1 SECOND, a - INTERVAL (g) DAY, a::DATE, date(a), d::TIMESTAMP",
    "DATE '2026-01-31' + INTERVAL 1 MONTH, date_trunc('month', d) - INTERVAL 13 MONTH, last_day(d)",
    "date_trunc('week', d), date_trunc('month', a), date_trunc('quarter', d), date_trunc('year', e)",
    "date_trunc('month', date_trunc('week', d)), date_trunc('week', date_trunc('year', d)), date_trunc('day', a)",
    "date_trunc('hour', a), date_trunc('minute', a), date_trunc('second', a - INTERVAL 1 MILLISECOND)",
    "date_trunc('hour', d), date_trunc('millisecond', a - INTERVAL 1 MICROSECOND)",
    "year(d), month(a), day(d), quarter(d), EXTRACT(dow FROM d), isodow(d), date_part('YEAR', e)",
    "strftime(d, '%Y-%m'), strftime(a, '%Y-%m-%d'), strftime(d, '%Y'), strftime(d, '%Y-%m-01')::DATE, d::TEXT",
    "strftime(d, '%Y-%m') BETWEEN '2024-02' AND '2026-02', strftime(d, '%Y-%m') = strftime(e, '%Y-%m')",
    "make_date(year(d), month(d), 1), make_date(year(d), 1, 1), make_date(2026, 3, 1) = d",
    "d = a, a >= '2026-03-01 05:00:00', a < DATE '2026-04-01', d = '2026-03-01 10:00:00'",
    "d < TIMESTAMP '2026-03-01 10:00'",
    f"{LOCAL}, {LOCAL}::DATE, date_trunc('month', {LOCAL}), {LOCAL} >= '2026-03-01', month({LOCAL})",
    f"{LOCAL} BETWEEN DATE '2026-03-01' AND TIMESTAMP '2026-03-31 23:59:59'",
    "a AT TIME ZONE 'Europe/Paris', (a AT TIME ZONE 'Asia/Tokyo')::DATE",
    "a::TIMESTAMPTZ > TIMESTAMPTZ '2026-03-01 05:00:00+00'",
    "n + 1 AS m, m * 2, g AS n, n",
    "(SELECT max(y) FROM u WHERE u.g = t.g), (SELECT y FROM u WHERE u.id = t.g), (SELECT count(*) + n FROM u)",
    "(SELECT rate FROM r WHERE r.g = t.g AND r.d <= t.d ORDER BY r.d DESC LIMIT 1)",
    "EXISTS (FROM u WHERE u.g = t.g), g IN (SELECT g FROM u), g NOT IN (SELECT g FROM u WHERE y > x)",
    "x > ALL (SELECT y FROM u), x <= ANY (SELECT y FROM u WHERE u.d > t.d)",
    "row_number() OVER (PARTITION BY g ORDER BY x DESC, id), row_number() OVER (ORDER BY k NULLS FIRST, p, id DESC)",
    "rank() OVER (ORDER BY g), dense_rank() OVER (ORDER BY d DESC NULLS FIRST), rank() OVER (PARTITION BY p)",
    "sum(x) OVER (), count(n) OVER (PARTITION BY g), sum(n) OVER (ORDER BY g), max(d) OVER (PARTITION BY k)",
    "sum(n) OVER (ORDER BY id ROWS 1 PRECEDING), count(*) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING)",
    "count(DISTINCT n) OVER (), sum(x) FILTER (p) OVER (ORDER BY g RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)",
    "lead(d) OVER (ORDER BY id), lag(n, 1, 99) OVER (PARTITION BY g ORDER BY id), lead(k, 2) OVER (ORDER BY -id)",
    "first_value(x) OVER (PARTITION BY g ORDER BY id), last_value(k) OVER (ORDER BY id)",
    "s LIKE 'a%', s NOT ILIKE '%B', s LIKE k, lower(s) = k, length(trim(s)), s || k, concat(s, n), substr(s, g, 2)",
    "s LIKE 'ab', s NOT LIKE 'a\\b', s NOT LIKE 'a!%' ESCAPE '!', position('b' IN s), instr(s, k), len(s), lcase(s)",
    "regexp_matches(s, '^[a-z]+$'), split_part(s, '-', 2), string_split(s, '-')[1], n::VARCHAR, TRY_CAST(s AS INT)",
    "s < k, s >= 'b', s BETWEEN 'B' AND k, least(s, k), rank() OVER (ORDER BY s), max(s) OVER ()",
    "k COLLATE NOCASE = 'AB', s COLLATE NOCASE = k, s COLLATE NOACCENT < 'f', s COLLATE NOCASE IN ('Ab', 'OTHER')",
    "TRY_CAST(x * 100 AS TINYINT), TRY_CAST(n AS DECIMAL(2, 1)), TRY_CAST(a AS DATE), n::BOOLEAN",
    "d + INTERVAL 1 MONTH, a - INTERVAL 1 YEAR, d + INTERVAL (n) MONTH, make_date(2000 + g, month(d), 28)",
    "week(d), isoyear(d), yearweek(a), dayofyear(d), date_trunc('isoyear', d), monthname(d), dayname(a)",
    "hour(a), EXTRACT(minute FROM a), second(a), epoch(d), epoch_ms(a), to_timestamp(g), epoch(a - d::TIMESTAMP)",
    ", ".join(f"date_diff('{unit}', d, e)" for unit in ("year", "quarter", "month", "week")),
    "date_diff('hour', d, a), date_diff('second', a, e), a - d::TIMESTAMP > INTERVAL 1 DAY",
    "time_bucket(INTERVAL 5 DAY, d), time_bucket(INTERVAL 2 MONTH, a), time_bucket(INTERVAL 7 HOUR, a)",
    "(n / 100)::DECIMAL(16, 2), (x / 4 * g)::DECIMAL(16, 5), round(n / 10 + x, 3), n / 100 >= 0.15, x / 3 * n > 0",
    "ntile(3) OVER (ORDER BY id), ntile(9) OVER (ORDER BY -id), ntile(2) OVER (PARTITION BY p ORDER BY id)",
    "percent_rank() OVER (PARTITION BY p ORDER BY g), cume_dist() OVER (ORDER BY n DESC)",
    "lag(x IGNORE NULLS) OVER (ORDER BY id), lead(x, 1, 7 IGNORE NULLS) OVER (ORDER BY id), "
    "last_value(n IGNORE NULLS) OVER (ORDER BY id)",
    "sum(id) OVER (ORDER BY g RANGE 1 PRECEDING), count(*) OVER (ORDER BY d RANGE INTERVAL 1 MONTH PRECEDING), "
    "count(*) OVER (ORDER BY x DESC NULLS FIRST RANGE BETWEEN 1.25 FOLLOWING AND UNBOUNDED FOLLOWING)",
    "date_part('day', a - d::TIMESTAMP), epoch_us(d::TIMESTAMP - a), lpad(s, 3, '0')",
    "(g, n) IN ((1, 2), (2, NULL)), (g, d) NOT IN (SELECT g, d FROM u), (g, n) <> (1, 2)",
]
JOINS = [
    f"FROM t {kind} JOIN u {on}"
    for kind in ("", "LEFT", "RIGHT", "FULL")
    for on in ("ON t.g = u.g AND y > 0", "USING (g)", "ON t.g = u.id")
]
QUERIES = [
    "SELECT g FROM t UNION ALL SELECT y FROM u UNION ALL SELECT s FROM t",
    "(SELECT g FROM t UNION ALL SELECT y FROM u) UNION ALL SELECT s FROM t",
    *(f"SELECT id, {items} FROM t" for items in SCALARS),
    *JOINS,
    "SELECT t.id, u.id, rate FROM r, u, t WHERE u.id = t.g AND r.g = u.g AND r.d = t.d OR false",
    "SELECT g, t.g, u.g, rate FROM t FULL JOIN u USING (g) LEFT JOIN r USING (g) WHERE r.d = u.d OR rate IS NULL",
    "SELECT t.id, u.id FROM t JOIN u ON (t.g, t.x) = (u.g, u.y) OR (t.g, 1) = (u.g, 1)",
    "SELECT t.id, u.id FROM t JOIN u ON (t.g, 1) = (u.g, 1)",
    "SELECT t.id, rate FROM t LEFT JOIN r ON (r.g, r.d) = (t.g, t.d)",
    "SELECT id FROM t WHERE (n, g) = (n, g) AND (NOT (id, n) = (g, 2) OR p)",
    "SELECT a_1, * EXCLUDE (a) FROM (SELECT n AS a, g AS a, id FROM t)",
    "FROM u NATURAL JOIN r",
    "SELECT count(*) FROM t CROSS JOIN u, u AS v",
    "FROM t SEMI JOIN u ON t.g = u.g",
    "FROM t ANTI JOIN u USING (g)",
    "SELECT t.id, v.one, w.id FROM t LEFT JOIN (SELECT 1 AS one, id FROM u) v ON v.id = t.g "
    "LEFT JOIN u w ON w.g = v.id",
    "SELECT t.id, rate FROM t LEFT JOIN (u JOIN r ON r.g = u.g) ON u.id = t.g",
    "SELECT t.id, rate FROM t ASOF JOIN r ON t.g = r.g AND t.d >= r.d",
    "SELECT t.id, rate FROM t ASOF LEFT JOIN r ON r.d > t.d AND r.g = t.g",
    "SELECT t.id, total FROM t, LATERAL (SELECT sum(y) AS total FROM u WHERE u.g = t.g)",
    "SELECT t.id, z.y FROM t, LATERAL (SELECT y FROM u WHERE u.id = t.g) z",
    "SELECT t.id, z.y FROM t LEFT JOIN LATERAL (SELECT y FROM u WHERE u.id = t.g AND y > 0) z ON z.y < t.x",
    "SELECT t.id, z.y FROM t LEFT JOIN LATERAL (FROM u WHERE u.g = t.g ORDER BY y, id LIMIT 2) z ON true",
    "SELECT t.id, z.c FROM u, t, LATERAL (SELECT count(*) c FROM r WHERE r.g = t.g) z WHERE t.id = u.g",
    "SELECT count(*), count(x), sum(x), sum(n), min(d), max(x), avg(n), max(k), bool_or(p), bool_and(p) FROM t",
    "SELECT sum(x), count(*), min(k), avg(x), bool_or(p) FROM t WHERE id < 0",
    "SELECT g, sum(DISTINCT n), count(DISTINCT k), sum(x) FILTER (WHERE p), count(*) FILTER (n > 0) FROM t GROUP BY g",
    "SELECT g + 1 AS h, p, count(*) AS c FROM t GROUP BY h, 2 HAVING c > 1 OR sum(n) > 0",
    "SELECT date_trunc('month', d) AS d, count(*) FROM t GROUP BY d",
    "SELECT 1, k, sum(n) + 1 FROM t GROUP BY ALL",
    "SELECT g, sum(sum(n)) OVER (ORDER BY g), (SELECT count(*) FROM u WHERE u.g = t.g) FROM t GROUP BY g",
    "SELECT g, count_if(p), any_value(g + 1), arg_max(x, id), min_by(k, -id) FILTER (p), arg_max(d, d) "
    "FROM t GROUP BY g",
    "SELECT 5 FROM t HAVING count(*) > 2",
    "SELECT t.id, c FROM t LEFT JOIN (SELECT g, count(*) AS c FROM u GROUP BY g) USING (g)",
    "SELECT DISTINCT g, p FROM t",
    "SELECT DISTINCT ON (g) g, x FROM t ORDER BY g, x DESC, id",
    "SELECT id, row_number() OVER (PARTITION BY g ORDER BY id DESC) AS nth FROM t QUALIFY nth = 1",
    "SELECT id, -n AS n FROM t ORDER BY n, 1 LIMIT 2",
    "SELECT g, id FROM t ORDER BY ALL DESC LIMIT 2 OFFSET 1",
    "SELECT DISTINCT g FROM t ORDER BY g LIMIT 2",
    "SELECT t.* EXCLUDE (a, s) REPLACE (n + 1 AS n), y FROM t JOIN u ON u.id = t.id",
    *(f"SELECT g, x FROM t {op} SELECT g, y FROM u" for op in ("UNION", "UNION ALL", "INTERSECT", "EXCEPT")),
    *(f"SELECT g FROM t {op} ALL SELECT g FROM u" for op in ("INTERSECT", "EXCEPT")),
    "SELECT id, 'first' AS side, d FROM t UNION ALL BY NAME SELECT y, 'second' AS side, id FROM u",
    "SELECT id FROM t UNION ALL SELECT -id FROM u UNION ALL SELECT NULL ORDER BY id LIMIT 3",
    "WITH t AS (SELECT g, n FROM t), v(a, b) AS (FROM t WHERE n > 0) SELECT v.a, w.b FROM v, v AS w, t WHERE t.g = v.a",
    "WITH v AS (SELECT g FROM t) SELECT DISTINCT count(*) OVER () FROM (FROM v UNION ALL FROM v)",
    "SELECT id, w FROM t JOIN (VALUES ('ab', 1), ('Cd', 2.5), ('ab', NULL)) v(k, w) USING (k)",
    "SELECT m, count(id) FROM generate_series(DATE '2026-01-31', DATE '2026-04-01', INTERVAL 1 MONTH) s(m) "
    "LEFT JOIN t ON d >= m GROUP BY m",
    "SELECT id, i FROM t JOIN range(1, 6, 2) s(i) ON i = g, generate_series(1)",
    "SELECT unnest(generate_series(DATE '2026-01-31', DATE '2026-04-29', INTERVAL '1' MONTH))::DATE AS m",
    "SELECT id, unnest FROM t JOIN unnest(range(1, 3)) ON unnest = g",
    "SELECT g, sum(x ORDER BY n), first(x ORDER BY id), last(s ORDER BY d, id), any_value(n ORDER BY -id) FROM t "
    "GROUP BY g",
    "SELECT g, p, sum(x), grouping(g, p) FROM t GROUP BY ROLLUP (g, p)",
    "SELECT g + 1 AS h, k, count(*) FROM t GROUP BY CUBE (g + 1, k) HAVING grouping(k) = 1 OR sum(n) > 0",
    "SELECT coalesce(g, 0), sum(sum(n)) OVER () FROM t GROUP BY GROUPING SETS ((g), (g), ())",
    "SELECT count(*) FROM t GROUP BY s COLLATE NOCASE",
    "SELECT p, median(n), quantile_cont(x::DOUBLE, 0.25), var_pop(n), var_samp(g) FROM t GROUP BY p",
    "SELECT count(DISTINCT (g, p)), count((n, x)) FILTER (p), arg_max_null(x, id), arg_min_null(n, -id) FROM t",
    "SELECT id, parts[2], len(parts), parts IS NULL, j ->> 'k' "
    "FROM (SELECT id, CASE WHEN p THEN split(s, 'b') END AS parts, to_json({'k': s}) AS j FROM t)",
    "SELECT s FROM t UNION SELECT g FROM u",
    "WITH RECURSIVE v(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM v WHERE i < 3) FROM v JOIN t ON g = i",
    "WITH b AS (SELECT 0 AS i UNION ALL SELECT 1), "
    "spine AS (SELECT DATE '2026-02-27' + (row_number() OVER ())::INT AS day FROM b, b b1, b b2, b b3) "
    "SELECT day, count(id) FROM spine LEFT JOIN t ON d = day GROUP BY day",
    "SELECT id FROM t WHERE d IN (FROM range(DATE '2024-01-01', DATE '2026-03-09', INTERVAL 1 DAY))",
]


def random_ledger(seed):
    pick, ledger = random.Random(seed), {}
    for name, table in SCHEMA.tables.items():
        rows = [
            {
                c.name: id_
                if c.name == "id"
                else None
                if c.nullable and pick.random() < 0.2
                else pick.choice(POOLS[c.name])
                for c in table.columns.values()
            }
            for id_ in range(1, pick.choice((0, 3, 4, 4, 4)) + 1 if seed else 4)
        ]
        ledger[name] = list({tuple(row[c] for c in table.key): row for row in rows}.values())
    return ledger


LEDGERS = [random_ledger(seed) for seed in range(12)]


@pytest.fixture(scope="module")
def databases():
    opened = []
    for ledger in LEDGERS:
        opened.append(database := duckdb.connect(config={"threads": 1}))
        database.execute("SET TimeZone = 'UTC'")
        for name, table in SCHEMA.tables.items():
            database.execute(
                create_table(name, table) + (insert_rows(name, table, ledger[name]) if ledger[name] else "")
            )
    return opened


def lowered(database, sql, **settings):
    return lowered_on(database, SCHEMA, sql, **settings)


def as_duckdb_returns(value, column):
    """The engine's Python type must be the one that the lowering believes it has."""
    if value is None:
        return None
    match column.sql:
        case DuckKind.MIDNIGHT:
            return "datetime", datetime.combine(value, time.min)
        case DuckKind.DATE_TEXT:
            return "str", value.strftime(column.form)
        case DuckKind.INSTANT:
            return "datetime", value.replace(tzinfo=UTC)
        case DuckKind.WALL_CLOCK:
            return "datetime", value.replace(tzinfo=UTC).astimezone(ZoneInfo(column.form)).replace(tzinfo=None)
        case DuckKind.FLOAT:
            return "float", round(float(value), 9)
        case DuckKind.DECIMAL:
            return f"Decimal {column.scale}", value
    return "int" if column.sql == DuckKind.INTEGER else type(value).__name__, value


def tagged(value):
    if isinstance(value, Decimal):
        return f"Decimal {-value.as_tuple().exponent}", Fraction(value)
    return None if value is None else (type(value).__name__, round(value, 9) if isinstance(value, float) else value)


def evaluated(view, ledger):
    run = Evaluation(ledger)
    return [tuple(run.value(column.expr) for column in view.columns) for _ in run.each(view.rows())]


def assert_same_rows(rows, view, database, sql):
    ours = Counter(tuple(map(as_duckdb_returns, row, view.columns)) for row in rows)
    assert ours == Counter(tuple(map(tagged, row)) for row in database.execute(sql).fetchall()), sql


@pytest.mark.parametrize("sql", QUERIES, ids=lambda sql: sql[:70])
def test_construct(sql, databases):
    view, approximations = lowered(databases[0], sql)
    assert approximations == []
    seen = 0
    for index, (ledger, database) in enumerate(zip(LEDGERS, databases, strict=True)):
        rows = evaluated(view, ledger)
        assert_same_rows(rows, view, database, sql)
        seen += len(rows)
        if index < 2:
            pinned = Pinned(SCHEMA, ledger)
            pinned.claim(build.aggregate(Fold.COUNT, view.rows()), len(rows))
            for row, times in Counter(rows).items():
                same = (
                    build.alike(column.expr, build.const(value))
                    for column, value in zip(view.columns, row, strict=True)
                )
                pinned.claim(build.aggregate(Fold.COUNT, view.rows(build.and_(*same))), times)
            pinned.learn_functions()
            assert pinned.disagreements() == []
    assert seen


@pytest.mark.parametrize(
    "rows",
    [
        "u WHERE u.id = t.g",
        "r WHERE r.g = t.g AND t.d = r.d AND rate > 0",
        "u JOIN t o ON o.id = u.g WHERE u.id = t.id",
        "(SELECT g FROM u GROUP BY g) v WHERE v.g = t.g",
        "(SELECT 1) one",
        "u WHERE u.g = t.g",
        "r WHERE r.g = t.g",
        "u WHERE u.id = u.id",
        "u WHERE u.id >= t.id",
        "u WHERE u.id = t.id OR u.g = t.g",
        "u JOIN t o ON o.g = u.g WHERE u.id = t.id",
        "(FROM u UNION ALL FROM u) v WHERE v.id = t.id",
    ],
)
def test_a_subquery_is_known_to_have_one_row_just_if_it_never_fails(rows, databases):
    def fails(database):
        try:
            database.execute(sql).fetchall()
        except duckdb.InvalidInputException:
            return True
        return False

    sql = f"SELECT (SELECT t.id FROM {rows}) FROM t"
    assert bool(lowering_of(databases[0], SCHEMA, sql).single_rows) != any(map(fails, databases))


def test_deviations(databases):
    sql = "SELECT stddev_pop(n), stddev(x), stddev_samp(g) FILTER (p) FROM t"
    view, _ = lowered(databases[0], sql)
    for ledger, database in zip(LEDGERS, databases, strict=True):
        assert_same_rows(evaluated(view, ledger), view, database, sql)


NAMES = ("g", "n", "d", "x", "v", "w")
FORMS = {
    "num": (
        "({num} + {num})", "({num} * {num})", "(- {num})", "coalesce({num}, {num})", "nullif({num}, {num})",
        "round({num}, 1)", "({num})::INT", "greatest({num}, {num})", "CASE WHEN {bool} THEN {num} ELSE {num} END",
        "month({day})", "(({day})::DATE - ({day})::DATE)", "if({bool}, {num}, NULL)",
    ),
    "day": (
        "date_trunc('month', {day})", "date_trunc('week', {day})", "({day})::DATE", "last_day({day})",
        "({day} + INTERVAL 1 DAY)", "({day} - INTERVAL 5 HOUR)", "coalesce({day}, {day})", "least({day}, {day})",
        "(date_trunc('quarter', {day}) + INTERVAL 1 MONTH)", "CASE WHEN {bool} THEN {day} ELSE {day} END",
    ),
    "bool": (
        "({num} = {num})", "({num} < {num})", "({day} >= {day})", "({day} = {day})", "({bool} AND {bool})",
        "({bool} OR {bool})", "(NOT {bool})", "({num} IS NULL)", "({num} NOT IN ({num}, {num}))",
        "({num} IS NOT DISTINCT FROM {num})", "(({num}, {day}) = ({num}, {day}))", "({bool} IS TRUE)",
        "({num} BETWEEN {num} AND {num})",
    ),
}  # fmt: skip
CONSTANTS = {"num": ("1", "2", "0", "2.5"), "day": ("DATE '2026-03-01'",), "bool": ("true", "(1 < NULL)")}
TABLES = {
    "t": {"id": "num", "g": "num", "n": "num", "x": "num", "d": "day", "a": "day", "p": "bool"},
    "u": {"id": "num", "g": "num", "y": "num", "d": "day"},
    "r": {"g": "num", "d": "day", "rate": "num"},
}


class RandomQuery:
    """Queries over the modelled subset. Names clash on purpose, and every order is total, so results are fixed."""

    def __init__(self, seed):
        self.pick, self.count, self.tables = random.Random(seed), 0, dict(TABLES)
        shared, columns = self.select([], 1)
        self.tables["c"] = columns
        self.sql = f"WITH c AS ({shared}) {self.select([], 2)[0]}"

    def maybe(self, chance):
        return self.pick.random() < chance

    def expr(self, kind, visible, depth, nesting=0):
        if nesting and kind != "day" and self.maybe(0.2):
            inner = self.select(visible, nesting - 1, ["num"])[0]
            tests = (f"EXISTS ({inner})", f"({self.expr('num', visible, 0)} IN ({inner}))")
            return self.pick.choice(tests) if kind == "bool" else f"({inner} ORDER BY 1 LIMIT 1)"
        names = [name for name, its_kind in visible if its_kind == kind]
        if depth <= 0 or (names and self.maybe(0.4)):
            name = self.pick.choice(names if names and self.maybe(0.85) else CONSTANTS[kind])
            return name.split(".")[-1] if name in names and self.maybe(0.1) else name
        form = self.pick.choice(FORMS[kind])
        return re.sub(r"\{(\w+)\}", lambda hole: self.expr(hole[1], visible, depth - 1, nesting), form)

    def table(self, visible, nesting):
        self.count += 1
        alias = f"s{self.count}"
        if nesting and self.maybe(0.3):
            text, columns = self.select(visible, nesting - 1)
            text = f"({text})"
        else:
            text, columns = self.pick.choice(list(self.tables.items()))
        return f"{text} {alias}", [(f"{alias}.{name}", kind) for name, kind in columns.items()]

    def source(self, outer, nesting):
        text, columns = self.table(outer, nesting)
        for _ in range(self.pick.choice((0, 0, 1, 1, 2))):
            kind = self.pick.choice(("", "", "LEFT", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"))
            more, theirs = self.table([*outer, *columns] if not kind else [], nesting)
            keys = [
                f"{name} = {self.expr(its_kind, columns, 0)}"
                for name, its_kind in theirs[:2]
                if self.maybe(0.3 if name.endswith(".g") and len(theirs) > 3 else 0.8)
            ]
            keys += [self.expr("bool", [*columns, *theirs], 1)] * (not keys or self.maybe(0.2))
            text += f" {kind} JOIN {more} " + ("USING (g)" if self.maybe(0.1) else f"ON {' AND '.join(keys)}")
            columns += [] if kind in ("SEMI", "ANTI") else theirs
        return text, columns

    def fold(self, visible):
        call = self.pick.choice(("sum({})", "count({})", "min({})", "max({})", "sum(DISTINCT {})", "count_if({} > 1)"))
        keep = f" FILTER ({self.expr('bool', visible, 1)})" if self.maybe(0.2) else ""
        return call.format(self.expr("num", visible, 1)) + keep

    def select(self, outer, nesting, kinds=None):
        kinds = kinds or self.pick.choices(("num", "num", "day", "bool"), k=self.pick.randint(1, 3))
        source, own = self.source(outer, nesting)
        visible, tail = [*own, *own, *outer], ""
        items = [self.expr(kind, visible, self.pick.choice((0, 2)), nesting) for kind in kinds]
        if self.maybe(0.4):
            tail += f" WHERE {self.expr('bool', visible, 2, nesting)}"
        if kinds[-1] == "num" and self.maybe(0.4):
            items[-1] = self.fold(own)
            tail += f" GROUP BY {', '.join(map(str, range(1, len(items))))}" * (len(items) > 1)
            tail += f" HAVING {self.fold(own)} > 0" * self.maybe(0.2)
        elif kinds[-1] == "num" and self.maybe(0.3):
            call = self.pick.choice(("rank()", "dense_rank()", self.fold(own)))
            items[-1] = f"{call} OVER (PARTITION BY {self.expr('bool', own, 1)} ORDER BY {self.expr('num', own, 1)})"
        names = self.pick.sample(NAMES, len(items))
        listed = ", ".join(f"{item} AS {name}" for item, name in zip(items, names, strict=True))
        text = f"SELECT {'DISTINCT ' * self.maybe(0.15)}{listed} FROM {source}{tail}"
        if self.maybe(0.1):
            text = f"FROM ({text} ORDER BY ALL {self.pick.choice(('ASC', 'DESC'))} LIMIT {self.pick.randint(1, 2)})"
        if nesting and self.maybe(0.15):
            operation = self.pick.choice(("UNION", "UNION ALL", "EXCEPT", "INTERSECT ALL"))
            text = f"FROM (({text}) {operation} ({self.select(outer, nesting - 1, kinds)[0]}))"
        return text, dict(zip(names, kinds, strict=True))


@pytest.mark.slow
def test_random_queries(databases):
    compared = 0
    for sql in (query.sql for query in map(RandomQuery, range(350)) if len(query.sql) < 900):
        try:
            databases[0].execute(sql)
            view, approximations = lowered(databases[0], sql)
        except (duckdb.Error, Unmodelled):
            continue
        for ledger, database in zip(LEDGERS[:3] if not approximations else (), databases, strict=False):
            assert_same_rows(evaluated(view, ledger), view, database, sql)
            compared += 1
    assert compared > 300


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT median(x) FROM t",
        "SELECT quantile_cont(n, -0.25) FROM t",
        "SELECT lag(x, 2 IGNORE NULLS) OVER (ORDER BY id) FROM t",
        "SELECT sum(x) OVER (ORDER BY d RANGE INTERVAL 5 HOUR PRECEDING) FROM t",
        "SELECT any_value(x) OVER () FROM t",
        "SELECT x.round(1) FROM t",
        "SELECT 1 FROM t ORDER BY median(x)",
        "SELECT sum(x) FROM t ORDER BY unnest(range(2))",
        "SELECT g, id FROM t ORDER BY COLUMNS(* EXCLUDE (id)), id LIMIT 2",
        "SELECT a_1 FROM (SELECT n AS a, g AS a, id AS a_1 FROM t)",
        'SELECT "é" FROM (SELECT 1 AS "É", 2 AS "é")',
        "SELECT 1 AS rowid FROM t WHERE rowid = 1",
        "SELECT NULL::INT AS u, count(u) FROM u",
        "SELECT (SELECT sum(CASE WHEN false THEN t.x ELSE 1 END)) FROM t",
        "SELECT lag(strftime(d, '%Y'), 1, strftime(d, '%Y-%m')) OVER (ORDER BY id) FROM t",
        "SELECT unnest(range(3)), count(*) OVER ()",
        "SELECT sum(x) OVER (ORDER BY id ROWS 1 PRECEDING EXCLUDE CURRENT ROW) FROM t",
        "SELECT sum(n) AS g FROM t GROUP BY g HAVING g > 1",
        "SELECT (SELECT sum(t.x) FROM u LIMIT 1) FROM t",
        "SELECT COLUMNS('^n') FROM t",
        "SELECT rowid FROM t",
        "FROM t LIMIT 10%",
        "FROM t POSITIONAL JOIN u",
        "WITH RECURSIVE v(i) AS (SELECT g FROM t UNION ALL SELECT i + 1 FROM v WHERE i < 3) FROM v",
        "FROM range(100000)",
        "SELECT g + 01 FROM t GROUP BY ROLLUP (g, g + 1)",
    ],
)
def test_valid_sql_outside_the_model_is_refused(sql, databases):
    databases[0].execute(sql)
    with pytest.raises(Unmodelled):
        lowered(databases[0], sql)


@pytest.mark.parametrize(
    "item",
    [
        "round(x / 3, 2)",
        "(x / 3)::DECIMAL(9, 2)",
        "x / 3 > 1",
        "greatest(x / 3, 0)",
        "nullif(x / 3, 1)",
        "(x / 100)::DECIMAL(9, 4)",
        "x / 100 > 1",
        "floor(n / 100 * 100)",
        "(n / 100 - 1)::DECIMAL(9, 2)",
        "sum(n / 100)::DECIMAL(9, 2)",
        "n / 10 + 0.2 - 0.3 = 0",
        "max(x / 3)",
        "sum(DISTINCT x / 3)",
        "x::REAL",
        "coalesce(sum(x * 1.5), sum(x))",
        "sum(x) IN (SELECT sum(y) FROM u)",
        "(sum(x), 1) = (sum(x * 1.5), 1)",
        "rank() OVER (ORDER BY x / 3)",
        "d < DATE '9999-12-31' + 1",
        "x = '1.2501'",
        f"{LOCAL} < '2026-11-01 01:30:00'",
    ],
)
def test_inexact_steps_are_only_approximated(item, databases):
    assert len(lowered(databases[0], f"SELECT {item} FROM t")[1]) > 0


@pytest.mark.parametrize(
    ("sql", "nodes"),
    [
        ("SELECT g, sum(x) FROM t GROUP BY g", {Groups}),
        ("SELECT DISTINCT g FROM t", {Groups}),
        ("SELECT g FROM t UNION SELECT g FROM u", {Groups}),
        ("SELECT DISTINCT ON (g) id FROM t ORDER BY g, d", {IsFirst}),
        ("SELECT id FROM t QUALIFY row_number() OVER (PARTITION BY g ORDER BY d) = 1", {IsFirst}),
        ("SELECT id FROM t ORDER BY d LIMIT 1", {IsFirst}),
        ("SELECT row_number() OVER (ORDER BY d) FROM t", {RowNumber}),
    ],
)
def test_groups_and_first_rows_have_nodes_of_their_own(sql, nodes, databases):
    view, _ = lowered(databases[0], sql)
    assert {type(node) for node in rewrite.walk(view.relation)} & {Groups, IsFirst, RowNumber} == nodes
