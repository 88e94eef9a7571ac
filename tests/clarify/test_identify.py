"""`identify`: from queries back to readings."""

import random
import re
from itertools import product

import pytest
from support import ROOT, V1, definition, write
from worlds import BOOKINGS, COMMERCE, EXAMPLE, MARCH, TICKETS, as_json, call, twelve_choices

from bizsem.base.diagnostics import Source
from bizsem.engines import Limits, Target, open_engine
from bizsem.evidence.json_forms import settings_to_json
from bizsem.evidence.trials import Candidate, MetricQuestion
from bizsem.ir.evaluate import is_legal
from bizsem.ir.ledger import from_json
from bizsem.ir.sum_of_terms import define
from bizsem.language.compile import load
from bizsem.search import settings as readings
from bizsem.search.ledgers.roles import Roles
from bizsem.search.ledgers.suite import suite_for
from bizsem.search.readings import fitting as reading_search
from bizsem.sql.generation import metric_sql

STATUS_LISTS = [("completed",), ("completed", "shipped"), ("shipped", "pending", "cancelled")]
SOLD = """SELECT SUM(fare) FROM tickets WHERE class <> 'child' AND fare >= 30
AND sold_on >= :period_start AND sold_on < :period_end AND sold_on <= :cutoff"""
USED = SOLD.replace("sold_on >=", "used_on >=").replace("sold_on < ", "used_on < ")


def commerce_readings():
    metric = definition(V1).metric
    values = [STATUS_LISTS if choice.is_set else choice.options for choice in metric.choices.values()]
    combinations = (dict(zip(metric.choices, each, strict=True)) for each in product(*values))
    return [settings for settings in combinations if readings.is_valid(metric, settings)]


def compiled(settings):
    """Without the heading, which would give the reading away."""
    return "\n".join(line for line in metric_sql(definition(V1).under(settings)).splitlines() if line[:2] != "--")


@pytest.mark.slow
def test_a_compiled_commerce_reading_comes_back(tmp_path):
    chosen = commerce_readings()
    assert len(chosen) == 30
    files = [write(tmp_path, f"{at}.sql", compiled(settings)) for at, settings in enumerate(chosen)]
    results = as_json("identify", *files, "-p", COMMERCE, *MARCH, "--bound", "0")["results"]
    assert [(each["reading"], each["undetermined"]) for each in results] == [(settings_to_json(s), {}) for s in chosen]


@pytest.mark.slow
def test_the_dashboards_come_back_as_the_docs_show():
    page = (ROOT / "docs" / "how-to" / "identify.md").read_text("utf-8")
    (shown,) = re.findall(r"```text\n(.*?)```", page, re.S)
    code, output, _ = call("identify", EXAMPLE / "dashboards", "-p", BOOKINGS)
    pieces = (
        piece.strip() for line in shown.splitlines() for piece in re.split("…|examples/clarify/dashboards/", line)
    )
    assert (code, [piece for piece in pieces if piece not in output]) == (1, [])


@pytest.mark.slow
def test_seeded_readings_with_a_threshold_come_back(tmp_path):
    policy, pick, chosen = load(BOOKINGS), random.Random(5), []
    metric = policy.metrics["bookings"]
    while len(chosen) < 6:
        settings = {name: pick.choice(list(each.options)) for name, each in metric.choices.items() if each.options}
        settings |= {"kinds": pick.choice([("renewal",), ("new", "renewal")]), "large": 12 * pick.randint(1, 8000)}
        chosen += [readings.trimmed(metric, settings, ())] * readings.is_valid(metric, settings)
    texts = (metric_sql(define(policy.schema, metric, None, each, policy.request)) for each in chosen)
    files = [write(tmp_path, f"{at}.sql", re.sub("--.*", "", text)) for at, text in enumerate(texts)]
    results = as_json("identify", *files, "-p", BOOKINGS, "--bound", "0")["results"]
    determined = [{name: v for name, v in r["reading"].items() if name not in r["undetermined"]} for r in results]
    assert determined == list(map(settings_to_json, chosen))


