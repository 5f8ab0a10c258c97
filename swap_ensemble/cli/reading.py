"""The options of every command that reads classifications."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from swap_ensemble.config import Config

FilesArgument = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...",
        help="Classification exports, extracts, tables of votes, or a state file.",
    ),
]
GoldsOption = Annotated[
    Path | None,
    typer.Option("--golds", metavar="TABLE", help="subject_id, gold: 1 for a sim, 0 for a dud."),
]
HardSimsOption = Annotated[
    Path | None,
    typer.Option("--hard-sims", metavar="TABLE", help="subject_id of the sims that are hard."),
]
SubjectsOption = Annotated[
    Path | None,
    typer.Option("--subjects", metavar="EXPORT", help="A subject export: golds, ids and images."),
]
WorkflowsOption = Annotated[
    list[int] | None,
    typer.Option("--workflow", metavar="ID", help="A workflow to count. May be repeated."),
]
KeyOption = Annotated[
    list[Path] | None,
    typer.Option("--key", metavar="TABLE", help="The key of an uploaded list. May be repeated."),
]
SubjectColumnOption = Annotated[
    str | None, typer.Option("--subject-column", metavar="NAME", help="In a table of votes.")
]
VolunteerColumnOption = Annotated[
    str | None, typer.Option("--volunteer-column", metavar="NAME", help="In a table of votes.")
]
VoteColumnOption = Annotated[
    str | None, typer.Option("--vote-column", metavar="NAME", help="In a table of votes.")
]
TaskOption = Annotated[
    str | None, typer.Option("--task", metavar="KEY", help="The task, such as T0.")
]
YesOption = Annotated[
    list[str] | None,
    typer.Option("--yes", metavar="LABEL", help="An answer that means lens. May be repeated."),
]
NoOption = Annotated[
    list[str] | None,
    typer.Option("--no", metavar="LABEL", help="An answer that means no lens; others are skipped."),
]
MinVersionOption = Annotated[
    str | None, typer.Option("--min-version", metavar="N.N", help="The first workflow version.")
]
MaxVersionOption = Annotated[
    str | None, typer.Option("--max-version", metavar="N.N", help="The last workflow version.")
]
PriorsOption = Annotated[
    Path | None,
    typer.Option("--priors", metavar="RANKED", help="subject_id, prob, from `ensemble apply`."),
]
ScoresOption = Annotated[
    list[Path] | None,
    typer.Option("--scores", metavar="TABLE", help="Classifiers' raw scores. May be repeated."),
]
FeaturesOption = Annotated[
    Path | None,
    typer.Option("--features", metavar="TABLE", help="Numbers that describe each subject."),
]
GradesOption = Annotated[
    Path | None,
    typer.Option("--grades", metavar="TABLE", help="Experts' grades: letters, or 0 and 1."),
]
BudgetOption = Annotated[
    int | None,
    typer.Option("--budget", metavar="VOTES", min=1, help="Votes in all, golds included."),
]
BanOption = Annotated[
    list[str] | None,
    typer.Option(
        "--ban", metavar="VOLUNTEER", help="An id or login to leave out. May be repeated."
    ),
]


def reading_config(source: str | None, **votes: object) -> "Config | None":
    """``--config`` with the flags for ``[votes]`` laid over it; None if none of them was given."""
    from swap_ensemble.config import Config

    given = {name: value for name, value in votes.items() if value not in (None, [])}
    if source is None and not given:
        return None
    return Config.load(source).updated(votes=given)


def warn(notes: list[str]) -> None:
    for note in notes:
        typer.echo(f"Warning: {note}", err=True)
