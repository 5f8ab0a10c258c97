"""``swap-ensemble status``."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from swap_ensemble.cli.common import print_table
from swap_ensemble.cli.serve import StateOption
from swap_ensemble.report import wording
from swap_ensemble.report.funnel import funnel_lines


def status(
    state: StateOption,
    as_json: Annotated[bool, typer.Option("--json", help="Print everything, as JSON.")] = False,
) -> None:
    """Show how a live campaign stands, and what is waiting to be sent."""
    from swap_ensemble.jobs import status as job
    from swap_ensemble.live.store.status import unsent

    facts = job.status(state)
    if as_json:
        typer.echo(json.dumps(facts, indent=2))
        return
    verdict = facts["verdict"]
    typer.echo(f"{verdict['headline']} {verdict['votes']}".rstrip())
    for problem in verdict["problems"]:
        typer.echo(f"  - {wording.printable(' '.join([problem['what'], problem['remedy']]))}")
    typer.echo()
    for name, value in _headlines(facts):
        typer.echo(f"{name:<12}{value}")
    review = facts["review"] or {}
    if funnel := review.get("funnel"):
        typer.echo("\n".join(["", *funnel_lines(funnel)]))
    if actions := unsent(facts):
        typer.echo(
            "\nTo send:" if facts["writing"] else "\nWith zooniverse.write = true, it would:"
        )
        typer.echo("\n".join(f"  {action}" for action in actions))
    aside = [{"messages": n, "reason": reason} for reason, n in facts["set_aside"].items()]
    _table("Oldest open decisions", facts["waiting"], "subject_id action reason classification_id")
    _table("Set aside", aside[:20], "messages reason")
    top = [
        each | {"score": "graded"} if each.get("retired_as") == "graded" else each
        for each in review.get("top", [])[:5]
    ]
    _table("Top candidates", top, "subject_id score n_votes n_yes")
    _flagged(review.get("flagged", [])[:10], state)


def _headlines(facts: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield (
        "Workflow",
        f"{facts['workflows_named']}; the service is {'up' if facts['running'] else 'stopped'}",
    )
    yield "Votes", f"{facts['votes']:,} stored, {facts['votes_by_hour'][-1]:,} in the last hour"
    confirmed = sum(states["confirmed"] for states in facts["decisions"].values())
    yield "Decisions", f"{facts['backlog']:,} open, {confirmed:,} confirmed"
    if not (review := facts["review"]):
        return
    if review["budget"]:
        yield "Budget", f"{review['spent']:,} of {review['budget']:,} spent"
    subjects = "{queue:,} queued, {subjects_retired:,} retired, {subjects_waiting:,} waiting"
    if by_hand := (facts["platform"] or {}).get("by_hand"):
        subjects += f"; {by_hand:,} removed by hand"
    yield "Subjects", subjects.format(**review)
    if queues := review.get("to_grade"):
        yield "To grade", ", ".join(f"{n:,} in workflow {each}" for each, n in queues.items())
    invited = f" and {facts['invited']:,} assigned to refinement" * bool(facts["invited"])
    yield "Volunteers", "{volunteers:,}, of whom {n_flagged:,} flagged".format(**review) + invited
    if not review.get("funnel"):  # The funnel's estimates draw on the graders too.
        kind, figures = wording.expected(review)
        yield "Expected", f"{kind}: {', '.join(f'{n} {fate}' for fate, n in figures.items())}"
    yield "Scored at", wording.moment(review["at"])


def _flagged(volunteers: list[dict[str, Any]], state: Path) -> None:
    explained = [{**each, "who": wording.flag_meaning(each["flag"])} for each in volunteers]
    _table("Flagged volunteers", explained, "volunteer_id n_votes n_yes flag who")
    for advice, command in wording.ban_advice(volunteers, state):
        typer.echo(f"{advice}\n  {command}")


def _table(title: str, records: list[dict[str, Any]], columns: str) -> None:
    if records:
        typer.echo(f"\n{title}")
        cells = ([record[name] for name in columns.split()] for record in records)
        rows = (
            [f"{c:.4g}" if isinstance(c, float) else wording.printable(c) for c in row]
            for row in cells
        )
        print_table(columns.split(), rows)
