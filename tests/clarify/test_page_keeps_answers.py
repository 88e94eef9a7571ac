"""No answer is lost or changed unseen: in Chromium, through reloads, other tabs, slow replies and failures."""

import shlex
import shutil
from pathlib import Path

import pytest
from support import definition
from visitors import Network, Visitor, clarifying
from worlds import as_json

from bizsem.clarify.drafts import Destination

FIELD = ".entry [type=text]"
TICKETS = ("-p", "tickets.bz", "--data", "data")
TICKED = ["first", "second", "used", "more_than"]


def answer_all(page):
    page.click("[value=used]", "[value=child]")
    page.tab.fill(FIELD, "> 30")
    page.tab.press(FIELD, "Enter")
    page.wait()
    return page


def saved(name="v1.bz"):
    return definition(Path(name).resolve()).settings


@pytest.fixture
def page(browser, server):
    return answer_all(Visitor(browser, server.url))


def test_a_reload_keeps_the_answers_the_pin_and_the_split(page):
    page.tab.select_option("#split", "class")
    page.click("#pin", "#save")
    before = Path("v1.bz").read_text()
    page.reload()
    assert (set(page.ticked()), page.tab.input_value(FIELD), page.text("#progress")) == (set(TICKED), "30", "Saved")
    assert (page.text("#pinned-total"), page.tab.input_value("#split")) == ("900", "class")
    page.click("#save")
    assert Path("v1.bz").read_text() == before
    page.click("[value=second]")
    page.reload()
    assert ("second" in page.ticked(), page.text("#progress")) == (False, "Not saved yet")


def test_a_second_tab_saves_nothing_that_it_has_not_shown(browser, server, page):
    other = Visitor(browser, server.url)
    assert set(other.ticked()) == set(TICKED)
    page.click("[value=second]", "#save")
    page.click("[value=at_least]")
    other.click("#save")
    assert "Not saved. Another tab changed classes and least_operator" in other.text("#message")
    assert (set(other.ticked()), saved()["least_operator"]) == ({"first", "used", "at_least"}, "more_than")
    other.click("#save")
    assert (saved()["classes"], saved()["least_operator"]) == (("first",), "at_least")


def test_a_second_tab_overwrites_no_answer_that_it_has_not_shown(browser, server, page):
    other = Visitor(browser, server.url)
    page.click("[value=second]")
    other.click("[value=child]")
    assert "Another tab has answered classes = first" in other.text("#message")
    other.click("[value=child]")
    page.click("[value=at_least]")
    assert "Another tab changed classes" in page.text("#message")
    page.click("#save")
    assert (saved()["classes"], saved()["least_operator"]) == (("first", "child"), "at_least")


@pytest.mark.parametrize(("text", "said"), [("500", "from 0 to 100"), ("24,000", "comma"), ("24.000", "point")])
@pytest.mark.parametrize("presses_enter", [False, True])
def test_a_refused_threshold_is_never_saved_as_the_old_one(page, text, said, presses_enter):
    page.tab.fill(FIELD, text)
    if presses_enter:
        page.use(FIELD, "Enter")
    page.click("#save", "#save")
    assert (page.tab.input_value(FIELD), page.is_at(FIELD), Path("v1.bz").exists()) == (text, True, False)
    assert said in page.text(".complaint") and page.text("#message").startswith("Not saved")
    page.use(FIELD, "Escape")
    page.click("#save")
    assert (page.tab.input_value(FIELD), saved()["least"]) == ("30", 30)


def test_save_and_accept_take_what_was_typed_without_enter(page):
    page.click("[data-choice=least] > .head .keep")
    page.tab.fill(FIELD, "41")
    page.click("[data-choice=least] > .head .keep", "#save")
    assert saved()["least"] == 41
    page.tab.fill(FIELD, "42")
    assert (page.text("#progress"), page.text("#message")) == ("Not saved yet", "")
    page.click("#save")
    assert (saved()["least"], page.text("#progress")) == (42, "Saved")


