"""The order in which edits are worth a run. It decides how soon one is found, and never whether it holds."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence

from bizsem.base.edits import Edit
from bizsem.evidence.causes import Mishap, Story
from bizsem.ir.ledger import Ledger
from bizsem.search.explain.sensitivity import Sensitivity
from bizsem.sql.editing import Editor, Move, Proposal, proposals

_ROWS = (Mishap.LOSES, Mishap.ADDS, Mishap.MISDATES)
_AMOUNTS = (Mishap.MISPRICES, Mishap.NEGATES)
_LABELS = (Mishap.MISDATES, Mishap.MISGROUPS)
# How often an edit of each kind is the one, and the mishaps that it can undo.
_LIKELIHOODS: dict[Move, tuple[float, tuple[Mishap, ...]]] = {
    Move.DROP_TEST: (10, (Mishap.LOSES,)),
    Move.ADD_TEST: (6, (Mishap.ADDS, Mishap.MISDATES, Mishap.REPEATS)),
    Move.OTHER_TEST: (5, (*_ROWS, Mishap.REPEATS)),
    Move.BOUNDARY: (8, (*_ROWS, Mishap.REPEATS, Mishap.MISPRICES)),
    Move.COMPARISON: (3, (*_ROWS, Mishap.REPEATS)),
    Move.LOGIC: (12, (*_ROWS, *_AMOUNTS, Mishap.REPEATS)),
    Move.CONSTANT: (4, (*_ROWS, Mishap.MISPRICES)),
    Move.COLUMN: (3, (*_ROWS, *_LABELS, Mishap.MISPRICES, Mishap.REPEATS)),
    Move.OTHER_VALUE: (3, (*_ROWS, *_LABELS, Mishap.MISPRICES)),
    Move.UNWRAP: (7, (*_AMOUNTS, *_LABELS, Mishap.LOSES)),
    Move.ARITHMETIC: (5, _AMOUNTS),
    Move.OPERAND: (5, (Mishap.MISPRICES,)),
    Move.NULLS: (9, (Mishap.LOSES,)),
    Move.JOIN: (5, (Mishap.LOSES, Mishap.REPEATS, Mishap.ADDS)),
    Move.KEEP_ROWS: (20, (Mishap.LOSES,)),
    Move.MERGE_ROWS: (10, (Mishap.REPEATS, Mishap.SPLITS)),
    Move.ORDER: (10, (Mishap.MISPRICES, *_ROWS)),
    Move.TERM: (8, (*_ROWS, Mishap.MISPRICES)),
    Move.OTHER_TABLE: (200, ()),  # proposed only for a query that is known to count the wrong one
}
_TELLING_WITHOUT_ROWS = (Move.NULLS, Move.MERGE_ROWS, Move.TERM, Move.OTHER_TABLE)
_TOKEN = re.compile(r"'[^']*'|\w+|[<>=!:|]+|\S")
_DELETION, _MOST_FOR_DELETIONS = 0.05, 0.5  # in tokens that are written


def size_of(edits: Sequence[Edit], text: str) -> float:
    """Taking something out costs little, or a test that is made always true would beat one that is dropped."""
    deleted = sum(len(_TOKEN.findall(text[edit.start : edit.end])) for edit in edits)
    return sum(len(_TOKEN.findall(edit.text)) for edit in edits) + min(_DELETION * deleted, _MOST_FOR_DELETIONS)


def _tokens_in(proposal: Proposal, editor: Editor) -> list[str]:
    """Those that it writes or takes out."""
    text = editor.sql.source.text
    return _TOKEN.findall(" ".join(f"{text[edit.start : edit.end]} {edit.text}" for edit in proposal.edits))


def ranked(editor: Editor, story: Story, sensitivity: Sensitivity, witness: Ledger) -> list[Proposal]:
    tables, suspects = {table for table, _ in story.rows}, sensitivity.suspects
    cells = {f"'{cell}'" for rows in witness.values() for row in rows for cell in row.values()}
    rivals: Counter[tuple[Move, int]] = Counter()

    def likelihood(proposal: Proposal) -> float:
        usual, undone = _LIKELIHOODS[proposal.move]
        read = proposal.brought_in if proposal.move == Move.ADD_TEST else editor.columns_at(proposal.node)
        touched = read | proposal.brought_in
        rivals[proposal.move, id(proposal.node)] += proposal.move != Move.ADD_TEST
        is_at_a_spare_partner = bool(editor.joined_at(proposal.node) & sensitivity.surplus)
        is_suited = story.mishap in undone or (is_at_a_spare_partner and Mishap.REPEATS in undone)
        is_idle = proposal.move not in _TELLING_WITHOUT_ROWS and editor.has_no_rows_at(proposal.node)
        factors = (
            proposal.weight,
            0.05 if is_idle else 1,
            5 if is_at_a_spare_partner else 1,
            4 if is_suited else 2 if story.mishap == Mishap.OTHER else 1,
            1 + 2 * bool(read & suspects or not read) + bool(proposal.brought_in & suspects),
            2 if tables & {table for table, _ in touched} or not read else 1,
            3 if proposal.move == Move.CONSTANT and cells.intersection(_tokens_in(proposal, editor)) else 1,
            3 if read - editor.parts.read else 1,
            1 / (1 + 0.15 * rivals[proposal.move, id(proposal.node)]),
            1 / (1 + 0.03 * size_of(proposal.edits, editor.sql.source.text)),
        )
        return usual * math.prod(factors)

    return sorted(proposals(editor), key=likelihood, reverse=True)
