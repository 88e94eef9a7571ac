"""What a schema demands holds in a witness, and only the tables that are needed are filled."""

import re
import sqlite3

import pytest
from pair_cases import judged, loaded
from support import write

import bizsem
from bizsem.base.diagnostics import Source
from bizsem.evidence.pairs import pair_finding_to_json
from bizsem.warehouse.draft.schemas import DeclaredSchema

COUNT, NO_TWINS = "SELECT count(x) FROM t", "SELECT count(DISTINCT x) FROM t"


def witness(finding):
    assert finding.verdict == "nonconforming", finding
    return pair_finding_to_json(finding)["witness"]["tables"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "column",
    [
        "y VARCHAR NOT NULL CHECK (regexp_full_match(y, '[A-Z]{2}-[0-9]{4}')) UNIQUE",
        "y VARCHAR(12) NOT NULL CHECK (length(y) >= 9 AND y NOT LIKE '% %')",
        "y INTEGER NOT NULL CHECK (y % 13 = 0 AND y > 0)",
        "y DATE NOT NULL CHECK (day(y) = 1), z INTERVAL NOT NULL, u UUID NOT NULL UNIQUE, j JSON NOT NULL",
        "y INTEGER[] NOT NULL, z TIME NOT NULL, b BLOB NOT NULL, w TINYINT NOT NULL, f FLOAT NOT NULL",
    ],
)
def test_columns_that_no_query_reads_still_load(duck, column):
    ddl = f"CREATE TABLE t (x INTEGER, {column})"
    assert loaded(ddl, witness(judged(duck, ddl, COUNT, NO_TWINS, "duckdb"))).execute(COUNT).fetchall() == [(2,)]


def test_a_computed_column_has_its_formulas_value(duck):
    ddl = "CREATE TABLE t (a VARCHAR NOT NULL, b VARCHAR NOT NULL, x VARCHAR GENERATED ALWAYS AS (a || ' ' || b))"
    assert judged(duck, ddl, "SELECT x FROM t", "SELECT concat(a, ' ', b) FROM t").verdict == "agrees"
    (row,) = witness(judged(duck, ddl, "SELECT x FROM t", "SELECT a || b FROM t"))["t"]
    assert row["x"] == f"{row['a']} {row['b']}"


def test_a_check_that_cannot_be_run_is_never_broken_by_a_witness(duck):
    ddl = "CREATE TABLE t (x int, y text {} CHECK (is_valid_vat_number(y)))"
    finding = judged(duck, ddl.format("NOT NULL"), COUNT, NO_TWINS)
    assert (finding.verdict, finding.witness) == ("unresolved", None)
    assert "is_valid_vat_number" in finding.problem.message
    assert judged(duck, ddl.format(""), COUNT, NO_TWINS).verdict == "unresolved"  # it may give false for NULL
    ddl = "CREATE TABLE t (x int, y text CHECK (st_isvalid(y)))"
    assert {row["y"] for row in witness(judged(duck, ddl, COUNT, NO_TWINS))["t"]} == {None}


def test_only_the_tables_that_are_read_and_their_parents_are_filled(duck):
    ddl = """CREATE TABLE top (id int PRIMARY KEY); CREATE TABLE x (id int PRIMARY KEY);
        CREATE TABLE mid (id int PRIMARY KEY, top_id int NOT NULL REFERENCES top (id));
        CREATE TABLE t (id int PRIMARY KEY, x int, mid_id int NOT NULL REFERENCES mid (id));
        CREATE TABLE child (t_id int REFERENCES t (id));"""
    tables = witness(judged(duck, ddl, COUNT, NO_TWINS))
    assert {name: len(rows) for name, rows in tables.items()} == {"top": 1, "mid": 1, "t": 2}
    loaded(ddl, tables)


def test_tables_that_refer_to_each_other(engines):
    ddl = """CREATE TABLE t (id int PRIMARY KEY, x int NOT NULL REFERENCES teams (id));
        CREATE TABLE teams (id int PRIMARY KEY, head int REFERENCES t (id));"""
    loaded(ddl, witness(judged(engines["sqlite"], ddl, COUNT, NO_TWINS)), "sqlite")
    heads = "SELECT count(*) FROM teams JOIN t ON t.id = head"
    assert judged(engines["sqlite"], ddl, heads, f"{heads} AND x = teams.id").verdict == "nonconforming"


def test_a_reference_to_columns_that_are_not_unique(duck):
    ddl = "CREATE TABLE p (code int); CREATE TABLE t (x int NOT NULL, FOREIGN KEY (x) REFERENCES p (code))"
    assert judged(duck, ddl, COUNT, f"{COUNT} WHERE x IN (SELECT code FROM p)").bound == {"p": 2, "t": 2}
    assert len(witness(judged(duck, ddl, COUNT, f"{COUNT} JOIN p ON x = code"))["p"]) == 2


