"""What a cut's purity and completeness may rest on, which depends on where ``prob`` came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Floats
from swap_ensemble.ensemble import Ensemble
from swap_ensemble.ensemble.counts import Count
from swap_ensemble.errors import InputError
from swap_ensemble.publishing.cut import NO_ROWS, REACH, Cut, Share, chances, choose_cut, quotable

DEFAULT_MIN_PROB = 0.5
LENS, LOOK_ALIKE = "a lens", "a lens or a look-alike"


@dataclass(frozen=True)
class Basis:
    """Where the probabilities came from."""

    is_ranking: bool
    model: Ensemble | None = None
    curves: pd.DataFrame | None = None
    """An evaluation's."""
    summary: Mapping[str, Any] = field(default_factory=dict)
    """A campaign's."""

    @property
    def counts(self) -> str:
        """What ``prob`` is the probability of."""
        if self.is_ranking and not (self.model and self.model.method == "stack"):
            return "a lens, by the model that made the ranking"
        told_apart = self.is_ranking or self.summary.get("score_counts") == "lenses"
        return LENS if told_apart else LOOK_ALIKE

    def cut(
        self,
        objects: pd.DataFrame,
        *,
        purity: float | None = None,
        completeness: float | None = None,
        min_prob: float | None = None,
        rest: Floats = NO_ROWS,
        in_twins: float = 0.0,
    ) -> tuple[Cut, str]:
        """The cut, and what its purity and completeness rest on or why it has none.

        ``rest`` is as for ``choose_cut``. ``in_twins`` is the lenses in the rows merged away.
        """
        asked: dict[str, Any] = {"purity": purity, "completeness": completeness}
        if not (n_asked := sum(each is not None for each in (purity, completeness, min_prob))):
            min_prob = DEFAULT_MIN_PROB
        if n_asked > 1:
            raise InputError("Give only one of --purity, --completeness and --min-prob.")
        if self.curves is not None:
            if min_prob is not None:
                raise InputError(
                    "--evaluation gives the cut for --purity or --completeness. Add one."
                )
            return _measured(objects, self.curves, asked), "the evaluation's held-out curve"
        if self.counts != LENS:
            if min_prob is None:
                raise InputError(
                    f"No purity or completeness can be stated: {self._lack}, or use --min-prob."
                )
            return Cut(min_prob, int((objects["prob"] >= min_prob).sum())), self._lack
        asked["min_prob"] = min_prob
        why = "the grades and probabilities" if "is_lens" in objects else "the probabilities"
        if self.model:
            return choose_cut(objects, **asked, errors=self.model.count_errors_, rest=rest), why
        funnel = self.summary.get("funnel") or {}
        if funnel.get("looks") and "prob_graded" in objects:
            counts = (Count(*funnel[f"expected_lenses_{kind}"]) for kind in ("confirmed", "missed"))
            return _of_experts(objects, asked, in_twins, *counts), "the experts' stage"
        if completeness is not None:
            raise InputError(
                "A campaign's scores cannot count the lenses that its volunteers would all miss. "
                "For --completeness, score it with --expert-votes, or publish a ranking from "
                "`ensemble fit` and `apply`."
            )
        return replace(choose_cut(objects, **asked), completeness=None), why

    @property
    def _lack(self) -> str:
        if self.counts == LOOK_ALIKE:
            return "these scores count look-alikes too. Run `score` with --grades"
        if self.model:
            return (
                "this kind of model's probabilities do not add up to the lenses. Add --evaluation"
            )
        return "a ranking does not say how it was calibrated. Add its --model, or --evaluation"


def _measured(objects: pd.DataFrame, curves: pd.DataFrame, asked: dict[str, Any]) -> Cut:
    from swap_ensemble.evaluation.performance import cut_for

    row = cut_for(curves, **asked)
    threshold = quotable(float(row["threshold"]), objects["prob"].to_numpy())
    size = int((objects["prob"] >= threshold).sum())
    # The curve's band is of the purity at one completeness, and says nothing of one threshold.
    return Cut(threshold, size, Share(float(row["purity"])), Share(float(row["completeness"])))


def _of_experts(
    objects: pd.DataFrame, asked: dict[str, Any], in_twins: float, confirmed: Count, missed: Count
) -> Cut:
    """By the counts of an experts' stage, which take in the lenses that no volunteer has seen.

    With ``v = sum c (1 - c)``, a sample's lenses scatter by ``sqrt(v)``, and move by ``d v`` if all
    log-odds are off by ``d``. The stage's range for the confirmed gives ``d`` on either side.
    """
    chance, found = chances(objects), confirmed.best - in_twins
    cut = choose_cut(objects, **asked, total=found + missed.best)
    if not cut.purity or not cut.completeness:
        return cut
    variance, size = chance * (1 - chance), cut.n_objects
    of_confirmed = variance[(objects["is_lens"] == 1).to_numpy(bool, na_value=False)].sum()
    of_sample = variance[objects["prob"] >= cut.threshold].sum()
    sides = np.abs(np.subtract(confirmed[::2], confirmed.best)) / REACH
    shift = np.sqrt((sides**2 - of_confirmed).clip(0)) / max(of_confirmed, 1)
    reach = REACH * np.hypot(np.sqrt(of_sample), shift * of_sample)
    inside = cut.purity.best * size
    outside = max(found + missed.best - inside, 0)
    purity = np.clip([inside, inside - reach[0], inside + reach[1]], 0, size) / size
    # What is missed is known to within a factor, and the sample's own error adds to that.
    spread = np.hypot(np.log(np.add(missed[::-2], 1) / (missed.best + 1)), reach / max(inside, 1))
    others = ((outside + 1) * np.exp(spread * [1, -1]) - 1).clip(0)
    completeness = Share(cut.completeness.best, *(inside / (inside + others)).tolist())
    return replace(cut, purity=Share(*purity.tolist()), completeness=completeness)
