"""Rehearse a campaign."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from swap_ensemble.config import Config
from swap_ensemble.output import output_folder, write_summary
from swap_ensemble.rehearsal.run import Rehearsal
from swap_ensemble.rehearsal.standin.project import Project
from swap_ensemble.rehearsal.standin.server import StandIn


def rehearse(
    out: Path | None,
    config: Config,
    *,
    votes: int,
    kills: int = 0,
    rate: float = 500,
    seed: int = 0,
    progress: Callable[[str], None] = lambda step: None,
) -> dict[str, Any]:
    """Run it, and return what happened. ``out`` keeps the state file, the log and the inputs."""
    with ExitStack() as stack:
        out = out or Path(stack.enter_context(TemporaryDirectory()))
        folder = stack.enter_context(output_folder(out))
        site = stack.enter_context(StandIn(Project()))
        progress("Simulating a survey")
        rehearsal = Rehearsal(folder, site, config, votes=votes, seed=seed)
        report = rehearsal.run(kills=kills, rate=rate, progress=progress)
        write_summary(folder, config=config, simulated=True, seed=seed, **report)
    return report
