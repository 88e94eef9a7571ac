"""Answers given with --answer, and the files that come of them."""

from datetime import date, datetime
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import V2, definition, run, write
from worlds import COMMERCE, MARCH, TICKETS, answering, as_json, call

from bizsem.base.diagnostics import Source
from bizsem.ir.policy import Choice, Metric
from bizsem.ir.types import Kind, Type
from bizsem.language.compile import load
from bizsem.language.formatter import format_source
from bizsem.search.readings.answers import read_answer, typed
from bizsem.sql.dialects import DIALECTS

CLARIFY = ("clarify", "-p", "tickets.bz", "--data", "data")
ALL = answering("day=used", "classes=second,first", "least>=30")


@pytest.mark.slow
def test_the_revision_is_formatted_and_its_sql_follows_it_for_any_period(office):
    (office / "signed").mkdir()
    assert call(*CLARIFY, *ALL, "--out", "signed/v1.bz", "--sql", "v1.sql")[0] == 0
    text = (office / "signed" / "v1.bz").read_text("utf-8")
    assert text == format_source(Source("", text))
    assert text.startswith('use "../tickets.bz"\n\nrevision takings 1 {\n  day = used\n  amount = net\n')
    assert definition(office / "signed" / "v1.bz").settings["classes"] == ("first", "second")
    sql = (office / "v1.sql").read_text("utf-8")
    assert all(name in sql for name in (":period_start", ":period_end", ":cutoff"))
    assert call("check", "v1.sql", "-p", "signed/v1.bz", "--period", "2025-Q2", "--cutoff", "2025-06-01")[0] == 0


@pytest.mark.slow
@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gets_parameters_and_no_dates(office, dialect):
    sql = as_json(*CLARIFY, *ALL, "--dialect", dialect)["revision"]["sql"]
    body = "\n".join(line for line in sql.splitlines() if not line.startswith("--"))
    assert (":period_end" in body, ":cutoff" in body, "0003" in body, "2026" in body) == (True, True, False, False)


def test_a_later_revision_replaces_the_earlier_and_keeps_the_request(tmp_path):
    out = tmp_path / "v3.bz"
    assert call("clarify", "-p", V2, *answering("tax=gross"), "--by", "currency", "--out", out)[0] == 0
    assert "revision revenue 3 replaces 2 {\n  tax = gross\n}" in out.read_text("utf-8")
    assert definition(out).settings == {**definition(V2).settings, "tax": "gross"}
    assert str(definition(out).request) == "2026-03, known by 2026-04-15, by currency"


def test_only_the_choices_that_a_revision_predates_are_asked(office):
    earlier = 'revision takings "2025" { day = sold, amount = net, source = fare, classes = ["child"] }'
    write(office, "tickets.bz", TICKETS + earlier)
    assert [point["choice"] for point in as_json(*CLARIFY)["open"]] == ["least", "least_operator"]
    assert call(*CLARIFY, *answering("least=> 5"), "--out", "v2.bz")[0] == 0
    assert 'replaces "2025" {\n  least = 5\n  least_operator = more_than\n}' in (office / "v2.bz").read_text("utf-8")
    assert as_json("eval", "-p", "v2.bz", "--data", "data")["rows"][0]["value"] == "20"
    assert call("diff", "v2.bz", "v2.bz")[0] == 0


def test_a_profile_is_used_by_name(tmp_path):
    given = answering("basis=receipts", "fx_date=sale_date", "statuses=completed")
    assert as_json("clarify", "-p", COMMERCE, *MARCH, *given)["revision"]["text"].startswith("use commerce\n")


@pytest.mark.parametrize(
    ("answers", "said"),
    [
        (["days=sold"], "did you mean day? the choices are day, amount, share, source, classes, least, least_op"),
        (["day=paid"], "it is sold or used"),
        (["day"], "write day=VALUE: sold or used"),
        (["classes=first,third"], "it is one or more of first, second, child"),
        (["classes="], "classes cannot be empty"),
        (["least=101"], "it is a whole number from 0 to 100"),
        (["least=1.5"], "it is a whole number from 0 to 100"),
        (["least<5"], "it is at_least or more_than"),
        (["day=sold", "day=used"], "day is answered twice"),
        (["day=used", "amount=gross"], "with day = used, amount can be net"),
        (["amount=gross", "day=used"], "with amount = gross, day can be sold"),
        (["day=sold"], "amount is net or gross"),
    ],
)
def test_a_bad_answer_exits_2_lists_what_is_allowed_and_writes_nothing(office, answers, said):
    before = set(office.iterdir())
    code, _, errors = call(*CLARIFY, *answering(*answers), "--out", "v1.bz", "--sql", "v1.sql")
    assert (code, set(office.iterdir())) == (2, before)
    assert said in errors


