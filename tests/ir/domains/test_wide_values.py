"""Texts are as long, and whole numbers as large, as their types allow."""

import pytest
from support import write

import bizsem

VISITS = """
table visits {{ id int key, page {}, hits bigint declared "BIGINT UNSIGNED" }}
metric traffic {{ add v in visits amount v.hits by page = v.page }}
request {{ by = page }}
"""


def checked(folder, page_type, sql, **options):
    policy = write(folder, "p.bz", VISITS.format(page_type))
    return bizsem.check([write(folder, "q.sql", sql)], policy, **options).results[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page_type", "kept", "verdict"),
    [("text", 30, "nonconforming"), ("text(80)", 79, "nonconforming"), ("text(80)", 80, "agrees")],
)
def test_ledgers_find_a_label_that_is_cut(page_type, kept, verdict, tmp_path):
    sql = f"SELECT left(page, {kept}) AS page, sum(hits) FROM visits GROUP BY 1"
    assert checked(tmp_path, page_type, sql, bound=0).verdict == verdict


def test_drawn_databases_have_texts_that_differ_late(tmp_path):
    schema = write(tmp_path, "s.sql", "CREATE TABLE t (name varchar(40) NOT NULL)")
    gold, candidate = (f"SELECT count(DISTINCT {each}) FROM t" for each in ("name", "left(name, 20)"))
    result = bizsem.compare(gold_sql=gold, candidate_sql=candidate, schema=schema, bound=0)
    assert result.verdict == "nonconforming"


@pytest.mark.slow
def test_a_proof_covers_all_of_an_unsigned_bigint(tmp_path):
    sql = "SELECT page, sum(hits) FROM visits WHERE hits <= {} GROUP BY 1"
    assert checked(tmp_path, "text", sql.format(2**64 - 1)).bound
    assert "too large" in checked(tmp_path, "text", sql.format(2**63 - 1)).unproved
