"""The one judge. `check`, `compare`, `identify`, `score` and studies all get their verdicts here.

A *standard* says what the right answer is on a ledger, and holds one *candidate* query to it. *Sources* offer ledgers,
in rounds, and *provers* reason about all ledgers of a size, or of any size. The judge assumes that sources offer only
legal ledgers, and that provers are sound. It guarantees that:

- `nonconforming` has a witness on which the candidate ran alone and differed. Batches and provers only propose one.
- `agrees` means that every round was tried, but for those that a proof for any size makes needless; that no
  difference stood; that the candidate never failed; and that no clock stopped a run.
- Anything else is `unresolved`, with the cause.

The steps come in a fixed order, so the same inputs give the same verdict. Nothing here needs the solver.
"""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Protocol, TypeVar

from bizsem.base.diagnostics import BizsemError, Code, Diagnostic, QueryError, describe_bug
from bizsem.base.values import duration, plural
from bizsem.engines import Engine
from bizsem.evidence.trials import Contest, Tried
from bizsem.evidence.verdict import AnySize, Judgement, T, Verdict
from bizsem.ir.ledger import Ledger, row_count

USUAL_BOUND = 2
HOPED_BOUND = 5
CYCLES = Diagnostic("the queries could differ where rows refer to each other in a cycle, which no witness does")
_MOST_WITNESSES = 4  # tried in one round, before its differences are given up

J = TypeVar("J", bound=Judgement[Any])
C = TypeVar("C", bound=Contest[Any])
T_contra = TypeVar("T_contra", bound=Tried, contravariant=True)


@dataclass(frozen=True)
class Depth:
    """How far a check goes."""

    ledgers: int | None = None  # only so many of the suite, and no other source or proof
    bound: int = USUAL_BOUND  # rows a table; 0 leaves the proof out
    seconds: float | None = None  # more work for the proof: what a usual machine does in this time
    require_proof: bool = False
    explains: bool = True  # shrinks and diagnoses a difference, which costs more than finding it
    hoped_bound: int = 0  # beyond `bound`, the proof goes on to so many rows while that stays cheap
    locates: bool = False  # seeks the clause at fault
    all_faults: bool = False  # goes on after the first
    shows_steps: bool = False  # keeps the rows that each part of the query has on a witness


@dataclass(frozen=True)
class Round:
    """Ledgers that are screened together."""

    ledgers: Sequence[Ledger]
    expected: Sequence[Any] = ()  # the standard's answers on them, if the source keeps those
    batch_name: str = "scratch"  # under a name of its own, the engine keeps the round loaded for the next query
    is_probed: bool = False  # its first ledger also runs alone, to learn whether batches can be trusted
    notes: tuple[str, ...] = ()  # what the source left out, which an agreement must state
    gap: Diagnostic | None = None  # a likely fault that the source could not try, which rules an agreement out


class LedgerSource(Protocol[T_contra]):
    def rounds(self, trials: Sequence[T_contra]) -> Iterator[Round]:
        """`trials` is a live view of all that was tried so far, so that a later round can build on an earlier one."""


@dataclass(frozen=True)
class Given:
    """A source whose ledgers are at hand."""

    round: Round

    def rounds(self, trials: Sequence[Tried]) -> Iterator[Round]:
        yield self.round


@dataclass(frozen=True)
class Attempt(Generic[T]):
    """What a prover achieved."""

    bound: dict[str, int] | None = None
    obstacle: Diagnostic | None = None  # to any bound, or to the one that was asked for
    trial: T | None = None  # a counterexample, on which the candidate ran alone and differed or failed
    floats_as_exact: bool = False
    any_size: AnySize | None = None  # then `bound` is only the size that was asked for
    is_conclusive: bool = False  # it leaves out nothing that a further ledger could show, but for an overflow
    notes: tuple[str, ...] = ()


class Prover(Protocol[T]):
    def attempt(self, agreeing: Sequence[T], depth: Depth) -> Attempt[T]:
        """`agreeing` are the trials so far, against which the prover checks its model of the query."""


@dataclass(frozen=True)
class Opening(Generic[T]):
    """The first ledgers, and a prover for any size. If it succeeds, the judge's other sources and provers rest."""

    source: LedgerSource[T]
    prover: Prover[T]
    for_blind_spots: Sequence[LedgerSource[T]]  # tried after a proof that is not conclusive
    for_overflows: Sequence[LedgerSource[T]] = ()  # tried after one that is


