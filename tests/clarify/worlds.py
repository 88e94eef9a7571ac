"""Small policies for the tests of `clarify` and `identify`."""

import contextlib
import io
import json

from support import ROOT

from bizsem.app.cli import main

COMMERCE = ROOT / "policies" / "commerce.bz"
EXAMPLE = ROOT / "examples" / "clarify"
BOOKINGS, DATA = EXAMPLE / "bookings.bz", EXAMPLE / "data"
MARCH = ("--period", "2026-03", "--cutoff", "2026-04-15")

# A rule makes `source` idle, `express` needs gross amounts, and `rounding` is read only for gross amounts.
TICKETS = """
type money = int in 0..100_000

table tickets {
  id       int in 1..100_000 key
  sold_on  date in 2020-01-01..2030-12-31
  used_on  date in 2020-01-01..2030-12-31
  class    text in ["first", "second", "child"]
  fare     money
  printed  money
  fee      money
  known on sold_on
}

rule "the printed fare is the fare" every t in tickets: t.printed = t.fare
rule "a ticket is sold before it is used" every t in tickets: t.used_on >= t.sold_on

metric takings "At the ticket office" {
  choice day "When does a ticket count?" { sold "When it is sold"  used "When it is used" }
  choice amount "With the fee?" { net "The fare"  gross "The fare and the fee" }
  choice share "How much of the fee?" { whole  double }
  choice source "Which column has the fare?" { fare  printed }
  choice classes "Which tickets count?" set of tickets.class
  choice least "From which fare?" int in 0..100 compared by >= or >

  require day = sold or amount = net else "fees count only when they are taken"

  add t in tickets
    where  t.class in classes and t.fare meets least
    on     if day = sold then t.sold_on else t.used_on
    amount (if source = fare then t.fare else t.printed)
      + (if amount = net then 0 else if share = whole then t.fee else 2 * t.fee)
    by     class = t.class
}

request { period = 2026-03, cutoff = 2026-04-15 }
"""

TICKET_ROWS = """id,sold_on,used_on,class,fare,printed,fee
1,2026-03-02,2026-03-02,first,900,900,7
2,2026-03-30,2026-04-02,second,60,60,3
3,2026-03-10,2026-03-11,child,20,20,1
"""


def twelve_choices():
    """531,441 readings, and every choice bears on every row, so that none can be settled apart from the others."""
    numbers = range(12)
    return "\n".join(
        [
            "table lines { id int in 1..100_000 key, day date in 2020-01-01..2030-12-31",
            *(f"  part{at} int in 0..1_000_000" for at in numbers),
            "}",
            "metric margin {",
            *(f"  choice c{at} {{ ignored added taken }}" for at in numbers),
            "  let signed(how, x) = if how = added then x else if how = taken then -x else 0",
            "  add l in lines on l.day amount " + " + ".join(f"signed(c{at}, l.part{at})" for at in numbers),
            "}",
            "request { period = 2026-03 }",
        ]
    )


class _Unicode(io.StringIO):
    encoding = "utf-8"


def call(*arguments):
    """The command in this process, which spares its start-up: its exit code, output and errors."""
    output, errors = _Unicode(), _Unicode()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
        code = main(list(map(str, arguments)))
    return code, output.getvalue(), errors.getvalue()


def as_json(*arguments, code=0):
    done, output, errors = call(*arguments, "--format", "json")
    assert done == code, errors
    return json.loads(output)


def answering(*answers):
    return [word for answer in answers for word in ("--answer", answer)]
