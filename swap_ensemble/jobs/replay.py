"""Replay a finished campaign's votes under other rules."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from swap_ensemble.campaign import Campaign
from swap_ensemble.config import Config
from swap_ensemble.inputs.knowledge import read_knowledge
from swap_ensemble.inputs.pooling import Pooling
from swap_ensemble.inputs.votes import VOTE_COLUMNS, Reading, read_votes
from swap_ensemble.output import output_folder, write_summary
from swap_ensemble.simulate.replay import needed_votes
from swap_ensemble.simulate.trial import lost_subjects
from swap_ensemble.tables import Readable, write_table

LIKELY = 0.5


def replay(
    files: Sequence[Path],
    out: Path,
    strategies: Mapping[str, Config],
    *,
    lag: int = 500,
    golds: Path | None = None,
    hard_sims: Path | None = None,
    subjects: Path | None = None,
    priors: Path | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> tuple[pd.DataFrame, list[str]]:
    """Write and return what each strategy saves and loses, and return the reader's warnings.

    The first strategy says how the files are read.
    """
    with output_folder(out, "replay.csv") as folder:
        first = next(iter(strategies.values()))
        reading = read_votes(
            files, first, golds=golds, hard_sims=hard_sims, subjects=subjects, progress=progress
        )
        outcomes, lost = replayed(reading, strategies, lag=lag, priors=priors, progress=progress)
        skipped = reading.ledger.skipped()
        write_table(outcomes, folder / "replay.csv")
        write_table(lost, folder / "lost.csv")
        write_table(skipped, folder / "skipped.csv")
        notes = list(reading.ledger.notes)
        if len(skipped):
            notes.append(f"Skipped {len(skipped):,} rows: skipped.csv has each line and reason.")
        write_summary(
            folder,
            config=first,
            inputs=[*files, *filter(None, (golds, hard_sims, subjects, priors))],
            lag=lag,
            rows_used=len(reading.votes),
            rows_skipped=len(skipped),
            warnings=notes,
            strategies={
                name: config.model_dump(mode="json") for name, config in strategies.items()
            },
        )
    return outcomes, notes


def replayed(
    reading: Reading,
    strategies: Mapping[str, Config],
    *,
    lag: int = 500,
    priors: Readable | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each strategy, and one for each subject that a strategy loses.

    With no truth to hand, a loss is a subject that a strategy drops although the default model,
    given every vote, finds it likely to be a lens.
    """
    pooling = Pooling(reading)
    votes = pooling.votes()[list(VOTE_COLUMNS)]
    chances = pooling.knowledge(read_knowledge(priors=priors)).priors

    def start(config: Config) -> Campaign:
        return Campaign(config, priors=chances, golds=reading.golds, hard=reading.hard)

    progress("Scoring every vote")
    hindsight = start(Config())
    hindsight.observe(votes)
    scored = _test_subjects(hindsight.results().subjects)
    likely = scored.loc[scored["score"] > LIKELY, ["subject_id", "score", "n_votes"]]

    rows, losses = [], []
    for name, config in strategies.items():
        progress(f"Replaying under {name}")
        campaign = start(config)
        needed = needed_votes(campaign, votes, lag=lag)
        campaign.require_weighed_votes()
        table = _test_subjects(campaign.subjects())
        lost = likely[likely["subject_id"].isin(lost_subjects(table))]
        losses.append(lost.assign(strategy=name))
        rows.append(
            {
                "strategy": name,
                "votes_cast": len(votes),
                "votes_needed": int(needed.sum()),
                "retired": int(table["retired_as"].notna().sum()),
                "unfinished": len(scored) - int(table["retired_as"].notna().sum()),
                "likely_lenses": len(likely),
                "likely_lenses_lost": len(lost),
            }
        )
    return pd.DataFrame(rows), pd.concat(losses)


def _test_subjects(subjects: pd.DataFrame) -> pd.DataFrame:
    return subjects[subjects["gold"].isna() & (subjects["n_votes"] > 0)]
