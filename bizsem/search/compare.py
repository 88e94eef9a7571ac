"""A gold query as the standard: what `compare` and `score` give to the judge.

Both sides run on the engine, so the standard itself can fail, leave ties open or suffer float noise. A difference is
the candidate's fault only if none of these explains it, and the database is known to obey the schema.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache, cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING

from bizsem.base.diagnostics import Diagnostic, Source
from bizsem.engines import Engine
from bizsem.evidence.pairs import Gold, GoldError, Pair, PairFinding, PairTrial
from bizsem.evidence.relations import ResultRelation
from bizsem.evidence.verdict import Verdict
from bizsem.ir.ledger import Ledger, row_count
from bizsem.search.dialect_causes import dialect_causes
from bizsem.search.judge import Attempt, Depth, LedgerSource, Opening, Round, Standard, contained, judge
from bizsem.search.ledgers.covering import Covered
from bizsem.search.ledgers.covering.source import Covering
from bizsem.search.ledgers.drawn.drawing import Drawer
from bizsem.search.ledgers.drawn.roles import PairRoles
from bizsem.search.ledgers.drawn.rounds import Drawing
from bizsem.search.ledgers.drawn.value_pool import ValuePool
from bizsem.search.ledgers.grown.rounds import Growing
from bizsem.search.ledgers.grown.thresholds import of_pair
from bizsem.search.pairs import remarks
from bizsem.search.pairs.noise import despite_nudging, is_float_noise
from bizsem.search.pairs.rankings import hidden_difference
from bizsem.search.shrink.blanks import telling_witness, thinned_witness
from bizsem.search.shrink.witnesses import MOST_ROWS_SIFTED, failed, smallest_witness
from bizsem.search.zones.findings import disputed_proof, with_session
from bizsem.sql.dialects.semantics import SEMANTICS

if TYPE_CHECKING:
    from bizsem.search.proof.pair_prover import PairSolver

_RULE_IT_OUT = "if such rows cannot occur, give the schema a CHECK, or pass a --policy with a rule that says so"
_COMPARED = (ResultRelation.SAME, ResultRelation.GOLD_TIE, ResultRelation.LOOSE)
_CHOSE_OTHERWISE = (ResultRelation.TIE_BREAK, ResultRelation.MISORDERED, ResultRelation.UNORDERED)
_ROUND, _SLOW_ROUND = 150, 50
_HEAD = 24  # drawn ledgers; they refute most pairs that differ
_MOST_ROWS_FROM_THE_HEAD = 3  # of a witness; a greater one is sought on the whole round
_RUNS_ALONE = 8
_MOST_BEYOND_NOISE = 4
_MOST_RESULT_ROWS = 20_000  # in a brief comparison

_MakesRounds = Callable[[Sequence[PairTrial]], Iterator[Round]]


class Polish(Enum):
    """What is done to a witness."""

    NONE = auto()
    THINNED = auto()  # for a difference that is expected: one round thins it, and no float's noise excuses it
    SHRUNK = auto()
    TELLING = auto()  # it is shrunk, and has NULL or zero only where that matters


@dataclass(frozen=True)
class Breadth:
    """How widely a comparison looks."""

    leads: Sequence[Ledger] = ()  # tried first, once they are made to fit the schema
    round_size: int = _ROUND
    is_brief: bool = False  # only drawn ledgers, until their results are many, and the proof for any size
    polish: Polish = Polish.SHRUNK
    head: int = 0  # so many drawn ledgers are screened before the others are drawn


def compare_pair(gold: Gold, candidate: Source, engine: Engine, depth: Depth | None = None) -> PairFinding:
    """Gives the engine the tables that it needs. A query that cannot be judged raises nothing."""
    return judged_pair(gold, candidate, engine, depth or Depth(), Breadth(head=_HEAD))[0]


def judged_pair(
    gold: Gold, candidate: Source, engine: Engine, depth: Depth, breadth: Breadth
) -> tuple[PairFinding, Pair | None]:
    """With the pair, if it could be opened. That can run until the engine is given other tables."""
    blank = PairFinding(candidate, Verdict.UNRESOLVED, gold=gold)
    pair = None

    def decide() -> PairFinding:
        nonlocal pair
        try:
            pair = _opened(gold, candidate, engine)
            if breadth.polish in (Polish.NONE, Polish.THINNED):
                pair = pair.for_unshrunk_witnesses()
            if breadth.polish == Polish.THINNED:
                pair = pair.without_variations()
            return _compared(pair, depth, breadth)
        except GoldError as error:
            problem = remarks.about_the_gold_query(gold, error.diagnostics[0])
            return replace(blank, problem=problem, gold_at_fault=True)

    return contained(blank, engine, decide), pair


def _compared(pair: Pair, depth: Depth, breadth: Breadth) -> PairFinding:
    value_pool = ValuePool(pair.gold.spec, pair.gold.today, pair.queries, pair.constraints)
    search = _PairSearch(pair, Drawer(value_pool, pair.constraints, pair.tables), depth, breadth)
    standard = GoldStandard(pair, value_pool, breadth.polish, search.withheld)
    opening = Opening(_Rounds(search.first_rounds), _AnySizeProver(pair), [_Rounds(search.after_a_proof)])
    if breadth.is_brief:
        opening = Opening(_Rounds(_while_cheap(search.first_rounds)), opening.prover, ())
        return judge(standard, [_Rounds(_while_cheap(search.drawing.later_rounds))], (), depth, opening=opening).finding
    unless_proved: list[LedgerSource[PairTrial]] = [_Rounds(search.drawing.sweeps), search.covering]
    return judge(standard, [search], [search], depth, unless_proved, [search.covering.briefly()], opening).finding


def _opened(gold: Gold, candidate: Source, engine: Engine) -> Pair:
    """A word that merely looks like a table's name brings that table in, until the engine says which are read."""
    if SEMANTICS[engine.target.dialect].empty_text_is_null:
        gold = replace(gold, spec=replace(gold.spec, schema=gold.spec.schema.without_empty_text()))
    engine.use(gold.spec.schema)
    pair = Pair(gold, candidate, engine)
    spec = gold.spec.narrowed(pair.tables)
    if spec is gold.spec:
        return pair
    engine.use(spec.schema)
    return Pair(replace(gold, spec=spec), candidate, engine)


