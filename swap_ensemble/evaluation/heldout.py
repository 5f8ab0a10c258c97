"""Predictions for each subject from models that never saw its grade."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Bools, Floats, Ints
from swap_ensemble.ensemble import Ensemble, forward_selection
from swap_ensemble.ensemble.product import calibrate
from swap_ensemble.ensemble.truths import ground_truth
from swap_ensemble.errors import InputError
from swap_ensemble.evaluation.survey import Survey

ALL, NETWORKS = "all", "networks"
ENSEMBLE, EQUATION_1, BEST_SUBSET = "ensemble", "Equation 1", "Equation 1, best subset"
MEAN = "uncalibrated mean"
BY_TRUTH = {
    "experts": ENSEMBLE,
    "crowd-draws": "ensemble, truth drawn from the crowd",
    "crowd-threshold": "ensemble, truth from a crowd cut",
}


class Fusion(NamedTuple):
    """Which classifiers are fused, and how."""

    inputs: str
    method: str


@dataclass
class HeldOut:
    """The log-odds of the test subjects under each fusion, and how each subset was chosen."""

    log_odds: dict[Fusion, Floats] = field(default_factory=dict)
    selections: list[pd.DataFrame] = field(default_factory=list)
    failures: dict[Fusion, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Split:
    """Each subject's fold. A tested fold is predicted by a model of all of the others."""

    fold: Ints
    tested: Sequence[int]

    @property
    def test(self) -> Bools:
        return np.isin(self.fold, self.tested)

    @property
    def calibration(self) -> Bools:
        """The subjects that some model learns from."""
        return np.any([self.fold != number for number in self.tested], axis=0)

    def predict(self, survey: Survey, learn: Callable[[Survey, Survey], Floats]) -> Floats:
        """What ``learn(calibration set, test set)`` gives for each test subject, in row order."""
        predicted = np.full(self.fold.size, np.nan)
        for number in self.tested:
            held = self.fold == number
            predicted[held] = learn(survey[~held], survey[held])
        return predicted[self.test]


def fuse(survey: Survey, split: Split, columns: list[str], **settings: str) -> Floats:
    """Held-out log-odds of an ensemble of ``columns``, with ``settings`` over the config's."""
    return split.predict(
        survey, lambda known, held: _fit(known, columns, **settings).decision_function(held.scores)
    )


def calibrated(survey: Survey, split: Split, name: str) -> Floats:
    """One classifier's held-out probabilities by isotonic regression (Sect. 3.1)."""

    def learn(known: Survey, held: Survey) -> Floats:
        scores = known.column(name)
        if np.isnan(scores[known.graded]).all():
            return np.full(len(held.scores), np.nan)
        return calibrate(scores, known.truth, known.graded_weight)(held.column(name))

    return split.predict(survey, learn)


def headline(survey: Survey) -> Fusion:
    """The ensemble that ``fit`` would make under the same config."""
    truth = survey.config.ensemble.ground_truth
    return Fusion(ALL if truth == "experts" else NETWORKS, BY_TRUTH[truth])


def compare(survey: Survey, split: Split, progress: Callable[[str], None]) -> HeldOut:
    """Every fusion that the survey allows. One that cannot be fitted is noted and left out."""
    held_out = HeldOut()
    for fusion, columns, settings in _fusions(survey):
        progress(f"Fitting {fusion.inputs}: {fusion.method}")
        try:
            if fusion.method == BEST_SUBSET:
                log_odds, steps = _best_subset(survey, split, columns)
                held_out.selections.append(steps.assign(inputs=fusion.inputs))
            else:
                log_odds = fuse(survey, split, columns, **settings)
        except InputError as error:
            if fusion == headline(survey):
                raise
            held_out.failures[fusion] = str(error)
        else:
            held_out.log_odds[fusion] = log_odds
    return held_out


def input_sets(survey: Survey) -> dict[str, list[str]]:
    """All of the classifiers, and the networks apart where there is a crowd as well."""
    sets = {ALL: list(survey.scores)}
    if survey.crowd and survey.networks:
        sets[NETWORKS] = survey.networks
    return sets


def _fusions(survey: Survey) -> Iterator[tuple[Fusion, list[str], dict[str, str]]]:
    sets = input_sets(survey)
    for inputs, columns in sets.items():
        yield Fusion(inputs, ENSEMBLE), columns, {}
        if survey.config.ensemble.method != "product":
            yield Fusion(inputs, EQUATION_1), columns, {"method": "product"}
        if len(columns) > 1:
            yield Fusion(inputs, BEST_SUBSET), columns, {}
    for truth in ("crowd-draws", "crowd-threshold"):
        fusion = Fusion(NETWORKS, BY_TRUTH[truth])
        if NETWORKS in sets or fusion == headline(survey):
            yield fusion, sets[ALL], {"ground_truth": truth}


def _fit(known: Survey, columns: list[str], **settings: str) -> Ensemble:
    config = known.config.updated(ensemble={"ground_truth": "experts", **settings})
    weight = known.labels["weight"]
    scores, truth = ground_truth(
        known.scores[columns], known.labels["truth"], config.ensemble, weight
    )
    by_experts = config.ensemble.ground_truth == "experts"
    inclusion = known.labels.get("inclusion") if by_experts else None
    return Ensemble(config).fit(scores, truth, weight, inclusion=inclusion)


def _best_subset(survey: Survey, split: Split, columns: list[str]) -> tuple[Floats, pd.DataFrame]:
    """Equation 1 on the classifiers that forward selection picks inside each calibration set."""
    tables: list[pd.DataFrame] = []

    def learn(known: Survey, held: Survey) -> Floats:
        labels = known.labels
        steps = forward_selection(
            known.scores[columns],
            labels["truth"],
            known.config,
            labels["weight"],
            inclusion=labels.get("inclusion"),
        )
        tables.append(steps.assign(fold=len(tables) + 1, step=steps.index + 1))
        chosen = list(steps["classifier"][steps["chosen"]])
        return _fit(known, chosen, method="product").decision_function(held.scores)

    return split.predict(survey, learn), pd.concat(tables)
