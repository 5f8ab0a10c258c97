"""Which of a table's numeric columns are classifiers, going by their names."""

import re

from swap_ensemble.ids import is_id_name

_NOT_A_SCORE = re.compile(
    r"(.*_)?(index|idx)|row(_?(no|num|number|names?))?|level_\d|rank|inclusion_prob"
    r"|(.*_)?(truth|label|gold)|is_lens|y_true|(.*_)?grades?(_.*)?"
    r"|(.*_)?(ra|dec|right_ascension|declination)([_(\[].*|deg|j?2000)?"
    r"|(de|alpha_|delta_)j2000|glon|glat"
)
_MEASUREMENT = re.compile(
    r"flux|(?<![a-z])(mag|magnitude|area|size|radius|sersic|kron|fwhm|snr|ellipticity|semimajor"
    r"|semiminor|axis|angle|redshift|photo?_?z|mass|colou?r|flags?|tile|err|error|mu)(?![a-z])"
)


def is_score_name(name: str) -> bool:
    """False for ids, row indices, truth, grades and coordinates."""
    name = name.strip().lower()
    return not (is_id_name(name) or _NOT_A_SCORE.fullmatch(name))


def is_measurement_name(name: str) -> bool:
    """Whether a column measures the galaxy. Grades can show its worth, but its top holds no lenses.

    >>> [is_measurement_name(name) for name in ("FLUX_VIS_1FWHM", "segmentation_area", "imagenet")]
    [True, True, False]
    """
    return bool(_MEASUREMENT.search(name.lower()))
