"""Why one subject has its score, from files of votes."""

from typing import Any

from swap_ensemble.campaign import explanation
from swap_ensemble.config import Config
from swap_ensemble.inputs.pooling import Pooling
from swap_ensemble.jobs.load import Files, load_campaign


def explain(
    subject: str | int, files: Files, config: Config | None = None, **sources: Any
) -> explanation.Explanation:
    """Explain ``subject``, a subject id or an object id. ``sources`` go to ``load_campaign``."""
    campaign, reading = load_campaign(files, config, **sources)
    return explanation.explain(campaign, Pooling(reading).subject_of(str(subject).strip()))
