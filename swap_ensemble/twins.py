"""Twins: rows that show one object on the sky, as overlapping tiles give them."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from swap_ensemble.arrays import Bools, Floats, Ints
from swap_ensemble.errors import InputError

RADIUS = 0.5  # arcsec; tiles disagree by about 0.1, and no survey deblends galaxies this close
MAX_RADIUS = 30.0  # arcsec; the pairs to compare grow as its square
MOST_TWINS = 20
"""A position on more rows than this is a placeholder, such as 0, 0."""
COARSE_DECIMALS = 2
"""Positions that are all rounded to this, 36 arcsec, cannot tell a twin from a neighbour."""

_SUFFIX = r"(_?(deg|j?2000|icrs)|_?[(\[]deg[)\]])?"
_RA = re.compile(rf"_?(ra|right_ascension|alpha(?=_j2000)|coord[._]ra){_SUFFIX}")
_DEC = re.compile(rf"_?(dec?|declination|delta(?=_j2000)|coord[._]dec){_SUFFIX}")


def position_columns(names: Iterable[str]) -> list[str]:
    """The names of right ascension and declination among ``names``; empty without both.

    >>> position_columns(["id", "RAJ2000", "DEJ2000"]), position_columns(["ra", "radius"])
    (['RAJ2000', 'DEJ2000'], [])
    """
    names = list(names)
    found = [[n for n in names if kind.fullmatch(str(n).lower())] for kind in (_RA, _DEC)]
    return [each[0] for each in found] if all(found) else []


def first_twins(ra: ArrayLike, dec: ArrayLike, radius: float = RADIUS) -> Ints:
    """For each row, the row that stands for its object. Positions are in degrees.

    In order, a row that is not yet taken takes all within ``radius`` arcsec, so that a chain of
    neighbours does not become one object. A row without a position stands for itself.

    >>> first_twins([359.99999, 12.3, 0.00001], [5, 5, 5])
    array([0, 1, 0])
    """
    if not 0 <= radius <= MAX_RADIUS:
        raise InputError(f"The match radius must be from 0 to {MAX_RADIUS:g} arcsec, not {radius}.")
    x, y = (pd.to_numeric(pd.Series(c), errors="coerce").to_numpy(float) for c in (ra, dec))
    first = np.arange(x.size)
    rows = np.flatnonzero(_usable(x, y))
    rows = rows[_have_neighbours(x[rows], y[rows], radius)] if radius else rows[:0]
    if not rows.size:
        return first
    from astropy import units
    from astropy.coordinates import SkyCoord, search_around_sky

    sky = SkyCoord(x[rows], y[rows], unit="deg")
    one, other, *_ = search_around_sky(sky, sky, radius * units.arcsec)
    for early, late in sorted(rows[np.c_[one, other][one < other]].tolist()):
        if first[early] == early and first[late] == late:
            first[late] = early
    return first


def _have_neighbours(ra: Floats, dec: Floats, radius: float) -> Bools:
    """A sieve, far quicker than the match, that passes every twin and few other rows.

    On the unit sphere, twins share a zone of ``z`` in one of two grids, and are close in ``x``.
    """
    ra, dec, reach = np.radians(ra), np.radians(dec), 1.01 * np.radians(radius / 3600) + 1e-7
    x, zone = np.cos(dec) * np.cos(ra), np.sin(dec) / (2 * reach)
    near = np.zeros(x.size, dtype=bool)
    for shift in (0, 0.5):
        key = 3 * np.floor(zone + shift) + x
        order = np.argsort(key)
        close = np.diff(key[order]) <= reach
        near[order[:-1][close]] = near[order[1:][close]] = True
    return near


def _usable(ra: Floats, dec: Floats) -> Bools:
    known = (abs(ra) <= 360) & (abs(dec) <= 90)
    both = np.r_[ra[known], dec[known]]
    if (both.round(COARSE_DECIMALS) == both).all():
        return np.zeros_like(known)
    places, _ = pd.factorize(np.where(known, ra + 1j * dec, 0))
    return known & (np.bincount(places, known)[places] <= MOST_TWINS)
