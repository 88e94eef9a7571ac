"""`score` allows floats the same noise on a benchmark's own database."""

import json
import sqlite3

import pytest
from support import run, write

MOVES = """
CREATE TABLE moves (id INTEGER PRIMARY KEY, "Net Change" REAL, at_ms INTEGER);
INSERT INTO moves VALUES (1, 0.1, 1772668800000), (2, 0.2, 1772668800001), (3, -0.3, 1772668800002);
"""
PAIRS = {
    "cancelled": ('sum("Net Change" * 10) / 10 + 0', 'sum("Net Change")', True),
    "tiny": ('max("Net Change") / 1e9', 'max("Net Change") / 2e9', False),
    "rounded": ('max("Net Change") / 7', 'round(max("Net Change") / 7, 8)', False),
}


@pytest.mark.slow
def test_a_match_allows_only_the_noise_of_what_flows_into_it(tmp_path):
    database = sqlite3.connect(tmp_path / "moves.sqlite")
    database.executescript(MOVES)
    database.close()
    records = [
        {
            "id": name,
            "database": "moves.sqlite",
            "gold": f"SELECT {gold} FROM moves",
            "predicted": f"SELECT {p} FROM moves",
        }
        for name, (gold, p, _) in PAIRS.items()
    ]
    bank = write(tmp_path, "bank.jsonl", "\n".join(map(json.dumps, records)))
    done = run("score", bank, "--format", "json", "--jobs", 1, "--bound", 0)
    matches = {row["id"]: row["execution_match"] for row in json.loads(done.stdout)["results"]}
    assert matches == {name: is_match for name, (*_, is_match) in PAIRS.items()}
