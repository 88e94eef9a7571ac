from dataclasses import replace
from types import SimpleNamespace

import pytest
from studies import Inline

from bizsem.ir.evaluate import Evaluation, is_legal
from bizsem.research.study.covers import Covers, aims_of, covers_of
from bizsem.research.study.integrity import sound_log
from bizsem.research.study.orders import covering_positions, select_orders
from bizsem.research.study.pools import from_line
from bizsem.research.study.protocol import CURRENT, EQUAL, GENERIC, GUIDED
from bizsem.research.study.record import Study
from bizsem.search.ledgers.obligations import of_policy
from bizsem.search.ledgers.roles import Roles


@pytest.fixture(scope="module")
def selection(finished):
    study = Study(sound_log(finished))
    family, pools = study.family("states")
    return SimpleNamespace(family=family, pools=pools, protocol=study.protocol)


def orders_of(selection, **changes):
    protocol = replace(selection.protocol, **changes)
    return select_orders(Inline(), [selection.family], [selection.pools], protocol, lambda *_: None)[0][0]


def goals_met(selection, name, revisions):
    run = Evaluation(from_line(selection.family.schema, selection.pools.lines[name]))
    obligations = (o for revision in revisions for o in of_policy(Roles(selection.family.definitions[revision])))
    return {each.goal for each in obligations if run.holds(each.goal)}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arm", "requested", "counted"),
    [(EQUAL, "old", ["old", "new"]), (CURRENT, "old", ["old"]), (CURRENT, "new", ["new"])],
)
def test_each_next_ledger_meets_the_most_that_is_still_open(selection, arm, requested, counted):
    first, *rest = orders_of(selection)[arm][requested]
    met = {name: goals_met(selection, name, counted) for name in selection.pools.lines if "random" not in name}
    covered = met[first]
    for name in rest:
        assert len(met[name] - covered) == max(len(goals - covered) for goals in met.values())
        covered = covered | met[name]
    assert (first, len(rest)) == ("snapshot", 3)


def test_the_guided_arm_prefers_a_changed_choices_obligation_to_several_others(selection):
    aims, protocol = aims_of(selection.family), replace(selection.protocol, weight=10)
    names = {o.goal: o.name for own in ("new", "old") for o in of_policy(Roles(selection.family.definitions[own]))}
    heavy = [names[aims.goals[at]] for at in aims.of_changed_choices]
    assert heavy and all("states = " in name or "replaced" in name for name in heavy)
    light = [at for at in range(len(aims.goals)) if at not in aims.of_changed_choices]
    rigged = Covers(aims, [set(light[:3]), {min(aims.of_changed_choices)}])
    assert [covering_positions(arm, rigged, protocol)[0] for arm in (GUIDED, EQUAL)] == [[1, 0], [0, 1]]


def test_families_that_share_ledgers_get_the_covers_that_plain_evaluation_gives(finished):
    study = Study(sound_log(finished))
    families, pools = zip(*map(study.family, study.planned), strict=True)
    pools = [replace(each, candidates=(*each.candidates, *each.random)) for each in pools]
    assert set(pools[0].candidates) & set(pools[1].candidates)
    for family, pool, covers in zip(
        families, pools, covers_of(Inline(), families, pools, lambda *_: None)[0], strict=True
    ):
        runs = [Evaluation(from_line(family.schema, line)) for line in (pool.snapshot, *pool.candidates)]
        first, *rest = ({at for at, goal in enumerate(covers.aims.goals) if run.holds(goal)} for run in runs)
        assert covers.candidates == [each - first for each in rest] and any(covers.candidates)


def test_only_the_generic_order_depends_on_the_seed(selection):
    ours = orders_of(selection)
    other = orders_of(selection, seed=8)
    assert [arm for arm in ours if ours[arm] != other[arm]] == [GENERIC]


def test_the_pools_hold_distinct_legal_ledgers(selection):
    schema, lines = selection.family.schema, list(selection.pools.lines.values())
    assert len(set(lines)) == len(lines) and len(selection.pools.random) == 6
    assert all(is_legal(schema, from_line(schema, line)) for line in lines)
