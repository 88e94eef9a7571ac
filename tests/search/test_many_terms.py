"""A long sum of terms is proved, and its faults are placed, as a short one is."""

import pytest
from support import write

import bizsem

IN_MARCH = "day >= DATE '2026-03-01' AND day < DATE '2026-04-01'"


def policy_of(folder, count):
    tables = [f"table t{n} {{ id int key, day date, paid bool, cents int in 0..100_000 }}" for n in range(count)]
    terms = [f"add r in t{n} where r.paid on r.day amount r.cents" for n in range(count)]
    return write(folder, "p.bz", "\n".join([*tables, "metric m {", *terms, "}", "request { period = 2026-03 }"]))


def parts_of(count):
    return [f"SELECT cents FROM t{n} WHERE paid AND {IN_MARCH}" for n in range(count)]


def as_a_union(parts):
    return "SELECT SUM(cents) FROM (" + " UNION ALL\n".join(parts) + ")"


def as_a_sum(parts):
    return "SELECT " + " +\n".join(f"(SELECT COALESCE(SUM(cents), 0) FROM ({each}))" for each in parts)


@pytest.mark.slow
@pytest.mark.parametrize("joined", [as_a_union, as_a_sum])
def test_eighty_terms_are_proved_for_any_size(joined, tmp_path):
    (result,) = bizsem.check(sql=joined(parts_of(80)), policy=policy_of(tmp_path, 80)).to_json()["results"]
    assert (result["verdict"], result["proof"]) == ("agrees", "any size")


def test_a_test_that_one_of_many_terms_lacks_is_put_back(tmp_path):
    parts = parts_of(9)
    parts[7] = parts[7].replace("paid AND ", "")
    query = write(tmp_path, "q.sql", as_a_union(parts))
    bizsem.fix(query, policy=policy_of(tmp_path, 9), write=True)
    assert [line.count("paid") for line in (tmp_path / "q.sql").read_text().splitlines()] == [1] * 9


@pytest.mark.parametrize("joined", [as_a_union, as_a_sum])
def test_a_fault_in_one_of_thirty_terms_is_found(joined, tmp_path):
    parts = parts_of(30)
    parts[17] = parts[17].replace("day <", "day <=")
    (result,) = bizsem.check(sql=joined(parts), policy=policy_of(tmp_path, 30)).to_json()["results"]
    assert result["verdict"] == "nonconforming"
    assert [table for table, rows in result["witness"]["tables"].items() if rows] == ["t17"]


@pytest.mark.slow
def test_a_wrong_price_in_a_long_rate_card_is_mended(tmp_path):
    prices = " else ".join(f"if r.code = {n} then r.units * {1000 + 7 * n}" for n in range(25))
    table = "table t { id int key, day date, code int in 0..99, units int in 0..1000 }"
    metric = f"metric m {{ add r in t on r.day amount {prices} else 0 }}\nrequest {{ period = 2026-03 }}"
    branches = " ".join(f"WHEN code = {n} THEN units * {1000 + 7 * n}" for n in range(25))
    right = f"SELECT SUM(CASE {branches} ELSE 0 END) FROM t WHERE {IN_MARCH}"
    query = write(tmp_path, "q.sql", right.replace("* 1154", "* 1155"))
    bizsem.fix(query, policy=write(tmp_path, "p.bz", f"{table}\n{metric}"), write=True)
    assert (tmp_path / "q.sql").read_text() == right


def test_the_parts_that_have_no_rows_do_not_crowd_a_fault_out(tmp_path):
    parts = parts_of(30)
    parts[28] = parts[28].replace("SELECT cents", "SELECT cents - cents AS cents")
    (result,) = bizsem.check(sql=as_a_union(parts), policy=policy_of(tmp_path, 30)).to_json()["results"]
    place = result["faults"][0]["place"]
    assert (place["line"], place["column"]) == (29, len("SELECT ") + 1)
