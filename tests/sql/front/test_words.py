"""The token layer, and what its readers gain from a dialect's own rules."""

import random

import pytest

from bizsem.base.diagnostics import QueryError, Source
from bizsem.engines.native.screen import Screen
from bizsem.sql.dialects import DIALECTS
from bizsem.sql.front.catalog import Clock
from bizsem.sql.front.tokens import NeverClosed, code_only, read_words
from bizsem.warehouse.dbt.compiled import dotted_names, model_words
from bizsem.warehouse.draft.ddl import read_ddl

WORDS = ("GROUP", "BY", "ORDER", "primary", "key", "show", "begin", "x1", "12", "'a -- b'", "'/* ;'", "(", ")", ",")
GAPS = (" ", "\n", "\t ", " /* ' */ ", "/* BY */", ' -- "\n')


@pytest.mark.parametrize("dialect", DIALECTS)
def test_words_come_back_whatever_stands_between_them(dialect):
    chance = random.Random(dialect)
    for _ in range(100):
        written = chance.choices(WORDS, k=8)
        text = "".join(word + chance.choice(GAPS) for word in written)
        assert [word.span.text for word in read_words(Source("q", text), dialect)] == written
        assert code_only(text).split() == [word for word in written if not word.startswith("'")]


@pytest.mark.parametrize(("text", "start", "is_comment"), [("a /* b */ 'c", 10, False), ("a /* /* b */ c", 2, True)])
def test_what_is_never_closed_is_placed(text, start, is_comment):
    with pytest.raises(NeverClosed) as raised:
        read_words(Source("q", text), "postgres")
    assert (raised.value.span.start, raised.value.is_comment) == (start, is_comment)


def test_the_guard_sees_a_comment_between_two_keywords():
    def screened(comment):
        return Screen(Source("q", f"SELECT 1 ORDER {comment} BY 1"), "mysql", [], Clock({}, None)).sql.text

    assert screened("/* why */").split() == ["SELECT", "1", "ORDER", "BY", "1"]
    with pytest.raises(QueryError, match="this comment is code to MySQL"):
        screened("/*! */")


def test_a_comment_between_two_keywords_hides_no_key():
    (table,) = read_ddl(Source("s", "CREATE TABLE t (id int PRIMARY /* since 2019 */ KEY)"), "postgres").tables
    assert table.key == ("id",)


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("bigquery", r"select 'it\'s' from `db`.`raw`.`sales` # don't"),
        ("snowflake", "select 1 from db.raw.sales // don't"),
        ("tsql", "select 1 from [db].[raw].[sales]"),
        ("mysql", 'select 1 from "db"."raw"."sales"'),
    ],
)
def test_a_model_is_read_by_its_dialects_rules(dialect, sql):
    names = dotted_names(model_words(Source("m", sql), dialect))
    assert [(name.parts, name.has_alias) for name in names] == [(("db", "raw", "sales"), False)]
