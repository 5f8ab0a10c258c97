"""The catalogue's own columns, in order: each one's description, unit and UCD."""

COLUMNS = {
    "object_id": ("Identifier in the input catalogue", "", "meta.id;meta.main"),
    "rank": ("Place by prob, from 1, with each object counted once", "", "stat.rank"),
    "prob": ("Probability of being {counts}", "", "stat.probability"),
    "prob_low": ("Lower end of the 90% interval of prob", "", "stat.probability;stat.min"),
    "prob_high": ("Upper end of the 90% interval of prob", "", "stat.probability;stat.max"),
    "passes_cut": ("Whether prob is at least {threshold!r}", "", "meta.code"),
    "grade": ("Experts' grade: A definite, B probable, C possible, X not a lens", "", "meta.code"),
    "is_lens": ("1 if the experts' grade counts as a lens, 0 if not", "", "meta.code"),
    "n_looks": ("Experts' votes behind the grade", "", "meta.number"),
    "prob_graded": ("Probability of being a lens, given the grade", "", "stat.probability"),
    "n_votes": ("Volunteers' votes that counted", "", "meta.number"),
    "n_yes": ("Those votes that said lens", "", "meta.number"),
    "zooniverse_id": ("Lowest id of the Zooniverse subjects that show it", "", "meta.id"),
    "twin_ids": ("Its other ids within {radius:g} arcsec, with | between them", "", "meta.id"),
    "mark_x": ("Median of volunteers' marks, from the image's left edge", "pix", "pos.cartesian.x"),
    "mark_y": ("Median of volunteers' marks, from the image's top edge", "pix", "pos.cartesian.y"),
    "mark_scatter": ("Median distance of volunteers' marks from that point", "pix", "stat.error"),
    "n_markers": ("Volunteers whose marks give that point", "", "meta.number"),
    "mark_subject_id": ("Zooniverse subject whose image those marks are on", "", "meta.id"),
}
POSITIONS = (
    ("Right ascension", "deg", "pos.eq.ra;meta.main"),
    ("Declination", "deg", "pos.eq.dec;meta.main"),
)
"""For an input that does not describe its own."""
