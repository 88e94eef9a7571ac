"""What every_command.py times. Each case writes its inputs into the current folder, for a seed and a size."""

import importlib
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from invented_firms import Firm, write

import bizsem

TESTS = Path(__file__).parents[1]


def helper(path):
    """A module that the tests of another folder use."""
    sys.path += [str(TESTS), str((TESTS / path).parent)]
    return importlib.import_module(Path(path).name)


@dataclass(frozen=True)
class Case:
    command: str  # {n} is the size, and a word with a * is a pattern for files
    grows: str  # what the size counts
    small: int
    inputs: Callable
    exit_code: int = 0
    before: tuple[str, ...] = ()  # commands that make further inputs
    api: Callable | None = None  # is given a session
    tools: Callable | None = None  # gives the calls for an agent to make, each a tool and its arguments
    server: str = "-p v1.bz"

    @property
    def name(self):
        first, second, *_ = self.command.split()
        return f"{first} {second}" if first in ("family", "study") else first


def text(name):
    return Path(name).read_text(encoding="utf-8")


def each_query(tool):
    return lambda: [(tool, {"sql": text(path)}) for path in sorted(Path("queries").iterdir())]


def metric(seed, rights=(), **shape):
    firm = Firm(seed, **shape)
    firm.write_policies()
    for number, is_right in enumerate(rights):
        write(f"queries/{number:03}.sql", firm.query(is_right))
    return firm


def mixed_queries(seed, n):
    metric(seed, [number % 3 > 0 for number in range(n)])


def wrong_queries(seed, n):
    metric(seed, [False] * n)


def terms(seed, n):
    metric(seed, [True, False], terms=n)


def tables(seed, n):
    write("schema.sql", metric(seed, [True, False], tables=n).ddl())


def choices(seed, n):
    metric(seed, extras=n - 2).write_data(10_000)


def rows(seed, n):
    metric(seed).write_data(n)


def project(seed, n):
    """Each binding has one query, and a month of its own."""
    firm, bindings = metric(seed), []
    for number in range(n):
        year, month = 2025 + number // 11, 1 + number % 11
        sql = (
            firm.query(number % 3 > 0).replace("2026-03-01", "START").replace("2026-04-01", f"{year}-{month + 1:02}-01")
        )
        write(f"queries/{number:03}.sql", sql.replace("START", f"{year}-{month:02}-01"))
        bindings.append(f'[[check]]\nqueries = "queries/{number:03}.sql"\nperiod = "{year}-{month:02}"\n')
    write("bizsem.toml", "\n".join(['format = 1\npolicy = "v1.bz"\n', *bindings]))


