"""The reference evaluator: exact, and independent of the solver and of every engine."""

from bizsem.ir.evaluate.interpreter import Evaluation
from bizsem.ir.evaluate.legality import broken_requirements, is_legal, violations
from bizsem.ir.evaluate.totals import Contribution, Group, Outcome, outcome

__all__ = ["Contribution", "Evaluation", "Group", "Outcome", "broken_requirements", "is_legal", "outcome", "violations"]
