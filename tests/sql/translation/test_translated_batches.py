"""A translation gives the same rows in the batch form, which screens ledgers, as it does alone."""

import pytest
from constructs import CLOCK, FIXED, constructs, random_ledger, same_results

LEDGERS = [random_ledger(1), FIXED]
QUERIES = {
    each.written: each
    for folder in ("engines", "documented")
    for each in constructs(folder)
    if each.is_query and not each.mark and " from " in each.written.lower()
}
NESTED = [each for each in QUERIES.values() if each.written.lower().count("select") > 1 or "CONNECT" in each.written]


@pytest.mark.parametrize("construct", NESTED, ids=str)
@pytest.mark.parametrize("batch_name", ["stored", "scratch"])
def test_batch_matches_a_run_alone(construct, batch_name, engine_for):
    engine = engine_for(construct.dialect)
    query = engine.prepare(construct.source, CLOCK)
    batch = engine.run_batch(query, LEDGERS, batch_name)
    assert batch is not None, query.alone.text
    assert same_results(batch[-1], engine.run_alone(query, FIXED), is_ordered=False), query.alone.text
