"""What is read from a query's text."""

import pytest
from college import BANK

from bizsem.base.diagnostics import Source
from bizsem.research.scoring.constructs import foreign_to
from bizsem.research.scoring.features import Features, features_of
from bizsem.research.scoring.wording import Wording
from bizsem.warehouse.draft.schemas import read_schema


def wording(sql, dialect="duckdb"):
    return Wording.of(Source("query", sql), dialect)


@pytest.mark.parametrize(
    ("sql", "features"),
    [
        ("SELECT 1", (0, 0, None)),
        ("SELECT * FROM students JOIN departments ON major_id = dept_id", (1, 2, 1)),
        ('SELECT * FROM Students S, "DEPARTMENTS" d WHERE (s.NAME) = d.name', (1, 2, 0)),
        ("SELECT * FROM instructors a JOIN instructors b ON a.mentor_id = b.instructor_id", (1, 1, 1)),
        ("SELECT * FROM sections JOIN courses USING (course_id) JOIN instructors USING (dept_id)", (2, 3, 0.5)),
        ("SELECT * FROM enrollments NATURAL JOIN students", (1, 2, 1)),
        ("SELECT * FROM courses c WHERE EXISTS (SELECT 1 FROM sections WHERE course_id = c.course_id)", (0, 2, 1)),
        ("WITH t AS (SELECT * FROM courses, sections, students) SELECT * FROM t JOIN t u ON true", (2, 3, None)),
        ("SELECT name FROM students UNION SELECT name FROM instructors", (0, 2, None)),
        ("SELECT FROM WHERE", (None, None, None)),
    ],
)
def test_joins(sql, features):
    schema = read_schema(BANK / "college" / "schema.sql").spec(sql).schema
    assert features_of(wording(sql).tree(), schema) == Features(*features)


@pytest.mark.parametrize(
    ("sql", "dialect", "constructs", "foreign"),
    [
        ("SELECT nvl(a, 0) FROM t, u WHERE t.a = u.a(+) AND ROWNUM <= 1", "oracle", ("(+)", "NVL", "ROWNUM"), []),
        ("SELECT a FROM t START WITH b = 1 CONNECT\n BY PRIOR a = b", "oracle", ("CONNECT BY",), []),
        ("SELECT a::int FROM t LIMIT 10", "oracle", ("::", "LIMIT"), ["::", "LIMIT"]),
        ("SELECT YEAR(d) FROM t LIMIT 1", "sqlite", ("LIMIT", "YEAR"), ["YEAR"]),
        ("SELECT 'LIMIT 1', \"NVL\"(a), year, top FROM t -- LIMIT 1", "oracle", (), []),
        ("SELECT nvl(a, 0) FROM t", "databricks", ("NVL",), []),
    ],
)
def test_constructs(sql, dialect, constructs, foreign):
    assert wording(sql, dialect).constructs == constructs
    assert foreign_to(dialect, constructs) == foreign


@pytest.mark.parametrize(
    ("other", "is_same"),
    [
        ("select A from t /* all */ where b='x' order\n  by \"C\";", True),
        ("SELECT a FROM t WHERE b = 'X' ORDER BY \"C\"", False),
        ("SELECT a FROM t WHERE b = 'x ' ORDER BY \"C\"", False),
        ("SELECT a FROM t WHERE b = 'x' ORDER BY \"c\"", False),
        ("SELECT a FROM t WHERE b = 'x' ORDER BY \"C\" DESC", False),
        ("", False),
    ],
)
def test_exact_match(other, is_same):
    assert wording(other).is_same_as(wording("SELECT a FROM t WHERE b = 'x' ORDER BY \"C\"")) == is_same
