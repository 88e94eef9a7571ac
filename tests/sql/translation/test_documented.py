"""Constructs whose values follow from a vendor's documentation, and those that are refused."""

import pytest
from constructs import CLOCK, FIXED, constructs, spelled

from bizsem.base.diagnostics import QueryError, Source, Untranslatable
from bizsem.engines import Failure
from bizsem.sql.dialects.functions import FUNCTIONS
from bizsem.sql.translation.calls import MEANINGS

CONSTRUCTS = list(constructs("documented"))


@pytest.mark.parametrize("construct", [each for each in CONSTRUCTS if not each.mark], ids=str)
def test_value(construct, engine_for):
    engine = engine_for(construct.dialect)
    query = engine.prepare(construct.source, CLOCK)
    rows = engine.run_alone(query, FIXED)
    assert not isinstance(rows, Failure), rows
    assert spelled(rows) == construct.values, query.alone.text


@pytest.mark.parametrize("construct", [each for each in CONSTRUCTS if each.mark == "raises"], ids=str)
def test_error_on_the_ledger(construct, engine_for):
    engine = engine_for(construct.dialect)
    failure = engine.run_alone(engine.prepare(construct.source, CLOCK), FIXED)
    assert construct.values in failure.problem.message.lower()


@pytest.mark.parametrize("construct", [each for each in CONSTRUCTS if each.mark in ("refused", "invalid")], ids=str)
def test_refusal_points_at_its_cause(construct, engine_for):
    with pytest.raises(QueryError) as raised:
        engine_for(construct.dialect).prepare(construct.source, CLOCK)
    problem = raised.value.diagnostics[0]
    assert isinstance(raised.value, Untranslatable) == (construct.mark == "refused"), problem.message
    assert construct.values in problem.span.text and len(problem.span.text) <= len(construct.written)
    assert construct.mark == "invalid" or "--engine" in problem.hint


def test_every_listed_function_has_a_meaning():
    meanings = {entry.partition(":")[0] for table in FUNCTIONS.values() for entry in table.values()}
    assert meanings - set(MEANINGS) == set()


@pytest.mark.parametrize(("dialect", "is_invalid"), [("oracle", True), ("postgres", True), ("mysql", False)])
def test_a_column_outside_group_by_is_a_mistake_where_the_engine_is_strict(dialect, is_invalid, engine_for):
    with pytest.raises(QueryError, match='"big" must appear in the GROUP BY') as raised:
        engine_for(dialect).prepare(Source("q", "SELECT big FROM (SELECT big FROM items) t GROUP BY big + 1"), CLOCK)
    assert isinstance(raised.value, Untranslatable) != is_invalid


@pytest.mark.parametrize(
    ("dialect", "script"),
    [
        ("oracle", "SELECT 8\n/\n2 FROM dual\n/\n"),
        ("tsql", "SELECT 4;\r\ngo\r\n"),
        ("tsql", "```sql\nDECLARE @text varchar(9) = 'a;b;'; -- it's; four\nSELECT len(@text);\n```"),
    ],
)
def test_a_script_is_read_as_its_client_would(dialect, script, engine_for):
    engine = engine_for(dialect)
    assert spelled(engine.run_alone(engine.prepare(Source("q", script), CLOCK), FIXED)) == "4"


@pytest.mark.parametrize(
    ("dialect", "script"),
    [
        ("tsql", "SELECT 1 -- set\n; SELECT 2"),
        ("tsql", "DECLARE @n int = 1; SELECT 1; SELECT 2"),
        ("tsql", "DECLARE @n int = 1; SELECT 1; DELETE FROM items"),
        ("tsql", "DECLARE @n int = 1; DELETE FROM items; SELECT 1"),
        ("tsql", "DECLARE @n int = 1;"),
        ("snowflake", "SELECT 1 FROM TABLE(generator(() => 2))"),
    ],
)
def test_a_script_that_is_not_one_query_is_rejected(dialect, script, engine_for):
    with pytest.raises(QueryError):
        engine_for(dialect).prepare(Source("q", script), CLOCK)