class _PairSearch:
    """The source and the prover of a comparison. They share a drawer, which fills in what the solver leaves open."""

    def __init__(self, pair: Pair, drawer: Drawer, depth: Depth, breadth: Breadth) -> None:
        self._pair = pair
        self._drawer = drawer
        self._depth = depth
        self._leads = breadth.leads
        self._head = breadth.head
        self._after_the_head: Callable[[], Round] | None = None  # set while the head is being judged
        self.drawing = Drawing(drawer, drawer.schema, breadth.round_size)
        queries = [Covered(pair.reference, "the gold query"), Covered(pair.candidate, "the candidate")]
        self.covering = Covering(lambda: self.drawing, queries, _is_answered, partial(hidden_difference, pair))

    @cached_property
    def _solver(self) -> PairSolver:
        from bizsem.search.proof.pair_prover import PairSolver  # most refutations need no solver

        return PairSolver(self._pair, self._drawer)

    def first_rounds(self, trials: Sequence[PairTrial]) -> Iterator[Round]:
        if self._leads:
            yield self.drawing.built_on(self._leads)
        rounds = self.drawing.first_rounds(trials, self._head)
        if self._head:
            head = next(rounds)
            rest = self._after_the_head = cache(partial(next, rounds))
            yield head
            self._after_the_head = None
            yield rest()
        yield from rounds

    def withheld(self) -> Sequence[Ledger]:
        """The rest of the first round, if only its head has been offered. It is still offered in its turn."""
        return self._after_the_head().ledgers if self._after_the_head else ()

    def rounds(self, trials: Sequence[PairTrial]) -> Iterator[Round]:
        """After the drawing's first rounds."""
        has_answer = bool(self.drawing.informative(trials))
        thresholds = of_pair(self._pair.queries, self._drawer.schema, self._pair.gold.as_sets, has_answer)
        yield from Growing(self.drawing, thresholds).rounds(trials)
        yield from self._later_rounds(trials)

    def after_a_proof(self, trials: Sequence[PairTrial]) -> Iterator[Round]:
        """Nothing need grow, unless the gold query has yet to say something."""
        return self._later_rounds(trials) if self.drawing.informative(trials) else self.rounds(trials)

    def _later_rounds(self, trials: Sequence[PairTrial]) -> Iterator[Round]:
        drawing = self.drawing
        yield from drawing.later_rounds(trials, self._synthesized())
        if not drawing.informative(trials):
            yield from drawing.sweeps(trials)
        if _is_undecided(trials):  # the judge would stop at that, before the proof and the sources after it
            yield from self.covering.rounds(trials)

    def _synthesized(self) -> Iterator[Ledger]:
        if self._depth.bound:
            yield from self._solver.seeds()

    def attempt(self, agreeing: Sequence[PairTrial], depth: Depth) -> Attempt[PairTrial]:
        return self._solver.attempt(agreeing, depth)


