"""From a gold query and a candidate to a verdict: drawn ledgers, then their meaning, as in a check."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from bizsem.base.diagnostics import Diagnostic, QueryError, Source
from bizsem.engines import Engine
from bizsem.evidence.pairs import Gold, GoldError, Pair, PairFinding, PairTrial
from bizsem.evidence.relations import Relation
from bizsem.evidence.verdict import Verdict
from bizsem.ir.ledger import row_count
from bizsem.search.dialect_causes import dialect_causes
from bizsem.search.judge import UNSTEADY, Depth, as_required, contained, failed, with_proof
from bizsem.search.ledgers.drawn.drawing import Drawer
from bizsem.search.ledgers.drawn.palette import Palette
from bizsem.search.ledgers.drawn.roles import PairRoles
from bizsem.search.ledgers.drawn.rounds import Search
from bizsem.search.pairs import remarks
from bizsem.search.shrink.witnesses import MOST_ROWS_SIFTED, smallest_witness
from bizsem.search.zones.findings import disputed_proof, with_session

if TYPE_CHECKING:
    from bizsem.search.proof.pair_prover import Solving

_RULE_IT_OUT = "if such rows cannot occur, give the schema a CHECK, or pass a --policy with a rule that says so"
_SEEN = (Relation.TIE_BREAK, Relation.MISORDERED, Relation.UNORDERED)
_SLOW_ROUND = 50
_RUNS_ALONE = 8
_MOST_WITNESSES = 4


def compare_pair(gold: Gold, candidate: Source, engine: Engine, depth: Depth | None = None) -> PairFinding:
    """Gives the engine the tables that it needs. A query that cannot be judged raises nothing."""
    blank = PairFinding(candidate, Verdict.UNRESOLVED, gold=gold)
    return contained(blank, engine, lambda: _compared(blank, engine, depth))


def _compared(blank: PairFinding, engine: Engine, depth: Depth | None) -> PairFinding:
    gold = blank.gold
    try:
        pair = _opened(gold, blank.source, engine)
        blank = replace(
            blank,
            gold=pair.gold,
            sql=pair.query.alone.text.strip(),
            is_ordered=pair.reference.is_ordered and not gold.as_sets,
            columns=tuple(tuple(name for name, _ in each.query.columns) for each in pair.contestants),
        )
        depth = depth or Depth()
        finding = _Comparison(pair, blank, depth, engine.target.dialect).finding()
        finding = with_session(finding, pair.contestants, pair.gold.world.schema)
        if doubt := disputed_proof(finding, pair.contestants):
            finding = as_required(replace(finding, bound=None, unproved=doubt), depth, "database")
        return replace(finding, problem=remarks.reworded(finding.problem), unproved=remarks.reworded(finding.unproved))
    except GoldError as error:
        problem = error.diagnostics[0]
        problem = replace(problem, message=f"the gold query cannot be used: {problem.message}")
        return replace(blank, problem=problem, gold_at_fault=True)
    except QueryError as error:
        return replace(blank, problem=error.diagnostics[0])


def _opened(gold: Gold, candidate: Source, engine: Engine) -> Pair:
    """A word that merely looks like a table's name brings that table in, until the engine says which are read."""
    engine.use(gold.world.schema)
    pair = Pair(gold, candidate, engine)
    world = gold.world.narrowed(name for each in pair.contestants for name in each.query.tables)
    if world is gold.world:
        return pair
    engine.use(world.schema)
    return Pair(replace(gold, world=world), candidate, engine)


