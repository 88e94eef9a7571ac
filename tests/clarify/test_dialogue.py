"""The terminal dialogue, through a pseudo-terminal."""

import os
import sys

import pytest
from support import definition

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminals")


def converse(arguments, steps):
    """Each step is what must appear, and what is typed at the next prompt. Gives the exit code and the last words."""
    import pexpect

    command = ["-m", "bizsem", "clarify", "-p", "tickets.bz", "--data", "data", *arguments]
    environment = {**os.environ, "TERM": "dumb", "NO_COLOR": "1"}
    with pexpect.spawn(sys.executable, command, env=environment, encoding="utf-8", timeout=60) as child:
        for expected, reply in steps:
            child.expect_exact(expected)
            child.expect(r"[a-z)]> $")
            child.send(reply if reply == "\x04" else reply + "\n")
        rest = child.read()
    return child.exitstatus, rest


def test_from_the_first_question_to_a_saved_revision(office):
    steps = [
        ("classes: Which tickets count?", "b"),
        ("This is the first question", "9"),
        ("it is one or more of first, second, child", "1, 2"),
        ("2  used  900  When it is used", "used"),
        ("(forced: fees count only when they are taken)", "b"),
        ("day: When does a ticket count?", "1"),
        ("least: From which fare?", "500"),
        ("from 0 to 100", "> 10,0"),
        ("a comma may group thousands or mark decimals; write 10", "10.000"),
        ("a point before three digits", "> 10"),
        ("2  gross  970", "2"),
        ("2  double  980", "double"),
        ("takings is 980", "least"),
        ("least: From which fare?", ">= 61"),
        ("takings is 914", "share"),
        ("(Enter keeps double", ""),
        ("takings is 914", ""),
        ("File to save it in", "tickets.bz"),
        ("one of the files that were read", "v1.bz"),
    ]
    code, rest = converse([], steps)
    assert (code, "Wrote takings revision 1 to v1.bz" in rest, ":period_start" in rest) == (0, True, True)
    assert definition(office / "v1.bz").settings == {
        "day": "sold",
        "amount": "gross",
        "share": "double",
        "source": "fare",
        "classes": ("first", "second"),
        "least": 61,
        "least_operator": "at_least",
    }


@pytest.mark.slow
def test_changing_an_earlier_answer_drops_what_it_rules_out_and_the_end_of_input_saves_nothing(office):
    given = ["day=sold", "amount=gross", "share=whole", "classes=first", "least=5"]
    steps = [
        ("least_operator", ">"),
        ("takings is 907", "1"),
        ("(with amount = net)", "2"),
        ("takings is 900", "\x04"),
    ]
    code, rest = converse([*(f"--answer={each}" for each in given), "--out", "v1.bz"], steps)
    assert (code, "Nothing was written" in rest, (office / "v1.bz").exists()) == (130, True, False)
    assert "--answer day=used --answer share=whole --answer classes=first --answer least=5" in rest
