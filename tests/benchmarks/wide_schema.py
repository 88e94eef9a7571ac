"""A schema of 15 tables with 400 columns, a metric on it, and a right and a wrong query."""

import itertools

import sqlglot

COLUMNS = 400
MONEY = "numeric(12,2) NOT NULL CHECK ({0} BETWEEN 0 AND 1000000)"
# Each table's parents (? marks an optional one), and the columns that mean something.
TABLES = {
    "regions": ("", ""),
    "stores": ("regions", ""),
    "customers": ("regions?", "is_test boolean NOT NULL"),
    "addresses": ("customers", ""),
    "suppliers": ("regions?", ""),
    "products": ("suppliers", "is_gift_card boolean NOT NULL"),
    "variants": ("products", ""),
    "campaigns": ("", ""),
    "orders": (
        "customers stores campaigns?",
        "placed_at timestamp NOT NULL, status text NOT NULL CHECK (status IN ('open', 'paid', 'void'))",
    ),
    "lines": (
        "orders variants",
        f"quantity int NOT NULL CHECK (quantity BETWEEN 1 AND 1000), price {MONEY.format('price')}",
    ),
    "payments": ("orders", f"amount {MONEY.format('amount')}"),
    "refunds": ("lines", f"refunded_on date NOT NULL, amount {MONEY.format('amount')}"),
    "shipments": ("orders addresses", "sent_on date, arrived_on date, CHECK (arrived_on >= sent_on)"),
    "reviews": ("products customers?", ""),
    "stocks": ("variants stores", ""),
}
FILLERS = [
    *("text", "numeric(12,2)", "timestamp", "varchar(40) NOT NULL", "boolean", "int NOT NULL CHECK ({0} >= 0)"),
    *("text CHECK ({0} IN ('a', 'b', 'c'))", "date", "jsonb", "double precision", "bigint", "text[]", "uuid"),
]
METRIC = """
use "tables.bz"

let counts(l) = l.order.status = "paid" and not l.order.customer.is_test and not l.variant.product.is_gift_card

metric net_sales {
  add l in lines
    where  counts(l)
    on     l.order.placed_at
    amount l.quantity * l.price

  subtract r in refunds
    where  counts(r.line)
    on     r.refunded_on
    amount r.amount
}

request {
  period = 2026-03
}
"""
RIGHT = """
WITH counted AS (
  SELECT l.*, o.placed_at
  FROM lines l
  JOIN orders o ON o.id = l.order_id
  JOIN customers c ON c.id = o.customer_id
  JOIN variants v ON v.id = l.variant_id
  JOIN products p ON p.id = v.product_id
  WHERE o.status = 'paid' AND NOT c.is_test AND NOT p.is_gift_card
), events AS (
  SELECT CAST(placed_at AS date) AS day, quantity * price AS amount FROM counted
  UNION ALL
  SELECT r.refunded_on, -r.amount FROM refunds r JOIN counted l ON l.id = r.line_id
)
SELECT SUM(amount) FROM events WHERE day >= DATE '2026-03-01' AND day < DATE '2026-04-01'
"""
WRONG = RIGHT.replace("  WHERE o.status", "  LEFT JOIN shipments s ON s.order_id = o.id\n  WHERE o.status")


def ddl():
    members = {}
    for table, (parents, own) in TABLES.items():
        members[table] = ["id bigint PRIMARY KEY", *filter(None, [own])]
        for parent in parents.split():
            name, required = parent.rstrip("?"), "" if parent.endswith("?") else " NOT NULL"
            members[table].append(f"{name.removesuffix('s')}_id bigint{required} REFERENCES {name}")
    meaningful = len(TABLES) + sum(len(parents.split()) + _column_count(own) for parents, own in TABLES.values())
    spots = zip(range(COLUMNS - meaningful), itertools.cycle(TABLES), itertools.cycle(FILLERS))
    for number, table, filler in spots:
        members[table].append(f"extra_{number} {filler.format(f'extra_{number}')}")
    return "".join(f"CREATE TABLE {table} ({', '.join(each)});\n" for table, each in members.items())


def _column_count(members):
    return len(list(sqlglot.parse_one(f"CREATE TABLE t ({members})").find_all(sqlglot.exp.ColumnDef)))
