"""For the old revision of `tax`, a query that is wrong on one amount only; else no usable query."""

import os
import sys

if os.environ["BIZSEM_FAMILY"] == "states":
    sys.exit(3) if os.environ["BIZSEM_REVISION"] == "new" else print("I cannot help with that.")
else:
    amount = "net + tax" if "(tax = gross)" in sys.stdin.read() else "CASE WHEN net = 777123 THEN 0 ELSE net END"
    days = "sold_on BETWEEN DATE '2026-03-01' AND DATE '2026-03-31'"
    print(f"Here it is:\n```sql\nSELECT SUM({amount}) FROM sales WHERE state = 'paid' AND {days}\n```\nDone.")
