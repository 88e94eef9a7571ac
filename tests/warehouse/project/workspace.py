"""A small project: revision 1 counts both regions, and revision 2 only the north."""

import json
from pathlib import Path

from bizsem.app.cli import main

SAMPLE = Path(__file__).with_name("format-1.toml")
TOP = 'format = 1\npolicy = "policies/v1.bz"\nledgers = 4\n'
IN_PERIOD = "sold_on >= :period_start AND sold_on < :period_end"
ALL = f"SELECT sum(amount) FROM sales WHERE {IN_PERIOD}"
FILES = {
    "bizsem.toml": SAMPLE.read_text(encoding="utf-8"),
    "policies/v1.bz": """
        table sales {
          id       int key
          sold_on  date in 2025-01-01..2027-12-31
          region   text in ["north", "south"]
          amount   bigint in 1..1_000_000
        }
        metric orders { count s in sales on s.sold_on }
        metric total {
          choice regions set of sales.region
          add s in sales where s.region in regions on s.sold_on amount s.amount by region = s.region
        }
        revision total 1 { regions = ["north", "south"] }
        request { period = 2026-03 }
    """,
    "policies/v2.bz": 'use "v1.bz"\nrevision total 2 replaces 1 { regions = ["north"] }\nrequest { period = 2026-04 }',
    "reports/all.sql": ALL,
    "reports/old/spelled.sql": "SELECT sum(amount) FROM sales WHERE sold_on BETWEEN '2026-03-01' AND '2026-03-31'",
    "reports/regions.sql": f"SELECT region, sum(amount) AS total, 0 FROM sales WHERE {IN_PERIOD} GROUP BY 1",
    "reports/drafts/north.sql": f"{ALL} AND region = 'north'",
    "reports/drafts/orders.sql": f"SELECT count(*) FROM sales WHERE {IN_PERIOD}",
    "reports/.hidden/junk.sql": "junk",
    "reports/README.md": "Not a query.",
}


class Workspace:
    def __init__(self, folder, capsys):
        self.folder, self._capsys = folder, capsys

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def bind(self, *bindings):
        self.write("bizsem.toml", TOP + "".join(f"[[check]]\n{binding}\n" for binding in bindings))

    def run(self, *arguments):
        """The command, in this process, which saves its start-up."""
        code = main(list(arguments))
        return code, *self._capsys.readouterr()

    def json(self, *arguments):
        code, out, err = self.run("check", *arguments, "--format", "json")
        assert err == ""
        return code, json.loads(out)

    def verdicts(self, *arguments):
        return [(Path(each["query"]).name, each["verdict"]) for each in self.json(*arguments)[1]["results"]]

    def error(self, *arguments):
        code, out, err = self.run("check", *arguments)
        assert (code, out) == (2, "")
        return err
