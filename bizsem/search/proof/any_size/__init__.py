"""Proofs that no legal ledger of any size separates a query from its standard.

Two sums over the same tables are equal on every ledger if one arbitrary tuple of rows adds the same to both. The
modules get a claim into that shape, and each uses only those above it:

| module | job |
| --- | --- |
| `forms` | Flat expressions, whose only binders range over stored rows and over values |
| `scopes` | Removing the variables that a condition determines, by its spelling alone |
| `branches`, `windows`, `flattening` | The IR as flat expressions |
| `summands` | A number as a list of sums over tuples |
| `encoding`, `entailment` | Flat expressions and the schema's rules as Z3 axioms, and questions about them |
| `refinement` | Removing variables with Z3's help |
| `proving` | The steps of a proof |
| `blind_spots`, `provers`, `pair_provers` | What the judge calls, and what it should still try afterwards |

A failure says nothing. docs/explanation/proofs.md has the argument for soundness.
"""
