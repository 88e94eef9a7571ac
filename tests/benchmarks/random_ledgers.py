"""Random legal ledgers: the test data that a careful person would script for each schema.

A ledger has 10 to 40 sales, orders or charges, with their children and look-up rows. They fall evenly on the period
and the 30 days on each side of it. Amounts are log-uniform; labels and NULLs are drawn with fixed odds. A generator
knows the rules and the period, but no metric, query or obligation, and it aims at no boundary.
"""

import random
from datetime import datetime, time, timedelta
from fractions import Fraction
from itertools import pairwise

from bizsem.ir.evaluate import violations

MARGIN = timedelta(30)


def legal_ledgers(generator, definition, count, seed):
    dice = Dice(seed, definition.request.period)
    ledgers = []
    for _ in range(count):
        tables = generator(dice, dice.randint(10, 40))
        ledger = {
            name: list(table.fixed_rows or (dict(zip(table.columns, row, strict=True)) for row in tables[name]))
            for name, table in definition.schema.tables.items()
        }
        if broken := next(violations(definition.schema, ledger), None):
            raise AssertionError(f"drew an illegal ledger: {broken.what}")
        ledgers.append(ledger)
    return ledgers


class Dice(random.Random):
    def __init__(self, seed, period):
        super().__init__(seed)
        self.first, self.end = period.start - MARGIN, period.end + MARGIN

    def day(self):
        return self.first + timedelta(self.randrange((self.end - self.first).days))

    def days(self, most):
        return timedelta(self.randint(0, most))

    def seconds(self, days):
        return timedelta(seconds=self.randrange(days * 86_400))

    def cents(self):
        return int(10 ** self.uniform(2, 6))

    def rate(self, usual, places):
        return Fraction(round(usual * self.uniform(0.9, 1.1) * 10**places), 10**places)

    def sometimes(self, chance, value, otherwise=None):
        return value if self.random() < chance else otherwise

    def parts(self, whole, count):
        """Up to `count` positive amounts that add up to at most the whole, and half the time to all of it."""
        total = self.sometimes(0.5, whole, self.randint(0, whole))
        cuts = sorted({0, total, *(self.randint(0, total) for _ in range(count - 1))}) if count else [0]
        return [high - low for low, high in pairwise(cuts)]


def commerce(dice, size):
    sales, refunds, payments, rates = [], [], [], {}
    for sale in range(1, size + 1):
        sold, net, currency = dice.day(), dice.cents(), dice.choice(["USD", "EUR", "GBP"])
        recorded, percent = sold + dice.days(dice.choice([0, 3, 30])), dice.choice([0, 7, 20])
        status = dice.choices(["completed", "shipped", "pending", "cancelled"], [4, 3, 1, 1])[0]
        sales.append((sale, dice.randint(1, 15), sold, recorded, status, currency, net, net * percent // 100))
        days = [sold]

        def later(sold=sold, recorded=recorded, days=days):
            days.append(day := sold + dice.days(40))
            return day, max(recorded, day + dice.days(dice.choice([0, 3, 30])))

        paid = dice.parts(net + net * percent // 100, dice.choice([0, 1, 1, 1, 2, 3]))
        for amount in paid:
            payments.append((len(payments) + 1, sale, *later(), amount))
        for amount in dice.parts(min(net, sum(paid) * 100 // (100 + percent)), dice.choice([0, 0, 1, 1, 2, 3])):
            refunds.append((len(refunds) + 1, sale, *later(), amount, amount * percent // 100))
        rates |= {(currency, day): 1 if currency == "USD" else dice.rate(1.2, 6) for day in days}
    fx_rates = [(*key, rate) for key, rate in rates.items()]
    return {"sales": sales, "refunds": refunds, "payments": payments, "fx_rates": fx_rates}


def shop(dice, size):
    tables = {name: [] for name in ("orders", "order_lines", "refunds", "refund_lines", "transactions")}

    def add(table, *cells):
        tables[table].append((len(tables[table]) + 1, *cells))
        return len(tables[table])

    def dollars(*cents):
        return [Fraction(each, 100) for each in cents]

    for order in range(1, size + 1):
        created = datetime.combine(dice.day(), time.min) + dice.seconds(1)
        status = dice.choices(["paid", "partially_refunded", "refunded", "pending", "voided"], [4, 2, 2, 1, 1])[0]
        lines = []
        for _ in range(dice.randint(1, 3)):
            kind, sku = dice.sometimes(0.2, "gift_card", "product"), dice.sometimes(0.9, f"S{dice.randint(1, 20)}")
            units, price = dice.choice([1, 1, 2, 3, 5]), dice.cents()
            lines.append((add("order_lines", order, kind, sku, units, *dollars(price)), kind, units, price))
        subtotal = sum(units * price for _, _, units, price in lines)
        products = sum(units * price for _, kind, units, price in lines if kind == "product")
        discount = dice.sometimes(0.5, dice.randint(0, products // 3), 0)
        labels = status, dice.choice(["web", "pos"]), dice.choices([False, None, True], [6, 3, 1])[0]
        deleted, note = dice.sometimes(0.1, created + dice.seconds(40)), dice.sometimes(0.3, "gift")
        money = dollars(subtotal, discount, dice.choice([0, 499, 1250]), products * dice.choice([0, 8]) // 100)
        add("orders", dice.sometimes(0.8, dice.randint(1, 15)), created, *labels, deleted, *money, note)
        for kind in dice.choice([[], ["sale"], ["authorization", "capture"]]):
            add("transactions", order, kind, *dollars(subtotal - discount))
        units_left = {line: units for line, _, units, _ in lines}
        for _ in range(dice.randint(1, 2) if "refunded" in status else 0):
            if open_lines := [line for line in lines if units_left[line[0]]]:
                refund = add("refunds", order, created + dice.seconds(40))
                for line, _, _, price in dice.sample(open_lines, dice.randint(1, len(open_lines))):
                    units = dice.randint(1, units_left[line])
                    units_left[line] -= units
                    amount = dice.sometimes(0.5, units * price, dice.randint(0, units * price))
                    add("refund_lines", refund, line, units, *dollars(amount, amount * 8 // 100))
    return tables


def billing(dice, size):
    def changes(most):
        return sorted({dice.first - timedelta(1) - dice.days(400), *(dice.day() for _ in range(dice.randint(0, most)))})

    usual = {"EUR": 0.9, "JPY": 150}
    rates = [(currency, day, dice.rate(usual[currency], 4)) for currency in usual for day in changes(12)]
    accounts, history, entries = range(1, 7), [], []
    for account in accounts:
        for start, end in pairwise([*changes(3), None]):
            history.append((account, start, end, dice.choice(["amer", "emea", "apac"]), dice.random() < 0.2))

    def add(*cells):
        entries.append((len(entries) + 1, *cells))
        return len(entries)

    for _ in range(size):
        account, currency = dice.choice(accounts), dice.choice(["USD", "EUR", "JPY"])
        day, amount = dice.day(), dice.cents()
        charge = add("charge", None, account, day, currency, amount)
        for part in dice.parts(amount, dice.choice([0, 0, 1, 1, 2, 3])):
            add(dice.choice(["refund", "dispute"]), charge, account, day + dice.days(40), currency, -part)
        for kind in dice.choice([[], ["fee"], ["fee", "payout"]]):
            add(kind, None, account, day + dice.days(3), currency, -dice.cents())
    return {"rates": rates, "account_history": history, "entries": entries}
