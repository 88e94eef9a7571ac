"""A producer: prints the written query for a family and revision.

Families share their readings, so `written` has one query for each reading, and queries.csv says which is whose.
"""

import csv
import os
from pathlib import Path

HERE = Path(__file__).parent


def written(family, revision):
    with (HERE / "queries.csv").open(encoding="utf-8", newline="") as table:
        queries = {row["family"]: row for row in csv.DictReader(table)}
    return (HERE / "written" / queries[family][revision]).read_text(encoding="utf-8")


if __name__ == "__main__":
    print(written(os.environ["BIZSEM_FAMILY"], os.environ["BIZSEM_REVISION"]), end="")
