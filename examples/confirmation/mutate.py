"""A producer: prints the written query for a family and revision, with one seeded slip in it.

A slip is drawn among those that apply, then one of its places. Some slips change nothing, and some break the SQL.
"""

import os
import random
import re

from answer import written

SLIPS = [
    (r">= DATE", "> DATE"),
    (r"< DATE", "<= DATE"),
    (r"<= DATE", "< DATE"),
    (r"'2026-03-31'", "'2026-03-30'"),
    (r"'2026-04-15'", "'2026-03-31'"),
    (r"\s+AND (\w+\.)?recorded_on <= DATE '2026-04-15'", ""),
    (r"year\(s\.sold_on\) = 2026 AND ", ""),
    (r"UNION ALL", "UNION"),
    (r"SUM\(", "SUM(DISTINCT "),
    (r"LEFT JOIN", "JOIN"),
    (r"(?<!LEFT )JOIN", "LEFT JOIN"),
    (r"f\.currency = \w+\.currency AND ", ""),
    (r" \* f\.rate", ""),
    (r"f\.rate\b", "ROUND(f.rate, 4)"),
    (r", 'shipped'", ""),
    (r"status (IN \([^)]*\)|= 'completed')", "status <> 'cancelled'"),
    (r" \+ (\w+\.)?tax_amount", ""),
    (r"posted_on", "recorded_on"),
    (r"COALESCE\((r\.\w+), 0\)", r"\1"),
    (r"\bs\.sale_id", "sale_id"),
]


def mutated(sql, dice):
    pattern, replacement = dice.choice([slip for slip in SLIPS if re.search(slip[0], sql)])
    place = dice.choice(list(re.finditer(pattern, sql)))
    return sql[: place.start()] + place.expand(replacement) + sql[place.end() :]


if __name__ == "__main__":
    family, revision, seed = (os.environ[f"BIZSEM_{name}"] for name in ("FAMILY", "REVISION", "SEED"))
    print(mutated(written(family, revision), random.Random(f"{seed} {family} {revision}")), end="")
