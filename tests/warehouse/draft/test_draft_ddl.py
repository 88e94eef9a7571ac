"""Each dump in dumps/ has its draft beside it."""

import re
from pathlib import Path

import pytest
from drafts import compiled, from_ddl, lines, uncommented
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT

from bizsem.base.diagnostics import Source, UsageError
from bizsem.ir.ledger_sql import literal, quoted
from bizsem.language.compile import Overrides, select
from bizsem.language.formatter import format_source
from bizsem.warehouse.draft import draft_policy

DUMPS = sorted(Path(__file__).with_name("dumps").glob("*.sql"))


@pytest.mark.parametrize("dump", DUMPS, ids=lambda dump: dump.stem)
def test_dump(dump):
    draft = draft_policy(dump).text
    assert draft == dump.with_suffix(".bz").read_text("utf-8")
    assert f"read as {dump.stem} DDL" in draft
    assert compiled(draft).metrics == {}
    assert select(compiled(uncommented(draft)), Overrides()).request.period is not None
    for text in (draft, uncommented(draft)):
        assert format_source(Source("draft.bz", text)) == text


def test_migrations_are_applied_or_named():
    draft = from_ddl("""
        CREATE TYPE mood AS ENUM ('sad');
        CREATE TABLE gone (a int); DROP TABLE IF EXISTS gone;
        CREATE TABLE t (a int, b int NOT NULL, c int NOT NULL, "unique" int, key text, m mood);
        CREATE TABLE IF NOT EXISTS t (other int);
        ALTER TYPE mood ADD VALUE 'glad' AFTER 'sad';
        ALTER TABLE t DROP COLUMN key, ADD COLUMN d date NOT NULL, ALTER a SET NOT NULL, ALTER b DROP NOT NULL,
          ALTER COLUMN c TYPE bigint USING c + 1, ADD UNIQUE (a), ALTER a SET DEFAULT 1, DROP CONSTRAINT old;
        CREATE TABLE u (extra bool) INHERITS (t);
    """)
    columns = [
        "b int or null",
        "c bigint",
        "`unique` int or null",
        'm text in ["sad", "glad"] or null declared "ENUM"',
        "d date",
    ]
    assert lines(draft)[1:] == [
        *("table t {", "a int unique", *columns),
        *("# not drafted: ALTER TABLE … DROP CONSTRAINT old (make this change by hand)", "}"),
        *("table u {", "a int", *columns, "extra bool or null", "}"),
    ]


@pytest.mark.parametrize(
    ("clause", "why"),
    [
        ("int REFERENCES elsewhere", "that table is not in this draft"),
        ("int REFERENCES p (other)", "it does not lead to a key of p"),
        ("text REFERENCES p", "x is text, but id is a number"),
        ("bytea REFERENCES p", "a policy cannot read all of its columns"),
    ],
)
def test_a_reference_that_cannot_be_stated_is_a_comment(clause, why):
    draft = from_ddl(f"CREATE TABLE p (id int PRIMARY KEY, other int); CREATE TABLE c (x {clause});")
    assert re.search(rf"# not drafted: \(x\) REFERENCES \w+ \({why}\)", draft)
    assert compiled(draft).schema.references == ()


def test_a_constraint_on_an_unknown_table_is_a_comment():
    draft = from_ddl("CREATE TABLE t (a int); ALTER TABLE tt ADD UNIQUE (a); ALTER TABLE a_view OWNER TO me")
    assert [line for line in lines(draft) if "not drafted" in line] == [
        "# not drafted: ALTER TABLE tt ADD UNIQUE (a) (that table is not created before it)"
    ]


@pytest.mark.parametrize(
    ("dialect", "between"),
    [
        ("tsql", "GO\nSELECT 1, 2"),
        ("tsql", "GO\nINSERT INTO t VALUES (1)"),
        ("postgres", "; \nCOPY t FROM stdin; \nit's (\n\\. "),
        ("postgres", ";\nINSERT INTO t VALUES ('\\');"),
        ("mysql", ";\nINSERT INTO `t` VALUES\n('\\'); DROP TABLE t;'),\n(-1);"),
    ],
)
def test_what_lies_between_statements_hides_none(dialect, between):
    ddl = f"CREATE TABLE t (a int)\nALTER TABLE t ADD UNIQUE (a)\n{between}\nCREATE TABLE u (b text CHECK (b = ';'));"
    assert lines(from_ddl(ddl, dialect))[1:] == [
        *("table t {", "a int or null unique", "}"),
        *("table u {", 'b text in [";"] or null', "}"),
    ]


def test_tables_are_picked_by_any_end_of_their_name():
    ddl = "CREATE TABLE a.t (x int); CREATE TABLE b.t (x int); CREATE TABLE b.u (x int); CREATE TABLE b.v (x int)"
    tables = compiled(from_ddl(ddl, tables=["A.T", "u"])).schema.tables
    assert [table.path for table in tables.values()] == [("a", "t"), ("b", "u")]


@pytest.mark.slow
def test_every_word_of_the_language_can_be_a_name():
    grammar = (ROOT / "grammar" / "bizsem.lark").read_text("utf-8")
    ddl = 'CREATE TABLE "{0}" ("{0}" int PRIMARY KEY CHECK ("{0}" > 0), "{0}_id" int REFERENCES "{0}")'
    for word in sorted({*re.findall(r'"([a-z]+)"', grammar), "key", "known", "valid", "foreign", "rows", "latest"}):
        schema = compiled(uncommented(from_ddl(ddl.format(word)))).schema
        assert list(schema.tables[word].columns) == [word, f"{word}_id"]
        assert schema.rules[-1].name.startswith(f"{word}: ")


AWKWARD = st.text(list("ab \"'`\\#{}(),;\n\r\t\x1b\u2028\u202eé金😀"), min_size=1, max_size=6)


@pytest.mark.slow
@settings(max_examples=40)
@given(table=AWKWARD, column=AWKWARD, value=AWKWARD)
def test_names_and_values_stay_text(table, column, value):
    draft = from_ddl(
        f"""CREATE TABLE plain (v text CHECK (v IN ({literal(value)})), w text CHECK (w LIKE {literal(value)}),
              {quoted(column)} text CONSTRAINT {quoted(value)} CHECK ({quoted(column)} <> {literal(value)}));
            CREATE TABLE {quoted(table)} (n int)""",
        "postgres",
    )
    tables = compiled(uncommented(draft)).schema.tables
    assert tables["plain"].columns["v"].type.values == (value,)
    assert list(tables["plain"].columns) == ["v", "w", column] or "not drafted: the column" in draft
    assert list(tables) == ["plain", table] or "not drafted: the table" in draft
    assert not re.search("[\r\x1b\u2028\u202e]", draft)


@pytest.mark.parametrize(
    ("ddl", "message"),
    [
        ("SELECT 1", "schema.sql has no CREATE TABLE statement"),
        ("CREATE TABLE t (\n  a int,\n  b", "schema.sql:1:16: error: this bracket is never closed"),
        ("CREATE TABLE t (\n  a text DEFAULT 'x\n);", "schema.sql:2:18: error: a quote or a comment"),
        ("CREATE TABLE t (\n  a int NOT NULL\n  b date\n);", "schema.sql:3:3: error: a comma is missing"),
        ("CREATE TABLE t (a int, + 1);", "schema.sql:1:24: error: expected a column or a constraint"),
        ("".join(f"CREATE TABLE t{n} (a int);" for n in range(501)), "501 tables exceed the limit of 500"),
    ],
    ids=range(6),
)
def test_bad_ddl(ddl, message):
    with pytest.raises(UsageError, match=message):
        from_ddl(ddl)
