"""The funnel of a search in stages, in words. Each ``funnel`` is as ``ExpertStage`` gives it."""

from typing import Any

STEPS = {
    "waiting": "waiting",
    "seen_by_crowd": "seen by the crowd only",
    "candidates": "candidates",
    "being_graded": "being graded",
    "rejected": "rejected",
    "confirmed": "confirmed",
}
BUDGETS = {
    "votes": ("vote_budget", "votes"),
    "refinement_votes": ("refinement_budget", "refinement votes"),
    "looks": ("look_budget", "looks"),
}
"""By the key of what is spent: the key of its budget, and its name."""
ONLY_RANGES = ("expected_lenses_missed", "lenses_shown_by_1000_votes")
"""They rest on subjects that nobody has seen, so their middle values would mislead."""


def funnel_lines(funnel: dict[str, Any]) -> list[str]:
    steps = ", ".join(f"{funnel[key]:,} {label}" for key, label in STEPS.items())
    spent = [
        f"{funnel[key]:,}" + (f" of {funnel[budget]:,}" if funnel[budget] else "") + f" {name}"
        for key, (budget, name) in BUDGETS.items()
        if key != "refinement_votes" or funnel[key] or funnel[budget]
    ]
    lines = [f"Spent: {', '.join(spent)}.", *estimate_lines(funnel)]
    return [f"Funnel: {steps}.", *(f"  {line}" for line in lines)]


def estimate_lines(funnel: dict[str, Any]) -> list[str]:
    """A sentence for each estimate that means something yet."""
    sentences = {
        "expected_lenses_confirmed": ("True lenses among the confirmed", funnel["confirmed"]),
        "expected_lenses_missed": ("Lenses among all the others", True),
        "lenses_confirmed_by_100_looks": ("Lenses that another 100 looks would confirm", True),
        "lenses_shown_by_1000_votes": (
            "New lenses that another 1,000 votes would show the crowd",
            funnel["waiting"] and funnel["votes"],
        ),
    }
    return [
        f"{words}: {_ranged(key, *funnel[key])}."
        for key, (words, applies) in sentences.items()
        if applies and funnel[key]
    ]


def _ranged(key: str, low: float, best: float, high: float) -> str:
    ends = f"{low:,.0f} to {high:,.0f}"
    if key in ONLY_RANGES:
        return f"{ends} (90% range)"
    return f"about {best:,.{int(abs(best) < 10)}f} (90% range {ends})"