class Standard(ABC, Generic[C, T, J]):
    """What is particular to one kind of standard: how a witness is chosen, and how each verdict is put.

    Each method is given the contest to use, since the judge may have moved on to a stricter one.
    """

    noun = "ledger"  # what its reports call one

    def __init__(self, contest: C, blank: J) -> None:
        self.contest = contest
        self.blank = blank  # an unresolved finding, which the others are made from
        self.is_proved = False  # for any size, so that an agreement need not rest on what the ledgers tested

    def screen(self, contest: C, round: Round) -> Sequence[T]:
        """Raises QueryError if the results cannot be judged at all."""
        return contest.screen(round.ledgers, round.expected, round.batch_name)

    def credible(self, contest: C, differing: Sequence[T]) -> Sequence[T]:
        """Those that may still lead to a witness, in the light of the witnesses that did not stand."""
        return differing

    @abstractmethod
    def witness(self, contest: C, differing: Sequence[T]) -> T | None:
        """A trial that differs when it runs alone. None if the one that it chose does not."""

    def stands(self, contest: C, witness: T) -> bool:
        """Whether the difference is the candidate's fault."""
        return True

    @abstractmethod
    def refutation(self, contest: C, witness: T, trials: Sequence[T]) -> J: ...

    @abstractmethod
    def reservation(self, contest: C, trials: Sequence[T]) -> J | None:
        """No witness stands; but is there something else that rules an agreement out, such as a failure?"""

    @abstractmethod
    def agreement(self, contest: C, trials: Sequence[T]) -> J:
        """Its `trials` are those that a prover may rely on."""

    def qualified(self, contest: C, finding: J) -> J:
        """Any finding, with what it assumes of the engine's session, or withdrawn if that cannot be assumed."""
        return finding


@dataclass(frozen=True)
class Ruling(Generic[C, T, J]):
    finding: J
    trials: Sequence[T]  # all of them, in order
    contest: C  # as strict as it had to be


def judge(
    standard: Standard[C, T, J],
    sources: Sequence[LedgerSource[T]],
    provers: Sequence[Prover[T]] = (),
    depth: Depth | None = None,
    unless_proved: Sequence[LedgerSource[T]] = (),
    beyond_the_bound: Sequence[LedgerSource[T]] = (),
    opening: Opening[T] | None = None,
) -> Ruling[C, T, J]:
    """Call this inside `contained`.

    `unless_proved` are further sources for a candidate that gets no proof, and `beyond_the_bound` for one whose proof
    holds only of small ledgers.
    """
    hearing = _Hearing(standard, depth or Depth())
    finding = hearing.early_verdict(opening) if opening else None
    finding = finding or hearing.verdict(sources, provers, unless_proved, beyond_the_bound)
    finding = standard.qualified(hearing.contest, finding)
    return Ruling(_as_required(finding, hearing.depth, standard.noun), hearing.trials, hearing.contest)


class _Hearing(Generic[C, T, J]):
    """One run of the judge."""

    def __init__(self, standard: Standard[C, T, J], depth: Depth) -> None:
        self.depth = depth
        self.contest = standard.contest
        self.trials: list[T] = []
        self._standard = standard
        self._notes: list[str] = []
        self._is_unsteady = False
        self._is_halted = False  # by a failure that every further ledger would repeat
        self._gap: Diagnostic | None = None

    def early_verdict(self, opening: Opening[T]) -> J | None:
        """A refutation by the first ledgers, or what follows from a proof for any size."""
        if refutation := self._search([opening.source]):
            return refutation
        if self._is_unsteady or any(trial.failure or trial.differs for trial in self.trials):
            return None
        proof = self._prove([opening.prover])
        if not proof.any_size:
            return None
        self._standard.is_proved = True
        refutation = self._search(opening.for_overflows if proof.is_conclusive else opening.for_blind_spots)
        self._notes.clear()  # the proof covers what the sources left out
        return refutation or self._reservation() or self._agreement(proof)

    def verdict(
        self,
        sources: Sequence[LedgerSource[T]],
        provers: Sequence[Prover[T]],
        unless_proved: Sequence[LedgerSource[T]],
        beyond_the_bound: Sequence[LedgerSource[T]],
    ) -> J:
        if finding := self._search(sources) or self._reservation():
            return finding
        proof = self._prove(provers)
        if proof.trial:
            self.trials.append(proof.trial)
            if finding := self._refutation([proof.trial]) or self._reservation():
                return finding
        further = beyond_the_bound if proof.bound else unless_proved
        if further and (finding := self._search(further) or self._reservation()):
            return finding
        if self._gap:
            return replace(self._standard.blank, problem=self._gap, ledgers_checked=len(self.trials))
        return self._agreement(proof)

    def _agreement(self, proof: Attempt[T]) -> J:
        if proof.floats_as_exact:
            self._notes.append("The proof takes its float arithmetic as exact.")
        agreement = self._standard.agreement(self.contest, self.trials)
        notes = (*self._notes, *agreement.notes, *proof.notes)
        return replace(agreement, bound=proof.bound, any_size=proof.any_size, unproved=proof.obstacle, notes=notes)

    def _search(self, sources: Sequence[LedgerSource[T]]) -> J | None:
        if self._is_halted:
            return None
        for source in sources:
            for round in source.rounds(self.trials):
                self._notes += round.notes
                self._gap = self._gap or round.gap
                if not round.ledgers:
                    continue
                self.contest, trials = screened(self._standard.screen, self.contest, round)
                self.trials += trials
                failures = [trial.failure for trial in trials if trial.failure]
                self._is_halted = any(failure.is_misshapen or failure.is_costly for failure in failures)
                if any(failure.is_misshapen for failure in failures):
                    return None  # a difference in a result that cannot be read shows nothing
                if refutation := self._refutation(trials):
                    return refutation
                if self._is_halted:
                    return None  # each further ledger could take as long
        return None

    def _refutation(self, trials: Sequence[T]) -> J | None:
        standard = self._standard
        differing: Sequence[T] = [trial for trial in trials if trial.differs]
        for _ in range(_MOST_WITNESSES):
            differing = differing and standard.credible(self.contest, differing)
            if not differing:
                break
            witness = standard.witness(self.contest, differing)
            if witness is None:
                differing = self._looked_at_again(differing)
            elif standard.stands(self.contest, witness):
                return standard.refutation(self.contest, witness, self.trials)
        return None

    def _looked_at_again(self, differing: Sequence[T]) -> list[T]:
        """A difference did not repeat alone. Gives those that remain once the likely cause is ruled out."""
        by_size = sorted(differing, key=lambda trial: row_count(trial.ledger))
        stricter = self.contest.stricter()
        if stricter is None:
            # With ties, the smallest was down to how they fell. Without, the same run gave two results.
            self._is_unsteady |= not self.contest.has_ties
            return by_size[1:] if self.contest.has_ties else []
        kept = [trial for trial in self.trials if not trial.differs]
        doubted = [by_size]
        if self.contest.in_batches and not stricter.in_batches:  # a batch that invents a difference may hide one too
            doubted, kept = [by_size, kept], []
        self.contest = stricter
        rounds = [Round([trial.ledger for trial in trials]) for trials in doubted if trials]
        again = [trial for round in rounds for trial in self._standard.screen(stricter, round)]
        self.trials[:] = [*kept, *again]
        return [trial for trial in again if trial.differs]

    def _reservation(self) -> J | None:
        finding = self._standard.reservation(self.contest, self.trials)
        if finding is None and self._is_unsteady:
            return replace(self._standard.blank, problem=unsteady(self._standard.noun))
        return finding

    def _prove(self, provers: Sequence[Prover[T]]) -> Attempt[T]:
        """The first bound or counterexample, else the last prover's obstacle."""
        if self.depth.ledgers is not None or not self.depth.bound:
            flag = "--ledgers" if self.depth.bound else "--bound 0"
            return Attempt(obstacle=Diagnostic(f"{flag} leaves the proof out"))
        attempt: Attempt[T] = Attempt()
        for prover in provers:
            attempt = prover.attempt(self._standard.agreement(self.contest, self.trials).trials, self.depth)
            if attempt.bound or attempt.trial:
                break
        return attempt


