"""``swap-ensemble grade``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from swap_ensemble.cli.apply import OutOption
from swap_ensemble.cli.common import ConfigOption, progress
from swap_ensemble.cli.reading import (
    SubjectColumnOption,
    TaskOption,
    VolunteerColumnOption,
    VoteColumnOption,
    WorkflowsOption,
    reading_config,
    warn,
)
from swap_ensemble.errors import InputError

if TYPE_CHECKING:
    from swap_ensemble.jobs.grade import Graded


def grade(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...",
            help="Classification exports, or tables of subject_id, volunteer_id, grade.",
        ),
    ],
    out: OutOption,
    graders: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write each grader's bias and skill.")
    ] = None,
    reference: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="subject_id, grade: trusted grades that set the scale."),
    ] = None,
    key: Annotated[
        list[Path] | None,
        typer.Option(
            "--key", metavar="TABLE", help="The list that was graded, or its key. May be repeated."
        ),
    ] = None,
    letter: Annotated[
        list[str] | None,
        typer.Option(metavar="A=LABEL", help="The grade that an answer means. May be repeated."),
    ] = None,
    unordered: Annotated[
        bool, typer.Option("--unordered", help="The answers have no order, even if letters.")
    ] = False,
    confidence: Annotated[
        float | None,
        typer.Option(min=0.5, max=1, help="Below this, ask for another look. [default: 0.8]"),
    ] = None,
    max_votes: Annotated[
        int | None, typer.Option(min=1, help="Ask for no more looks than this. [default: 10]")
    ] = None,
    config: ConfigOption = None,
    workflow: WorkflowsOption = None,
    task: TaskOption = None,
    subject_column: SubjectColumnOption = None,
    volunteer_column: VolunteerColumnOption = None,
    vote_column: VoteColumnOption = None,
) -> None:
    """Combine A/B/C/X votes into grades, allowing for each grader's bias and reliability."""
    from swap_ensemble.jobs.grade import grade as run

    with progress() as step:
        graded = run(
            files,
            out,
            reading_config(
                config,
                workflow=workflow,
                task=task,
                subject_column=subject_column,
                volunteer_column=volunteer_column,
                vote_column=vote_column,
            ),
            graders_out=graders,
            reference=reference,
            lists=key or (),
            letters=dict(map(_label_and_letter, letter or ())),
            unordered=unordered,
            confidence=confidence,
            max_votes=max_votes,
            progress=step,
        )
    warn(graded.ledger.notes)
    _report(graded)
    typer.echo(f"Wrote {out}.")


def _label_and_letter(option: str) -> tuple[str, str]:
    letter, _, label = (part.strip() for part in option.partition("="))
    if letter.upper() not in ("A", "B", "C", "X") or not label:
        raise InputError(f"--letter takes A, B, C or X, then = and an answer, not {option!r}.")
    return label, letter.upper()


def _report(graded: "Graded") -> None:
    subjects = graded.subjects
    typer.echo(
        f"{subjects['n_votes'].sum():,} votes by {len(graded.graders):,} graders on "
        f"{len(subjects):,} subjects, {subjects['in_reference'].sum():,} in the reference set."
    )
    for reason, count in (+graded.ledger.left_out).items():
        typer.echo(f"Left out: {count:,} {reason}")
    for reason, rows in graded.ledger.skipped().groupby("reason"):
        first = f"{rows['file'].iloc[0]}, line {rows['line'].iloc[0]}"
        typer.echo(f"Skipped: {len(rows):,} x {reason} (first at {first})")
    results = subjects["grade" if "grade" in subjects else "answer"].value_counts().sort_index()
    typer.echo(", ".join(f"{result}: {count:,}" for result, count in results.items()))
    typer.echo(f"{subjects['another_look'].sum():,} subjects need another look.")
