"""A made-up firm of any size, from a seed: its tables as a policy, DDL, data and a dbt project, and queries on them."""

import random
from dataclasses import dataclass
from pathlib import Path

import duckdb

NOUNS = ["hires", "repairs", "tours", "lessons", "permits", "transfers", "fines", "rentals", "courses", "charters"]
STATES = ["open", "settled", "void"]
STATE_LIST = ", ".join(f"'{state}'" for state in STATES)
# Each makes a term wrong.
SLIPS = [
    ("< DATE '2026-04-01'", "<= DATE '2026-04-01'"),
    (">= DATE '2026-03-01'", "> DATE '2026-03-01'"),
    ("x.state = 'settled'", "x.state <> 'void'"),
    ("x.amount", "(x.amount + x.fee)"),
]
PARENT_TESTS = [
    "x.parent_id IN (SELECT id FROM {parent} WHERE state <> 'void')",
    "EXISTS (SELECT 1 FROM {parent} p WHERE p.id = x.parent_id AND p.state <> 'void')",
    "(SELECT p.state FROM {parent} p WHERE p.id = x.parent_id) <> 'void'",
]
# A gold query, a wrong one and an equivalent one.
QUESTIONS = [
    (
        "SELECT p.id, count(x.id) FROM {parent} p LEFT JOIN {name} x ON x.parent_id = p.id AND x.fee > {n} GROUP BY 1",
        "SELECT p.id, count(*) FROM {parent} p LEFT JOIN {name} x ON x.parent_id = p.id AND x.fee > {n} GROUP BY 1",
        "SELECT id, (SELECT count(*) FROM {name} x WHERE x.parent_id = p.id AND x.fee > {n}) FROM {parent} p",
    ),
    (
        "SELECT state, sum(amount) FROM {name} WHERE fee >= {n} GROUP BY state",
        "SELECT state, sum(amount) FROM {name} WHERE fee > {n} GROUP BY state",
        "SELECT state, sum(amount) FROM (SELECT * FROM {name} WHERE NOT fee < {n}) t GROUP BY 1",
    ),
    (
        "SELECT id FROM {parent} WHERE id IN (SELECT parent_id FROM {name} WHERE amount > {n})",
        "SELECT p.id FROM {parent} p JOIN {name} x ON x.parent_id = p.id WHERE x.amount > {n}",
        "SELECT DISTINCT p.id FROM {parent} p JOIN {name} x ON x.parent_id = p.id WHERE x.amount > {n}",
    ),
]


@dataclass(frozen=True)
class Table:
    name: str
    parent: str | None
    sign: int  # of its term


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


