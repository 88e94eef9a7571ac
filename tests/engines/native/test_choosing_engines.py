"""Flags, project keys, errors and reports about dialects and engines. None of this needs a server."""

import contextlib
import json
import socket
import sqlite3
from argparse import Namespace

import pytest
from support import run, write
from warehouses import RIGHT, TILL

import bizsem
from bizsem.app.cli import main
from bizsem.app.cli.outputs import print_report
from bizsem.engines import Target, target_of
from bizsem.engines.addresses import shown, without_secrets

PASSWORD = "s3cr3t"
HALVES = RIGHT.replace("sum(amount)", "sum(amount / 2 * 2)")


@pytest.fixture
def closed_port():
    """Bound, so that nothing else takes it, but not listening."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.mark.parametrize(
    ("dialect", "engine", "target"),
    [
        (None, None, Target()),
        ("oracle", None, Target("oracle")),
        ("sqlite", None, Target("sqlite", "sqlite")),
        ("sqlite", "duckdb", Target("sqlite", "duckdb")),
        (None, "SQLite", Target("sqlite", "sqlite")),
        ("databricks", "sc://h:1/;token=t", Target("databricks", "spark", "sc://h:1/;token=t")),
        (
            None,
            "postgresql+psycopg://u:p%40@a:1,b:2/d",
            Target("postgres", "postgres", "postgresql://u:p%40@a:1,b:2/d"),
        ),
        (None, "postgresql:///d?user=a@b", Target("postgres", "postgres", "postgresql:///d?user=a@b")),
        ("mysql", " mariadb://u@[::1]:1/d\n", Target("mysql", "mysql", "mariadb://u@[::1]:1/d")),
    ],
)
def test_targets(dialect, engine, target):
    assert target_of(dialect, engine) == target


@pytest.mark.parametrize(
    ("dialect", "engine", "why"),
    [
        ("mysql", "postgresql://u:{}@h/d", "does not read the dialect mysql"),
        ("duckdb", "sqlite", "does not read the dialect duckdb"),
        (None, "postgres", "needs a server's URL"),
        (None, "sqlit", "did you mean sqlite"),
        (None, "", "is empty"),
        (None, "oracle://u:{}@h/d", "no engine for oracle://"),
        (None, "host=h password={}", "neither a name nor a URL"),
        (None, "postgresql:/u:{}@h/d", "neither a name nor a URL"),
        (None, "postgresql://u:a@{}@h/d", "malformed"),
        (None, "postgresql://u:{}/a@h/d", "malformed"),
        (None, "mysql://u:12/{}@h/d", "malformed"),
        (None, "mysql://u:12?{}@h/d", "malformed"),
        (None, "mysql://u:{}/d", "malformed"),
    ],
)
def test_bad_targets_never_repeat_a_password(dialect, engine, why):
    with pytest.raises(bizsem.UsageError, match=why) as caught:
        target_of(dialect, engine.format(PASSWORD))
    assert PASSWORD not in str(caught.value)


def test_what_is_shown_of_an_address():
    address = "postgresql://me:p%40ss@host:1/db?sslpassword=k3y&sslmode=require"
    assert shown(address) == "postgresql://host:1/db"
    assert shown("sc://host:1/;token=abc") == "sc://host:1"
    assert without_secrets("p@ss p%40ss k3y require", address) == "*** *** *** require"
    assert PASSWORD not in repr(target_of(None, f"mysql://u:{PASSWORD}@h/d"))


@pytest.mark.parametrize(
    "url", ["postgresql://u:{}@127.0.0.1:{}/d", "mysql://u:{}@127.0.0.1:{}/d", "sc://127.0.0.1:{1}"]
)
def test_a_server_out_of_reach_exits_2(url, closed_port, tmp_path, capsys):
    """Without its extra, that is what the message names."""
    query, address = write(tmp_path, "q.sql", RIGHT), url.format(PASSWORD, closed_port)
    for command in (["check", str(query)], ["eval"]):
        assert main([*command, "-p", str(TILL), "--engine", address]) == 2
        printed = capsys.readouterr()
        assert f"127.0.0.1:{closed_port}" in printed.err or " extra, as in pip install" in printed.err
        assert PASSWORD not in printed.out + printed.err


def test_a_missing_driver_names_its_extra(tmp_path, monkeypatch, closed_port):
    monkeypatch.syspath_prepend(write(tmp_path, "pymysql.py", "raise ImportError('absent')").parent)
    with pytest.raises(bizsem.UsageError, match=r"pip install '\.\[mysql\]'"):
        bizsem.check(sql=RIGHT, policy=TILL, engine=f"mysql://u@127.0.0.1:{closed_port}/d")


@pytest.mark.parametrize(
    "line", ['engin = "{}"', 'engine = "{}', "engine = {}", 'engine = ["{}"]', 'engine = "{}"\ndialect = "oracle"']
)
def test_a_projects_errors_hide_the_password(tmp_path, line, closed_port):
    write(tmp_path, "q.sql", RIGHT)
    setting = line.format(f"mysql://u:{PASSWORD}@127.0.0.1:{closed_port}/d")
    config = write(tmp_path, "bizsem.toml", f"format = 1\n[[check]]\nqueries = 'q.sql'\npolicy = '{TILL}'\n{setting}\n")
    with pytest.raises(bizsem.UsageError, match=r"bizsem\.toml:[56]") as caught:
        bizsem.check(config=config)
    assert PASSWORD not in str(caught.value)


def test_every_format_says_where_each_query_ran(tmp_path, capsys):
    settings = {"a": "", "b": "dialect = 'sqlite'", "c": "dialect = 'sqlite'\nengine = 'duckdb'"}
    bindings = [f"[[check]]\nqueries = '{write(tmp_path, f'{n}.sql', HALVES).name}'\n{s}" for n, s in settings.items()]
    config = write(tmp_path, "bizsem.toml", "\n".join([f"format = 1\npolicy = '{TILL}'\nledgers = 4", *bindings]))
    report = bizsem.check(config=config)
    assert [(r.verdict, r.engine["name"], r.engine["translated"]) for r in report.results] == [
        ("agrees", "duckdb", False),
        ("nonconforming", "sqlite", False),
        ("nonconforming", "duckdb", True),
    ]
    assert all("integer division in SQLite" in " ".join(result.notes) for result in report.results[1:])
    for format_ in ("text", "junit", "github", "markdown"):
        print_report(report, Namespace(format=format_, verbose=False))
        printed = capsys.readouterr().out
        ways = ("natively on DuckDB 2", f"natively on SQLite {sqlite3.sqlite_version}", "translated from sqlite")
        assert [way for way in ways if way not in printed] == []
    assert "Run each part on the engine that it names" in report.witness_sql()


def test_sqlite_runs_on_a_copy_of_the_data(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "shop.db")) as database, database:
        database.execute("CREATE TABLE sales (id, sold_on, amount)")
        database.execute("INSERT INTO sales VALUES (1, '2026-03-02', 7), (2, '2026-04-01', 100)")
    queries = [write(tmp_path, "halves.sql", HALVES), write(tmp_path, "own.sql", RIGHT.replace("sum", "total"))]
    for flags in ([], ["--engine", "duckdb"]):
        done = run("check", *queries, "-p", TILL, "--dialect", "sqlite", *flags, "--data", tmp_path / "shop.db",
                   "--ledgers", 4, "--format", "json")  # fmt: skip
        results = json.loads(done.stdout)["results"]
        assert [(r["on_data"]["agrees"], r["on_data"]["actual"][0]["value"]) for r in results] == [
            (False, "6"),
            (True, "7"),
        ]


@pytest.mark.parametrize(
    ("flags", "why"),
    [
        ([], "pass --data PATH, or --engine URL"),
        (["--engine", "sqlite"], "name its file with --data"),
        (["--engine", "spark", "--data", "."], "pass one of them"),
        (["--engine", "spark", "--decimal", "comma"], "about files"),
        (["--data", f"postgresql://u:{PASSWORD}@h/d"], "take a server with --engine"),
    ],
)
def test_eval_takes_one_source_of_data(flags, why, capsys):
    assert main(["eval", "-p", str(TILL), *flags]) == 2
    assert why in capsys.readouterr().err