def screened(screen: Callable[[C, Round], Sequence[T]], contest: C, round: Round) -> tuple[C, Sequence[T]]:
    """A round's trials, and the contest to go on with: one without batches, if a run alone has contradicted them."""
    if not (round.is_probed and contest.in_batches):
        return contest, screen(contest, round)
    singly = contest.singly()
    (alone,) = singly.screen(round.ledgers[:1], round.expected[:1])
    if alone.failure and (alone.failure.is_costly or alone.failure.is_misshapen):
        return contest, [alone]
    trials = screen(contest, round)
    if (alone.differs, bool(alone.failure)) == (trials[0].differs, bool(trials[0].failure)):
        return contest, trials
    return singly, screen(singly, round)


def unsteady(noun: str) -> Diagnostic:
    message = f"the query is not deterministic: its result on one {noun} changed between runs"
    return Diagnostic(message, code=Code.UNSTEADY)


def _as_required(finding: J, depth: Depth, noun: str) -> J:
    if not (depth.require_proof and finding.verdict == Verdict.AGREES and finding.unproved):
        return finding
    extent = f"is not proved to {plural(depth.bound, 'row')} a table" if depth.bound else "is not proved"
    message = f"it agrees on {plural(finding.ledgers_checked, noun)}, but {extent}: {finding.unproved.message}"
    problem = replace(finding.unproved, message=message)
    return replace(finding, verdict=Verdict.UNRESOLVED, problem=problem, trials=(), bound=None)


def contained(blank: J, engine: Engine, decide: Callable[[], J]) -> J:
    """What `decide` finds, or `blank` with the cause if a bad query, a clock or a bug of ours got in its way."""
    time_outs = engine.time_outs
    try:
        finding = decide()
    except QueryError as error:
        return replace(blank, problem=error.diagnostics[0])
    except BizsemError:
        raise
    except Exception as bug:
        return replace(blank, problem=after_a_bug(bug, engine))
    # The search passes over a helping query that fails, and over a large ledger that is too costly.
    if finding.verdict == Verdict.AGREES and engine.time_outs > time_outs:
        message = f"the search is incomplete: one of its runs did not end within {duration(engine.limits.seconds)}"
        return replace(blank, problem=Diagnostic(message, hint="raise --timeout", code=Code.TIMED_OUT))
    return finding


def after_a_bug(bug: Exception, engine: Engine) -> Diagnostic:
    """Why the query is unresolved. The engine starts afresh, since it may have been left half loaded."""
    if os.environ.get("BIZSEM_DEBUG"):
        raise bug
    engine.reset()
    return Diagnostic(describe_bug(bug), hint="this is a bug in bizsem, and BIZSEM_DEBUG=1 shows where")
