"""Positions in degrees, whatever unit their table states."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from swap_ensemble.tables import TableFile
from swap_ensemble.tables.frames import meanings_in


def degrees_per_unit(file: TableFile, names: Sequence[str]) -> list[float]:
    """For each of these columns: 1 if it states no unit, and NaN if that is no angle."""
    said = meanings_in(file) if names else {}
    return [_degrees(said[name].unit if name in said else "") for name in names]


def in_degrees(places: pd.DataFrame, per_unit: Sequence[float]) -> pd.DataFrame:
    if all(each == 1 for each in per_unit):
        return places
    return places.apply(pd.to_numeric, errors="coerce").astype(float) * np.array(per_unit)


def _degrees(unit: str) -> float:
    if not unit or unit.lower().startswith("deg"):
        return 1.0
    from astropy import units

    known = units.Unit(unit, parse_strict="silent")
    return known.to("deg") if known.is_equivalent("deg") else np.nan
