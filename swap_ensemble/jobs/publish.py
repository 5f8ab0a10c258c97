"""From the files of a finished search to the folder of its paper."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from swap_ensemble.catalogue import subjects_file
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.finished import GRADES, Scored, open_one
from swap_ensemble.inputs.models import read_model
from swap_ensemble.jobs.load import is_state
from swap_ensemble.jobs.paper import Choices, Materials, compose, named
from swap_ensemble.jobs.paper_files import catalogue_name, write_paper
from swap_ensemble.output import read_summary
from swap_ensemble.tables import output_format, read_table


@dataclass(frozen=True)
class Sources:
    """The files of ``publish``. ``results`` is a ranking, a campaign, or one of each."""

    results: Sequence[Path]
    catalogue: Path | None = None
    grades: Path | None = None
    exports: Sequence[Path] = ()
    sims: Path | None = None
    model: Path | None = None
    evaluation: Path | None = None

    @property
    def curves(self) -> Path | None:
        return self.evaluation and self.evaluation / "curves.csv"

    def files(self) -> list[Path]:
        results = [Path(subjects_file(path) or path) for path in self.results]
        graded = (f.parent for f in results if GRADES in read_summary(f.parent).get("files", ()))
        grades = self.grades or next(
            (each / GRADES for each in graded if subjects_file(each)), None
        )
        others = (self.catalogue, grades, *self.exports, self.sims, self.model, self.curves)
        return [*results, *filter(None, others)]


def publish(
    sources: Sources,
    out: Path,
    choices: Choices | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> dict[str, Any]:
    """Write the folder ``out``, and return its summary."""
    choices, files = choices or Choices(), sources.files()
    output_format(catalogue_name(choices.format))
    progress("Reading the results")
    campaigns = [path for path in sources.results if is_campaign(path)]
    rankings = [path for path in sources.results if path not in campaigns]
    if len(campaigns) > 1 or len(rankings) > 1:
        raise InputError(
            "Give one ranking, one `score` folder or state file, or one of each. The survey's own "
            "table goes after --catalogue."
        )
    given = Materials(
        ranking=open_one(rankings[0]) if rankings else None,
        scored=read_campaign(campaigns[0]) if campaigns else None,
        survey=open_one(sources.catalogue, choices.id_column) if sources.catalogue else None,
        grades=sources.grades,
        model=read_model(sources.model) if sources.model else None,
        curves=read_curves(sources.evaluation) if sources.evaluation else None,
        exports=sources.exports,
        sims=sources.sims,
        inputs=[*map(named, files)],
    )
    paper = compose(given, choices, progress)
    progress("Writing the catalogue")
    return write_paper(paper, out, files)


def is_campaign(path: Path) -> bool:
    """Whether it is a ``score`` folder or a state file."""
    return bool(subjects_file(path)) or is_state([path])


def read_curves(evaluation: Path) -> pd.DataFrame:
    return read_table(evaluation / "curves.csv", require=["threshold"])


def read_campaign(path: Path) -> Scored:
    if file := subjects_file(path):
        return Scored.read(Path(file).parent)
    from swap_ensemble.jobs.score import score

    with TemporaryDirectory() as scratch:
        score(path, folder := Path(scratch, "scores"))
        return Scored.read(folder)
