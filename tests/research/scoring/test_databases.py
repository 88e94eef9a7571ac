"""Each form of database, and the mess that public ones are in."""

import json
import sqlite3

import duckdb
import pytest
from banks import IDLE_TEAMS, ROWS, SCHEMA, bank_file, scored, sqlite_file
from support import write

MESS = """
CREATE TABLE "order" (
  "Order ID" int PRIMARY KEY, `Free (%) Count` real, note, made datetime, who text REFERENCES gone (id),
  size varchar(2), pic blob, FOREIGN KEY (size) REFERENCES "group" (label)
);
CREATE TABLE "group" (id INTEGER PRIMARY KEY AUTOINCREMENT, label TEXT COLLATE NOCASE);
CREATE VIEW large AS SELECT * FROM "order" WHERE size = 'large';
CREATE VIEW stale AS SELECT * FROM gone;
INSERT INTO "group" (label) VALUES (CAST(x'4d61e9' AS TEXT)), (CAST(x'4d61e8' AS TEXT));
INSERT INTO "order" VALUES
  (1, 0.5, 'a', '2020-01-02 03:04:05', 'nobody', 'large', x'00ff'), (2, '', 7, '0000-00-00', NULL, 'S', NULL);
"""
MESSY_PAIRS = [
    ('SELECT "Order ID" FROM "order" WHERE size = "large"', "SELECT [Order ID] FROM `order` WHERE size LIKE 'l%'"),
    ('SELECT count(*) FROM "order"', 'SELECT count(`Free (%) Count`) FROM "order"'),
    ('SELECT label FROM "group" WHERE id = 1', 'SELECT label FROM "group" WHERE id = 2'),
    ('SELECT * FROM "order"', 'SELECT o.* FROM "order" AS o'),
    ("SELECT pic FROM large", "SELECT pic FROM \"order\" WHERE size = 'large'"),
    ("SELECT * FROM stale", "SELECT 1"),
    ('SELECT made FROM "order"', 'SELECT YEAR(made) FROM "order"'),
]


def state(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.slow
def test_a_messy_bank_in_spiders_layout(tmp_path):
    sqlite_file(tmp_path / "database" / "mess" / "mess.sqlite", MESS)
    write(tmp_path / "database" / "mess", "schema.sql", "this dump is out of date")
    torn = sqlite_file(tmp_path / "database" / "torn" / "torn.sqlite")
    torn.write_bytes(torn.read_bytes()[:200])
    others = "".join(f"SELECT 1\t{name}\n" for name in ("torn", "mesh", "../database/mess"))
    write(tmp_path, "dev_gold.sql", "".join(f"{gold}\tmess\n" for gold, _ in MESSY_PAIRS) + others)
    write(tmp_path, "predicted.txt", "".join(f"{predicted}\n" for _, predicted in MESSY_PAIRS) + "SELECT 1\n" * 3)
    before = state(tmp_path)

    rows = list(scored(tmp_path)["results"].values())
    assert [(row["outcome"], row["verdict"] or row["failure_class"]) for row in rows] == [
        ("match", "nonconforming"),
        ("match", "nonconforming"),
        ("mismatch", "F3"),  # the two texts differ only in a byte that is not UTF-8
        ("match", "agrees"),
        ("match", "unresolved"),  # the search does not know views
        ("gold_failed", None),
        ("failed", "F2"),
        *[("bad_database", None)] * 3,
    ]
    assert "malformed" in rows[7]["reason"]
    assert "did you mean mess?" in rows[8]["reason"]
    assert state(tmp_path) == before


@pytest.mark.slow
def test_a_tie_under_limit_falls_either_way_also_in_a_table_too_large_to_return(tmp_path):
    rows = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 110000) SELECT i, i / 3 FROM n"
    data = sqlite_file(tmp_path / "large.db", f"CREATE TABLE t (id INTEGER PRIMARY KEY, n INT); INSERT INTO t {rows}")
    gold = "SELECT id FROM t ORDER BY n LIMIT 1"
    records = {
        "tied": {"gold": gold, "predicted": "SELECT id FROM t ORDER BY n, id DESC LIMIT 1"},
        "not tied": {"gold": gold, "predicted": "SELECT 3"},
    }
    results = scored(bank_file(tmp_path / "bank.jsonl", records), "--data", data)["results"]
    assert [row["execution_match"] for row in results.values()] == [True, False]


