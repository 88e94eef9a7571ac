import pytest

from bizsem.research.study.prompts import opinion_in, sql_in


@pytest.mark.parametrize(
    ("reply", "sql"),
    [
        ("SELECT 1;\n", "SELECT 1;"),
        ("-- a note\nSELECT 1", "-- a note\nSELECT 1"),
        ("with a as (\nselect 1)\nfrom a", "with a as (\nselect 1)\nfrom a"),
        ("with -- two steps\na as (\nselect 1)\nfrom a", "with -- two steps\na as (\nselect 1)\nfrom a"),
        ("Sure:\n```SQL\nSELECT 1\n```\nIt gives:\n```\n1\n```", "SELECT 1"),
        ("```sql\nSELECT 1\n```\nBetter:\n```sql\nSELECT 2\n```", "SELECT 2"),
        ("Here: ```sql\nSELECT 1\n``` and\n```text\n1\n```", "SELECT 1"),
        ("```sql SELECT 1```", "SELECT 1"),
        ("```sql\nSELECT 1 FROM", "SELECT 1 FROM"),
        ("<think>\n```sql\nSELECT 0\n```</think>SELECT 1", "SELECT 1"),
        ("<think>\nSELECT 0", None),
        ("With pleasure.\nWITH a AS (SELECT 1)\nSELECT * FROM a", "WITH a AS (SELECT 1)\nSELECT * FROM a"),
        ("I cannot.", "I cannot."),
        (" \n", None),
    ],
)
def test_the_query_in_a_reply(reply, sql):
    assert sql_in(reply) == sql


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("VERDICT: conforming", "agrees"),
        ("verdict: conforming? No.\n**Verdict:** Non-conforming", "nonconforming"),
        ("VERDICT: conforming or the like", "unresolved"),
        ("It is not conforming.", "unresolved"),
    ],
)
def test_the_opinion_in_a_reply(reply, verdict):
    assert opinion_in(reply) == verdict


def test_a_prompt_holds_the_schema_and_its_own_revision_in_words(finished):
    old, new = ((finished / "prompts" / f"tax.{revision}.txt").read_text() for revision in ("old", "new"))
    assert "CREATE TABLE sales" in old and "- tax is less than the price" in old and "2026-03-01 to 2026-03-31" in old
    assert "Is tax included? Without tax (tax = net)." in old and "With tax (" not in old
    assert "Is tax included? With tax (tax = gross)." in new
