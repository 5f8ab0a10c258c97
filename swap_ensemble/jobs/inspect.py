"""What an unknown export holds."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from swap_ensemble.config import Config
from swap_ensemble.inputs.exports.order import put_in_order
from swap_ensemble.inputs.exports.scan import read_export
from swap_ensemble.inputs.exports.workflows import Workflow, survey
from swap_ensemble.inputs.subjects import describe_subjects, read_subject_export, require_keys
from swap_ensemble.inputs.vote_tables import read_answer_tables
from swap_ensemble.inputs.votes import sort_by_content
from swap_ensemble.tables.ledger import Ledger

_KEYS_SHOWN, _VALUES_SHOWN, _ANSWERS_SHOWN = 50, 4, 12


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

    @property
    def tasks(self) -> pd.DataFrame:
        """A row for each task of each workflow, with its commonest answers."""
        rows = [
            (workflow.id, workflow.name, key, task.kind, "; ".join(task.tally()))
            for workflow in self.workflows.values()
            for key, task in workflow.tasks.items()
        ]
        return pd.DataFrame(rows, columns=["workflow", "name", "task", "kind", "answers"])


def inspect(
    files: Sequence[Path],
    config: Config,
    progress: Callable[[str], None] = lambda step: None,
    keys: Sequence[Path] = (),
) -> Contents:
    """Survey exports, extracts, subject exports and vote tables, without scoring them."""
    found, kinds = Contents(), sort_by_content(files, config)
    ledger = found.ledger
    sources = [read_subject_export(path, config.golds) for path in kinds["subjects"]]
    if kinds["exports"]:
        export = read_export(kinds["exports"], config, ledger, progress)
        put_in_order(export)
        found.workflows = survey(export)
        found.counts = {
            "classifications": len(export.rows),
            "classified subjects": export.rows["subject_id"].nunique(),
            "volunteers": len(export.volunteers().categories),
            "anonymous classifications": ledger.counts["anonymous_rows"],
            "gold-mode classifications": int(export.rows["gold_mode"].sum()),
        }
        sources.append(export.metadata)
    if kinds["votes"]:
        votes = read_answer_tables(kinds["votes"], config.votes, ledger)
        answers = votes["answer"].value_counts()[:_ANSWERS_SHOWN]
        found.counts |= {
            "votes in tables": len(votes),
            **{f"of {answer[:40]!r}": count for answer, count in answers.items()},
            "subjects in tables": votes["subject_id"].nunique(),
            "volunteers in tables": votes["volunteer_id"].nunique(),
        }
    keys = [*keys, *kinds["keys"]]
    found.subjects = describe_subjects(sources, config.golds, ledger, keys=keys)
    require_keys(found.subjects, found.subjects.index, ledger.notes)
    values: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for metadata in (metadata for source in sources for metadata in source.examples):
        for key in metadata:
            values[key][repr(metadata[key])[:40]] = None
    shown = [key for key in values if key != "retired"][:_KEYS_SHOWN]
    found.metadata_keys = {key: [*values[key]][:_VALUES_SHOWN] for key in shown}
    return found
