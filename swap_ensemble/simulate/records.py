"""Simulated votes and subjects as Zooniverse records them: exports, and Caesar's objects.

The workflow has one marker task, as in Space Warps: any mark means lens.
"""

import hashlib
import json
from collections.abc import Iterator
from functools import cache
from typing import Any, TextIO

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from swap_ensemble.simulate.sky import Sky

PROJECT_ID, WORKFLOW_ID, WORKFLOW_VERSION = 10, 20, "3.10"
TEST_SET_ID, TRAINING_SET_ID = 30, 31
EXPERTS_WORKFLOW_ID, REFINEMENT_WORKFLOW_ID, FIRST_EXPERT_ID = 21, 22, 9_000_000
TASK = "T0"
FIRST_CLASSIFICATION_ID = 600_000_000
LAUNCH = np.datetime64("2025-03-01T00:00:00")
MARK = {"x": 200.0, "y": 200.0, "tool": 0, "frame": 0, "details": []}
DUD = {"#feedback_1_id": "dud", "#feedback_1_type": "DUD"}
SIM = {
    "#feedback_1_id": "sim",
    "#feedback_1_type": "LENS",
    "#feedback_1_x": "200",
    "#feedback_1_y": "200",
    "#feedback_1_tolerance": "50",
}
HARD = {"!Training Subjects": "SIM_hard"}

EXPORT_HEADER = (
    "classification_id,user_name,user_id,user_ip,workflow_id,workflow_name,workflow_version,"
    "created_at,gold_standard,expert,metadata,annotations,subject_data,subject_ids\n"
)


def subject_metadata(sky: Sky, subject_ids: ArrayLike) -> dict[int, dict[str, str]]:
    """The metadata of each subject: a galaxy's catalogue id, or a gold's truth."""
    wanted = pd.Index(subject_ids).unique()
    galaxies = sky.galaxies["object_id"][wanted.intersection(sky.galaxies.index)]
    metadata = {key: {"#object_id": str(value)} for key, value in galaxies.items()}
    for key, gold, hard in sky.golds.loc[
        sky.golds.index.isin(wanted), ["gold", "hard"]
    ].itertuples():
        metadata[key] = (SIM if gold else DUD) | (HARD if hard else {})
    return {key: {"#image_name_1": f"{key}.png", **value} for key, value in metadata.items()}