def test_an_answer_that_an_inherited_setting_forbids_names_the_way_out():
    code, _, errors = call("clarify", "-p", V2, *answering("basis=receipts"))
    assert code == 2
    assert "basis can be sales; or answer refund_attribution and tax too" in errors


@pytest.mark.parametrize("flag", ["--out", "--sql"])
def test_nothing_is_overwritten_without_force(office, flag):
    taken, other = write(office, "taken", "mine"), "--sql" if flag == "--out" else "--out"
    assert call(*CLARIFY, *ALL, flag, taken, other, "other")[0] == 2
    assert (taken.read_text(), (office / "other").exists()) == ("mine", False)
    assert call(*CLARIFY, *ALL, flag, taken, "--force")[0] == 0
    assert "takings" in taken.read_text()


def test_sql_that_the_dialect_cannot_have_leaves_no_revision_behind(tmp_path):
    policy = 'reporting zone "Asia/Tokyo"\ntable t { at timestamp } metric m { count r in t on r.at }'
    flags = ("--period", "2026", "--dialect", "sqlite", "--out", tmp_path / "v1.bz")
    code, _, errors = call("clarify", "-p", write(tmp_path, "p.bz", policy), *flags)
    assert (code, "cannot be written for sqlite" in errors, (tmp_path / "v1.bz").exists()) == (2, True, False)


def test_not_even_force_overwrites_the_policy(office):
    assert call(*CLARIFY, *ALL, "--out", "data/../tickets.bz", "--force")[0] == 2
    assert (office / "tickets.bz").read_text() == TICKETS


@pytest.mark.slow
def test_it_never_reads_standard_input_without_a_terminal(office):
    done = run(*CLARIFY, "--out", "v1.bz", stdin=b"1\n" * 20, cwd=office)
    assert (done.returncode, (office / "v1.bz").exists()) == (2, False)


def test_every_type_and_odd_name_survives_the_file(tmp_path):
    policy = """table t { n decimal(9, 2), at timestamp, d date, s text in ["a,b", "c \\"d\\"", "é"], u text }
    metric `net sales` {
      choice `a b` { `x y` z }  choice flag bool  choice rate decimal(5, 2)  choice since date  choice `at` timestamp
      choice who text  choice kinds set of t.s  choice sizes set of [1, 2.5]  choice tier int in [10, 20]
      add r in t amount r.n * rate + tier where (flag or `a b` = z) and r.d >= since and r.at < `at`
        and r.u != who and r.s in kinds and r.n not in sizes }"""
    given = ["a b=x y", "flag=true", "rate=-0.25", "since=2026-03-01", "at=2026-03-01 14:30", 'who=O"Neil, é']
    given += ['kinds="a,b",é', "sizes=[2.50]", "tier=20"]
    out = tmp_path / "v1.bz"
    code, _, errors = call("clarify", "-p", write(tmp_path, "p.bz", policy), *answering(*given), "--out", out)
    assert code == 0, errors
    values = ["x y", True, Fraction(-1, 4), date(2026, 3, 1), datetime(2026, 3, 1, 14, 30), 'O"Neil, é']
    assert list(load(out).revisions[0].settings.values()) == [*values, ("a,b", "é"), (Fraction(5, 2),), 20]


@pytest.mark.slow
@given(st.lists(st.text("a ,\"'[]\\=\n", max_size=4), min_size=1, max_size=4, unique=True), st.data())
def test_any_set_reads_back_as_it_is_spelled(members, data):
    choice = Choice("c", None, Type(Kind.SET, values=tuple(members)))
    picked = data.draw(st.sets(st.sampled_from(members), min_size=1))
    setting = tuple(member for member in members if member in picked)
    assert read_answer(Metric("m", None, {"c": choice}, (), (), None), "c", typed(setting)) == {"c": setting}
