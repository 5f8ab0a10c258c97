"""The funnel of a two-stage search, in words."""

from typing import Any


def funnel_lines(funnel: dict[str, Any]) -> list[str]:
    """``funnel`` is as ``ExpertStage`` gives it."""
    votes, looks = (
        f"{funnel[f'{name}s']:,}"
        + (f" of {budget:,}" if (budget := funnel[f"{name}_budget"]) else "")
        for name in ("vote", "look")
    )
    templates = (
        "Funnel: {waiting:,} waiting, {seen_by_crowd:,} seen by the crowd only, "
        "{candidates:,} candidates, {being_graded:,} being graded, {rejected:,} rejected, "
        "{confirmed:,} confirmed.",
        f"  Spent: {votes} votes, and {looks} looks.",
        "  Another 100 looks would confirm about {lenses_confirmed_by_100_looks:.1f} lenses."
        + " Another 1,000 votes would show the crowd about {lenses_shown_by_1000_votes:.1f}."
        * bool(funnel["waiting"]),
    )
    return [template.format(**funnel) for template in templates]
