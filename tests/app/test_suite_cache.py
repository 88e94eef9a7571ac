"""The cache changes how long a check takes, and nothing else."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import ROOT, run, write

from bizsem.base import cache
from bizsem.language.syntax.parser import _retry_as_name
from bizsem.language.syntax.tables import built_parser, shipped_parser

POLICY = ROOT / "tests" / "engines" / "tiny.bz"


@pytest.mark.slow
def test_output_is_the_same_whatever_state_the_cache_is_in(tmp_path):
    write(tmp_path, "wrong.sql", "SELECT sum(amount) FROM sales")
    write(tmp_path, "right.sql", "SELECT sum(amount) FROM sales WHERE strftime(sold_on, '%Y-%m') = '2026-03'")
    write(tmp_path, "unproved.sql", "SELECT fsum(amount) FROM sales WHERE strftime(sold_on, '%Y-%m') = '2026-03'")

    def check(hash_seed, folder="cache"):
        env = {**os.environ, "BIZSEM_CACHE_DIR": str(tmp_path / folder), "PYTHONHASHSEED": str(hash_seed)}
        done = run("check", ".", "--policy", POLICY, "--format", "json", cwd=tmp_path, env=env)
        return done.returncode, done.stdout, done.stderr

    def entries():
        return {path: path.read_bytes() for path in (tmp_path / "cache").glob("suite-*")}

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(check, (1, 2))
    whole = entries()
    assert (first[0], first[2]) == (1, "")
    assert whole
    assert second == first, "two runs that fill one cache"
    assert check(3) == first, "a warm cache"
    for path in (tmp_path / "cache").iterdir():
        path.write_bytes(path.read_bytes()[:-20])
    assert check(4) == first, "a damaged cache"
    assert entries() == whole
    assert check(5, folder="wrong.sql/cache") == first, "a cache that cannot be made"


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-1], lambda data: data.replace(b"100", b"101")]
)
def test_a_damaged_entry_is_a_miss_until_it_is_stored_again(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("BIZSEM_CACHE_DIR", str(tmp_path))
    cache.store("kind", "key", b"amount 100")
    (entry,) = tmp_path.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.load("kind", "key") is None
    cache.store("kind", "key", b"amount 100")
    assert (cache.load("kind", "key"), cache.load("kind", "other key")) == (b"amount 100", None)


def test_old_entries_are_dropped_and_other_files_are_not(tmp_path, monkeypatch):
    monkeypatch.setenv("BIZSEM_CACHE_DIR", str(tmp_path))
    old, recent, foreign = (tmp_path / name for name in (f"suite-{'0' * 40}", f"suite-{'1' * 40}", "notes.txt"))
    for path in (old, recent, foreign):
        path.write_text("")
    for path in (old, foreign):
        os.utime(path, (0, 0))
    cache.store("suite", "key", b"data")
    assert [path.exists() for path in (old, recent, foreign)] == [False, True, True]


def test_every_entry_is_json(tmp_path, monkeypatch):
    monkeypatch.setenv("BIZSEM_CACHE_DIR", str(tmp_path))
    assert run("check", "-", "--policy", POLICY, "--ledgers", "1", stdin=b"SELECT 1").returncode == 1
    assert {path.name.partition("-")[0] for path in tmp_path.iterdir()} == {"syntax", "suite"}
    for path in tmp_path.iterdir():
        assert json.loads(path.read_bytes().partition(b"\n")[2])


def test_the_shipped_tables_are_those_of_the_grammar():
    built, loaded = built_parser(), shipped_parser()
    assert {str(rule): repr(rule.options) for rule in loaded.rules} == {str(r): repr(r.options) for r in built.rules}
    assert {str(rule): rule.alias for rule in loaded.rules} == {str(rule): rule.alias for rule in built.rules}
    assert [each.serialize() for each in loaded.terminals] == [each.serialize() for each in built.terminals]
    assert loaded.lexer_conf.ignore == built.lexer_conf.ignore
    for policy in [*(ROOT / "policies").glob("*.bz"), *(ROOT / "examples").glob("*/*.bz")]:
        text = policy.read_text("utf-8")
        assert loaded.parse(text, on_error=_retry_as_name) == built.parse(text, on_error=_retry_as_name)


def test_only_a_shared_secret_makes_another_s_entry_count(tmp_path, monkeypatch):
    monkeypatch.setenv("BIZSEM_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("BIZSEM_CACHE_SECRET", "theirs")
    cache.store("suite", "key", b'{"ledgers": []}')
    assert cache.load("suite", "key") == b'{"ledgers": []}'
    monkeypatch.setenv("BIZSEM_CACHE_SECRET", "ours")
    assert cache.load("suite", "key") is None
    monkeypatch.delenv("BIZSEM_CACHE_SECRET")
    assert cache.load("suite", "key") is None


@pytest.mark.parametrize("make", [os.mkdir, *([os.mkfifo] if hasattr(os, "mkfifo") else [])])
def test_an_entry_that_is_no_file_is_a_miss(tmp_path, monkeypatch, make):
    monkeypatch.setenv("BIZSEM_CACHE_DIR", str(tmp_path))
    cache.store("suite", "key", b"[]")
    (entry,) = tmp_path.iterdir()
    entry.unlink()
    make(entry)
    assert cache.load("suite", "key") is None
    cache.store("suite", "key", b"[]")
