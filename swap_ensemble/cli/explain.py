"""``swap-ensemble explain``."""

from typing import Annotated

import typer

from swap_ensemble.cli import reading
from swap_ensemble.cli.common import ConfigOption, print_table, progress
from swap_ensemble.report.wording import flag_meaning, score_meaning


def explain(
    subject: Annotated[str, typer.Argument(help="A subject id, or a catalogue object id.")],
    files: reading.FilesArgument,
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
) -> None:
    """Show a subject's prior, each vote's weight, and what retired it."""
    from swap_ensemble.campaign.explanation import last_step
    from swap_ensemble.jobs import explain as job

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
    sources = {"golds": golds, "hard_sims": hard_sims, "subjects": subjects, "keys": key or ()}
    sources |= {"priors": priors, "scores": scores or (), "features": features, "grades": grades}
    with progress() as step:
        found = job.explain(
            subject, files, settings, budget=budget, banned=ban or (), progress=step, **sources
        )
    typer.echo(
        "Subject {subject_id}: prior {prior:.3g}, evidence {evidence:+.2f}, score {score:.3g} "
        "(90% interval {score_low:.3g} to {score_high:.3g})".format(**found.subject)
    )
    shown = found.votes.assign(vote=found.votes["vote"].map({0: "no", 1: "yes"}))
    columns = ["position", "volunteer_id", "p_lens", "p_dud", "flag", "vote", "weight", "log_odds"]
    print_table(columns, shown[columns].round(3).fillna("").itertuples(index=False))
    for flag in shown["flag"].dropna().unique():
        typer.echo(f"{flag}: the volunteer {flag_meaning(flag)}.")
    ending = (last_step(found.subject, found.votes), score_meaning(found.summary), found.retirement)
    typer.echo("\n".join([f"Weighing: {found.weighing}", *filter(None, ending)]))
