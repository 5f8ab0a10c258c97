"""The read-only pages: the campaign as it stands, and one subject."""

import math
import secrets
import time
from typing import Any

import pandas as pd

from swap_ensemble.campaign.explanation import last_step, retirement
from swap_ensemble.config import Config
from swap_ensemble.live.diagnosis import diagnosed
from swap_ensemble.live.service import Service
from swap_ensemble.live.store import subjects
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.log import read_looks
from swap_ensemble.live.store.status import unsent
from swap_ensemble.live.store.workflows import followed
from swap_ensemble.report.funnel import BUDGETS, STEPS, estimate_lines
from swap_ensemble.report.page import render_page
from swap_ensemble.report.wording import ban_advice, command

MOST_VOTES = 200  # on a subject's page; a gold can have tens of thousands


def render_dashboard(service: Service) -> str:
    status = _status(service)
    review = status["review"] or {}
    return _render(
        "dashboard.html",
        service,
        status,
        unsent=unsent(status),
        known=subjects.find(service.store, [row["subject_id"] for row in review.get("top", [])]),
        bans=ban_advice(review.get("flagged", []), service.store.path),
        **(_funnel(review["funnel"]) if review.get("funnel") else {}),
    )


def render_subject(service: Service, wanted: str) -> str:
    """The page of the subject with this id or object id."""
    story = _story(service, wanted)
    return _render("subject.html", service, _status(service), wanted=wanted, story=story)


def _funnel(funnel: dict[str, Any]) -> dict[str, Any]:
    """The steps run from a million subjects to a few, so a bar's length is a logarithm."""
    longest = math.log1p(max(1, *(funnel[key] for key in STEPS)))
    steps = [
        (label, funnel[key], math.log1p(funnel[key]) / longest) for key, label in STEPS.items()
    ]
    return {"steps": steps, "budgets": BUDGETS, "estimates": estimate_lines(funnel)}


def _status(service: Service) -> dict[str, Any]:
    """As `status` has it, but from this process, which a full disk keeps from noting anything."""
    at_first_hand = {"running": True, "heard_at": time.time(), **service.metrics.heartbeat()}
    return diagnosed(service.status() | at_first_hand)


def _render(template: str, service: Service, status: dict[str, Any], **context: Any) -> str:
    status_command, nonce = command("status", service.store.path), secrets.token_urlsafe()
    return render_page(
        template, status=status, status_command=status_command, nonce=nonce, **context
    )


def _story(service: Service, wanted: str) -> dict[str, Any] | None:
    store = service.store
    subject_id = store.value("SELECT id FROM subjects WHERE id = ?", wanted) or store.value(
        "SELECT id FROM subjects WHERE object_id = ? ORDER BY gold NOTNULL, id", wanted
    )
    if subject_id is None:
        return None
    row, votes, shown_as = service.scorer.story(subject_id)
    flagged = store.note("review", {}).get("flagged", [])
    return {
        "subject": subjects.find(store, [subject_id])[subject_id],
        "row": row,
        "standing": _standing(row, service.config),
        "last_step": last_step(row, votes) if row else "",
        "votes": votes.tail(MOST_VOTES).to_dict("records"),
        "looks": _looks(store, shown_as),
        "flags": {each["volunteer_id"]: each["flag"] for each in flagged},
        "decisions": store.rows(
            "SELECT action, reason, classification_id, state FROM decisions "
            "WHERE subject_id = ? ORDER BY id",
            subject_id,
        ),
    }


def _looks(store: Store, subject_ids: set[int]) -> list[tuple[str, str | None, str]]:
    """Who graded these subjects, in which role, and how."""
    workflows = followed(store)
    looks = (each for each in read_looks(store) if each.subject_id in subject_ids)
    return [(each.volunteer_id, workflows.role(each.workflow_id), each.grade) for each in looks]


def _standing(row: dict[str, Any] | None, config: Config) -> str:
    if row is None:
        return "It has no prior and no counted vote yet."
    if pd.notna(row["gold"]) or pd.notna(row["retired_as"]):
        return retirement(row, config)
    return "In the queue." if row["queued"] else "Not retired, and not in the queue at present."