@pytest.mark.slow
def test_the_solver_and_the_list_find_the_same_readings(monkeypatch):
    base = definition(V1)
    ledgers = suite_for(Roles(base), lambda *_: None).ledgers[::3]
    with open_engine(Target(), Limits()) as engine:
        engine.use(base.schema)
        for settings in random.Random(1).sample(commerce_readings(), 6):
            for sql in (compiled(settings), compiled(settings).replace("SUM(amount)", "SUM(amount / 7) * 7.01")):
                candidate = Candidate(Source("q", sql), MetricQuestion(base), engine)
                trials, found = candidate.screen(ledgers)[::-1], []
                for few in (300, 0):
                    monkeypatch.setattr(reading_search, "FEW_READINGS", few)
                    search = reading_search.ReadingSearch(candidate, ())
                    found.append(search.nearest(base.settings, trials))
                    assert not search.gave_up
                assert found == [None if "7.01" in sql else settings] * 2


@pytest.mark.slow
def test_twelve_choices_are_not_tried_one_combination_at_a_time(tmp_path, monkeypatch):
    pick = random.Random(12)
    wanted = {f"c{at}": pick.choice(["ignored", "added", "taken"]) for at in range(12)}
    signs = {"ignored": "+ 0 *", "added": "+", "taken": "-"}
    amount = " ".join(f"{signs[how]} part{at}" for at, how in enumerate(wanted.values()))
    query = write(
        tmp_path, "q.sql", f"SELECT SUM({amount}) FROM lines WHERE day >= :period_start AND day < :period_end"
    )
    tried, misfits = set(), reading_search.ReadingSearch.misfits

    def counted(search, settings, trials):
        tried.add(repr(settings))
        return misfits(search, settings, trials)

    monkeypatch.setattr(reading_search.ReadingSearch, "misfits", counted)
    (result,) = as_json("identify", query, "-p", write(tmp_path, "p.bz", twelve_choices()))["results"]
    assert (result["reading"], result["undetermined"]) == (wanted, {})
    assert len(tried) < 50


@pytest.mark.slow
def test_a_folder_shows_where_its_queries_disagree(office):
    (office / "boards").mkdir()
    queries = {"sold": SOLD, "used": USED, "stray": SOLD.replace("SUM(", "SUM(DISTINCT "), "broken": "SELECT nope"}
    for name, sql in queries.items():
        write(office / "boards", f"{name}.sql", sql)
    document = as_json("identify", "boards", "-p", "tickets.bz", code=1)
    broken, sold, stray, used = document["results"]
    assert [each["match"] for each in document["results"]] == ["unresolved", "follows", "none", "follows"]
    assert (document["disagreements"], "nope" in broken["reason"]) == (["day"], True)
    assert (sold["reading"]["least"], sold["reading"]["least_operator"]) == (30, "at_least")
    assert sold["undetermined"] == used["undetermined"] == {"share": ["double"], "source": ["printed"]}
    assert sold["bound"] == {"tickets": 2}
    assert stray["nearest"] == sold["reading"]
    assert is_legal(
        load(office / "tickets.bz").schema, from_json(load(office / "tickets.bz").schema, stray["witness"]["tables"])
    )
    assert stray["witness"]["expected"] != stray["witness"]["actual"]

    code, output, errors = call("identify", "boards/sold.sql", "boards/used.sql", "-p", "tickets.bz", "--out", "v1.bz")
    assert [line.split()[:2] for line in output.splitlines()[3:5]] == [["sold.sql", "sold"], ["used.sql", "used"]]
    assert (code, "disagree on day" in errors, (office / "v1.bz").exists()) == (2, True, False)


@pytest.mark.slow
def test_the_reading_is_written_as_a_revision_that_the_query_follows(office):
    write(office, "q.sql", SOLD)
    code, output, _ = call("identify", "q.sql", "-p", "tickets.bz", "--out", "v1.bz", "--bound", "0")
    assert (code, "No query determines source" in output) == (0, True)
    assert "share" not in definition(office / "v1.bz").settings
    assert as_json("identify", "q.sql", "-p", "v1.bz", "--bound", "0")["results"][0]["revision"] == 1
    assert call("check", "q.sql", "-p", "v1.bz")[0] == 0
    assert call("identify", "q.sql", "-p", "tickets.bz", "--out", "v1.bz")[0] == 2


