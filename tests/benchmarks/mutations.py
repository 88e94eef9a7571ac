"""How many faulty queries the search catches, by stage and by ledger budget, beside random legal ledgers.

    python tests/benchmarks/mutations.py [--each 3] [--seed 1] [--case shop_total] [--details mutants.json]

Exits 1 if a right query is blamed, or if a random ledger refutes a mutant that was proved equivalent.
"""

import argparse
import json
import statistics
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from mutation_cases import CASES
from mutation_operators import Mutant, mutants, parse, text
from mutation_tables import RANDOM_LEDGERS, Fate, tables
from random_ledgers import legal_ledgers

from bizsem.base.diagnostics import QueryError, Source
from bizsem.engines import Engine, Limits
from bizsem.evidence.trials import Candidate, MetricQuestion
from bizsem.evidence.verdict import Verdict
from bizsem.ir.evaluate import outcome
from bizsem.ir.ledger import row_count
from bizsem.search.check import Checker
from bizsem.search.judge import Depth


@dataclass
class Record:
    case: str
    query: str
    mutant: Mutant
    fate: Fate = Fate.BROKEN
    note: str = ""
    suite_size: int = 0
    first_in_suite: int | None = None  # counted from 1
    random_hits: tuple[int, ...] = ()  # positions of the random ledgers that refute it


class Bench:
    def __init__(self, case, engine, options):
        self._case, self._engine, self._options = case, engine, options
        self._question = MetricQuestion(case.definition)
        engine.use(case.definition.schema)
        self._full, self._unproving = (
            Checker(self._question, (), engine, Depth(bound=bound), lambda *_: None) for bound in (options.bound, 0)
        )
        self.suite = self._full.stock.suite.ledgers
        self.random = legal_ledgers(case.draw_ledger, case.definition, RANDOM_LEDGERS, options.seed)
        self._random_expected = [outcome(case.definition, ledger) for ledger in self.random]

    def records(self):
        case, options = self._case, self._options
        for name, sql in case.right_queries.items():
            # As sqlglot writes it back, since that is what the mutants differ from.
            right = self._judged(name, Mutant("none", "", text(parse(sql))))
            if right.fate not in (Fate.PROVED, Fate.UNPROVED) or right.random_hits:
                sys.exit(f"{case.name}/{name} should be right: {right}")
            for mutant in mutants(sql, case.definition.schema, options.each, f"{options.seed} {case.name} {name}"):
                yield self._judged(name, mutant)

    def _judged(self, name, mutant):
        record, source = Record(self._case.name, name, mutant, suite_size=len(self.suite)), Source(name, mutant.sql)
        try:
            candidate = Candidate(source, self._question, self._engine)
            hits = _hits(candidate, self.suite, self._full.stock.expected, "suite")
        except QueryError as error:
            record.note = error.diagnostics[0].message
            return record
        opening = self._full.stock.opening
        is_caught_at_once = _hits(candidate, opening.ledgers, opening.expected, "opening")
        record.fate, record.note = (Fate.OPENING, "") if is_caught_at_once else self._later_stages(source, hits)
        record.first_in_suite = hits[0] + 1 if hits else None
        if record.fate != Fate.BROKEN:
            record.random_hits = _hits(candidate, self.random, self._random_expected, "random")
        return record

    def _later_stages(self, source, suite_hits):
        """The proof for any size comes before the suite, so a mutant that the suite catches gets a whole check too."""
        if self._options.suite_only:
            return (Fate.SUITE, "") if suite_hits else (Fate.UNPROVED, "not tried")
        finding = self._full.check(source)
        if finding.verdict == Verdict.UNRESOLVED:
            return Fate.BROKEN, finding.problem.message
        if finding.verdict == Verdict.AGREES:
            return Fate.PROVED if finding.bound else Fate.UNPROVED, finding.unproved.message if finding.unproved else ""
        if suite_hits:
            return Fate.SUITE, ""
        return Fate.CONSTANTS if self._unproving.check(source).verdict == Verdict.NONCONFORMING else Fate.PROOF, ""


def _hits(candidate, ledgers, expected, batch_name):
    """As in a check, a difference counts only if a run alone repeats it, and a misshapen result has no verdict."""
    trials = candidate.screen(ledgers, expected, batch_name)
    for trial in trials if batch_name == "suite" else ():
        if trial.failure and trial.failure.is_misshapen:
            raise QueryError(trial.failure.problem)
    hits = tuple(at for at, trial in enumerate(trials) if trial.differs)
    return hits if hits and candidate.alone(ledgers[hits[0]], expected[hits[0]]).differs else ()


def _sizes(ledgers):
    rows = [row_count(ledger) for ledger in ledgers]
    return f"{len(rows)} ledgers, {sum(rows):,} rows, {statistics.mean(rows[:8]):.0f} each in the first 8"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--each", type=int, default=3, help="most mutants for one operator and one query")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--bound", type=int, default=Depth().bound, help="rows a table, for the proof")
    parser.add_argument("--case", action="append", choices=[case.name for case in CASES])
    parser.add_argument("--suite-only", action="store_true", help="skip the later stages, which take most of the time")
    parser.add_argument("--details", type=Path, help="write every mutant and its fate to this JSON file")
    options = parser.parse_args()
    records = []
    with Engine(Limits()) as engine:
        for case in (case for case in CASES if not options.case or case.name in options.case):
            bench = Bench(case, engine, options)
            print(f"{case.name}: suite {_sizes(bench.suite)}; random {_sizes(bench.random)}", file=sys.stderr)
            records += bench.records()
            if options.details:
                options.details.write_text(json.dumps(list(map(asdict, records)), indent=1))
    print(tables(records))
    return int(any(record.fate == Fate.PROVED and (record.random_hits or record.first_in_suite) for record in records))


if __name__ == "__main__":
    sys.exit(main())
