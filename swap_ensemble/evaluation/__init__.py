"""The analysis of the Euclid Q1 ensemble paper, for any classifiers and grades."""

from swap_ensemble.evaluation.analysis import Evaluation, Plan, evaluate
from swap_ensemble.evaluation.survey import Survey

__all__ = ["Evaluation", "Plan", "Survey", "evaluate"]
