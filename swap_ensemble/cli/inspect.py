"""``swap-ensemble inspect``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from swap_ensemble.cli import reading
from swap_ensemble.cli.common import ConfigOption, print_table, progress

if TYPE_CHECKING:
    from swap_ensemble.jobs.inspect import Contents


def inspect(
    files: Annotated[
        list[Path], typer.Argument(metavar="EXPORT...", help="Exports, extracts or vote tables.")
    ],
    config: ConfigOption = None,
    key: reading.KeyOption = None,
    subject_column: reading.SubjectColumnOption = None,
    volunteer_column: reading.VolunteerColumnOption = None,
    vote_column: reading.VoteColumnOption = None,
) -> None:
    """Show the workflows, tasks, answers and golds in an export."""
    from swap_ensemble.config import Config
    from swap_ensemble.inputs.answers import plain_label, version_key
    from swap_ensemble.jobs import inspect as job

    columns = {"subject_column": subject_column, "volunteer_column": volunteer_column}
    settings = reading.reading_config(config, vote_column=vote_column, **columns) or Config()
    with progress() as step:
        found = job.inspect(files, settings, step, key or ())
    if found.counts:
        typer.echo(", ".join(f"{count:,} {name}" for name, count in found.counts.items()))
    for reason, rows in found.ledger.skipped().groupby("reason"):
        file, line, _ = rows.iloc[0]
        typer.echo(f"Broken rows: {len(rows):,} x {reason} (first at {file}, line {line})")
    for workflow in found.workflows.values():
        versions = plain_label(", ".join(sorted(workflow.versions, key=version_key)))
        typer.echo(f"\nWorkflow {plain_label(workflow.id)}: {workflow}, versions {versions}")
        prefix = f"--workflow {workflow.number} " if len(found.workflows) > 1 else ""
        print_table(
            ("Task", "Kind", "Answers", "To score it"),
            (
                (plain_label(key), task.kind, "\n".join(task.tally()), prefix + task.flags())
                for key, task in workflow.tasks.items()
            ),
        )
    if len(found.subjects):
        _print_subjects(found, settings.golds.key)
    reading.warn(found.ledger.notes)


def _print_subjects(found: "Contents", key: str) -> None:
    subjects, gold = found.subjects, found.subjects["gold"]
    typer.echo(
        f"\nGolds under {key}: {(gold == 1).sum():,} sims ({subjects['hard'].sum():,} hard) and "
        f"{(gold == 0).sum():,} duds, among {len(subjects):,} subjects. "
        f"{subjects['object_id'].count():,} have an object id."
    )
    if found.metadata_keys and not (gold.count() and subjects["object_id"].count()):
        typer.echo("If other metadata holds them, set its key under [golds] in a config:")
        rows = ((repr(key), ", ".join(values)) for key, values in found.metadata_keys.items())
        print_table(("Key", "Some values"), rows)
