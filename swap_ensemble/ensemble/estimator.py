"""``Ensemble``: any fusion method, behind scikit-learn's conventions."""

from collections.abc import Callable, Sequence
from functools import reduce
from statistics import NormalDist
from typing import Any, Self

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Floats, expit
from swap_ensemble.config import Config
from swap_ensemble.config.ensemble import EnsembleConfig
from swap_ensemble.ensemble.counts import Count, CountErrors
from swap_ensemble.ensemble.given import as_table, columns_of, truth_of
from swap_ensemble.ensemble.lookup import BLOCK, stored_array
from swap_ensemble.ensemble.product import Product
from swap_ensemble.ensemble.ranker import Ranker
from swap_ensemble.ensemble.sample import Sample
from swap_ensemble.ensemble.scale import range_of
from swap_ensemble.ensemble.stack import Stack
from swap_ensemble.ensemble.truths import with_ground_truth
from swap_ensemble.errors import InputError
from swap_ensemble.metrics import Curve

FORMAT = 2
Method = Product | Stack | Ranker
METHODS: dict[str, type[Method]] = {"product": Product, "stack": Stack, "ranker": Ranker}


class Ensemble:
    """Fuse classifiers' scores into one calibrated probability per subject.

    ``scores`` is a DataFrame or an array, with a row per subject and a column per classifier.
    A score is on any scale, higher for a likelier lens, and NaN where the subject was not seen.
    Ids, positions and grades are passed over, unless ``columns`` names the classifiers.

    >>> scores = pd.DataFrame({"net": [0.1, 0.2, 0.3, 0.8, 0.9], "crowd": [None, None, -2, 1, 7]})
    >>> prob = Ensemble().fit(scores, [0, 0, 0, 1, 1]).predict(scores)
    >>> bool(prob[0] < 0.5 < prob[-1])
    True
    """

    model_: Method
    feature_names_in_: np.ndarray[Any, np.dtype[np.object_]]
    ranges_: Floats
    """Each classifier's lowest and highest score in the fit. Equal ends stand for any scale."""
    expected_lenses_: Count | None
    """The lenses among the subjects of the fit, graded or not. Only the stack can tell."""
    count_errors_: CountErrors | None

    def __init__(self, config: Config | None = None, columns: Sequence[str] | None = None) -> None:
        self.config = config
        self.columns = columns

    @classmethod
    def of(cls, model: Method, names: Sequence[str], config: Config | None = None) -> Self:
        """A ``model`` that has been fitted elsewhere, on the columns ``names``."""
        if not 0 < len(set(names)) == len(names) == model.n_columns:
            raise InputError("Each column of a model needs a name of its own.")
        return cls(config)._adopt(model, names)

    def fit(
        self,
        scores: Any,
        truth: Any,
        sample_weight: Any = None,
        *,
        inclusion: Any = None,
        other_gaps: bool = True,
    ) -> Self:
        """Learn from the graded subjects. Give the ungraded too: they set the ranks and the count.

        ``truth`` is 1 for a lens, 0 for a non-lens, NaN if unknown, or a probability.
        ``sample_weight`` is how many of the survey's subjects each row stands for, and
        ``inclusion`` the chance that a graded subject had of being graded. Each is a Series,
        matched by id (the index of ``scores``, or its ``subject_id``), or an array in row order.
        ``other_gaps=False`` saves time if no table will lack other classifiers than these rows do.
        """
        from swap_ensemble.ensemble.fitting import fit_stack

        settings = self._settings
        sample = Sample.of(scores, truth, sample_weight, inclusion, settings, self.columns)
        sample = with_ground_truth(sample, settings)
        if settings.method == "product":
            self._adopt(Product.fit(sample, settings.base_rate), sample.names)
        else:
            fit = fit_stack(sample, settings.base_rate, other_gaps=other_gaps)
            self._adopt(fit.stack, sample.names)
            self.expected_lenses_, self.count_errors_ = fit.lenses, fit.errors
        self.ranges_ = np.array([range_of(column) for column in sample.scores])
        return self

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
        """The average precision among the graded. ``truth`` is matched as in ``fit``."""
        labels = truth_of(truth, scores, self._settings)
        graded = ~np.isnan(labels)
        return Curve.of(labels[graded], self.decision_function(scores)[graded]).average_precision

    def draws(self, scores: Any, n_draws: int, seed: int = 0) -> Floats:
        """Shape (n_draws, n_subjects): the log-odds by models that fit the grades about as well."""
        columns = self._columns(scores)
        if not isinstance(self.model_, Stack):
            raise InputError("Only the default method has draws. Fit with that for them.")
        log_odds = _log_odds(self.model_, columns)
        deviations, errors = self.model_.deviations(columns, n_draws, seed), self.count_errors_
        return errors.applied(log_odds, deviations) if errors else log_odds + deviations

    def interval(self, scores: Any, level: float = 0.9) -> pd.DataFrame:
        """``prob_low`` and ``prob_high``: how well the grades pin down each probability."""
        if not 0 < level < 1:
            raise InputError(f"The level of an interval lies between 0 and 1, not at {level}.")
        columns = self._columns(scores)
        log_odds = _log_odds(self.model_, columns)
        reach, error = NormalDist().inv_cdf(0.5 + level / 2), _in_blocks(self.model_.error, columns)
        low, high = log_odds - reach * error, log_odds + reach * error
        if self.count_errors_:
            low, high = self.count_errors_.bounds(log_odds, error, reach)
        bounds = {"prob_low": expit(low), "prob_high": expit(high)}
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
            "expected_lenses": self.expected_lenses_ and list(self.expected_lenses_),
            "method": self.method,
            "config": self._settings.model_dump(),
            "ranges": self.ranges_.tolist(),
            "model": self.model_.to_dict(),
            "count_errors": self.count_errors_ and self.count_errors_.to_dict(),
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """The inverse of ``to_dict``."""
        try:
            if stored["format"] not in (1, FORMAT):
                raise ValueError(f"it has format {stored['format']!r}, and we read up to {FORMAT}")
            settings = EnsembleConfig.parse(stored["config"])
            model = METHODS[stored.get("method", settings.method)].from_dict(stored["model"])
            names = [str(name) for name in stored["classifiers"]]
            ensemble = cls.of(model, names, Config(ensemble=settings))
            if stored["format"] == FORMAT:
                lenses, errors = stored["expected_lenses"], stored["count_errors"]
                ensemble.ranges_ = stored_array(stored["ranges"], len(names), 2)
                ensemble.expected_lenses_ = lenses and Count(*stored_array(lenses, 3).tolist())
                ensemble.count_errors_ = errors and CountErrors.from_dict(errors)
        except (LookupError, TypeError, ValueError, OverflowError, AttributeError) as error:
            fault = f"it has no {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise InputError(f"Not a usable model: {fault}. Run `ensemble fit` again.") from None
        return ensemble

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"config": self.config, "columns": self.columns}

    def set_params(self, **params: Any) -> Self:
        if unknown := sorted(params.keys() - self.get_params().keys()):
            raise InputError(f"Ensemble has no parameter {unknown[0]!r}: only config and columns.")
        vars(self).update(params)
        return self

    @property
    def method(self) -> str:
        """The name of the fitted model's kind."""
        return next(name for name, kind in METHODS.items() if isinstance(self.model_, kind))

    def __repr__(self) -> str:
        if not hasattr(self, "model_"):
            return "Ensemble(not fitted)"
        return f"Ensemble({self.method} of {', '.join(self._names)})"

    def __sklearn_tags__(self) -> Any:
        """Declared here and not inherited, so that predicting never imports scikit-learn."""
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(multi_class=False),
            input_tags=InputTags(allow_nan=True),
        )

    def _adopt(self, model: Method, names: Sequence[str]) -> Self:
        self.model_, self.expected_lenses_, self.count_errors_ = model, None, None
        self.ranges_ = _known_ranges(model, self._settings)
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


def _known_ranges(model: Method, settings: EnsembleConfig) -> Floats:
    """What a model's own tables tell of its scores.

    A campaign's ranker, or Equation 1 on a few grades, may have met only the top of a survey.
    """
    tables = model.curves if isinstance(model, Product) else model.ranks
    whole = isinstance(model, Stack) or settings.unlisted == "non-lens"
    ranges = np.zeros((model.n_columns, 2))
    for j, table in enumerate(tables):
        ranges[j] = range_of(table.knots, whole=whole)
    return ranges


def _log_odds(model: Method, columns: Sequence[Floats]) -> Floats:
    return _in_blocks(lambda block: reduce(np.add, model.terms(block)), columns)


def _in_blocks(function: Callable[[list[Floats]], Floats], columns: Sequence[Floats]) -> Floats:
    """Small temporary arrays stay in the processor's cache."""
    result = np.empty(columns[0].size)
    for start in range(0, result.size, BLOCK):
        rows = slice(start, start + BLOCK)
        result[rows] = function([column[rows] for column in columns])
    return result
