"""Classifiers' tables of any size, joined into one catalogue of subjects.

``read_scores`` gives the join in memory. For a whole survey, ``open_catalogue``, choose what each
of its ``sources`` feeds in, and then ``rank`` it or ``map`` a function over its ``join``.
"""

from swap_ensemble.catalogue.align import Joined
from swap_ensemble.catalogue.catalogue import Catalogue, open_catalogue
from swap_ensemble.catalogue.crowd import subjects_file
from swap_ensemble.catalogue.feeds import Feed, chosen_feeds, keeping, model_feeds
from swap_ensemble.catalogue.report import JoinReport
from swap_ensemble.catalogue.scores import Scores, read_features, read_scores
from swap_ensemble.catalogue.sources import Source, stem_of
from swap_ensemble.catalogue.workers import Progress

__all__ = [
    "Catalogue",
    "Feed",
    "JoinReport",
    "Joined",
    "Progress",
    "Scores",
    "Source",
    "chosen_feeds",
    "keeping",
    "model_feeds",
    "open_catalogue",
    "read_features",
    "read_scores",
    "stem_of",
    "subjects_file",
]
