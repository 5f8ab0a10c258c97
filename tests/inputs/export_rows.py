"""Small classification exports, written row by row."""

import csv
import io
import json
from pathlib import Path

COLUMNS = [
    *("classification_id", "user_name", "user_id", "user_ip", "workflow_id", "workflow_name"),
    *("workflow_version", "created_at", "gold_standard", "expert", "metadata", "annotations"),
    *("subject_data", "subject_ids"),
]
MISREAD = Path(__file__).with_name("misread")
MARK = [{"x": 10.5, "y": 20, "tool": 0, "frame": 0, "details": [], "tool_label": "Lens"}]
SIM, DUD = {"#feedback_1_type": "LENS"}, {"#feedback_1_type": "DUD"}


def row(number, user, subject, value, *, about=None, session=None, tasks=None, **fields):
    """One classification. ``value`` answers task T0, and ``about`` is the subject's metadata."""
    tasks = {"T0": value} if tasks is None else tasks
    annotations = [{"task": key, "task_label": "Any?", "value": v} for key, v in tasks.items()]
    return {
        "classification_id": number,
        "user_name": f"login{user}" if user else f"not-logged-in-{number:020x}",
        "user_id": user or "",
        "user_ip": f"{number:020x}",
        "workflow_id": 20,
        "workflow_name": "Find lenses",
        "workflow_version": "3.10",
        "created_at": f"2025-03-04 09:{number // 60 % 60:02}:{number % 60:02} UTC",
        "gold_standard": "",
        "expert": "",
        "metadata": json.dumps({"source": "api", "session": session or f"tab{user}"}),
        "annotations": json.dumps(annotations, separators=(",", ":")),
        "subject_data": json.dumps({subject: {"retired": None, **(about or {})}}),
        "subject_ids": subject,
    } | fields


def text(rows, columns=COLUMNS, **dialect):
    stream = io.StringIO()
    dialect.setdefault("lineterminator", "\n")
    writer = csv.DictWriter(stream, columns, extrasaction="ignore", **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return stream.getvalue()


def save(path, content):
    """Write rows, text or bytes."""
    content = text(content) if isinstance(content, list) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def campaign_rows():
    """Three volunteers, one of them anonymous, on a sim, a dud and two test subjects."""
    about = {501: SIM, 502: DUD, 503: {"#object_id": "-512345678901234567"}, 504: None}
    views = [(user, subject) for subject in about for user in (7, None, 9)]
    return [
        row(100 + n, user, subject, MARK * (subject % 2 + (n == 4)), about=about[subject])
        for n, (user, subject) in enumerate(views)
    ]


def votes(reading):
    table = reading.votes[["subject_id", "volunteer_id", "vote"]]
    return list(table.itertuples(index=False, name=None))


def skipped(reading):
    return dict(reading.ledger.skipped()[["line", "reason"]].to_numpy())
