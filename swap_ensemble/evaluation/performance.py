"""How well each classifier and each fusion ranks the test set (Table 1, Figs. 3, 4 and 8)."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from operator import attrgetter, itemgetter, methodcaller
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from swap_ensemble.arrays import Floats, expit
from swap_ensemble.errors import InputError
from swap_ensemble.evaluation.census import Census, Replicated
from swap_ensemble.evaluation.heldout import ALL, ENSEMBLE, MEAN, Fusion, input_sets
from swap_ensemble.evaluation.survey import AMONG_GRADED, Survey
from swap_ensemble.metrics import Curve, log_loss

ALONE, WHERE_SEEN, RANDOM = "alone", "alone, where it looked", "alone, on the random subset"
COMPLETENESS = np.arange(1, 201) / 200


class Ranking(NamedTuple):
    """A score for each test subject, judged on those of ``subset``, which may hold weights."""

    score: Floats
    subset: ArrayLike
    curve: Replicated[Curve]


def rankings(census: Census, log_odds: Mapping[Fusion, Floats]) -> dict[Fusion, Ranking]:
    """Every fusion and every classifier, where there are both lenses and non-lenses to rank."""
    return {
        name: Ranking(score, subset, curve)
        for name, score, subset in _scores(census.survey, log_odds)
        if (curve := census.curve(score, subset))
    }


def metrics_table(
    test: Survey, ranked: Mapping[Fusion, Ranking], purities: Mapping[str, float]
) -> pd.DataFrame:
    """The summary figures of every ranking."""
    rows = []
    for name, (score, subset, curve) in ranked.items():
        row: dict[str, Any] = name._asdict() | {
            "n_subjects": np.multiply(test.weight, subset).sum()
        }
        row |= curve.bands({"n_lenses": attrgetter("n_lenses"), **_figures(purities)})
        if not test.graded.all() and (graded := test.curve(score, subset)):
            for figure in ("n_lenses", "p50", "average_precision"):
                row[figure + AMONG_GRADED] = getattr(graded, figure)
        rows.append(row | (_honesty(test, expit(score)) if _is_calibrated(name) else {}))
    return pd.DataFrame(rows)


def curves_table(ranked: Mapping[Fusion, Ranking]) -> pd.DataFrame:
    """At each completeness: the cut on ``prob``, or on a raw score, and what passes it."""

    def passing(drawn: Curve) -> dict[str, Floats]:
        lenses, others = drawn.cut_at(COMPLETENESS)
        return {
            "purity": lenses / (lenses + others),
            "false_positive_rate": others / drawn.false_positives[-1],
            "n_subjects": lenses + others,
        }

    tables = []
    for name, (_, _, curve) in ranked.items():
        threshold = curve.estimate(methodcaller("threshold_at", COMPLETENESS))
        cuts = curve.map(passing)
        columns = {
            "completeness": COMPLETENESS,
            **cuts.bands({each: itemgetter(each) for each in ("purity", "false_positive_rate")}),
            "threshold": expit(threshold) if _is_calibrated(name) else threshold,
            "n_subjects": cuts.estimate(itemgetter("n_subjects")),
        }
        tables.append(pd.DataFrame(name._asdict() | columns))
    return pd.concat(tables, ignore_index=True)


def cut_for(
    curves: pd.DataFrame,
    *,
    purity: float | None = None,
    completeness: float | None = None,
    inputs: str = ALL,
    method: str = ENSEMBLE,
) -> pd.Series:
    """The row of ``curves`` for the largest sample so pure, or the smallest so complete.

    The sample is the subjects whose ``prob`` is at least the row's ``threshold``.
    """
    rows = curves[(curves["inputs"] == inputs) & (curves["method"] == method)]
    wanted = completeness if purity is None else purity
    if wanted is None or None not in (purity, completeness) or not 0 < wanted <= 1:
        raise InputError("Give either a purity or a completeness, above 0 and at most 1.")
    if rows.empty:
        raise InputError(f"The curves have no inputs {inputs!r} with the method {method!r}.")
    if purity is None:
        return rows[rows["completeness"] >= wanted].iloc[0]
    if (best := rows["purity"].max()) < purity:
        raise InputError(f"No cut is {purity:.0%} pure. The purest is {best:.1%}; ask for less.")
    return rows[rows["purity"] >= purity].iloc[-1]


def grade_c_table(test: Survey, score: Floats, purities: Mapping[str, float]) -> pd.DataFrame:
    """One ranking of the graded, judged with grade C as a non-lens, as a lens, and left out."""
    is_c = (test.labels["grade"] == "C").to_numpy(dtype=bool, na_value=False)
    suffix, rows = "" if test.graded.all() else AMONG_GRADED, []
    for rule, value in {"non-lens": 0, "lens": 1, "omit": np.nan}.items():
        labels = test.labels.assign(truth=np.where(is_c, value, test.truth))
        if curve := replace(test, labels=labels).curve(score):
            figures = {name + suffix: figure(curve) for name, figure in _figures(purities).items()}
            rows.append({"grade_c": rule, "n_lenses": curve.n_lenses} | figures)
    return pd.DataFrame(rows)


def _scores(
    test: Survey, log_odds: Mapping[Fusion, Floats]
) -> Iterator[tuple[Fusion, Floats, ArrayLike]]:
    for inputs, columns in input_sets(test).items():
        for fusion, score in log_odds.items():
            if fusion.inputs == inputs:
                yield fusion, score, 1
        if len(columns) > 1:
            with np.errstate(invalid="ignore", over="ignore"):
                mean = test.scores[columns].mean(axis=1).to_numpy(dtype=float, na_value=np.nan)
            yield Fusion(inputs, MEAN), mean, 1
    for name in test.scores:
        score = test.column(name)
        seen = ~np.isnan(score)
        yield Fusion(name, ALONE), score, 1
        if not seen.all():
            yield Fusion(name, WHERE_SEEN), score, seen
        if name == test.crowd and "random" in test.labels:
            yield Fusion(name, RANDOM), score, seen * test.labels["random"].to_numpy()


def _is_calibrated(name: Fusion) -> bool:
    return name.method not in (MEAN, ALONE, WHERE_SEEN, RANDOM)


def _figures(purities: Mapping[str, float]) -> dict[str, Any]:
    return {
        "p50": attrgetter("p50"),
        **{name: methodcaller("completeness_at", purity) for name, purity in purities.items()},
        "false_positives_at_50": methodcaller("false_positives_at", 0.5),
        "average_precision": attrgetter("average_precision"),
        "roc_auc": attrgetter("roc_auc"),
    }


def _honesty(test: Survey, prob: Floats) -> dict[str, float]:
    graded, row = test.graded, {"expected_lenses": float(prob @ test.weight), "log_loss": np.nan}
    loss = log_loss(test.truth[graded], prob[graded], test.weight[graded])
    return row | {"log_loss" + ("" if graded.all() else AMONG_GRADED): loss}
