"""Run every part of an evaluation, and gather the tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from swap_ensemble.arrays import Floats, expit
from swap_ensemble.config import Config
from swap_ensemble.config.section import Section
from swap_ensemble.ensemble import Ensemble
from swap_ensemble.evaluation import agreement, calibration, finds, heldout, performance
from swap_ensemble.evaluation.census import Census, ExactCensus, ImputedCensus
from swap_ensemble.evaluation.heldout import ALL, ENSEMBLE, NETWORKS, Fusion, HeldOut, Split
from swap_ensemble.evaluation.survey import AMONG_GRADED, Survey

Tables = dict[str, pd.DataFrame]


class EvaluationSettings(Section):
    """How subjects are held out, and what is measured."""

    folds: int = Field(2, ge=2, le=20)
    split: bool = False
    """Test on one fold only, as the paper does, and not on each in turn."""
    bootstraps: int = Field(50, ge=0, le=2000)
    purities: list[Annotated[float, Field(gt=0, le=1)]] = Field([0.5, 0.1], min_length=1)
    seed: int = Field(0, ge=0)

    @property
    def purity_columns(self) -> dict[str, float]:
        """Each purity, by the name of the column of completeness at it."""
        return {f"completeness_at_{100 * purity:g}": purity for purity in self.purities}


@dataclass(frozen=True)
class Evaluation:
    """``predictions`` has a row per test subject. ``lists`` are selections of those rows."""

    settings: EvaluationSettings
    headline: Fusion
    facts: dict[str, Any]
    tables: Tables
    lists: Tables
    predictions: pd.DataFrame
    drawn_lenses: pd.DataFrame | None
    """Where some subjects are ungraded: the lenses of each possible survey, for ``forecast``."""

    @property
    def headline_figures(self) -> dict[str, Any]:
        """The row of ``metrics`` for the ensemble that ``fit`` would make."""
        metrics = self.tables["metrics"].set_index(list(Fusion._fields), drop=False)
        return metrics.to_dict("index")[self.headline]


def evaluate(
    scores: pd.DataFrame,
    truth: pd.Series,
    config: Config | None = None,
    settings: EvaluationSettings | None = None,
    *,
    columns: Sequence[str] | None = None,
    grades: pd.Series | None = None,
    inclusion: pd.Series | None = None,
    sample_weight: pd.Series | None = None,
    random: pd.Series | None = None,
    properties: pd.DataFrame | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> Evaluation:
    """Judge the classifiers and their fusions on subjects that no model has learnt from.

    ``scores``, ``truth``, ``columns``, ``inclusion`` and ``sample_weight`` are as for ``Ensemble``.
    By subject id too, ``grades`` are letters, ``random`` is 1 where the crowd saw a
    subject at random, and ``properties`` are numbers to correlate with the scores.
    """
    settings = settings or EvaluationSettings()
    labels = {"grade": grades, "inclusion": inclusion, "weight": sample_weight, "random": random}
    survey = Survey.of(scores, truth, config or Config(), columns, **labels)
    rng = np.random.default_rng(settings.seed)
    split = Split.of(survey, settings.folds, rng, one_only=settings.split)
    test, headline = survey[split.test], heldout.headline(survey)
    posterior = None
    if not survey.graded.all():  # Whichever fusion is judged, the default method fills the gaps.
        posterior = heldout.fit(survey.thinned(), list(survey.scores), method="stack")
    held_out = heldout.compare(survey, split, posterior, progress)

    progress("Measuring purity and completeness")
    graded = ExactCensus(test, settings.bootstraps, rng)
    imputed = _impute(posterior, test, held_out, settings, rng) if posterior else None
    tables = _performance(imputed or graded, held_out, settings)
    probs = {fusion: expit(log_odds) for fusion, log_odds in held_out.log_odds.items()}
    probs |= {Fusion(name, performance.ALONE): prob for name, prob in held_out.alone.items()}
    tables["calibration_check"] = calibration.validation(imputed or graded, probs)
    if imputed:
        tables["calibration_check" + AMONG_GRADED] = calibration.validation(graded, probs)

    progress("Comparing the classifiers")
    alone = tables["metrics"][tables["metrics"]["method"] == performance.ALONE].set_index("inputs")
    best_network = alone["average_precision"][survey.networks or list(survey.scores)].idxmax()
    whole = survey.weight.sum() / test.weight.sum()
    predictions = _predictions(test, held_out, best_network)
    predictions.insert(0, "fold", (split.fold * ~split.by_all)[split.test])
    predictions.insert(1, "weight", whole * test.weight)
    relations, median_ranks = _relations(survey, test, held_out, properties, rng)
    relations["scatter_error"], scatter_rho = agreement.scatter_against_error(
        test, held_out.alone, probs[headline], rng
    )
    n_lenses = tables["metrics"].set_index(list(Fusion._fields))["n_lenses"][headline]
    shortlist = finds.shortlist_size(n_lenses, len(predictions))
    facts = _counts(survey, predictions) | {
        "expected_ungraded_lenses": whole * max(n_lenses - np.nansum(test.truth * test.weight), 0),
        "best_network": best_network,
        "shortlist": shortlist,
        "scatter_error_rho": scatter_rho,
        "median_ranks": median_ranks,
        "not_fitted": {
            f"{key.inputs}: {key.method}": why for key, why in held_out.failures.items()
        },
    }
    tables = {name: table for name, table in (tables | relations).items() if len(table)}
    lists = finds.finds(predictions, shortlist)
    drawn = imputed.drawn_lenses(whole) if imputed else None
    return Evaluation(settings, headline, facts, tables, lists, predictions, drawn)


def _impute(
    posterior: Ensemble,
    test: Survey,
    held_out: HeldOut,
    settings: EvaluationSettings,
    rng: np.random.Generator,
) -> ImputedCensus:
    def draws(scores: pd.DataFrame, count: int) -> Floats:
        return heldout.of_ungraded(posterior, posterior.draws(scores, count, settings.seed))

    fused = [each for fusion, each in held_out.log_odds.items() if fusion.method == ENSEMBLE]
    rankings = pd.DataFrame(np.column_stack([test.scores, *fused]), test.scores.index, dtype=float)
    return ImputedCensus.of(test, rankings, draws, settings.bootstraps, rng)


def _performance(census: Census, held_out: HeldOut, settings: EvaluationSettings) -> Tables:
    test, ranked = census.survey, performance.rankings(census, held_out.log_odds)
    tables = {
        "metrics": performance.metrics_table(test, ranked, settings.purity_columns),
        "curves": performance.curves_table(ranked),
        "calibration_maps": calibration.calibration_maps(test, ranked),
    }
    if held_out.selections:
        steps = pd.concat(held_out.selections).sort_values(["inputs", "fold"], kind="stable")
        figures = [] if test.graded.all() else ["average_precision", "p50"]
        tables["forward_selection"] = steps.reset_index(drop=True).rename(
            columns={name: name + AMONG_GRADED for name in figures}
        )
    if "grade" in test.labels and (test.labels["grade"] == "C").any():
        score = held_out.log_odds[heldout.headline(test)]
        tables["grade_c"] = performance.grade_c_table(test, score, settings.purity_columns)
    return tables


def _relations(
    survey: Survey,
    test: Survey,
    held_out: HeldOut,
    properties: pd.DataFrame | None,
    rng: np.random.Generator,
) -> tuple[Tables, dict[str, float]]:
    tables = {"correlations": agreement.classifier_correlations(survey, rng)}
    if survey.crowd:
        by_rank = agreement.grades_by_rank(survey, survey.column(survey.crowd))
    else:
        by_rank = agreement.grades_by_rank(test, held_out.log_odds[heldout.headline(survey)])
    tables["grades_by_rank"], median_ranks = by_rank
    if survey.crowd and survey.networks:
        tables["sole_finds"] = finds.sole_finds(survey, survey.crowd)
    if properties is not None and properties.shape[1]:
        ensembles = {
            f"{ENSEMBLE} of {fusion.inputs}": log_odds
            for fusion, log_odds in held_out.log_odds.items()
            if fusion.method == ENSEMBLE
        }
        scores = ensembles | dict(test.scores.items())
        columns = pd.DataFrame(scores | dict(properties.items()), index=test.scores.index)
        table = agreement.rank_correlations(test, columns, list(product(scores, properties)), rng)
        tables["properties"] = table.rename(columns={"first": "score", "second": "property"})
    return tables, median_ranks


def _predictions(test: Survey, held_out: HeldOut, network: str) -> pd.DataFrame:
    columns = {"truth": test.truth, "grade": agreement.grade_labels(test)}
    fusions = {"": Fusion(ALL, ENSEMBLE), "networks_": Fusion(NETWORKS, ENSEMBLE)}
    for prefix, fusion in fusions.items():
        if (log_odds := held_out.log_odds.get(fusion)) is not None:
            rank = np.empty(log_odds.size, dtype=np.int64)
            rank[np.argsort(-log_odds, kind="stable")] = np.arange(1, rank.size + 1)
            named = {"prob": expit(log_odds), "log_odds": log_odds, "rank": rank}
            columns |= {prefix + name: column for name, column in named.items()}
    columns["best_network_score"] = test.column(network)
    if test.crowd:
        columns["crowd_score"] = test.column(test.crowd)
    return pd.DataFrame(columns, index=test.scores.index).rename_axis("subject_id")


def _counts(survey: Survey, predictions: pd.DataFrame) -> dict[str, Any]:
    weight = survey.labels["weight"]
    return {
        "classifiers": list(survey.scores),
        "crowd": survey.crowd,
        "method": survey.config.ensemble.method,
        "n_subjects": round(weight.sum()),
        "n_graded": round(weight[survey.graded].sum()),
        "n_lenses": round((weight * survey.labels["truth"]).sum()),
        "n_test_lenses": int(predictions["truth"].sum()),
        "unlisted": survey.config.ensemble.unlisted,
    }
