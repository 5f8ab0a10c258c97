"""Simulated classification exports of any length, for the benchmarks of speed."""

import hashlib
import json
from pathlib import Path

from measure import apart

HEADER = (
    "classification_id,user_name,user_id,user_ip,workflow_id,workflow_name,workflow_version,"
    "created_at,gold_standard,expert,metadata,annotations,subject_data,subject_ids\n"
)
TIME = "2025-03-01T00:00:00.000Z"
GOLDS = 2_000


def export(folder: Path, rows: int, task: str = "marker") -> Path:
    """The export of this many rows, made unless it is there already."""
    path = folder / f"{task}-{rows}.csv"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        apart(write_export, path, rows, task)
    return path


def write_export(path: Path, rows: int, task: str) -> None:
    """Rows of about 1.3 KB, with Q1's votes per subject and per volunteer.

    Each subject has an object id, a tenth of the volunteers are anonymous, each mark has its
    own position, and one row in a thousand is unanswered, so that its line must be found.
    """
    import numpy as np

    rng = np.random.default_rng(1000)
    effort = rng.lognormal(0, 1.5, max(rows // 800, 20))
    volunteers = rng.choice(effort.size, rows, p=effort / effort.sum())
    on_gold = rng.random(rows) < 0.1
    subjects = np.where(
        on_gold, rng.integers(0, GOLDS, rows), GOLDS + rng.integers(0, rows // 7, rows)
    )
    is_lens = np.where(on_gold, subjects % 2, subjects % 200 == 0)
    votes = rng.random(rows) < np.where(is_lens, 0.8, 0.06)
    metadata = _quoted(_browser_metadata())
    annotation = _quoted([{"task": "T0", "task_label": "Mark any lensed features.", "value": "@"}])
    mark = _quoted(
        [{"x": "X", "y": "Y", "tool": 0, "frame": 0, "details": [], "tool_label": "Lens"}]
    )
    mark = mark[1:-1].replace('""X""', "%.3f").replace('""Y""', "%.3f")
    images = {f"#image_name_{band}": f"@_{band}.png" for band in (1, 2)}
    kinds = [
        {"#feedback_1_type": "DUD"},
        {"#feedback_1_type": "LENS"},
        {"#object_id": "-51234567890@"},
    ]
    data = [_quoted({"@": {"retired": None, **images, **kind}}) for kind in kinds]
    partial = path.with_suffix(".partial")
    with partial.open("w", encoding="utf-8") as file:
        file.write(HEADER)
        for row, (volunteer, subject, vote) in enumerate(
            zip(volunteers, subjects, votes, strict=True)
        ):
            session = hashlib.sha256(b"%d %d" % (volunteer, row // 20_000)).hexdigest()
            user = f"volunteer{volunteer},{volunteer}" if volunteer % 10 else "not-logged-in-0,"
            value = mark % (row % 397 + row / rows, row % 389) if vote else "[]"
            value = value if task == "marker" else ('""No""', '""Yes""')[int(vote)]
            answer = annotation.replace('""@""', value if row % 1000 else "null")
            name = str(10_000_000 + subject)
            file.write(
                f"{600_000_000 + row},{user},{session[:20]},20,Find lenses,3.10,"
                f"2025-03-01 00:00:00 UTC,,,{metadata.replace('@', session)},{answer},"
                f"{data[subject % 2 if subject < GOLDS else 2].replace('@', name)},{name}\n"
            )
    partial.rename(path)


def _browser_metadata() -> dict[str, object]:
    size = {"clientWidth": 400, "clientHeight": 400, "naturalWidth": 400, "naturalHeight": 400}
    state = {"retired": False, "selected_at": TIME, "already_seen": False}
    return {
        "source": "api",
        "session": "@",
        "viewport": {"width": 1920, "height": 945},
        "started_at": TIME,
        "finished_at": TIME,
        "user_agent": "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko)",
        "utc_offset": "0",
        "live_project": True,
        "user_language": "en",
        "user_group_ids": [],
        "interventions": {"opt_in": False, "messageShown": False},
        "subject_dimensions": [size] * 3,
        "subject_selection_state": state
        | {"selection_state": "normal", "finished_workflow": False},
    }


def _quoted(value: object) -> str:
    return '"' + json.dumps(value, separators=(",", ":")).replace('"', '""') + '"'
