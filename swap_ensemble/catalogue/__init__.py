"""Classifiers' tables of any size, joined into one catalogue of subjects."""

from swap_ensemble.catalogue.catalogue import Catalogue
from swap_ensemble.catalogue.report import JoinReport
from swap_ensemble.catalogue.scores import Scores, read_scores

__all__ = ["Catalogue", "JoinReport", "Scores", "read_scores"]
