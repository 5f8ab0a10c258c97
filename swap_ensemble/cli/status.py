"""``swap-ensemble status``."""

import json
import time
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import typer

from swap_ensemble.cli.common import print_table
from swap_ensemble.cli.serve import StateOption


def status(
    state: StateOption,
    as_json: Annotated[bool, typer.Option("--json", help="Print everything, as JSON.")] = False,
) -> None:
    """Show how a live campaign stands, and what is waiting to be sent."""
    from swap_ensemble.live.store.file import Store
    from swap_ensemble.live.store.status import read_status, unsent, warnings

    with Store(state) as store:
        facts = read_status(store, now=time.time())
    if as_json:
        typer.echo(json.dumps(facts, indent=2))
        return
    for name, value in _headlines(facts):
        typer.echo(f"{name:<12}{value}")
    for warning in warnings(facts):
        typer.echo(f"Warning: {warning}")
    if actions := unsent(facts):
        typer.echo(
            "\nTo send:" if facts["writing"] else "\nWith zooniverse.write = true, it would:"
        )
        typer.echo("\n".join(f"  {action}" for action in actions))
    review = facts["review"] or {}
    aside = [{"messages": n, "reason": reason} for reason, n in facts["set_aside"].items()]
    _table("Oldest open decisions", facts["waiting"], "subject_id action reason classification_id")
    _table("Set aside", aside[:20], "messages reason")
    _table("Top candidates", review.get("top", [])[:5], "subject_id score n_votes n_yes")
    _table("Flagged volunteers", review.get("flagged", [])[:10], "volunteer_id flag n_votes n_yes")


def _headlines(facts: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield (
        "Workflow",
        f"{facts['workflow']}; the service is {'up' if facts['running'] else 'stopped'}",
    )
    yield "Votes", f"{facts['votes']:,} stored, {facts['votes_by_hour'][-1]:,} in the last hour"
    confirmed = sum(states["confirmed"] for states in facts["decisions"].values())
    yield "Decisions", f"{facts['backlog']:,} open, {confirmed:,} confirmed"
    if not (review := facts["review"]):
        return
    if review["budget"]:
        yield "Budget", f"{review['spent']:,} of {review['budget']:,} spent"
    subjects = "{queue:,} queued, {subjects_retired:,} retired, {subjects_waiting:,} waiting"
    yield "Subjects", subjects.format(**review)
    yield "Volunteers", "{volunteers:,}, of whom {n_flagged:,} flagged".format(**review)
    expected = ", ".join(
        f"{review[f'expected_lenses_{fate}']:,.1f} {fate}" for fate in ("found", "lost", "unseen")
    )
    yield "Lenses", f"expected: {expected} (as of {time.time() - review['at']:,.0f} s ago)"


def _table(title: str, records: list[dict[str, Any]], columns: str) -> None:
    if records:
        typer.echo(f"\n{title}")
        cells = ([record[name] for name in columns.split()] for record in records)
        rows = (
            [f"{cell:.4g}" if isinstance(cell, float) else cell for cell in row] for row in cells
        )
        print_table(columns.split(), rows)
