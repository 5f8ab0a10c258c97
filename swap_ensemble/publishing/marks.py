"""Where the volunteers marked each subject."""

import numpy as np
import pandas as pd


def mark_positions(marks: pd.DataFrame) -> pd.DataFrame:
    """``mark_x, mark_y, mark_scatter, n_markers`` by subject, from a row for each mark.

    ``marks`` has ``subject_id, volunteer_id, x, y``. A volunteer counts once, at the mean of their
    marks. The position is the median over volunteers, and the scatter their median distance from
    it, so that a stray click moves neither. One volunteer gives no scatter.
    """
    places = marks.groupby(["subject_id", "volunteer_id"], observed=True)[["x", "y"]].mean()
    subjects = places.groupby(level="subject_id", observed=True)
    offsets = places - subjects.transform("median")
    distances = np.hypot(offsets["x"], offsets["y"]).groupby(level="subject_id", observed=True)
    table, n_markers = subjects.median().add_prefix("mark_"), subjects.size()
    return table.assign(mark_scatter=distances.median().where(n_markers > 1), n_markers=n_markers)


def marks_by_object(marks: pd.DataFrame, votes: pd.DataFrame) -> pd.DataFrame:
    """``mark_positions`` by object, from whichever of its subjects has most: ``mark_subject_id``.

    Two subjects of one object may be framed differently, so their marks are not mixed. ``votes``
    has ``subject_id, volunteer_id, object_id`` in order, and ``marks`` has ``x, y`` by its rows.
    """
    marks = marks.join(votes.drop_duplicates(["object_id", "volunteer_id"]), how="inner")
    if marks.empty:
        return pd.DataFrame()
    places = mark_positions(marks).sort_values("n_markers", ascending=False, kind="stable")
    places["mark_subject_id"] = places.index.to_series().convert_dtypes()
    objects = marks.groupby("subject_id", observed=True)["object_id"].first()
    places = places.set_axis(pd.Index(objects[places.index].to_numpy()))
    return places[~places.index.duplicated()]
