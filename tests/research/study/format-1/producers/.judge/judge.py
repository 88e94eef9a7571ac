"""Rejects every query with BETWEEN, passes those with parameters, and abstains on the rest."""

import sys

sql = sys.stdin.read().partition("```sql")[2]
print("VERDICT: nonconforming" if "BETWEEN" in sql else "Verdict: **conforming**" if ":period" in sql else "Hm.")
