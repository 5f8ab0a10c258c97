"""What an unknown export holds, and a config to score it with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from swap_ensemble.config import Config
from swap_ensemble.inputs.exports.classifications import Classifications
from swap_ensemble.inputs.exports.subjects import read_subject_export
from swap_ensemble.inputs.exports.tasks import Workflow, survey
from swap_ensemble.inputs.votes import describe_subjects, read_vote_table, sort_by_content
from swap_ensemble.tables.ledger import Ledger


@dataclass
class Contents:
    """What some exports and vote tables hold."""

    ledger: Ledger = field(default_factory=Ledger)
    counts: dict[str, int] = field(default_factory=dict)
    workflows: dict[str, Workflow] = field(default_factory=dict)
    subjects: pd.DataFrame = field(default_factory=pd.DataFrame)
    """As in ``Reading``."""
    metadata_keys: dict[str, list[str]] = field(default_factory=dict)
    """Some values of each key in the subjects' metadata."""


def inspect(
    files: Sequence[Path], config: Config, progress: Callable[[str], None] = lambda step: None
) -> Contents:
    """Survey classification exports, subject exports and vote tables, without scoring them."""
    found, kinds = Contents(), sort_by_content(files)
    sources = [read_subject_export(path, config.golds) for path in kinds["subjects"]]
    if kinds["classifications"]:
        export = Classifications(
            kinds["classifications"], config.golds, found.ledger, progress=progress
        )
        rows = export.in_order()
        found.workflows = survey(export)
        found.counts = {
            "classifications": rows.size,
            "classified subjects": len(export.subject.ids(rows).categories),
            "volunteers": len(export.volunteers(rows).categories),
            "anonymous classifications": found.ledger.counts["anonymous_rows"],
            "gold-mode classifications": int(export.gold_mode[rows].sum()),
        }
        sources.append(export.metadata)
    if kinds["votes"]:
        votes = pd.concat(read_vote_table(path, config, found.ledger) for path in kinds["votes"])
        found.counts |= {
            "votes in tables": len(votes),
            "yes votes": int(votes["vote"].sum()),
            "subjects in tables": votes["subject_id"].nunique(),
            "volunteers in tables": votes["volunteer_id"].nunique(),
        }
    found.subjects = describe_subjects(sources, None, None, config, found.ledger)
    for source in sources:
        found.metadata_keys |= {key: list(values) for key, values in source.examples.items()}
    return found