class Firm:
    """Its metric has a term on each of the first `terms` tables, and a choice for each of `extras` further amounts."""

    def __init__(self, seed, tables=4, terms=2, extras=0):
        self._chance = random.Random(seed)
        self.tables = []
        for at in range(max(tables, terms)):
            parent = self._chance.choice(self.tables).name if at else None
            sign = self._chance.choice([1, -1]) if at else 1
            self.tables.append(Table(f"{self._chance.choice(NOUNS)}_{at}", parent, sign))
        self._terms = self.tables[:terms]
        self._extras = [f"extra_{at}" for at in range(extras)]

    # Policies

    def write_policies(self):
        """open.bz settles no choice, v1.bz settles all, and v2.bz changes one."""
        write("open.bz", "\n".join([self._types(), *map(self._table, self.tables), self._metric()]))
        extras = "".join(f"  {name} = excluded\n" for name in self._extras)
        write("v1.bz", f'use "open.bz"\nrevision income 1 {{\n  fees = excluded\n  states = ["settled"]\n{extras}}}\n')
        write("v2.bz", 'use "v1.bz"\nrevision income 2 replaces 1 { fees = included }\n')

    def _types(self):
        states = STATE_LIST.replace("'", '"')
        return f"type money = decimal(12, 2) in 0..100_000\ntype state = text in [{states}]\n"

    def _table(self, table):
        columns = ["id int key", "dated date in 2024-01-01..2028-12-31", "state state", "note text or null"]
        columns += [f"{name} money" for name in ("amount", "fee", *self._extras)]
        rules = [f'rule "a fee of {table.name} is within its amount" every x in {table.name}: x.fee <= x.amount']
        if table.parent:
            columns.append(f"parent_id int references {table.parent} as parent")
            rules.append(f'rule "{table.name} follow their parent" every x in {table.name}: x.dated >= x.parent.dated')
        if table is self.tables[1]:
            within = f"every p in {table.parent}: sum(x.fee for x in p.{table.name}) <= p.amount"
            rules.append(f'rule "fees are within the parent\'s amount" {within}')
        return "\n".join([f"table {table.name} {{", *columns, "}", *rules, ""])

    def _metric(self):
        optional = {"fees": "fee", **{name: name for name in self._extras}}
        lines = [f"choice {name} {{ excluded included }}" for name in optional]
        lines.append(f"choice states set of {self.tables[0].name}.state")
        parts = [f"(if {name} = included then x.{column} else 0)" for name, column in optional.items()]
        for table in self._terms:
            where = "x.state in states" + (' and x.parent.state != "void"' if table.parent else "")
            verb = "add" if table.sign > 0 else "subtract"
            lines.append(f"{verb} x in {table.name} where {where} on x.dated amount x.amount + {' + '.join(parts)}")
        return "\n".join(["metric income {", *lines, "}", "request { period = 2026-03 }", ""])

    # Queries for the metric

    def query(self, is_right):
        """Under v1.bz. Each is written in a way of its own."""
        terms = [self._term(table) for table in self._terms]
        if not is_right:
            at = self._chance.randrange(len(terms))
            terms[at] = terms[at].replace(*self._chance.choice(SLIPS))
        self._chance.shuffle(terms)
        union = "\nUNION ALL\n".join(terms)
        forms = [f"SELECT sum(v) FROM (\n{union}\n) t\n", f"WITH t AS (\n{union}\n)\nSELECT sum(v) AS income FROM t\n"]
        return self._chance.choice(forms)

    def _term(self, table):
        tests = ["x.state = 'settled'", "x.dated >= DATE '2026-03-01'", "x.dated < DATE '2026-04-01'"]
        if table.parent:
            tests.append(self._chance.choice(PARENT_TESTS).format(parent=table.parent))
        self._chance.shuffle(tests)
        return f"SELECT {'-' * (table.sign < 0)}x.amount AS v FROM {table.name} x WHERE {' AND '.join(tests)}"

    # Schemas, and pairs of queries

    def ddl(self):
        statements = []
        for table in self.tables:
            parent = f", parent_id INTEGER NOT NULL REFERENCES {table.parent} (id)" if table.parent else ""
            statements.append(
                f"CREATE TABLE {table.name} (id INTEGER PRIMARY KEY, dated DATE NOT NULL, note VARCHAR(80),\n"
                f"  state VARCHAR(10) NOT NULL CHECK (state IN ({STATE_LIST})),\n"
                f"  amount DECIMAL(12, 2) NOT NULL CHECK (amount >= 0), fee DECIMAL(12, 2){parent});\n"
            )
        return "".join(statements)

    def question(self, number):
        """A gold query, a wrong one and an equivalent one."""
        table, limit = self._chance.choice(self.tables[1:]), self._chance.randrange(10, 500)
        return [sql.format(name=table.name, parent=table.parent, n=limit) for sql in QUESTIONS[number % len(QUESTIONS)]]

    def joined(self):
        """A query that joins every table."""
        first, *others = self.tables
        joins = "".join(f"JOIN {each.name} ON {each.name}.parent_id = {each.parent}.id\n" for each in others)
        last = others[-1].name
        return (
            f"SELECT {first.name}.state, sum({last}.amount) FROM {first.name}\n{joins}WHERE {last}.fee >= 9 GROUP BY 1"
        )

    # Data

    def write_data(self, rows):
        """So many legal rows a table, in no order, as Parquet files in `data`."""
        Path("data").mkdir()
        with duckdb.connect() as database:
            database.execute("SET enable_progress_bar = false")
            for at, table in enumerate(self.tables):
                salt = self._chance.randrange(10**6)
                cells = [
                    "i::INT AS id",
                    f"DATE '2026-01-01' + {30 * at} + (hash(i, {salt}) % 30)::INT AS dated",
                    f"[{STATE_LIST}][1 + (hash(i, {salt}, 1) % 3)::INT] AS state",
                    "'note ' || i AS note",
                    f"(1000 + hash(i, {salt}, 2) % 90000)::DECIMAL(12, 2) AS amount",
                    *(f"(hash(i, '{name}') % 20)::DECIMAL(12, 2) AS {name}" for name in ("fee", *self._extras)),
                    f"(hash(i, {salt}, 3) % {rows})::INT AS parent_id",
                ]
                select = f"SELECT {', '.join(cells)} FROM range({rows}) t(i) ORDER BY hash(i, {salt}, 4)"
                database.execute(f"COPY ({select}) TO 'data/{table.name}.parquet'")

    # dbt

    def sources(self):
        types = {"id": "INTEGER", "dated": "DATE", "state": "VARCHAR", "amount": "DECIMAL(12,2)"}
        return {table.name: {**types, "fee": "DECIMAL(12,2)", "loaded_at": "TIMESTAMP"} for table in self.tables}

    def models(self):
        """Three for each table, of which each reads the one before."""
        models = {}
        for name in (table.name for table in self.tables):
            least = self._chance.randrange(1, 100)
            source, staged, net = f"source('raw', '{name}')", f"ref('stg_{name}')", f"ref('net_{name}')"
            models[f"stg_{name}"] = f"select * from {{{{ {source} }}}}\nwhere amount >= {least}"
            models[f"net_{name}"] = (
                f"select id, dated, amount - fee as net from {{{{ {staged} }}}} where state <> 'void'"
            )
            models[f"daily_{name}"] = f"select dated, count(*) as n, sum(net) as net from {{{{ {net} }}}} group by 1"
        return models