@pytest.mark.parametrize("first", ["4", "400"])
def test_a_slow_reply_leaves_what_is_being_typed(page, first):
    network = Network(page)
    page.tab.fill(FIELD, first)
    page.tab.press(FIELD, "Enter")
    page.tab.fill(FIELD, "7")
    network.recover()
    page.wait()
    page.tab.keyboard.type("5")
    assert (page.tab.input_value(FIELD), page.text(".complaint")) == ("75", "")
    page.click("#save")
    assert saved()["least"] == 75


def test_an_older_reply_never_undoes_a_newer_change_and_save_waits_for_both(page):
    network = Network(page)
    for selector in ("[value=second]", "[value=child]", "#save"):
        page.tab.click(selector)
    assert network.held() == 1
    network.deliver()
    assert network.held() == 1
    assert (set(page.ticked()), Path("v1.bz").exists()) == ({"first", "child", "used", "more_than"}, False)
    network.recover()
    page.wait()
    assert (saved()["classes"], page.text("#progress")) == (("first", "child"), "Saved")


def test_a_file_that_changed_on_disk_is_replaced_only_when_asked(page):
    page.click("#save", "[value=second]")
    Path("v1.bz").write_text("# mine")
    page.use("#save", "Enter")
    assert "would replace what v1.bz now holds" in page.text("#rescue-reason")
    page.use("#retry", "Enter")
    assert Path("v1.bz").read_text() == "# mine"
    page.use("#replace", "Enter")
    assert (saved()["classes"], page.text("#progress"), page.is_at("#save")) == (("first",), "Saved", True)


def test_a_folder_that_is_gone_leaves_another_name(browser, serving):
    Path("signed").mkdir()
    page = answer_all(Visitor(browser, serving(Destination(Path("signed/v1.bz"), Path("signed/v1.sql"))).url))
    shutil.rmtree("signed")
    page.click("#save")
    assert "there is no folder signed" in page.text("#rescue-reason") and page.tab.is_hidden("#replace")
    page.tab.fill("#other-name", "here.bz")
    page.use("#other-name", "Enter")
    assert (saved("here.bz")["least"], Path("here.sql").exists(), page.text("#save")) == (30, True, "Save here.bz")


def test_without_a_server_the_revision_can_be_copied_or_downloaded_and_tried_again(browser, page):
    browser.grant_permissions(["clipboard-read", "clipboard-write"])
    page.tab.route("**/save", lambda route: route.abort())
    page.click("#save", "#copy")
    page.tab.wait_for_selector("#copied:not(:empty)")
    with page.tab.expect_download() as download:
        page.click("#download")
    assert download.value.suggested_filename == "v1.bz"
    kept = [page.tab.evaluate("navigator.clipboard.readText()"), download.value.path().read_text()]
    page.tab.unroute("**/save")
    page.click("#retry")
    assert (kept, page.text("#progress")) == ([Path("v1.bz").read_text()] * 2, "Saved")


def test_changes_that_never_arrived_are_kept_as_flags_and_sent_again(page):
    page.tab.route("**/view", lambda route: route.abort())
    page.click("[value=second]", "#save")
    revision = as_json("clarify", *TICKETS, *shlex.split(page.tab.input_value("#rescue-text")))["revision"]
    page.tab.unroute("**/view")
    page.click("#retry")
    assert (saved()["classes"], Path("v1.bz").read_text()) == (("first",), revision["text"])


def test_a_restart_goes_on_from_the_saved_revision(browser, office):
    with clarifying(*TICKETS, cwd=office) as command:
        answer_all(Visitor(browser, command.url)).click("#save")
    with clarifying(*TICKETS, cwd=office) as command:
        page = Visitor(browser, command.url)
        assert set(page.ticked()) == {*TICKED, "fare"}  # the file also states the choice that makes no difference
        assert (page.tab.input_value(FIELD), page.text("#progress")) == ("30", "Saved")
        page.click("[value=second]", "#save")
        assert (page.tab.is_visible("#replace"), saved("takings-1.bz")["classes"]) == (True, ("first", "second"))
    assert (command.returncode, "--answer classes=first " in command.farewell) == (130, True)
