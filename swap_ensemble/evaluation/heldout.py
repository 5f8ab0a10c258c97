"""Predictions for each subject from models that never saw its grade."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Bools, Floats, Ints, expit
from swap_ensemble.ensemble import Ensemble, forward_selection
from swap_ensemble.errors import InputError
from swap_ensemble.evaluation.survey import Survey
from swap_ensemble.processes import start

ALL, NETWORKS = "all", "networks"
ENSEMBLE, EQUATION_1, BEST_SUBSET = "ensemble", "Equation 1", "Equation 1, best subset"
MEAN = "uncalibrated mean"
BY_TRUTH = {
    "experts": ENSEMBLE,
    "crowd-draws": "ensemble, truth drawn from the crowd",
    "crowd-threshold": "ensemble, truth from a crowd cut",
}
MOST_SENT = 200_000  # subjects; a spare process gets a copy of a survey only up to this size


class Fusion(NamedTuple):
    """Which classifiers are fused, and how."""

    inputs: str
    method: str


@dataclass
class HeldOut:
    """What the models of the other folds say of the test subjects, in row order."""

    log_odds: dict[Fusion, Floats] = field(default_factory=dict)
    alone: dict[str, Floats] = field(default_factory=dict)
    """Each classifier's probabilities by isotonic regression (Sect. 3.1)."""
    selections: list[pd.DataFrame] = field(default_factory=list)
    failures: dict[Fusion, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Split:
    """Each subject's fold, from 1. A tested fold is predicted by a model of all of the others."""

    fold: Ints
    test: Bools
    by_all: Bools
    """The ungraded, where all are tested. They have nothing to hide, so get the whole model."""

    @classmethod
    def of(cls, survey: Survey, folds: int, rng: np.random.Generator, *, one_only: bool) -> Self:
        fold = survey.folds(folds, rng) + 1
        return cls(fold, (fold == 1) | (not one_only), ~survey.graded & (not one_only))

    def parts(self) -> Iterator[tuple[int, Bools, Bools]]:
        """Each model's number, the subjects that it learns from, and those that it predicts."""
        for number in np.unique(self.fold[self.test]).tolist():
            yield number, self.fold != number, (self.fold == number) & ~self.by_all
        if self.by_all.any():
            yield 0, self.test, self.by_all


def headline(survey: Survey) -> Fusion:
    """The ensemble that ``fit`` would make under the same config."""
    truth = survey.config.ensemble.ground_truth
    return Fusion(ALL if truth == "experts" else NETWORKS, BY_TRUTH[truth])


def input_sets(survey: Survey) -> dict[str, list[str]]:
    """All of the classifiers, and the networks apart where there is a crowd as well."""
    sets = {ALL: list(survey.scores)}
    if survey.crowd and survey.networks:
        sets[NETWORKS] = survey.networks
    return sets


def fit(known: Survey, columns: list[str], **settings: object) -> Ensemble:
    """An ensemble of ``columns`` on the experts' grades, with ``settings`` over the config's."""
    config = known.config.updated(ensemble={"ground_truth": "experts", **settings})
    labels = known.labels
    return Ensemble(config, columns).fit(
        known.scores,
        labels["truth"],
        labels["weight"],
        inclusion=labels.get("inclusion"),
        other_gaps=False,
    )


def of_ungraded(model: Ensemble, log_odds: Floats) -> Floats:
    """``log_odds`` for subjects that were not graded, which itself may count against them."""
    return log_odds + (model.count_errors_.passed_over if model.count_errors_ else 0)


def compare(
    survey: Survey, split: Split, posterior: Ensemble | None, progress: Callable[[str], None]
) -> HeldOut:
    """Every fusion that the survey allows. One that cannot be fitted is noted and left out.

    ``posterior`` is the default ensemble of every classifier and grade, if some are ungraded.
    """
    held_out, size = HeldOut(), int(split.test.sum())
    held_out.log_odds = {fusion: np.empty(size) for fusion in _fusions(survey)}
    held_out.alone = {name: np.empty(size) for name in survey.scores}
    run = start if len(survey.scores) <= MOST_SENT else partial
    parts = list(split.parts())
    # The last part takes longest, so it starts first.
    found = {n: run(_predict, survey, known, held, posterior) for n, known, held in parts[::-1]}
    for number, _, held in parts:
        progress(f"Fitting for part {number}" if number else "Fitting for the ungraded")
        part, rows = found.pop(number)(), held[split.test]
        held_out.selections += [
            steps.assign(fold=number)
            for steps in part.selections
            if Fusion(steps["inputs"].iloc[0], BEST_SUBSET) in held_out.log_odds
        ]
        for fusion in list(held_out.log_odds):
            if fusion in part.failures:
                held_out.failures[fusion] = part.failures[fusion]
                del held_out.log_odds[fusion]
            else:
                held_out.log_odds[fusion][rows] = part.log_odds[fusion]
        for name, prob in part.alone.items():
            held_out.alone[name][rows] = prob
    return held_out


def _predict(survey: Survey, known: Bools, held: Bools, posterior: Ensemble | None) -> HeldOut:
    """What the models of the ``known`` rows say of those ``held``."""
    fold, part = _Fold(survey, known, held, posterior), HeldOut()
    for fusion in _fusions(survey):
        try:
            part.log_odds[fusion] = fold.predict(fusion)
        except InputError as error:
            if fusion == headline(survey):
                raise
            part.failures[fusion] = str(error)
    for name in survey.scores:
        part.alone[name] = np.where(fold.held[name].isna(), np.nan, expit(fold.equation_1([name])))
    return replace(part, selections=fold.selections)


def _fusions(survey: Survey) -> Iterator[Fusion]:
    sets = input_sets(survey)
    for inputs, columns in sets.items():
        yield Fusion(inputs, ENSEMBLE)
        if survey.config.ensemble.method != "product":
            yield Fusion(inputs, EQUATION_1)
        if len(columns) > 1:
            yield Fusion(inputs, BEST_SUBSET)
    for truth in ("crowd-draws", "crowd-threshold"):
        fusion = Fusion(NETWORKS, BY_TRUTH[truth])
        if NETWORKS in sets or fusion == headline(survey):
            yield fusion


class _Fold:
    """Learns from the ``known`` rows of a survey, and predicts those ``held``."""

    def __init__(
        self, survey: Survey, known: Bools, held: Bools, posterior: Ensemble | None
    ) -> None:
        self.known, self.held = survey[known], survey.scores[held]
        self.sample, self.n_subjects = self.known.thinned(), survey.weight.sum()
        self.posterior, self.knows_all = posterior, bool(known.all())
        self.selections: list[pd.DataFrame] = []

    def predict(self, fusion: Fusion) -> Floats:
        sets, is_product = input_sets(self.known), self.known.config.ensemble.method == "product"
        if fusion.method == BEST_SUBSET:
            return self.equation_1(self._best_subset(fusion.inputs))
        if fusion.method == EQUATION_1 or (fusion.method == ENSEMBLE and is_product):
            return self.equation_1(sets[fusion.inputs])
        if fusion.method == ENSEMBLE:
            model = self._stack if fusion.inputs == ALL else self._networks_stack()
        else:
            truth = next(truth for truth, method in BY_TRUTH.items() if method == fusion.method)
            model = fit(self.known if is_product else self.sample, sets[ALL], ground_truth=truth)
        return model.decision_function(self.held)

    @cached_property
    def _stack(self) -> Ensemble:
        if self.posterior and self.knows_all:
            return self.posterior
        try:
            return fit(self.sample, list(self.held))
        except InputError:
            if not (self.posterior and self.posterior.expected_lenses_):
                raise
            # All of the grades give a count where a part of them cannot. It sets only the level.
            rate = self.posterior.expected_lenses_.best / self.n_subjects
            return fit(self.sample, list(self.held), base_rate=rate)

    def _networks_stack(self) -> Ensemble:
        """The crowd may have chosen who was graded, so the full ensemble fills in the rest."""
        sample = self.sample
        if not sample.graded.all():
            prob = expit(of_ungraded(self._stack, self._stack.decision_function(sample.scores)))
            labels = sample.labels[["weight"]].assign(
                truth=np.where(sample.graded, sample.truth, prob)
            )
            sample = replace(sample, labels=labels)
        return fit(sample, sample.networks)

    def equation_1(self, columns: list[str]) -> Floats:
        """Equation 1 calibrates each classifier apart, so one fit serves every subset."""
        baseline, *terms = self._terms.T
        return sum((terms[self.held.columns.get_loc(name)] for name in columns), baseline)

    @cached_property
    def _terms(self) -> Floats:
        model = fit(self.known, list(self.known.scores), method="product")
        return model.contributions(self.held).to_numpy()

    def _best_subset(self, inputs: str) -> list[str]:
        columns, labels = input_sets(self.known)[inputs], self.sample.labels
        config = self.known.config.updated(ensemble={"ground_truth": "experts"})
        steps = forward_selection(
            self.sample.scores,
            labels["truth"],
            config,
            labels["weight"],
            inclusion=labels.get("inclusion"),
            columns=columns,
        )
        self.selections.append(steps.assign(step=steps.index + 1, inputs=inputs))
        return list(steps["classifier"][steps["chosen"]])
