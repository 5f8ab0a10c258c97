"""``swap-ensemble score``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from swap_ensemble.cli import reading
from swap_ensemble.cli.common import ConfigOption, painters, progress
from swap_ensemble.report.funnel import funnel_lines
from swap_ensemble.report.wording import counted, percent, score_meaning

_REASONS_SHOWN = 8


def score(
    files: reading.FilesArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    config: ConfigOption = None,
    golds: reading.GoldsOption = None,
    hard_sims: reading.HardSimsOption = None,
    subjects: reading.SubjectsOption = None,
    key: reading.KeyOption = None,
    workflow: reading.WorkflowsOption = None,
    task: reading.TaskOption = None,
    yes: reading.YesOption = None,
    no: reading.NoOption = None,
    min_version: reading.MinVersionOption = None,
    max_version: reading.MaxVersionOption = None,
    subject_column: reading.SubjectColumnOption = None,
    volunteer_column: reading.VolunteerColumnOption = None,
    vote_column: reading.VoteColumnOption = None,
    priors: reading.PriorsOption = None,
    scores: reading.ScoresOption = None,
    features: reading.FeaturesOption = None,
    grades: reading.GradesOption = None,
    budget: reading.BudgetOption = None,
    ban: reading.BanOption = None,
    skills: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="An earlier campaign's volunteers.csv, to start from."),
    ] = None,
    experts_workflow: Annotated[
        int | None,
        typer.Option(metavar="ID", help="The workflow in which experts grade A, B, C or X."),
    ] = None,
    expert_votes: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="The experts' own export or table. May be repeated."),
    ] = None,
    looks: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Experts' looks in all. Lists the next ones."),
    ] = None,
    refinement_workflow: Annotated[
        int | None,
        typer.Option(metavar="ID", help="The workflow in which volunteers grade A, B, C or X."),
    ] = None,
    refinement_votes: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Their own export or table. May be repeated."),
    ] = None,
    refinement_budget: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Refinement votes in all. Lists the next ones."),
    ] = None,
    report: Annotated[bool, typer.Option("--report", help="Also write report.html.")] = False,
    image: Annotated[
        str | None,
        typer.Option(metavar="PATTERN", help="The report's pictures: 'cutouts/{subject_id}.png'."),
    ] = None,
    names: Annotated[
        bool, typer.Option("--names", help="Show login names in the table and the report.")
    ] = False,
) -> None:
    """Score subjects and volunteers from their votes."""
    settings = reading.reading_config(
        config,
        workflow=workflow,
        task=task,
        yes=yes,
        no=no,
        min_version=min_version,
        max_version=max_version,
        subject_column=subject_column,
        volunteer_column=volunteer_column,
        vote_column=vote_column,
    )
    from swap_ensemble.jobs import score as job
    from swap_ensemble.jobs.experts import Grading

    experts, refiners = (
        Grading(*options) if any(options) else None
        for options in (
            (expert_votes or [], experts_workflow, looks),
            (refinement_votes or [], refinement_workflow, refinement_budget),
        )
    )
    with painters(2 * report), progress() as step:
        summary = job.score(
            files,
            out,
            settings,
            golds=golds,
            hard_sims=hard_sims,
            subjects=subjects,
            keys=key or (),
            priors=priors,
            scores=scores or (),
            features=features,
            grades=grades,
            budget=budget,
            banned=ban or (),
            skills=skills,
            experts=experts,
            refiners=refiners,
            report=report,
            names=names,
            image=image,
            progress=step,
        )
    _print(summary)
    reading.warn(summary["warnings"])
    extras = ", report.html" * report + ", model.json" * summary.get("model", False)
    if funnel := summary.get("funnel"):
        typer.echo("\n".join(funnel_lines(funnel)))
        extras += ", grades.csv" * bool(funnel["looks"]) + ", next-looks.csv"
        refines = refiners or funnel["refinement_votes"] or funnel["refinement_budget"]
        extras += ", next-refinement.csv, refiners.csv" * bool(refines)
    typer.echo(f"Wrote subjects.csv, volunteers.csv{extras} and more in {out}")


def _print(summary: dict[str, Any]) -> None:
    typer.echo(
        "Read {rows_read:,} rows and counted {votes:,} votes, by {volunteers:,} volunteers "
        "on {subjects_voted:,} subjects.".format(**summary)
    )
    if pooled := summary["objects_pooled"]:
        typer.echo(
            f"  Of these, {pooled:,} stand for all the subjects that show one object, on which a "
            "volunteer has one vote."
        )
    for reason, count in summary["left_out"].items():
        typer.echo(f"  Left out {count:,}: {reason}")
    for reason, count in list(summary["skipped"].items())[:_REASONS_SHOWN]:
        typer.echo(f"  Skipped {count:,}: {reason}")
    if summary["rows_skipped"]:
        typer.echo(f"  skipped.csv has the line of each of these {summary['rows_skipped']:,}.")
    typer.echo("Golds: {sims:,} sims ({hard_sims:,} hard) and {duds:,} duds.".format(**summary))
    for kind in ("sims", "duds"):
        if n_votes := summary[f"votes_on_{kind}"]:
            share = percent(summary[f"yes_on_{kind}"] / n_votes)
            typer.echo(f"  Of the {counted(n_votes, 'vote')} on {kind}, {share} said yes.")
    typer.echo(f"Weighing: {summary['weighing']}")
    typer.echo(score_meaning(summary))
