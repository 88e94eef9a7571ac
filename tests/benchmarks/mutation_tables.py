"""The mutation benchmark's results, as Markdown."""

from enum import StrEnum
from math import comb

RANDOM_LEDGERS = 100
BUDGETS = (1, 2, 4, 8)


class Fate(StrEnum):
    OPENING = "caught by the opening ledgers"
    SUITE = "by the suite"
    CONSTANTS = "by constants"
    PROOF = "by the proof step"
    PROVED = "agree, with a bound"
    UNPROVED = "agree, no bound"
    BROKEN = "do not run, or raise"


CAUGHT = (Fate.OPENING, Fate.SUITE, Fate.CONSTANTS, Fate.PROOF)


def tables(records):
    by_schema = _grouped(records, lambda record: record.case.partition("_")[0])
    by_operator = _grouped(records, lambda record: record.mutant.operator)
    parts = [_by_stage("schema", {**by_schema, "all": records}), _by_stage("operator", by_operator)]
    return "\n\n".join([*parts, _by_budget(records), _survivors(records)])


def _grouped(records, key):
    return {name: [record for record in records if key(record) == name] for name in dict.fromkeys(map(key, records))}


def _markdown(header, rows):
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows])


def _by_stage(title, groups):
    rows = [
        [name, len(group), *(sum(record.fate == fate for record in group) for fate in Fate), _missed_at_random(group)]
        for name, group in groups.items()
    ]
    return _markdown([title, "mutants", *Fate, f"caught, but not by {RANDOM_LEDGERS} random ledgers"], rows)


def _missed_at_random(records):
    return sum(record.fate in CAUGHT and not record.random_hits for record in records)


def _by_budget(records):
    faulty = [record for record in records if record.fate in CAUGHT or record.random_hits]

    def share(chance, budget):
        return f"{sum(chance(record, budget or record.suite_size) for record in faulty) / len(faulty):.1%}"

    rows = [
        ["the policy's suite", *(share(_caught_by_suite, budget) for budget in (*BUDGETS, None)), ""],
        ["random legal ledgers", *(share(_chance_at_random, budget) for budget in (*BUDGETS, None, RANDOM_LEDGERS))],
    ]
    return _markdown([f"of {len(faulty)} known faulty, by ledgers", *BUDGETS, "the suite's size", RANDOM_LEDGERS], rows)


def _caught_by_suite(record, budget):
    return record.first_in_suite is not None and record.first_in_suite <= budget


def _chance_at_random(record, budget):
    """The mean over every choice of so many of the random ledgers, so that no lucky order decides."""
    budget, misses = min(budget, RANDOM_LEDGERS), RANDOM_LEDGERS - len(record.random_hits)
    return 1 - comb(misses, budget) / comb(RANDOM_LEDGERS, budget)


def _survivors(records):
    """Those that a person must judge."""
    lines = [
        f"- {record.case}/{record.query}: `{record.mutant.change}`: "
        + ("REFUTED by a random ledger" if record.random_hits else record.note)
        for record in records
        if record.fate == Fate.UNPROVED or (record.fate == Fate.PROVED and record.random_hits)
    ]
    return "\n".join(["Survivors without a bound:", "", *lines] if lines else ["Every survivor has a bound."])
