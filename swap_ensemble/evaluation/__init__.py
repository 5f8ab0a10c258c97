"""The analysis of the Euclid Q1 ensemble paper, for any classifiers and grades."""

from swap_ensemble.evaluation.analysis import Evaluation, EvaluationSettings, evaluate
from swap_ensemble.evaluation.performance import cut_for

__all__ = ["Evaluation", "EvaluationSettings", "cut_for", "evaluate"]