class _Comparison:
    def __init__(self, pair: Pair, blank: PairFinding, depth: Depth, dialect: str) -> None:
        self._pair, self._depth, self._palette = pair, depth, Palette(pair, dialect)
        read = list(dict.fromkeys(name for each in pair.contestants for name in each.query.tables))
        self._blank = replace(blank, tables_read=tuple(read), columns_read=self._palette.read)
        self._drawer, self._roles = Drawer(self._palette, pair.constraints, read), PairRoles(self._palette)
        self._search = Search(pair, self._drawer, lambda: self._solving.seeds() if depth.bound else ())
        self._trials: list[PairTrial] = []
        self._is_unsteady = False
        self._doubt: PairFinding | None = None  # a difference that cannot be shown

    @cached_property
    def _solving(self) -> Solving:
        from bizsem.search.proof.pair_prover import Solving

        return Solving(self._pair, self._drawer)

    @property
    def _checked(self) -> int:
        return sum(each.actual is not None for each in self._trials)

    def finding(self) -> PairFinding:
        for trials in self._rounds():
            if refutation := self._refutation(trials):
                return refutation
        verdict = self._short_of_agreement()
        notes = tuple(remarks.on_scope(self._pair, self._trials, self._search.beyond_reach, verdict is not None))
        if verdict and verdict.verdict == Verdict.NONCONFORMING:
            return verdict
        if verdict:
            return replace(verdict, notes=(*verdict.notes, *notes))
        agreement, found = replace(self._blank, verdict=Verdict.AGREES, notes=notes), list[PairTrial]()
        compared = [
            each for each in self._trials if each.relation in (Relation.SAME, Relation.GOLD_TIE, Relation.LOOSE)
        ]
        agreement = with_proof(
            agreement, found, self._depth, 0, lambda rows: self._solving.attempt(compared, rows, self._depth.seconds)
        )
        self._trials += found
        if found and (verdict := self._refutation(found) or self._short_of_agreement()):
            return verdict
        is_tied = any(each.relation == Relation.GOLD_TIE for each in compared)
        agreement = replace(agreement, ledgers_checked=len(compared), trials=compared, tie_break=is_tied)
        return as_required(agreement, self._depth, "database")

    def _rounds(self) -> Iterator[list[PairTrial]]:
        """Raises GoldError if the gold query is too costly to run."""
        for ledgers in filter(None, map(self._search.untried, self._search.rounds(self._trials))):
            trials = self._pair.screen(ledgers[:: -(-len(ledgers) // _SLOW_ROUND)] if self._pair.is_slow else ledgers)
            failure = trials[-1].gold_failure or trials[-1].failure
            is_costly = failure is not None and failure.is_costly
            if is_costly and row_count(trials[-1].ledger) > MOST_ROWS_SIFTED:  # as a cross join may well be
                trials, is_costly = trials[:-1], False
            self._trials += trials
            yield trials
            if is_costly and trials[-1].gold_failure:
                raise GoldError(trials[-1].gold_failure.problem)
            if is_costly:
                return

    def _refutation(self, trials: Sequence[PairTrial]) -> PairFinding | None:
        """What does not hold up alone is screened again: with more tie-breaks or, if no tie is to blame, singly."""
        pair, differing = self._pair, [each for each in trials if each.differs]
        for _ in range(_MOST_WITNESSES):
            if not differing:
                break
            if self._blank.saw_noise and not (differing := self._beyond_noise(differing)):
                break
            has_rows = any(row_count(each.ledger) for each in differing)  # an empty database explains little
            shows = _differs_on_rows if has_rows else _differs
            witness = smallest_witness(self._roles, pair, differing, self._unless_noise(shows))
            if witness and (finding := self._confirmed(witness)):
                return finding
            ledgers = [each.ledger for each in sorted(differing, key=lambda each: row_count(each.ledger))]
            has_ties = any(each.has_choices for each in pair.contestants)
            if not (witness or has_ties):
                self._is_unsteady, pair.trusts_batches = not pair.trusts_batches, False
            is_spent = bool(witness or pair.doubts_ties) and not (witness and self._is_noise(witness))
            ledgers, pair.doubts_ties = ledgers[is_spent:], has_ties
            again = pair.screen(ledgers[:_SLOW_ROUND] if pair.is_slow else ledgers)
            self._trials[:] = [each for each in self._trials if not each.differs] + again
            differing = [each for each in again if each.differs]
        return None

    def _is_noise(self, trial: PairTrial) -> bool:
        from bizsem.search.pairs.noise import is_float_noise

        return trial.relation == Relation.DIFFERENT and is_float_noise(self._pair, trial)

    def _beyond_noise(self, differing: Sequence[PairTrial]) -> list[PairTrial]:
        """Small ledgers that differ by noise must not hide a greater one that really differs."""
        from bizsem.search.pairs.noise import despite_nudging

        left = despite_nudging(self._pair, differing, "scratch" if self._pair.trusts_batches else None)
        by_size = sorted(left, key=lambda each: row_count(each.ledger))
        return list(islice((each for each in by_size if not self._is_noise(each)), _MOST_WITNESSES))

    def _unless_noise(self, shows: Callable[[PairTrial], bool]) -> Callable[[PairTrial], bool]:
        """Once there is noise, shrinking could slip from a real difference into it."""
        return (lambda trial: shows(trial) and not self._is_noise(trial)) if self._blank.saw_noise else shows

    def _confirmed(self, witness: PairTrial) -> PairFinding | None:
        shown = replace(self._blank, ledgers_checked=self._checked, trials=(witness,))
        if self._is_noise(witness):
            self._blank = replace(self._blank, saw_noise=True)
            return None
        if constraint := self._pair.constraints.in_doubt(witness.ledger):
            message = f"the results differ on a database that may break {constraint.as_written}, which cannot be tested"
            self._doubt = replace(shown, problem=Diagnostic(message), trials=())
            return None
        notes = (*remarks.on_witness(self._pair, witness), *dialect_causes(self._pair, witness))
        return replace(
            shown, verdict=Verdict.NONCONFORMING, notes=notes, tie_break=witness.relation == Relation.MISORDERED
        )

    def _short_of_agreement(self) -> PairFinding | None:
        """No ledger separates the two whatever the ties; but that is not yet an agreement."""
        trials, blank = self._trials, self._blank
        if self._doubt:
            return self._doubt
        if (loose := self._loose()) and loose.verdict == Verdict.NONCONFORMING:
            return loose
        if any(each.failure for each in trials):
            return failed(blank, self._roles, self._pair, trials, _RULE_IT_OUT)
        for each in trials:
            if each.gold_failure and each.gold_failure.is_unmodelled:  # the two may differ just there
                gap = each.gold_failure.problem
                gap = replace(gap, message=f"in the gold query, {gap.message}")
                return replace(blank, problem=gap, ledgers_checked=self._checked)
        if problem := remarks.emptiness(self._pair, trials):
            return replace(blank, problem=problem, gold_at_fault=True, ledgers_checked=self._checked)
        if murky := [each for each in trials if each.relation == Relation.MURKY]:
            witness = smallest_witness(self._roles, self._pair, murky, lambda each: each.relation == Relation.MURKY)
            if witness:
                return replace(blank, problem=remarks.MURKY, trials=(witness,), ledgers_checked=self._checked)
        if blank.is_ordered and not self._pair.reference.unlimited:
            return replace(blank, problem=remarks.UNREADABLE_ORDER, ledgers_checked=self._checked)
        return loose or (replace(blank, problem=UNSTEADY) if self._is_unsteady else None)

    def _loose(self) -> PairFinding | None:
        """The candidate leaves open what the gold query settles. That counts once a run shows it."""
        loose = sorted((t for t in self._trials if t.relation == Relation.LOOSE), key=lambda t: row_count(t.ledger))
        sample = [*loose[:_RUNS_ALONE], *loose[_RUNS_ALONE:][-2 * _RUNS_ALONE :]]
        runs = (self._pair.alone(each.ledger) for each in sample)
        seen = None
        for run in (each for each in runs if each.relation in _SEEN):
            seen = run if run.differs else seen or run
            if run.differs or not self._pair.candidate.states_no_order:
                break
        if seen is None:
            return None
        witness = self._smallest_seen(seen)
        if self._pair.constraints.in_doubt(witness.ledger) or witness.differs:
            return self._confirmed(witness) or self._doubt
        return replace(
            self._blank, problem=remarks.TIE_BREAK, trials=(witness,), tie_break=True, ledgers_checked=self._checked
        )

    def _smallest_seen(self, seen: PairTrial) -> PairTrial:
        """A batch shows only that ties could fall wrongly, so shrinking by batches may lose the way they fell."""
        pair, shown = self._pair, (seen.relation, Relation.LOOSE)
        witness = smallest_witness(self._roles, pair, [seen], lambda trial: trial.relation in shown)
        backwards = witness and {name: rows[::-1] for name, rows in witness.ledger.items()}
        return next(
            (t for t in (witness, backwards and pair.alone(backwards)) if t and t.relation == seen.relation), seen
        )


def _differs(trial: PairTrial) -> bool:
    return trial.differs


def _differs_on_rows(trial: PairTrial) -> bool:
    return trial.differs and row_count(trial.ledger) > 0