@pytest.mark.slow
def test_birds_layout_with_sets_and_a_database_that_is_being_written(tmp_path):
    file = sqlite_file(tmp_path / "dev_databases" / "league" / "league.sqlite", SCHEMA)
    writer = sqlite3.connect(file)
    writer.executescript("PRAGMA journal_mode = WAL;" + ROWS)  # the rows are only in its log
    gold = {"question_id": 0, "db_id": "league", "SQL": "SELECT goals FROM players", "difficulty": "simple"}
    write(tmp_path, "dev.json", json.dumps([gold]))
    predicted = {"0": "SELECT DISTINCT goals FROM players\t----- bird -----\tleague"}
    write(tmp_path, "predict_dev.json", json.dumps(predicted))

    assert scored(tmp_path)["results"]["0"]["semantic_recall"] == 0.75
    report = scored(tmp_path, "--sets")
    assert (report["results"]["0"]["verdict"], list(report["by_tier"])) == ("agrees", ["simple"])
    writer.close()


@pytest.fixture(scope="module")
def forms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")
    sqlite_file(folder / "in_sqlite.db")
    with duckdb.connect(folder / "in_duckdb.duckdb") as database:
        database.execute(SCHEMA + ROWS)
        (folder / "in_csv").mkdir()
        write(folder / "in_csv", "schema.sql", SCHEMA.replace("INTEGER", "NUMBER(9)").replace("VARCHAR", "VARCHAR2"))
        for table in ("teams", "players"):
            database.execute(f"COPY {table} TO '{folder / 'in_csv' / table}.csv' (DELIMITER ';')")
    with duckdb.connect(folder / "in_schemas.duckdb") as database:
        database.execute("CREATE SCHEMA sport; USE sport;" + SCHEMA + ROWS)
    write(folder, "in_script.sql", SCHEMA + ROWS)
    write(folder, "copies.sql", SCHEMA + f"COPY teams TO '{folder / 'copied.csv'}'")
    write(folder, "attaches.sql", f"ATTACH '{folder / 'attached.db'}' AS other; CREATE TABLE other.t (a)")
    cases = [*FORMS, ("copies", "duckdb"), ("attaches", "sqlite")]
    records = {f"{name} {dialect}": {**IDLE_TEAMS, "database": name, "dialect": dialect} for name, dialect in cases}
    bank, before = bank_file(folder / "bank.jsonl", records), state(folder)
    rows = scored(bank, "--data", folder)["results"]
    assert state(folder) == before
    return rows


FORMS = [
    ("in_sqlite", "oracle"),
    ("in_duckdb", None),
    ("in_schemas", None),
    ("in_csv", "oracle"),
    ("in_script", "sqlite"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "dialect"), FORMS)
def test_every_form_of_database_gives_the_same_score(forms, name, dialect):
    row = forms[f"{name} {dialect}"]
    assert (row["reason"], row["gold_rows"], row["confirmed_silent_divergence"]) == (None, 1, True)
    assert (row["dialect"], row["foreign_key_coverage"]) == (dialect or "duckdb", 1)


def test_a_script_reaches_no_file(forms):
    assert [forms[name]["outcome"] for name in ("copies duckdb", "attaches sqlite")] == ["bad_database"] * 2


@pytest.mark.slow
def test_a_table_that_cannot_be_read_costs_only_the_search_of_its_own_question(tmp_path):
    """A long script is read a few tables at a time, so the fault shows only when a pair names that table."""
    sqlite_file(tmp_path / "club.sqlite", f"{SCHEMA}{ROWS} CREATE TABLE odd (n int); INSERT INTO odd VALUES (1);")
    others = "".join(f"CREATE TABLE spare{number} (n int);\n" for number in range(40))
    (tmp_path / "schema.sql").write_text(f"{SCHEMA}{others}CREATE TABLE odd (n int, CHECK (n >;\n", "utf-8")
    odd = {"gold": "SELECT n FROM odd", "predicted": "SELECT n + 0 FROM odd"}
    bank = bank_file(tmp_path / "bank.jsonl", {"odd": odd, "idle": IDLE_TEAMS})
    rows = scored(bank, "--data", tmp_path / "club.sqlite", "--schema", tmp_path / "schema.sql")["results"]
    assert (rows["odd"]["outcome"], rows["odd"]["verdict"]) == ("match", "unresolved")
    assert "schema.sql" in rows["odd"]["reason"]
    assert rows["idle"]["confirmed_silent_divergence"]
