"""Compare strategies in a simulated world."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path

import pandas as pd

from swap_ensemble.campaign import Campaign
from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.jobs.simulated_files import write_exports, write_grades, write_looks, write_sky
from swap_ensemble.metrics import Curve
from swap_ensemble.output import output_folder, write_summary
from swap_ensemble.report.strategies import strategies_figure
from swap_ensemble.report.style import svg
from swap_ensemble.simulate.judge import crowd_evidence, network_priors
from swap_ensemble.simulate.platform import Run
from swap_ensemble.simulate.settings import World
from swap_ensemble.simulate.trial import Trial
from swap_ensemble.tables import write_table

FEWEST_LENSES = 4  # two for each half's fit


def simulate(
    out: Path | None,
    strategies: Mapping[str, Config],
    budgets: Sequence[int],
    world: World,
    *,
    seed: int = 0,
    top: int = 1000,
    files: bool = True,
    looks: int | None = None,
    refinement: int | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> pd.DataFrame:
    """Run each strategy with each budget, and return a table. ``out`` gets that and its plot.

    With ``files``, the first strategy's largest campaign is also written as a real search's files.
    With ``looks``, experts grade each campaign's candidates, and the table has what they confirm.
    With ``refinement`` too, the most skilled volunteers first grade them with so many more votes.
    """
    budgets = sorted(set(budgets))
    _check(world, top)
    with output_folder(out, "strategies.csv") if out else nullcontext() as folder:
        progress("Simulating the sky and the crowd")
        trial = Trial.of(world, seed=seed)
        trial.crowd.require(budgets[-1])
        rows, alone = [], {}
        for name, config in strategies.items():
            progress(f"{name}: fusing the networks")
            priors = network_priors(trial.sky, config)
            given = None if config.crowd.learns else priors
            alone[name] = Curve.of(trial.sky.truth, priors).lenses_in_top(top)
            for budget in budgets:
                progress(f"{name}: spending {budget:,} votes")
                if looks:
                    stage, run, graded = trial.play_both(
                        config, given, budget, looks, refinement=refinement
                    )
                    campaign = stage.campaign
                else:
                    campaign, run = trial.play(config, given, budget)
                outcome = trial.judge(campaign, run, top=top, fuse=given is not None)
                rows.append({"strategy": name, "budget": budget, **outcome._asdict()})
                rows[-1] |= trial.judge_experts(stage) if looks else {}
            if folder and files and len(alone) == 1:
                progress(f"{name}: writing its campaign's files")
                write_sky(folder, trial.sky)
                write_exports(folder, trial.sky, run.votes, graded if looks else None)
                if looks:
                    write_looks(folder, trial.sky, graded, stage)
                else:
                    _grade_favourites(folder, trial, run, priors)

        outcomes = pd.DataFrame(rows)
        if not folder:
            return outcomes
        write_table(outcomes, folder / "strategies.csv")
        figure = strategies_figure(
            outcomes, top=top, levels={"networks alone": max(alone.values())}
        )
        (folder / "strategies.svg").write_text(svg(figure), encoding="utf-8")
        write_summary(
            folder,
            config=world,
            simulated=True,
            seed=seed,
            top=top,
            lenses=trial.sky.truth.sum(),
            found_by_networks_alone=alone,
            strategies={
                name: config.model_dump(mode="json") for name, config in strategies.items()
            },
        )
    return outcomes


def _check(world: World, top: int) -> None:
    """Refuse at once what would fail, or mean nothing, after a long run."""
    sky = world.sky
    if round(sky.galaxies * sky.lens_share) < FEWEST_LENSES:
        raise InputError(
            f"This sky holds fewer than {FEWEST_LENSES} lenses, too few to fit an ensemble on. "
            "Raise `galaxies` or `lens_share` in the world's [sky] settings."
        )
    if top >= sky.galaxies:
        raise InputError(f"The top {top:,} would be all {sky.galaxies:,} galaxies. Lower --top.")


def _grade_favourites(folder: Path, trial: Trial, run: Run, priors: pd.Series) -> None:
    """Experts grade 0.7% of the sky, as in Q1: the crowd's favourites, then the networks'."""
    sky = trial.sky
    crowd = Campaign(golds=sky.golds["gold"], hard=sky.hard_sims)
    crowd.observe(run.votes)
    evidence = crowd_evidence(crowd.results().subjects).reindex(priors.index, fill_value=0)
    merit = priors + (1 + evidence).where(evidence > 0, 0)
    graded = merit.nlargest(max(round(0.007 * len(priors)), 100)).index
    write_grades(folder, sky, graded, trial.experts, seed=trial.seed)