def classifications(sky: Sky, votes: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Each vote as the object that Caesar posts. ``votes`` is as in ``Run``."""
    subjects = subject_metadata(sky, votes["subject_id"])
    for number, subject, volunteer, vote, session, time in _rows(votes):
        yield {
            "id": number,
            "project_id": PROJECT_ID,
            "workflow_id": WORKFLOW_ID,
            "workflow_version": WORKFLOW_VERSION,
            "subject_id": subject,
            "user_id": volunteer if volunteer > 0 else None,
            "annotations": {TASK: [{"task": TASK, "value": [dict(MARK)] * vote}]},
            "metadata": _browser_metadata(_token(session), time),
            "subject": {"id": subject, "metadata": subjects[subject]},
            "created_at": f"{time}.000Z",
            "updated_at": f"{time}.000Z",
        }


def write_classification_export(stream: TextIO, sky: Sky, votes: pd.DataFrame) -> None:
    """Write ``votes``, as in ``Run``, in the layout of a classification export.

    The JSON fields are quoted once and filled in per row, which is ten times faster than ``csv``.
    """
    subjects = {
        key: _json_field({key: {"retired": None, **value}})
        for key, value in subject_metadata(sky, votes["subject_id"]).items()
    }
    question = {"task": TASK, "task_label": "Mark any lensed features."}
    answers = [
        _json_field([question | {"value": [MARK | {"tool_label": "Lens"}] * vote}])
        for vote in (0, 1)
    ]
    head, middle, between, tail = _json_field(_browser_metadata("@", "@")).split("@")
    token = cache(_token)
    stream.write(EXPORT_HEADER)
    for number, subject, volunteer, vote, session, time in _rows(votes):
        address = token(f"address {volunteer}")[:20]
        user = f"volunteer{volunteer},{volunteer}" if volunteer > 0 else f"not-logged-in-{address},"
        stream.write(
            f"{number},{user},{address},{WORKFLOW_ID},Find lenses (simulated),{WORKFLOW_VERSION},"
            f"{time[:10]} {time[11:]} UTC,,,{head}{token(session)}{middle}{time}{between}{time}"
            f"{tail},{answers[vote]},{subjects[subject]},{subject}\n"
        )


def append_expert_classifications(
    stream: TextIO, sky: Sky, looks: pd.DataFrame, votes: pd.DataFrame
) -> None:
    """Add the graders' workflows to the export of ``votes``, with ids and times after theirs."""
    subjects = subject_metadata(sky, looks["subject_id"])
    first = FIRST_CLASSIFICATION_ID + votes.index.max() + 1
    time = str(LAUNCH + np.timedelta64(int(votes["seconds"].max()), "s"))
    rows = looks[["subject_id", "volunteer_id", "grade", "refinement"]].itertuples(index=False)
    for number, (subject, person, grade, refinement) in enumerate(rows, first):
        name, account, workflow = (
            (f"volunteer{person}", person, REFINEMENT_WORKFLOW_ID)
            if refinement
            else (f"expert{person}", FIRST_EXPERT_ID + person, EXPERTS_WORKFLOW_ID)
        )
        token = _token(name)
        fields = (
            _browser_metadata(token, time),
            [{"task": TASK, "task_label": "Grade this candidate.", "value": grade}],
            {subject: {"retired": None, **subjects[subject]}},
        )
        stream.write(
            f"{number},{name},{account},{token[:20]},"
            f"{workflow},Grade lenses (simulated),{WORKFLOW_VERSION},"
            f"{time[:10]} {time[11:]} UTC,,,{','.join(map(_json_field, fields))},{subject}\n"
        )


def subject_export(sky: Sky, votes: pd.DataFrame) -> pd.DataFrame:
    """The subject export of everything in ``votes``. There are no images to locate."""
    counts = votes["subject_id"].value_counts().sort_index()
    metadata = subject_metadata(sky, counts.index)
    uploaded = f"{LAUNCH} UTC".replace("T", " ", 1)
    columns = {
        "subject_id": counts.index,
        "project_id": PROJECT_ID,
        "workflow_id": WORKFLOW_ID,
        "subject_set_id": np.where(
            counts.index.isin(sky.golds.index), TRAINING_SET_ID, TEST_SET_ID
        ),
        "metadata": [json.dumps(metadata[key], separators=(",", ":")) for key in counts.index],
        "locations": "{}",
        "classifications_count": counts.to_numpy(),
        "retired_at": None,
        "retirement_reason": None,
        "created_at": uploaded,
        "updated_at": uploaded,
    }
    return pd.DataFrame(columns)


def _rows(votes: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    """Classification id, subject, volunteer, vote, session and ISO time."""
    for start in range(0, len(votes), 100_000):
        part = votes.iloc[start : start + 100_000]
        times = np.datetime_as_string(LAUNCH + part["seconds"].to_numpy().astype("timedelta64[s]"))
        names = ("subject_id", "volunteer_id", "vote", "session")
        columns = (part.index + FIRST_CLASSIFICATION_ID, *(part[name] for name in names), times)
        yield from zip(*(column.tolist() for column in columns), strict=True)


def _browser_metadata(session: str, time: str) -> dict[str, Any]:
    size = {"clientWidth": 500, "clientHeight": 500, "naturalWidth": 400, "naturalHeight": 400}
    return {
        "source": "api",
        "session": session,
        "started_at": f"{time}.000Z",
        "finished_at": f"{time}.000Z",
        "viewport": {"width": 1920, "height": 945},
        "user_agent": "Mozilla/5.0 (X11; Linux x86_64; simulated volunteer)",
        "user_language": "en",
        "utc_offset": "0",
        "live_project": True,
        "workflow_version": WORKFLOW_VERSION,
        "user_group_ids": [],
        "subject_dimensions": [size] * 3,
        "subject_selection_state": {
            "retired": False,
            "already_seen": False,
            "selection_state": "normal",
            "finished_workflow": False,
            "user_has_finished_workflow": False,
        },
    }


def _token(key: object) -> str:
    return hashlib.sha256(str(key).encode()).hexdigest()


def _json_field(value: object) -> str:
    """``value`` as JSON in a quoted CSV field."""
    return '"' + json.dumps(value, separators=(",", ":")).replace('"', '""') + '"'
