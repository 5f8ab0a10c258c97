"""The default fusion: a regularised logistic stack on smooth monotone curves of the ranks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np

from swap_ensemble.arrays import Bools, Floats
from swap_ensemble.ensemble.additive import Additive, spline_design
from swap_ensemble.ensemble.gaps import Gaps, pattern_of
from swap_ensemble.ensemble.link import BREAKS, STRAIGHT, Link
from swap_ensemble.ensemble.logistic import square_root
from swap_ensemble.ensemble.lookup import Lookup, stored_array

PART = 4096  # A design is wide, so it is built for this many rows at a time.


@dataclass(frozen=True)
class Stack:
    """Fitted together, correlated classifiers share their weight, and none has a veto."""

    ranks: list[Lookup]
    """Per classifier, from its score to z."""
    additive: Additive
    link: Link
    gaps: Gaps
    root: Floats
    """``R``, where ``R R'`` is the covariance of the additive model and the link together."""
    fallback: "Fallback | None" = None

    @cached_property
    def curves(self) -> list[Lookup]:
        """Per classifier, from its score to ``f_j(z)``."""
        heights = self.additive.curves(rank.values for rank in self.ranks)
        return [Lookup(rank.knots, each) for rank, each in zip(self.ranks, heights, strict=True)]

    def shifted(self, shift: float) -> Self:
        """With ``shift`` added to all log-odds."""
        gaps, fallback = replace(self.gaps, baseline=self.gaps.baseline + shift), self.fallback
        fallback = fallback and fallback._replace(stack=fallback.stack.shifted(shift))
        return replace(self, gaps=gaps, fallback=fallback)

    def less_sure(self, errors: Floats, lean: float = 0) -> Self:
        """With further ``errors`` in the link's coefficients, which move by ``lean`` of them."""
        root, fallback = np.pad(self.root, [(0, 0), (0, 1)]), self.fallback
        root[-errors.size :, -1] = errors
        fallback = fallback and fallback._replace(stack=fallback.stack.less_sure(errors, lean))
        link = replace(self.link, coefficients=self.link.coefficients + lean * errors)
        return replace(self, link=link, root=root, fallback=fallback)

    @property
    def n_columns(self) -> int:
        return len(self.ranks)

    def terms(self, scores: Sequence[Floats]) -> list[Floats]:
        """The baseline, then each classifier's contribution. They sum to the log-odds."""
        if not self.fallback:
            return self._terms(scores)
        terms = [np.zeros(scores[0].size) for _ in range(1 + len(scores))]
        inner = self.fallback.stack.terms(list(compress(scores, self.fallback.used)))
        for place, term in zip(np.flatnonzero([True, *self.fallback.used]), inner, strict=True):
            terms[place] = term
        seen = np.flatnonzero(~self.fallback.covers(scores))
        for term, own in zip(terms, self._terms([column[seen] for column in scores]), strict=True):
            term[seen] = own
        return terms

    def _terms(self, scores: Sequence[Floats]) -> list[Floats]:
        gaps, intercept = self.gaps, self.additive.constants[0]
        terms = [curve(column) for curve, column in zip(self.curves, scores, strict=True)]
        seen = [~np.isnan(column) for column in scores]
        if all(saw.all() for saw in seen):  # the same sums as below, where every tilt is 0
            bend = gaps.bend[-1] * self.link(reduce(np.add, terms, intercept))
            scaled = (scale * term for scale, term in zip(gaps.scale[:, -1], terms, strict=True))
            return [gaps.baseline[-1] + bend, *scaled]
        pattern = pattern_of(seen, gaps.bits)
        baseline, total = gaps.baseline[pattern], np.full(pattern.size, intercept)
        for j, saw in enumerate(seen):
            scale = gaps.scale[j][pattern]
            total += np.where(saw, terms[j], gaps.fill[j])
            terms[j] = scale * terms[j] + gaps.tilt[j][pattern] * self.ranks[j](scores[j])
            if not saw.all():
                terms[j] = np.where(saw, terms[j], 0)
                baseline += ~saw * scale * gaps.fill[j]
        return [baseline + gaps.bend[pattern] * self.link(total), *terms]

    def error(self, scores: Sequence[Floats]) -> Floats:
        """The standard error of the log-odds, by Laplace's approximation."""
        if not (fallback := self.fallback):
            return np.concatenate([np.linalg.norm(part, axis=1) for part in self._axes(scores)])
        covered, error = fallback.covers(scores), np.empty(scores[0].size)
        error[covered] = fallback.stack.error([x[covered] for x in compress(scores, fallback.used)])
        error[~covered] = replace(self, fallback=None).error([x[~covered] for x in scores])
        return error

    def deviations(self, scores: Sequence[Floats], n_draws: int, seed: int) -> Floats:
        """Shape (n_draws, n_subjects): how far equally good models' log-odds lie from ours."""
        width = max(self.root.shape[1], self.fallback.stack.root.shape[1] if self.fallback else 0)
        half = np.random.default_rng(seed).normal(size=(width, -(-n_draws // 2)))
        normal = np.hstack([half, -half])[:, :n_draws]
        return np.concatenate([part @ normal for part in self._axes(scores)]).T

    def _axes(self, scores: Sequence[Floats]) -> Iterator[Floats]:
        """For a part of the rows at a time, what one error along each axis adds to the log-odds."""
        for start in range(0, max(scores[0].size, 1), PART):
            part = [column[start : start + PART] for column in scores]
            z = np.stack([rank(column) for rank, column in zip(self.ranks, part, strict=True)])
            splines = spline_design(z, self.additive.breaks)
            axes = (
                np.hstack([splines, self.link.design(splines @ self.additive.coefficients)])
                @ self.root
            )
            if self.fallback:
                (inner,) = self.fallback.stack._axes(list(compress(part, self.fallback.used)))
                # The two learn from the same grades, so they share their last axes, the link's.
                width = max(axes.shape[1], inner.shape[1])
                inner, axes = (np.pad(x, [(0, 0), (width - x.shape[1], 0)]) for x in (inner, axes))
                axes = np.where(np.c_[self.fallback.covers(part)], inner, axes)
            yield axes

    def to_dict(self) -> dict[str, Any]:
        return {
            "ranks": [rank.to_dict() for rank in self.ranks],
            "breaks": [breaks.tolist() for breaks in self.additive.breaks],
            "coefficients": self.additive.coefficients.tolist(),
            "link": self.link.to_dict(),
            "gaps": self.gaps.to_dict(),
            "root": self.root.tolist(),
            "fallback": self.fallback
            and [self.fallback.used.tolist(), self.fallback.stack.to_dict()],
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        if "covariance" in stored:
            stored = _from_format_1(stored)
        ranks = [Lookup.from_dict(rank) for rank in stored["ranks"]]
        breaks = [stored_array(each, len(each)) for each in stored["breaks"]]
        if len(breaks) != len(ranks) or not all(each.size for each in breaks):
            raise ValueError("each classifier needs its breaks")
        size = 1 + sum(each.size for each in breaks)
        return cls(
            ranks,
            Additive(breaks, stored_array(stored["coefficients"], size)),
            Link.from_dict(stored["link"]),
            Gaps.from_dict(stored["gaps"], len(ranks)),
            stored_array(stored["root"], size + BREAKS.size, np.shape(stored["root"])[-1]),
            None
            if stored["fallback"] is None
            else Fallback.from_list(stored["fallback"], len(ranks)),
        )


class Fallback(NamedTuple):
    """A model of the networks alone, for the many subjects that no crowd saw.

    Beside a crowd, the networks' curves say only what they add to it, and among its subjects.
    """

    used: Bools
    stack: Stack

    def covers(self, scores: Sequence[Floats]) -> Bools:
        return reduce(np.logical_and, map(np.isnan, compress(scores, ~self.used)))

    @classmethod
    def from_list(cls, stored: list[Any], size: int) -> Self:
        used, stack = stored_array(stored[0], size) > 0, Stack.from_dict(stored[1])
        if not size > used.sum() == stack.n_columns:
            raise ValueError("the fallback has other classifiers")
        return cls(used, stack)


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had no link, and kept the whole covariance."""
    size = len(stored["coefficients"])
    root = square_root(stored_array(stored["covariance"], size, size))
    return stored | {
        "fallback": None,
        "link": STRAIGHT.to_dict(),
        "gaps": stored["gaps"] | {"bend": np.zeros(len(stored["gaps"]["baseline"]))},
        "root": np.pad(root, [(0, BREAKS.size), (0, 0)]),
    }
