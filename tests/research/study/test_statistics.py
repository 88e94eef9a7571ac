import math
from fractions import Fraction
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bizsem.research.study.analysis import CellResults, summarize
from bizsem.research.study.protocol import GENERIC, GUIDED, Protocol
from bizsem.research.study.statistics import Tally, bootstrap, sign_flip

PROTOCOL = Protocol((), (), (GUIDED, GENERIC), seed=1, arms=(GUIDED, GENERIC), resamples=2000)


def row(family, label, guided=None, generic=None):
    def arm(at):
        return {"verdict": "nonconforming" if at else "agrees", "witness": at, "found_at": at, "ledgers": 8, "rows": 40}

    stated = {"verdict": label, "reason": None, "agrees_on_snapshot": guided != 1}
    return CellResults(
        f"f{family:02}", "tax", "coinciding", "p", "old-v2", stated, {GUIDED: arm(guided), GENERIC: arm(generic)}
    )


def test_ten_gains_in_seven_families_of_144_cells():
    rows = [row(family, "nonconforming", 2) for family in (0, 0, 1, 1, 2, 2, 3, 4, 5, 6)]
    rows += [row(at % 32, "nonconforming", *((1, 1) if at < 81 else (3, 8))) for at in range(127)]
    rows += [row(at + 20, "nonconforming") for at in range(7)]
    rows += [row(at % 32, "agrees" if at < 36 else "unresolved") for at in range(48)]
    results = summarize(rows, PROTOCOL)
    primary = results["primary"]
    assert (primary["detected"], primary["nonconforming"], primary["families_that_differ"]) == ([137, 127], 144, 7)
    assert (round(primary["points"], 1), primary["p"]) == (6.9, 0.015625)
    assert 1 < primary["interval"][0] < 4 and 10 < primary["interval"][1] < 15
    assert (results["cells"]["total"], results["cells"]["unresolved"], results["cells"]["latent"]) == (192, 12, 63)
    assert results["prefixes"]["budgets"] == [1, 2, 4, 8]
    assert results["prefixes"]["detected"] == {GUIDED: [81, 91, 137, 137], GENERIC: [81, 81, 81, 127]}
    without = results["leave_one_out"]["families"]
    assert (without[0]["points"], without[0]["p"]) == (pytest.approx(100 * 8 / 138), 0.03125)
    assert without[-1]["p"] == 0.015625


@pytest.mark.slow
@given(st.lists(st.integers(-6, 6), max_size=8))
def test_the_sign_flip_test_is_that_of_trying_every_flip(gains):
    sums = [sum(map(int.__mul__, signs, gains)) for signs in product((1, -1), repeat=len(gains))]
    assert sign_flip(gains) == Fraction(sum(abs(each) >= abs(sum(gains)) for each in sums), len(sums))


def test_the_sign_flip_test_is_exact_at_200_families():
    assert sign_flip([3] * 120 + [-3] * 80) == Fraction(2 * sum(math.comb(200, k) for k in range(120, 201)), 2**200)
    assert sign_flip([at % 6 + 1 for at in range(200)]) == Fraction(2, 2**200)


def test_the_bootstrap_has_the_quantiles_of_its_exact_distribution():
    # A resample's gain is binomial with n = 100 and p = 1/2, whose 2.5% and 97.5% points are 40 and 60.
    tallies = [Tally(1, 1), Tally(1, 0)] * 50
    assert bootstrap(tallies, 4000, 1) == pytest.approx((40, 60), abs=1)
    assert bootstrap(tallies, 200, 1) == bootstrap(tallies, 200, 1) != bootstrap(tallies, 200, 2)


def test_the_bootstrap_resamples_families_and_not_cells():
    assert bootstrap([Tally(500, 500), Tally(500, 0)], 1000, 1) == (0, 100)
    assert bootstrap([Tally(5, 1)], 100, 1) is None and bootstrap([Tally(0, 0)] * 3, 100, 1) is None
