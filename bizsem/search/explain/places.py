"""The clause at which a witness goes wrong."""

from __future__ import annotations

from itertools import islice
from typing import NamedTuple

from bizsem.base.edits import place_of_edit
from bizsem.evidence.causes import Cause, Mishap
from bizsem.search.explain.marks import mark_of
from bizsem.search.explain.workbench import Draft, Inquiry
from bizsem.sql.editing import Move, Proposal
from bizsem.sql.editing.placed import clause_around, is_test

# So many edits are tried, and so many more if none of those mends the witness.
_FEW_EDITS, _MORE_EDITS = 24, 40
_RIVALS = 10  # are tried after one that does some good, unless the reading that the query follows has ranked them
_OTHER_COLUMNS = 4
_MENDED_FOR_ONE_BROKEN = 3  # ledgers; two faults may cancel on a few


class Located(NamedTuple):
    cause: Cause
    mended: Draft | None  # it is right on the witness, and wrong on fewer ledgers than before


def locate(inquiry: Inquiry) -> Located:
    """Where an edit does most good. If none does any, where one was likeliest to."""
    best = _best_mend(inquiry, _FEW_EDITS) or _best_mend(inquiry, _MORE_EDITS)
    if best and best[0].move == Move.ADD_TEST:
        best = _of_a_wrong_column(inquiry, *best) or best
    proposal = best[0] if best else _likeliest(inquiry)
    place = inquiry.editor.place(proposal.node) if proposal else None
    if proposal is None or place is None:
        return Located(Cause(inquiry.story, mark=str(inquiry.story.mishap)), None)
    mark = mark_of(inquiry.editor, proposal, place, inquiry.story.mishap)
    if best is None:
        return Located(Cause(inquiry.story, place, mark), None)
    # An edit that helps on the witness alone may do so by chance.
    if best[1].failing and len(inquiry.draft.failing - best[1].failing) < 2:
        return Located(Cause(inquiry.story, place, mark), best[1])
    places = [place_of_edit(inquiry.draft.source, edit) for edit in proposal.edits]
    mend = tuple((at, edit.text) for at, edit in zip(places, proposal.edits, strict=True) if at)
    return Located(Cause(inquiry.story, place, mark, mend), best[1])


def _of_a_wrong_column(inquiry: Inquiry, missing: Proposal, mended: Draft) -> tuple[Proposal, Draft] | None:
    """A test of the wrong column is one fault, and not a missing test beside an extra one."""
    editor = inquiry.editor
    alike = (each for each in inquiry.proposals if each.move == Move.COLUMN and each.brought_in == missing.brought_in)
    of_unread_columns = (each for each in alike if editor.columns_at(each.node) - editor.parts.read)
    for proposal in islice(of_unread_columns, _OTHER_COLUMNS):
        if (draft := inquiry.after(proposal)) and draft.failing <= mended.failing:
            return proposal, draft
    return None


def _likeliest(inquiry: Inquiry) -> Proposal | None:
    """Where no row is lost or added, a test of what the definition tests too is the last to be suspected."""
    editor = inquiry.editor

    def is_at_a_shared_test(proposal: Proposal) -> bool:
        return is_test(clause_around(proposal.node)) and editor.parts.tests_any_of(editor.columns_at(proposal.node))

    if inquiry.story.mishap in (Mishap.OTHER, Mishap.SPLITS):
        others = (each for each in inquiry.proposals if each.move != Move.ADD_TEST and not is_at_a_shared_test(each))
        if likeliest := next(others, None):
            return likeliest
    return next(iter(inquiry.proposals), None)


def _best_mend(inquiry: Inquiry, count: int) -> tuple[Proposal, Draft] | None:
    best, before = None, inquiry.draft.failing
    while count and not inquiry.is_exhausted:
        count -= 1
        for proposal, draft in inquiry.mends(1):
            does_good = _MENDED_FOR_ONE_BROKEN * len(draft.failing - before) <= len(before - draft.failing)
            if does_good and (best is None or len(draft.failing) < len(best[1].failing)):
                best = proposal, draft
                count = 0 if inquiry.editor.former else min(count, _RIVALS)
            if not draft.failing:
                return best
    return best
