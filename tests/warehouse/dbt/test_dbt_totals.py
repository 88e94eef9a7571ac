"""Total rows and labels for NULL, in a model."""

from dbt_targets import PAID, POLICY

BY_MONTH = "select date_trunc('month', sold_on) as month, {channel} as channel, sum({amount}) as takings {rest}"


def mart(channel="channel", amount="amount", grouping="1, rollup (2)"):
    rest = f'from "db"."main"."paid" group by {grouping}'
    return {"paid": PAID, "mart": BY_MONTH.format(channel=channel, amount=amount, rest=rest)}


def test_total_rows_are_checked_when_the_request_names_their_groups(verdict):
    assert verdict(mart(), by="month,channel") == "agrees"
    assert verdict(mart(amount="amount + 1"), by="month,channel") == "nonconforming"


def test_total_rows_are_not_blamed_for_being_added_up(verdict):
    assert "has total rows over" in verdict(mart(), by="month")


def test_a_label_for_the_null_group(verdict):
    policy = POLICY.replace('["web", "pos"]', '["web", "pos"] or null')
    assert verdict(mart("coalesce(channel, 'Unknown')", grouping="all"), by="channel", policy=policy) == "agrees"
    assert verdict(mart("coalesce(channel, 'web')", grouping="all"), by="channel", policy=policy) == "nonconforming"
