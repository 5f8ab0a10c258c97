"""The extracts that panoptes-aggregation writes, turned back into rows of an export.

An extract has a row for each task of each classification. A question has a column for each
answer, such as ``data.yes``, which is empty unless that answer was chosen; ``data.None`` is for
no answer. A marker task has columns such as ``data.frame0.T0_tool1_x``.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress

import numpy as np
import pandas as pd
import pyarrow as pa

from swap_ensemble.config.reading import VotesConfig
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.answers import NOTHING_HERE
from swap_ensemble.tables import Batch, TableFile, cells
from swap_ensemble.tables.ledger import Ledger

_CARRIED = ("classification_id", "user_name", "user_id", "workflow_id", "created_at")
_NO_ANSWERS = ("data.aggregation_version", "data.None")
_TOOL = re.compile(r"_tool(?:index)?(\d+)_")


def as_export(
    files: Mapping[int, TableFile], settings: VotesConfig, ledger: Ledger
) -> Iterator[tuple[int, Batch]]:
    """Each file's number and its classifications, which have their tasks from all the files."""
    sections = [settings, *settings.workflows.values()]
    listed = [NOTHING_HERE, *(label for each in sections for label in (*each.yes, *each.no))]
    labels = {"-".join(re.findall(r"[a-z0-9]+", label.lower())): label for label in listed}
    rows = pd.concat(_tasks(file, labels, ledger).assign(file=n) for n, file in files.items())
    numbers, _ = pd.factorize(rows["classification_id"].str.removesuffix(".0").replace("", None))
    numbers = np.where(numbers < 0, -1 - np.arange(len(rows)), numbers)
    joined = rows.pop("annotation").groupby(numbers, sort=False).sum().str[:-1].to_numpy()
    first = rows[~pd.Index(numbers).duplicated()].assign(annotations="[" + joined + "]")
    ledger.n_rows += len(rows) - len(first)
    ledger.left_out["further row of one classification"] += len(rows) - len(first)
    for number, part in first.groupby("file"):
        table = pa.Table.from_pandas(part, preserve_index=False)
        yield number, Batch(files[number], table, part["line"].to_numpy())


def _tasks(file: TableFile, labels: Mapping[str, str], ledger: Ledger) -> pd.DataFrame:
    """The carried columns, and each row as an export's annotation with a comma after it.

    ``labels`` restores the answers that the settings name, of which a header has only the words.
    """
    if missing := {"classification_id", "subject_id"} - file.headers.keys():
        raise InputError(f"{file.path} has no column {min(missing)}. Give the extract with it.")
    batch = file.read()
    ledger.skip_broken(file.path, batch.broken)

    def text(name: str) -> pd.Series:
        return cells.tidy_text(batch.text(name)).fill_null("").to_pandas()

    names = [name for name in file.headers if name.startswith("data.") and name not in _NO_ANSWERS]
    given = pd.DataFrame(
        {
            "task": text("task" if "task" in file.headers else "extractor_key"),
            "by": text("extractor"),
        }
        | {name: ~text(name).isin(["", "0", "0.0", "0,0", "[]"]) for name in names}
    )
    distinct, annotations = given.drop_duplicates(), []
    lists = {*distinct["task"][distinct[names].sum(axis=1) > 1]}
    for task, extractor, *filled in distinct.itertuples(index=False):
        if not re.fullmatch(r"((question|shortcut|point|shape|rectangle)_extractor.*)?", extractor):
            raise InputError(
                f"{file.path} is from {extractor[:40]!r}. Give a question's or a marker task's "
                "extract, or the classification export."
            )
        keys = [name.removeprefix("data.") for name in compress(names, filled)]
        value = _value(extractor, [labels.get(key, key) for key in keys], is_list=task in lists)
        annotations.append(json.dumps({"task": task or "T0", "value": value}) + ",")
    codes = given.groupby([*given], sort=False).ngroup().to_numpy()
    return pd.DataFrame({name: text(name) for name in _CARRIED}).assign(
        subject_ids=text("subject_id"),
        line=batch.lines,
        annotation=np.array(annotations, object)[codes],
    )


def _value(extractor: str, filled: Sequence[str], *, is_list: bool) -> object:
    """What an export would hold for a row in which these ``data.`` columns are filled."""
    if extractor.startswith(("point", "shape", "rectangle")):
        return [{"tool_label": found[1] if (found := _TOOL.search(key)) else "0"} for key in filled]
    if not filled:  # A task that was not reached looks the same as one with nothing ticked.
        return None
    return filled if is_list or extractor.startswith("shortcut") else filled[0]
