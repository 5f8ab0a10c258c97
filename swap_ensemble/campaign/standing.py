"""Each subject's probability of being a lens, less the look-alikes where those can be told."""

import math
from typing import Any

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Bools, Floats, Ints, expit, logit
from swap_ensemble.campaign.lookalikes import ALL_LENSES, Looks, both
from swap_ensemble.campaign.methods import Method
from swap_ensemble.campaign.search import Search
from swap_ensemble.campaign.totals import total
from swap_ensemble.strategy.policy import GRADED, OPEN, REASONS, REJECTED, WAITING, Statuses
from swap_ensemble.strategy.worth import CANDIDATE
from swap_ensemble.swap.crowd import MARGIN, margin
from swap_ensemble.swap.state import DUD, TEST, Records

GRADED_LOG_ODDS = 20.0  # a grade settles a subject: beyond what votes reach, yet finite
_REASONS = pd.array(REASONS, dtype="str")


class Standing:
    """The subjects of a search, as they stand today or after the final fit."""

    def __init__(self, search: Search, method: Method, subjects: Records, status: Statuses) -> None:
        self._search, self._method, self._subjects, self._status = search, method, subjects, status
        share = method.lens_share(subjects)
        self._counts_lenses, self._share = share is not None, share or ALL_LENSES

    def table(self, shown: Bools, detect_above: float) -> pd.DataFrame:
        rows, search = np.flatnonzero(shown), self._search
        records = self._subjects if shown.all() else self._subjects.take(rows)
        status, is_test = self._status[rows], records["kind"] == TEST
        lens_like, share = records["prior"] + records["evidence"], self._lens_share(records)
        log_odds = _graded(both(lens_like, share), records)
        free = self._method.priors.free(shown.size)[rows]
        doubt = margin(records, self._method.crowd.model_variance(records, free))
        share_doubt = MARGIN * math.sqrt(self._share.variance)
        low, high = (
            expit(_graded(both(lens_like + sign * doubt, share + sign * share_doubt), records))
            for sign in (-1, 1)
        )
        prior, score = records["prior"].copy(), expit(log_odds)
        columns = {
            "subject_id": search.roster.subject_ids[rows],
            "score": score,
            "log_odds": log_odds,
            "evidence": records["evidence"].copy(),
            "n_votes": records["n_votes"].astype(np.int64),
            "n_yes": records["n_yes"].astype(np.int64),
            "gold": np.where(is_test, np.nan, records["kind"] != DUD),
            "retired_as": _REASONS.take(status),
            "retired_at": pd.arrays.IntegerArray(search.policy.retired_at[rows], status <= OPEN),
            "prior": self._prior(prior),
            "score_low": low,
            "score_high": high,
            "detected": score > detect_above,
            "random": (records["owed"] > 0) & is_test,
            "inclusion_prob": _padded(search.inclusion, shown.size, rows),
            "lens_like": expit(lens_like),
        }
        return pd.DataFrame(columns, copy=False)

    def tests(self) -> pd.DataFrame:
        """Of the test subjects that are listed or have a vote, only what ranks them."""
        subjects = self._subjects
        is_shown = (subjects["n_votes"] > 0) | subjects["listed"]
        records = subjects.take(rows := np.flatnonzero(is_shown & (subjects["kind"] == TEST)))
        log_odds = both(records["prior"] + records["evidence"], self._lens_share(records))
        columns = {"log_odds": log_odds, "voted": records["n_votes"] > 0}
        columns["graded"] = self._status[rows] == GRADED
        return pd.DataFrame(columns, self._search.roster.subject_ids[rows], copy=False)

    def yields(self) -> dict[str, Any]:
        """How many subjects are in each state, and how many lenses each is expected to hold."""
        records, status = self._subjects, self._status
        log_odds, graded = records["prior"] + records["evidence"], status == GRADED
        likely = (log_odds >= logit(CANDIDATE)) & (status >= OPEN) & (status != REJECTED)
        found = np.where(graded, records["grade"] > 0, likely)
        states = {
            "found": found,
            "lost": (status > OPEN) & ~found & ~graded,
            "undecided": (status == OPEN) & ~found,
            "unseen": (status == WAITING) & records["listed"],
        }
        facts: dict[str, Any] = {
            "subjects_voted": int(np.count_nonzero(records["n_votes"])),
            "subjects_retired": int(np.count_nonzero(status > OPEN)),
            "subjects_waiting": int(states["unseen"].sum()),
            "subjects_graded": int(graded.sum()),
            "candidates": int(found.sum()),
            "score_counts": "lenses" if self._counts_lenses else "lenses and look-alikes",
        }
        for name, is_in in states.items():
            known = int(np.count_nonzero(is_in & graded))
            facts |= self._totals(name, np.flatnonzero(is_in & ~graded), known)
        return facts

    def _totals(self, name: str, rows: Ints, n_graded_lenses: int) -> dict[str, Any]:
        records, crowd = self._subjects.take(rows), self._method.crowd
        log_odds = records["prior"] + records["evidence"]
        turned_down, prior = name in ("lost", "undecided"), records["prior"]
        lens_like = total(log_odds, crowd.level_error, turned_down=turned_down and expit(prior))
        totals = {"lenses": None, "lens_like": lens_like}
        if self._counts_lenses:
            share, error = expit(self._lens_share(records)), math.sqrt(self._share.variance)
            expected = turned_down and self._prior(prior)
            totals["lenses"] = total(log_odds, crowd.level_error, share, error, expected)
        facts: dict[str, Any] = {}
        for counted, each in totals.items():
            best, *ends = each.plus(n_graded_lenses) if each else [None]
            facts[f"expected_{counted}_{name}"] = best
            facts[f"expected_{counted}_{name}_range"] = (
                ends if each and crowd.config.learns else None
            )
        return facts

    def _prior(self, lens_like: Floats) -> Floats:
        """The probability of a lens before any vote, from the log-odds of being lens-like."""
        return expit(both(lens_like, self._share.log_odds(Looks.unseen(lens_like))))

    def _lens_share(self, records: Records) -> Floats:
        if self._share is ALL_LENSES:
            return np.array(np.inf)
        return self._share.log_odds(self._method.looks(records))


def _graded(log_odds: Floats, records: Records) -> Floats:
    """Grades put subjects at either end, in the order that they had."""
    rows = np.flatnonzero(records["grade"])
    log_odds[rows] = GRADED_LOG_ODDS * records["grade"][rows] + expit(log_odds[rows])
    return log_odds


def _padded(values: Floats, size: int, rows: Ints) -> Floats:
    return np.pad(values, (0, size - values.size))[rows]
