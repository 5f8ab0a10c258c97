"""The read-only page."""

import time
from typing import Any

from swap_ensemble.live.service import Service
from swap_ensemble.live.store import subjects
from swap_ensemble.live.store.status import unsent, warnings


def render_dashboard(service: Service, wanted: str = "") -> str:
    """The campaign as it stands, with the history of the subject or object id ``wanted``."""
    from swap_ensemble.report.page import render_page

    status = service.status()
    top = status["review"]["top"] if status["review"] else []
    return render_page(
        "dashboard.html",
        status=status,
        review=status["review"],
        age=time.time() - status["review"]["at"] if status["review"] else 0,
        warnings=warnings(status),
        unsent=unsent(status),
        known=subjects.find(service.store, [row["subject_id"] for row in top]),
        wanted=wanted,
        story=_story(service, wanted) if wanted else None,
    )


def _story(service: Service, wanted: str) -> dict[str, Any] | None:
    store = service.store
    subject_id = store.value("SELECT id FROM subjects WHERE id = ?", wanted) or store.value(
        "SELECT id FROM subjects WHERE object_id = ?", wanted
    )
    if subject_id is None:
        return None
    with service.scorer.lock:
        service.scorer.refresh()
        votes = service.scorer.campaign.history([subject_id])
    return {
        "subject": subjects.find(store, [subject_id])[subject_id],
        "votes": votes.to_dict("records"),
        "decisions": store.rows(
            "SELECT action, reason, classification_id, state FROM decisions "
            "WHERE subject_id = ? ORDER BY id",
            subject_id,
        ),
    }
