"""How well each classifier and each fusion ranks the test set (Table 1, Figs. 3, 4 and 8)."""

from collections.abc import Iterator, Mapping
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Floats, expit
from swap_ensemble.evaluation.bootstrap import Bootstrap
from swap_ensemble.evaluation.heldout import MEAN, Fusion, input_sets
from swap_ensemble.evaluation.survey import Survey
from swap_ensemble.metrics import Curve, log_loss

ALONE, WHERE_SEEN, RANDOM = "alone", "alone, where it looked", "alone, on the random subset"
COMPLETENESS = np.arange(1, 201) / 200


def performance(
    test: Survey,
    log_odds: Mapping[Fusion, Floats],
    purities: Mapping[str, float],
    bootstrap: Bootstrap,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The summary figures of every ranking, and its curves."""
    rows, curves = [], []
    for name, curve in _rankings(test, log_odds):
        if curve is not None:
            row = name._asdict() | _summary(curve, purities, bootstrap)
            rows.append(row | (_honesty(test, expit(log_odds[name])) if name in log_odds else {}))
            curves.append(pd.DataFrame(name._asdict() | _points(curve, bootstrap)))
    return pd.DataFrame(rows), pd.concat(curves, ignore_index=True)


def grade_c_table(test: Survey, score: Floats, purities: Mapping[str, float]) -> pd.DataFrame:
    """One ranking, judged with grade C as a non-lens, as a lens, and left out."""
    is_c = (test.labels["grade"] == "C").to_numpy(dtype=bool, na_value=False)
    rows = []
    for rule, value in {"non-lens": 0, "lens": 1, "omit": np.nan}.items():
        labels = test.labels.assign(truth=np.where(is_c, value, test.truth))
        if curve := Survey(test.scores, labels, test.config).curve(score):
            figures = {name: figure(curve) for name, figure in _figures(purities).items()}
            rows.append({"grade_c": rule, "n_lenses": curve.n_lenses} | figures)
    return pd.DataFrame(rows)


def _rankings(
    test: Survey, log_odds: Mapping[Fusion, Floats]
) -> Iterator[tuple[Fusion, Curve | None]]:
    for inputs, columns in input_sets(test).items():
        for fusion, score in log_odds.items():
            if fusion.inputs == inputs:
                yield fusion, test.curve(score)
        if len(columns) > 1:
            with np.errstate(invalid="ignore", over="ignore"):
                mean = test.scores[columns].mean(axis=1).to_numpy(dtype=float, na_value=np.nan)
            yield Fusion(inputs, MEAN), test.curve(mean)
    for name in test.scores:
        score = test.column(name)
        seen = ~np.isnan(score)
        yield Fusion(name, ALONE), test.curve(score)
        if not seen[test.graded].all():
            yield Fusion(name, WHERE_SEEN), test.curve(score, seen)
        if name == test.crowd and "random" in test.labels:
            yield Fusion(name, RANDOM), test.curve(score, seen * test.labels["random"])


def _figures(purities: Mapping[str, float]) -> dict[str, Any]:
    return {
        "p50": attrgetter("p50"),
        **{name: methodcaller("completeness_at", purity) for name, purity in purities.items()},
        "false_positives_at_50": methodcaller("false_positives_at", 0.5),
        "average_precision": attrgetter("average_precision"),
        "roc_auc": attrgetter("roc_auc"),
    }


def _summary(curve: Curve, purities: Mapping[str, float], bootstrap: Bootstrap) -> dict[str, Any]:
    counts = {"n_subjects": curve.kept[-1], "n_lenses": curve.n_lenses}
    return counts | bootstrap.bands(curve, _figures(purities))


def _honesty(test: Survey, prob: Floats) -> dict[str, float]:
    truth, prob, weight = (each[test.graded] for each in (test.truth, prob, test.graded_weight))
    return {"expected_lenses": float(prob @ weight), "log_loss": log_loss(truth, prob, weight)}


def _points(curve: Curve, bootstrap: Bootstrap) -> dict[str, Floats]:
    def purity(drawn: Curve) -> Floats:
        lenses, others = drawn.cut_at(COMPLETENESS)
        return lenses / (lenses + others)

    def rate(drawn: Curve) -> Floats:
        return drawn.cut_at(COMPLETENESS)[1] / drawn.false_positives[-1]

    figures = {"purity": purity, "false_positive_rate": rate}
    return {"completeness": COMPLETENESS} | bootstrap.bands(curve, figures)
