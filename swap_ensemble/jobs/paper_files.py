"""A paper's tables and figures as a folder."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from swap_ensemble.jobs.paper import Paper
from swap_ensemble.output import output_folder, write_summary
from swap_ensemble.processes import start
from swap_ensemble.tables import write_table
from swap_ensemble.tables.described import write_described


def write_paper(paper: Paper, out: Path, inputs: Sequence[Path] = ()) -> dict[str, Any]:
    """Write the folder ``out`` in the place of an earlier paper's, and return its summary."""
    name = catalogue_name(paper.summary["settings"]["format"])
    summary: dict[str, Any] = paper.summary | {"catalogue": name, "warnings": paper.warnings}
    # CSV has no header for the meanings, so they stand beside the catalogue too.
    columns = [{"column": c, **paper.meanings[c]._asdict()} for c in paper.catalogue]
    tables = {
        "columns": pd.DataFrame(columns),
        "selection-function": paper.selection_function,
        "credits": paper.credits,
        "finders": paper.finders,
    }
    with output_folder(out, "columns.csv") as folder:
        write_described(paper.catalogue, folder / name, paper.meanings, summary["provenance"])
        for stem, table in tables.items():
            if table is not None:
                write_table(table, folder / f"{stem}.csv")
        if paper.selection_function is not None:
            _write_figures(paper.selection_function, folder / "figures")
        write_summary(folder, inputs=inputs, **summary)
    return summary


def catalogue_name(ending: str) -> str:
    return f"catalogue.{ending.lower().lstrip('.')}"


def _write_figures(recovery: pd.DataFrame, folder: Path) -> None:
    folder.mkdir()
    stems: list[str] = []
    saved = []
    for name, bins in recovery.groupby("property", sort=False):
        stem = re.sub(r"\W+", "_", str(name).lower()).strip("_")[:60]
        stems.append(f"{stem}-{len(stems)}" if stem in stems else stem)
        saved.append(start(_save_figure, bins, folder, stems[-1]))
    for wait in saved:
        wait()


def _save_figure(bins: pd.DataFrame, folder: Path, stem: str) -> None:
    from swap_ensemble.report.recovery_figures import recovery_figure
    from swap_ensemble.report.style import styled

    figure = recovery_figure(bins)
    with styled():
        for ending in ("pdf", "png"):
            figure.savefig(folder / f"recovery-{stem}.{ending}", dpi=200)
