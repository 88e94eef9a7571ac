"""A small database, and helpers to score pairs on it."""

import json
import sqlite3

from support import run

SCHEMA = """
CREATE TABLE teams (id INTEGER PRIMARY KEY, name VARCHAR(20) NOT NULL);
CREATE TABLE players (
  id INTEGER PRIMARY KEY, name VARCHAR(20) NOT NULL, team_id INTEGER REFERENCES teams (id), goals INTEGER NOT NULL
);
"""
ROWS = """
INSERT INTO teams VALUES (1, 'Reds'), (2, 'Blues'), (3, 'Greens');
INSERT INTO players VALUES (1, 'Ann', 1, 7), (2, 'Bo', 1, 7), (3, 'Cy', 2, 3), (4, 'Di', 2, 1);
"""
# The prediction is wrong only if a player has no team.
IDLE_TEAMS = {
    "gold": "SELECT name FROM teams t WHERE NOT EXISTS (SELECT 1 FROM players p WHERE p.team_id = t.id)",
    "predicted": "SELECT name FROM teams WHERE id NOT IN (SELECT team_id FROM players)",
}


def sqlite_file(path, script=SCHEMA + ROWS):
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path)
    database.executescript(script)
    database.close()
    return path


def bank_file(path, records):
    """`records` are by id."""
    path.write_text("".join(json.dumps({"id": name, **each}) + "\n" for name, each in records.items()), "utf-8")
    return path


def scored(*arguments, **options):
    """The JSON report, with its rows by id."""
    done = run("score", *arguments, "--format", "json", "--jobs", 1, "--bound", 0, **options)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    return report | {"results": {row["id"]: row for row in report["results"]}, "stderr": done.stderr}