@dataclass(frozen=True)
class _Rounds:
    make: _MakesRounds

    def rounds(self, trials: Sequence[PairTrial]) -> Iterator[Round]:
        return self.make(trials)


def _while_cheap(make: _MakesRounds) -> _MakesRounds:
    """A query on a calendar gives thousands of rows for each ledger."""

    def rounds(trials: Sequence[PairTrial]) -> Iterator[Round]:
        for round in make(trials):
            if sum(len(each.expected.rows) for each in trials if each.expected) > _MOST_RESULT_ROWS:
                return
            yield round

    return rounds


@dataclass(frozen=True)
class _AnySizeProver:
    pair: Pair

    def attempt(self, agreeing: Sequence[PairTrial], depth: Depth) -> Attempt[PairTrial]:
        from bizsem.search.proof.any_size import pair_provers

        return pair_provers.against_gold(self.pair, agreeing, depth)


class GoldStandard(Standard[Pair, PairTrial, PairFinding]):
    noun = "database"

    def __init__(
        self,
        pair: Pair,
        value_pool: ValuePool,
        polish: Polish = Polish.SHRUNK,
        withheld: Callable[[], Sequence[Ledger]] = tuple,
    ) -> None:
        blank = PairFinding(
            pair.candidate.source,
            Verdict.UNRESOLVED,
            gold=pair.gold,
            sql=pair.query.alone.text.strip(),
            is_ordered=pair.reference.is_ordered and not pair.gold.as_sets,
            columns=tuple(tuple(name for name, _ in each.query.columns) for each in pair.queries),
            tables_read=pair.tables,
            columns_read=value_pool.read,
        )
        super().__init__(pair, blank)
        self._roles = PairRoles(value_pool)
        self._value_pool = value_pool
        self._polish = polish
        self._withheld = withheld
        self._doubt: Diagnostic | None = None  # about a difference that cannot be shown

    def screen(self, contest: Pair, round: Round) -> Sequence[PairTrial]:
        """Raises GoldError if the gold query is too costly to run."""
        stride = -(-len(round.ledgers) // _SLOW_ROUND) if contest.is_slow else 1
        trials = contest.screen(round.ledgers[::stride])
        last = trials[-1]
        failure = last.gold_failure or last.failure
        if not (failure and failure.is_costly):
            return trials
        if row_count(last.ledger) > MOST_ROWS_SIFTED:  # as a cross join may well be
            return trials[:-1]
        if last.gold_failure:
            raise GoldError(last.gold_failure.problem)
        return trials

    def credible(self, contest: Pair, differing: Sequence[PairTrial]) -> Sequence[PairTrial]:
        """Small ledgers that differ by noise, or may be illegal, must not hide a greater one that really differs."""
        if self._doubt:
            differing = [each for each in differing if not contest.constraints.in_doubt(each.ledger)]
        if not (differing and self.blank.saw_noise):
            return differing
        left = despite_nudging(contest, differing, "scratch" if contest.in_batches else None)
        by_size = sorted(left, key=lambda each: row_count(each.ledger))
        return list(islice((each for each in by_size if not _is_noise(contest, each)), _MOST_BEYOND_NOISE))

    def witness(self, contest: Pair, differing: Sequence[PairTrial]) -> PairTrial | None:
        needs_rows = any(row_count(each.ledger) for each in differing)  # an empty database explains little

        def shows(trial: PairTrial) -> bool:
            if not trial.differs or (needs_rows and not row_count(trial.ledger)):
                return False
            # Once there is noise, shrinking could slip from a real difference into it.
            return not (self.blank.saw_noise and _is_noise(contest, trial))

        if self._polish == Polish.SHRUNK:
            return self._shrunk(contest, differing, shows)
        if self._polish == Polish.NONE:
            alone = contest.alone(min(filter(shows, differing), key=lambda each: row_count(each.ledger)).ledger)
            return alone if shows(alone) else None
        polished = telling_witness if self._polish == Polish.TELLING else thinned_witness
        witness, columns = polished(self._value_pool, contest, differing, shows)
        self.blank = replace(self.blank, columns_read=columns)
        return witness

    def _shrunk(
        self, contest: Pair, differing: Sequence[PairTrial], shows: Callable[[PairTrial], bool]
    ) -> PairTrial | None:
        """Shrinking can get stuck, and does so less from the best of many ledgers than from the best of a few."""
        witness = smallest_witness(self._roles, contest, differing, shows)
        if not witness or row_count(witness.ledger) <= _MOST_ROWS_FROM_THE_HEAD:
            return witness
        others = self._withheld()
        showing = list(filter(shows, contest.screen(others))) if others else []
        other = smallest_witness(self._roles, contest, [*differing, *showing], shows) if showing else None
        return other if other and row_count(other.ledger) < row_count(witness.ledger) else witness

    def stands(self, contest: Pair, witness: PairTrial) -> bool:
        if self._polish != Polish.THINNED and _is_noise(contest, witness):
            self.blank = replace(self.blank, saw_noise=True)
            return False
        if constraint := contest.constraints.in_doubt(witness.ledger):
            message = f"the results differ on a database that may break {constraint.as_written}, which cannot be tested"
            self._doubt = Diagnostic(message)
            return False
        return True

    def refutation(self, contest: Pair, witness: PairTrial, trials: Sequence[PairTrial]) -> PairFinding:
        causes = dialect_causes(contest, witness) if self._polish == Polish.SHRUNK else ()
        return replace(
            self._after(trials),
            verdict=Verdict.NONCONFORMING,
            trials=(witness,),
            notes=(*remarks.on_witness(contest, witness), *causes),
            tie_break=witness.relation == ResultRelation.MISORDERED,
        )

    def reservation(self, contest: Pair, trials: Sequence[PairTrial]) -> PairFinding | None:
        by_ties = None if self._doubt else self._tie_seen(contest, trials)
        if by_ties and by_ties.verdict == Verdict.NONCONFORMING:
            return by_ties
        finding = self._obstacle(contest, trials) or by_ties
        return finding and replace(finding, notes=tuple(remarks.on_scope(contest, trials, is_seen=True)))

    def _obstacle(self, contest: Pair, trials: Sequence[PairTrial]) -> PairFinding | None:
        unresolved = self._after(trials)
        if self._doubt:
            return replace(unresolved, problem=self._doubt)
        if any(each.failure for each in trials):
            return failed(self.blank, self._roles, contest, trials, self.noun, _RULE_IT_OUT)
        for each in trials:
            if each.gold_failure and each.gold_failure.is_unmodelled:  # the two may differ just there
                gap = each.gold_failure.problem
                return replace(unresolved, problem=replace(gap, message=f"in {contest.gold.title}, {gap.message}"))
        if problem := remarks.emptiness(contest, trials, self.is_proved):
            return replace(unresolved, problem=problem, gold_at_fault=True)
        inconclusive = [each for each in trials if each.relation == ResultRelation.INCONCLUSIVE]
        if inconclusive and (
            witness := smallest_witness(self._roles, contest, inconclusive, _is(ResultRelation.INCONCLUSIVE))
        ):
            return replace(unresolved, problem=remarks.INCONCLUSIVE, trials=(witness,))
        if self.blank.is_ordered and not contest.reference.unlimited:
            return replace(unresolved, problem=remarks.UNREADABLE_ORDER)
        return None

    def _tie_seen(self, contest: Pair, trials: Sequence[PairTrial]) -> PairFinding | None:
        """The candidate leaves open what the gold query settles. That counts once a run shows it."""
        seen = _run_that_chose_otherwise(contest, trials)
        if seen is None:
            return None
        witness = self._smallest_like(contest, seen)
        if not (witness.differs or contest.constraints.in_doubt(witness.ledger)):
            return replace(self._after(trials), problem=remarks.TIE_BREAK, trials=(witness,), tie_break=True)
        return self.refutation(contest, witness, trials) if self.stands(contest, witness) else None

    def _smallest_like(self, contest: Pair, seen: PairTrial) -> PairTrial:
        """A batch shows only that ties could fall wrongly, so shrinking by batches may lose the way they fell."""
        witness = smallest_witness(self._roles, contest, [seen], _is(seen.relation, ResultRelation.LOOSE))
        if witness and witness.relation != seen.relation:
            witness = contest.alone({name: rows[::-1] for name, rows in witness.ledger.items()})
        return witness if witness and witness.relation == seen.relation else seen

    def agreement(self, contest: Pair, trials: Sequence[PairTrial]) -> PairFinding:
        compared = [each for each in trials if each.relation in _COMPARED]
        return replace(
            self.blank,
            verdict=Verdict.AGREES,
            ledgers_checked=len(compared),
            trials=compared,
            notes=(*remarks.on_an_empty_test(contest, trials), *remarks.on_scope(contest, trials, is_seen=False)),
            tie_break=any(each.relation == ResultRelation.GOLD_TIE for each in compared),
        )

    def qualified(self, contest: Pair, finding: PairFinding) -> PairFinding:
        finding = with_session(finding, contest.queries, contest.gold.spec.schema)
        doubt = disputed_proof(finding, contest.queries)
        return replace(finding, bound=None, unproved=doubt) if doubt else finding

    def _after(self, trials: Sequence[PairTrial]) -> PairFinding:
        return replace(self.blank, ledgers_checked=sum(each.actual is not None for each in trials))


def _run_that_chose_otherwise(pair: Pair, trials: Sequence[PairTrial]) -> PairTrial | None:
    """Some of the smallest and of the largest loose ledgers run alone. One that differs outright is best."""
    loose = sorted(filter(_is(ResultRelation.LOOSE), trials), key=lambda each: row_count(each.ledger))
    seen = None
    for trial in (*loose[:_RUNS_ALONE], *loose[_RUNS_ALONE:][-2 * _RUNS_ALONE :]):
        run = pair.alone(trial.ledger)
        if run.relation not in _CHOSE_OTHERWISE:
            continue
        if run.differs or not pair.candidate.states_no_order:
            return run
        seen = seen or run
    return seen


def _is_answered(trial: PairTrial) -> bool:
    return trial.actual is not None


def _is_undecided(trials: Sequence[PairTrial]) -> bool:
    """Whether the gold query has said nothing so far, or a tie leaves it open if the results differ."""
    is_empty = not any(trial.is_plain for trial in trials)
    return is_empty or any(map(_is(ResultRelation.LOOSE, ResultRelation.INCONCLUSIVE, *_CHOSE_OTHERWISE), trials))


def _is(*relations: ResultRelation) -> Callable[[PairTrial], bool]:
    return lambda trial: trial.relation in relations


def _is_noise(pair: Pair, trial: PairTrial) -> bool:
    return trial.relation == ResultRelation.DIFFERENT and is_float_noise(pair, trial)