def changed_models(seed, n):
    """Every staging model is edited: one wrongly, the next harmlessly."""
    dbt, firm = helper("warehouse/review/libraries"), Firm(seed, tables=n // 3, terms=0)
    base = firm.models()
    staged = [name for name in base if name.startswith("stg_")]
    edits = [("amount >=", "amount >"), ("amount >=", "not amount <")]
    new = base | {name: base[name].replace(*edits[at % 2]) for at, name in enumerate(staged)}
    tests = [test for name in staged for test in dbt.key(name, "id")]
    for folder, models in (("base", base), ("new", new)):
        dbt.write(Path(folder), models, tests, sources=firm.sources())


def incremental_models(seed, n):
    """Every other one has a watermark that misses late rows."""
    dbt, firm = helper("warehouse/review/libraries"), Firm(seed, tables=n, terms=0)
    models, settings = firm.models(), {}
    for at, table in enumerate(firm.tables):
        mark = ["dated", "loaded_at"][at % 2]
        later = f"{{% if is_incremental() %}}where {mark} > (select max({mark}) from {{{{ this }}}}){{% endif %}}"
        models[f"log_{at}"] = f"select id, dated, loaded_at from {{{{ ref('stg_{table.name}') }}}}\n{later}"
        settings[f"log_{at}"] = {"config": {"materialized": "incremental"}}
        settings[table.name] = {"loaded_at_field": "loaded_at"}
    dbt.write(Path("target"), models, [], settings, sources=firm.sources())


def proposal(seed, n):
    """With the reply that stands in for a model's."""
    firm = Firm(seed, tables=n)
    write("schema.sql", firm.ddl())
    worths = {"gross": "x.amount", "doubled": "2 * x.amount", "twice": "x.amount + x.amount"}
    readings = [{"name": name, "meaning": name, "expression": each} for name, each in worths.items()]
    point = {"name": "worth", "phrase": "earn", "kind": "semantic_computation", "readings": readings}
    measure = {"table": firm.tables[1].name, "aggregate": "sum", "value": "worth", "date": "x.dated"}
    reply = {"metric": "earnings", "points": [point], "measures": [measure], "period": "2026-03"}
    write("model.py", f"print({json.dumps(reply)!r})")


def pair(firm, gold, candidate):
    write("schema.sql", firm.ddl())
    write("gold.sql", gold)
    write("candidate.sql", candidate)


def wrong_pair_in_a_schema(seed, n):
    firm = Firm(seed, tables=n)
    pair(firm, *firm.question(0)[:2])


def wrong_joins(seed, n):
    firm = Firm(seed, tables=n + 1)
    pair(firm, firm.joined(), firm.joined().replace(">= 9", "> 9"))


def equivalent_joins(seed, n):
    firm = Firm(seed, tables=n + 1)
    pair(firm, firm.joined(), firm.joined().replace("WHERE", "WHERE NOT").replace(">= 9", "< 9"))


def bank(seed, n, size=8):
    firm, records = Firm(seed, tables=size), []
    write("schema.sql", firm.ddl())
    for number in range(n):
        gold, wrong, equivalent = firm.question(number)
        records.append({"gold": gold, "predicted": [wrong, equivalent][number % 2], "distractors": [wrong]})
    write("bank.json", json.dumps(records))
    firm.write_data(100)


def study(seed, n):
    """Its producer gives each family the same two queries, of which one is right for v1.bz."""
    firm = metric(seed, extras=2)
    write("old.sql", firm.query(True))
    write("new.sql", firm.query(False))
    write("produce.py", "import os\nprint(open(os.environ['BIZSEM_REVISION'] + '.sql').read())")
    protocol = """
        format = 1
        title = "A benchmark"
        seed = 1
        families = "families"
        analysis.primary = ["obligation-guided", "generic"]
        [[producer]]
        name = "fixed"
        command = ["{python}", "produce.py"]
        files = ["old.sql", "new.sql"]
    """
    write("protocol.toml", protocol)


def _checking(grows, small, inputs):
    def api(session):
        return session.check("queries", "v1.bz")

    return Case("check queries -p v1.bz", grows, small, inputs, 1, api=api, tools=each_query("check"))


def _comparing(grows, small, inputs, exit_code):
    return Case(
        "compare gold.sql candidate.sql --schema schema.sql",
        grows,
        small,
        inputs,
        exit_code,
        api=lambda session: session.compare("gold.sql", "candidate.sql", "schema.sql"),
        tools=lambda: [("compare", {"gold": text("gold.sql"), "candidate": text("candidate.sql")})],
        server="--schema schema.sql",
    )


_STUDY = (
    "family generate --policy v1.bz --out families --count {n} --coinciding 0",
    "study register protocol.toml --out study",
    "study run study",
)
CASES = [
    _checking("queries", 3, mixed_queries),
    _checking("terms", 2, terms),
    _checking("tables", 10, tables),
    Case("check --config bizsem.toml", "bindings", 2, project, 1, api=lambda s: s.check(config="bizsem.toml")),
    Case(
        "fix queries -p v1.bz",
        "queries",
        1,
        wrong_queries,
        api=lambda session: session.fix("queries", "v1.bz"),
        tools=each_query("fix"),
    ),
    Case("review base new", "models", 3, changed_models, 1, api=lambda session: session.review("base", "new")),
    Case("incremental target", "models", 1, incremental_models, 1),
    Case("diff v1.bz v2.bz", "terms", 2, terms, api=lambda _: bizsem.diff("v1.bz", "v2.bz")),
    Case(
        "replay evidence.json",
        "queries",
        3,
        mixed_queries,
        before=("check queries -p v1.bz --evidence evidence.json",),
        api=lambda _: bizsem.replay("evidence.json"),
    ),
    Case("compile -p v1.bz", "terms", 2, terms, tools=lambda: [("compile", {})]),
    Case("eval -p v1.bz --data data", "rows a table", 100_000, rows),
    Case("ask 'What did we earn?' --schema schema.sql --command '{{python}} model.py'", "tables", 5, proposal),
    Case(
        "clarify -p open.bz --data data --format json",
        "choices",
        2,
        choices,
        tools=lambda: [("clarify", {})],
        server="-p open.bz --data data --share totals",
    ),
    Case("identify queries/* -p open.bz", "queries", 1, lambda seed, n: metric(seed, [True] * n, extras=2)),
    _comparing("tables", 50, wrong_pair_in_a_schema, 1),
    _comparing("joins, wrong", 1, wrong_joins, 1),
    _comparing("joins, equivalent", 1, equivalent_joins, 0),
    Case("mcp -p v1.bz", "tables", 10, tables, tools=lambda: [("metrics", {}), ("describe", {})]),
    Case("score bank.json --schema schema.sql --data data", "pairs", 6, bank),
    Case(
        "seed bank.json --schema schema.sql --out seeded.duckdb --rows {n}00",
        "questions and tables",
        4,
        lambda seed, n: bank(seed, n, size=n),
    ),
    Case("family new changed.bz --policy v1.bz --new fees=included", "tables", 10, tables),
    Case(_STUDY[0], "families", 1, study),
    Case("family check families", "families", 1, study, before=_STUDY[:1]),
    Case(_STUDY[1], "families", 1, study, before=_STUDY[:1]),
    Case(_STUDY[2], "families", 1, study, before=_STUDY[:2]),
    Case("study report study", "families", 1, study, before=_STUDY),
    Case("study audit study", "families", 1, study, before=_STUDY),
    Case("init schema.sql --out drafted.bz", "tables", 10, tables),
    Case("fmt open.bz", "tables", 10, tables),
]
