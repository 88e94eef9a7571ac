"""Each construct gives the same rows translated as on its own engine, or an error on both."""

import pytest
from constructs import CLOCK, FIXED, constructs, random_ledger, same_results
from servers import engine_address
from support import run, write

from bizsem.engines import Failure

LEDGERS = [FIXED, *map(random_ledger, range(8)), {"items": [], "parts": []}]
# Spark takes too long over each ledger.
CROWDED = [FIXED, max(LEDGERS, key=lambda ledger: len(ledger["items"]))]


@pytest.mark.slow
@pytest.mark.parametrize("construct", list(constructs("engines")), ids=str)
def test_translation_matches_the_engine(construct, engine_for):
    real, translator = engine_for(construct.dialect, engine_address(construct.dialect)), engine_for(construct.dialect)
    is_other_engine = construct.mark == "only MySQL" and "mariadb" in f"{real.name} {real.version}".lower()
    translated, native = (engine.prepare(construct.source, CLOCK) for engine in (translator, real))
    ledgers = CROWDED if construct.dialect == "spark" else LEDGERS
    pairs = [(translator.run_alone(translated, each), real.run_alone(native, each)) for each in ledgers]
    differing = [pair for pair in pairs if not same_results(*pair, construct.is_ordered)]
    assert bool(differing) == is_other_engine, f"{translated.alone.text}\n{differing[:1]}"
    assert any(isinstance(ours, Failure) for ours, _ in pairs) == (construct.mark == "raises")


BY_DEPOT = """
table parcels {
  id     int key
  depot  text declared "CHAR(6)"
  kilos  int in 1..100
}

metric load {
  add p in parcels
    amount p.kilos
    by     depot = p.depot
}
"""


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_the_padding_of_a_char_column_is_no_part_of_a_label(engine, tmp_path):
    query = write(tmp_path, "q.sql", "SELECT depot, SUM(kilos) FROM parcels GROUP BY depot")
    options = ("--policy", write(tmp_path, "p.bz", BY_DEPOT), "--by", "depot", "--dialect", "postgres", "--jobs", "1")
    address = engine if engine == "duckdb" else engine_address(engine)
    assert run("check", query, *options, "--engine", address).returncode == 0
