"""Small edits of a user's SQL that may bring it nearer to a definition.

Nothing here runs a query, and no edit is known to be right, or even valid. They are proposals for a search to try.
"""

from __future__ import annotations

from collections.abc import Iterator

from bizsem.base.edits import Edit, overlap
from bizsem.sql.editing import borrowing, conditions, relations, terms, values
from bizsem.sql.editing.editor import Editor, Move, Proposal, UserSql
from bizsem.sql.editing.placed import Unwritable

__all__ = ["Editor", "Move", "Proposal", "UserSql", "proposals"]

_PROPOSERS = [each for module in (conditions, values, relations, borrowing, terms) for each in module.PROPOSERS]


def proposals(editor: Editor) -> list[Proposal]:
    """Each once, with the greatest weight that any reason for it gives, in a fixed order."""
    found: dict[tuple[Edit, ...], Proposal] = {}
    for proposal in _proposed(editor):
        if known := found.get(proposal.edits):
            found[proposal.edits] = known if known.weight >= proposal.weight else known.weighted(proposal.weight)
        elif editor.changes_text(proposal) and not overlap(proposal.edits):
            found[proposal.edits] = proposal
    return list(found.values())


def _proposed(editor: Editor) -> Iterator[Proposal]:
    for node in editor.nodes:
        for propose in _PROPOSERS:
            try:
                yield from propose(editor, node)
            except Unwritable:
                continue
