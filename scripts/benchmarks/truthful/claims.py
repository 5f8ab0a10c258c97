"""A number that the product prints, beside the truth."""

from typing import NamedTuple

import numpy as np
import pandas as pd


class Claim(NamedTuple):
    route: str
    """What the user did, such as "pilot, fit"."""
    figure: str
    world: str
    truth: float
    best: float
    low: float = np.nan
    high: float = np.nan
    level: float = np.nan
    """The share of cases in which the interval says that it holds the truth."""


def summary(claims: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """How far off each figure was, as a factor either way, and how often its interval held."""
    ratio = claims["best"] / claims["truth"]
    inside = claims["truth"].between(claims["low"], claims["high"])
    groups = claims.assign(
        ratio=ratio,
        factor=np.maximum(ratio, 1 / ratio),
        held=inside.astype(float).where(claims["low"].notna()),
        width=claims["high"] / claims["low"],
    ).groupby(by, sort=False)
    return groups.agg(
        cases=("best", "count"),
        refused=("best", lambda best: best.isna().sum()),
        ratio=("ratio", "median"),
        factor=("factor", "median"),
        worst=("factor", "max"),
        stated=("level", "mean"),
        held=("held", "mean"),
        width=("width", "median"),
        widest=("width", "max"),
    )
