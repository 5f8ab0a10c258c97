"""The grades of a lens search."""

import re

import numpy as np

GRADES = ("X", "C", "B", "A")
"""In rising order, so that a grade's position is its worth: 0 for a non-lens, up to 3."""
LENS = GRADES.index("B")
IS_LENS = np.arange(len(GRADES)) >= LENS

_LETTER = re.compile(r"(?:grade[ _-]*)?([abcx])(?:[+-]?|\s*[:.,()]\s*\S.*|\s+[-\u2013\u2014]\s.*)")
_NON_LENS = re.compile(r"(non|not|no|not a)[ _-]?lens")


def grade_of(answer: object) -> str | None:
    """The grade that an answer spells, if any.

    >>> [grade_of(answer) for answer in (" a", "Grade B: probable", "A+", "Not a lens", "A ring")]
    ['A', 'B', 'A', 'X', None]
    """
    text = " ".join(str(answer).lower().split())
    if _NON_LENS.fullmatch(text):
        return "X"
    return match[1].upper() if (match := _LETTER.fullmatch(text)) else None