def test_sql_server_allows_one_null_in_a_unique_column(duck):
    queries = "SELECT count(*) FROM t", "SELECT count(*) FROM (SELECT DISTINCT x FROM t)"
    verdicts = [judged(duck, "CREATE TABLE t (x int UNIQUE)", *queries, each).verdict for each in ("tsql", "postgres")]
    assert verdicts == ["agrees", "nonconforming"]


def test_a_sqlite_files_rows_say_what_its_columns_hold(tmp_path):
    with sqlite3.connect(path := tmp_path / "club.sqlite") as database:
        database.executescript("CREATE TABLE t (is_member bool, code varchar(1)); INSERT INTO t VALUES ('T', 'long')")
    gold = "SELECT count(*) FROM t WHERE is_member = 'T' AND code = 'long'"
    found = bizsem.compare(gold_sql=gold, candidate_sql="SELECT 0", schema=path, dialect="sqlite")
    assert found.witness["tables"] == {"t": [{"is_member": "T", "code": "long"}]}
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.slow
@pytest.mark.parametrize(
    "policy",
    ['rule "large" every r in t: r.x > 10', "table T {\n  X int in 11..50 or null\n}"],
    ids=["rules alone", "its own tables"],
)
def test_a_policy_adds_its_rules(tmp_path, policy):
    schema, rules = write(tmp_path, "s.sql", "CREATE TABLE t (x int, y int NOT NULL)"), write(tmp_path, "p.bz", policy)
    pair = {"gold_sql": "SELECT y FROM t WHERE x >= 10", "candidate_sql": "SELECT y FROM t WHERE x > 10"}
    assert bizsem.compare(schema=schema, **pair).verdict == "nonconforming"
    found = bizsem.compare(schema=schema, policy=rules, **pair)
    found.write_evidence(tmp_path / "e.json")
    assert (found.verdict, bool(found.bound), bizsem.replay(tmp_path / "e.json").reproduced) == ("agrees", True, True)


def test_a_policy_that_does_not_fit_the_schema(tmp_path):
    schema, rules = (
        write(tmp_path, "s.sql", "CREATE TABLE t (x int)"),
        write(tmp_path, "p.bz", "table t {\n  x text\n}"),
    )
    with pytest.raises(bizsem.PolicyError, match=r"p.bz:2:3: error: x is text here, but a number in the schema"):
        bizsem.compare(gold_sql=COUNT, candidate_sql=COUNT, schema=schema, policy=rules)


@pytest.mark.parametrize("end", [";\n", "\nGO\n"])
def test_a_long_script_gives_what_its_needed_part_does(end):
    needed = [
        "CREATE TYPE mood AS ENUM ('up', 'down; CREATE TABLE t9 (x int)')",
        '-- it\'s a parent; or is it\nCREATE TABLE app."The Parent" (id int PRIMARY KEY, m mood NOT NULL)',
        "CREATE TABLE t (x int, note text DEFAULT ';')",
        'ALTER TABLE ONLY t ADD FOREIGN KEY (x) REFERENCES app."The Parent" (id)',
        "CREATE UNIQUE INDEX by_note ON t (note)",
    ]
    others = [f"CREATE TABLE t{number} (x int REFERENCES t (x))" for number in range(60)]
    short, long = (DeclaredSchema(Source("s.sql", end.join(each)), "postgres") for each in (needed, [*needed, *others]))
    assert len(long.table_names) == 62
    assert long.spec(COUNT).drafted == short.spec(COUNT).drafted
    assert list(long.spec("SELECT * FROM t7").schema.tables) == ["The Parent", "t", "t7"]


@pytest.mark.parametrize(
    ("dialect", "check"),
    [
        ("oracle", "REGEXP_LIKE(y, '^[0-9]{2}-[A-Z]$')"),
        ("tsql", "y LIKE '[0-9][0-9]-[A-Z]'"),
        ("postgres", "y ~ '^\\d\\d-[A-Z]$'"),
    ],
)
def test_a_pattern_in_each_dialect(duck, dialect, check):
    ddl = f"CREATE TABLE t (x int, y varchar(9) NOT NULL UNIQUE CHECK ({check}))"
    rows = witness(judged(duck, ddl, COUNT, NO_TWINS, dialect))["t"]
    assert [bool(re.fullmatch("[0-9]{2}-[A-Z]", row["y"])) for row in rows] == [True, True]


def test_a_querys_pattern_within_a_checks(duck):
    ddl = "CREATE TABLE t (x text CHECK (regexp_full_match(x, '[0-9]{3}-[0-9]{4}')))"
    (row,) = witness(judged(duck, ddl, f"{COUNT} WHERE x LIKE '555%'", f"{COUNT} WHERE x LIKE '%555%'", "duckdb"))["t"]
    assert "555" in row["x"][4:]