@pytest.mark.slow
def test_a_threshold_that_the_query_does_not_spell_is_found(office):
    write(office, "q.sql", SOLD.replace("fare >= 30", "fare / 4 >= 10"))
    reading = as_json("identify", "q.sql", "-p", "tickets.bz", "--bound", "0")["results"][0]["reading"]
    assert (reading["least"], reading["least_operator"]) == (40, "at_least")


@pytest.mark.slow
def test_a_fault_that_only_the_querys_constants_show_matches_no_reading(office):
    write(office, "q.sql", SOLD + " AND id <> 4711")
    (result,) = as_json("identify", "q.sql", "-p", "tickets.bz", code=1)["results"]
    assert [row["id"] for row in result["witness"]["tables"]["tickets"]] == [4711]


@pytest.mark.slow
def test_check_names_a_reading_too_far_away_to_list(office):
    settled = "day = sold, amount = gross, share = double, source = fare, least = 7, least_operator = more_than"
    write(office, "v1.bz", f'{TICKETS}revision takings 1 {{ {settled}, classes = ["child"] }}')
    write(office, "q.sql", USED)
    (result,) = as_json("check", "q.sql", "-p", "v1.bz", code=1)["results"]
    moved = {"day": "used", "amount": "net", "classes": ["first", "second"], "least": 30, "least_operator": "at_least"}
    assert result["behaves_like"] == moved


@pytest.mark.parametrize("flags", [("--dialect", "klingon"), ("--by", "colour"), ("--bound", "-1"), ("missing.sql",)])
def test_bad_arguments_exit_2(office, flags):
    write(office, "q.sql", SOLD)
    assert call("identify", "q.sql", *flags, "-p", "tickets.bz")[0] == 2


@pytest.mark.slow
def test_queries_whose_thresholds_are_undetermined_can_still_disagree(tmp_path):
    policy = """table t { id int key, n int in 0..1000 }
    metric m { choice least decimal(6, 1) in 0..1000  add r in t where r.n >= least amount r.n }"""
    flags = ("-p", write(tmp_path, "p.bz", policy), "--bound", "0")
    texts = {"a": ">= 30", "b": "> 29.5", "c": ">= 70"}
    a, b, c = (write(tmp_path, f"{name}.sql", f"SELECT SUM(n) FROM t WHERE n {test}") for name, test in texts.items())
    alike, unlike = as_json("identify", a, b, *flags), as_json("identify", a, c, *flags)
    assert [list(each["undetermined"]) for each in unlike["results"]] == [["least"], ["least"]]
    assert (alike["disagreements"], unlike["disagreements"]) == ([], ["least"])


def test_a_plain_disagreement_does_not_hide_one_on_an_undetermined_threshold(tmp_path):
    policy = """table t { id int key, n int in 0..1000 }
    metric m { choice how { once twice }  choice least decimal(6, 1) in 0..1000
      add r in t where r.n >= least amount if how = once then r.n else 2 * r.n }"""
    a = write(tmp_path, "a.sql", "SELECT SUM(n) FROM t WHERE n >= 30")
    b = write(tmp_path, "b.sql", "SELECT SUM(2 * n) FROM t WHERE n >= 70")
    document = as_json("identify", a, b, "-p", write(tmp_path, "p.bz", policy), "--bound", "0")
    assert document["disagreements"] == ["how", "least"]


def test_the_table_shows_the_option_that_fits_and_no_value_for_an_unread_parameter(tmp_path):
    policy = """table t { id int key, n int in 0..100 }
    metric m { choice who { all large }  choice least int in 0..100
      add r in t where who = all or r.n >= least amount r.n }"""
    filters = {"a": "", "b": "WHERE n >= 70", "c": "WHERE n >= 20"}
    files = [write(tmp_path, f"{name}.sql", f"SELECT SUM(n) FROM t {where}") for name, where in filters.items()]
    _, output, _ = call("identify", *files, "-p", write(tmp_path, "p.bz", policy), "--bound", "0")
    assert re.search(r"a\.sql +\? \(all fits\) +\? +none", output), output


@pytest.mark.slow
def test_neither_the_cache_nor_the_jobs_change_a_result(tmp_path, monkeypatch):
    monkeypatch.setenv("BIZSEM_CACHE_DIR", str(tmp_path))
    cold, warm = (as_json("identify", EXAMPLE / "dashboards", "-p", BOOKINGS, "--jobs", n, code=1) for n in "12")
    assert cold == warm
