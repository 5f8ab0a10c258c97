"""``Ensemble``: either fusion method, behind scikit-learn's conventions."""

from collections.abc import Callable, Sequence
from functools import reduce
from statistics import NormalDist
from typing import Any, Self

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Floats, expit
from swap_ensemble.config import Config
from swap_ensemble.config.ensemble import EnsembleConfig
from swap_ensemble.ensemble.lookup import BLOCK
from swap_ensemble.ensemble.product import Product
from swap_ensemble.ensemble.sample import Sample, as_table, columns_of
from swap_ensemble.ensemble.stack import Stack
from swap_ensemble.errors import InputError
from swap_ensemble.metrics import Curve

FORMAT = 1
METHODS: dict[str, type[Product] | type[Stack]] = {"product": Product, "stack": Stack}


class Ensemble:
    """Fuse classifiers' scores into one calibrated probability per subject.

    ``scores`` is a DataFrame or an array, with a row per subject and a column per classifier.
    A score is on any scale, higher for a likelier lens, and NaN where the subject was not seen.

    >>> scores = pd.DataFrame({"net": [0.1, 0.2, 0.3, 0.8, 0.9], "crowd": [None, None, -2, 1, 7]})
    >>> prob = Ensemble().fit(scores, [0, 0, 0, 1, 1]).predict(scores)
    >>> bool(prob[0] < 0.5 < prob[-1])
    True
    """

    model_: Product | Stack
    feature_names_in_: np.ndarray[Any, np.dtype[np.object_]]

    def __init__(self, config: Config | None = None) -> None:
        self.config = config

    def fit(
        self, scores: Any, truth: Any, sample_weight: Any = None, *, inclusion: Any = None
    ) -> Self:
        """Learn from every subject: the ungraded ones show what the graded were chosen from.

        ``truth`` is 1 for a lens, 0 for a non-lens, NaN if unknown, or a probability.
        ``sample_weight`` is how many of the survey's subjects each row stands for, and
        ``inclusion`` the chance that a graded subject had of being graded. Each is a Series,
        matched by id (the index of ``scores``, or its ``subject_id``), or an array in row order.
        """
        settings = self._settings
        sample = Sample.of(scores, truth, sample_weight, inclusion, settings)
        return self._adopt(METHODS[settings.method].fit(sample, settings.base_rate), sample.names)

    def decision_function(self, scores: Any) -> Floats:
        """Each subject's log-odds of being a lens, the same to the bit in any batch."""
        columns = self._columns(scores)
        return _log_odds(self.model_, columns)

    def predict(self, scores: Any) -> Floats:
        """Each subject's probability of being a lens."""
        return expit(self.decision_function(scores))

    def predict_proba(self, scores: Any) -> Floats:
        """Shape (n_subjects, 2): the probabilities of a non-lens and of a lens."""
        log_odds = self.decision_function(scores)
        return np.column_stack([expit(-log_odds), expit(log_odds)])

    def score(self, scores: Any, truth: Any) -> float:
        """The average precision, with a truth for each row, in order."""
        return Curve.of(truth, self.decision_function(scores)).average_precision

    def interval(self, scores: Any, level: float = 0.9) -> pd.DataFrame:
        """``prob_low`` and ``prob_high``: how well the grades pin down each probability."""
        if not 0 < level < 1:
            raise InputError(f"The level of an interval lies between 0 and 1, not at {level}.")
        columns = self._columns(scores)
        log_odds = _log_odds(self.model_, columns)
        reach = NormalDist().inv_cdf(0.5 + level / 2) * _in_blocks(self.model_.error, columns)
        bounds = {"prob_low": expit(log_odds - reach), "prob_high": expit(log_odds + reach)}
        return pd.DataFrame(bounds, index=as_table(scores).index)

    def contributions(self, scores: Any) -> pd.DataFrame:
        """The log-odds in parts: a ``baseline``, and what each classifier adds to it."""
        columns = self._columns(scores)
        return pd.DataFrame(
            np.column_stack(self.model_.terms(columns)),
            index=as_table(scores).index,
            columns=["baseline", *self.feature_names_in_],
        )

    def to_dict(self) -> dict[str, Any]:
        """The fitted model, ready for JSON."""
        return {
            "format": FORMAT,
            "classifiers": self._names,
            "config": self._settings.model_dump(),
            "model": self.model_.to_dict(),
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """The inverse of ``to_dict``."""
        try:
            if stored["format"] != FORMAT:
                raise ValueError(f"it has format {stored['format']!r}, and we read {FORMAT}")
            settings = EnsembleConfig.parse(stored["config"])
            model = METHODS[settings.method].from_dict(stored["model"])
            names = [str(name) for name in stored["classifiers"]]
            if not 0 < len(set(names)) == len(names) == len(model.curves):
                raise ValueError("each classifier needs one curve")
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            fault = f"it has no {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise InputError(f"Not a usable model: {fault}. Run `ensemble fit` again.") from None
        return cls(Config(ensemble=settings))._adopt(model, names)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"config": self.config}

    def set_params(self, **params: Any) -> Self:
        if unknown := sorted(params.keys() - {"config"}):
            raise InputError(f"Ensemble has no parameter {unknown[0]!r}, only `config`.")
        self.config = params.get("config", self.config)
        return self

    def __sklearn_tags__(self) -> Any:
        """Declared here and not inherited, so that predicting never imports scikit-learn."""
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(multi_class=False),
            input_tags=InputTags(allow_nan=True),
        )

    def _adopt(self, model: Product | Stack, names: list[str]) -> Self:
        self.model_ = model
        self.feature_names_in_ = np.array(names, dtype=object)
        self.n_features_in_ = len(names)
        self.classes_ = np.array([0, 1])
        return self

    @property
    def _settings(self) -> EnsembleConfig:
        return (self.config or Config()).ensemble

    @property
    def _names(self) -> list[str]:
        if not hasattr(self, "model_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError("This Ensemble is not fitted yet. Call `fit` first.")
        return list(self.feature_names_in_)

    def _columns(self, scores: Any) -> list[Floats]:
        return columns_of(as_table(scores, self._names), self._names)


def _log_odds(model: Product | Stack, columns: Sequence[Floats]) -> Floats:
    return _in_blocks(lambda block: reduce(np.add, model.terms(block)), columns)


def _in_blocks(function: Callable[[list[Floats]], Floats], columns: Sequence[Floats]) -> Floats:
    """Small temporary arrays stay in the processor's cache."""
    result = np.empty(columns[0].size)
    for start in range(0, result.size, BLOCK):
        rows = slice(start, start + BLOCK)
        result[rows] = function([column[rows] for column in columns])
    return result
