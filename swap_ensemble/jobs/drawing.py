"""Draw a list from a catalogue of any size, and write it with its manifest."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from swap_ensemble.catalogue import (
    Feed,
    Joined,
    Progress,
    Source,
    open_catalogue,
    stem_of,
    subjects_file,
)
from swap_ensemble.ensemble import Ensemble
from swap_ensemble.ensemble.counts import Count, banded, count
from swap_ensemble.inputs.finished import read_rows
from swap_ensemble.inputs.manifest import write_manifest
from swap_ensemble.inputs.models import read_model
from swap_ensemble.inputs.positions import degrees_per_unit, in_degrees
from swap_ensemble.inputs.subjects import keys_beside
from swap_ensemble.output import output_file
from swap_ensemble.strategy import lists
from swap_ensemble.strategy.lists import Recipe
from swap_ensemble.strategy.shortlist import Shortlist, Sieve, Sky
from swap_ensemble.tables import Readable, cells, column_names, output_format, write_table
from swap_ensemble.twins import RADIUS, position_columns

_POSITIONS = ["#ra", "#dec"]
"""Where the join carries the positions, apart from any columns that the list keeps."""
_NO_MODEL = "give the --model from `ensemble fit` that made this ranking."
_NOT_COUNTING = "this model's probabilities do not count lenses. Those of the default `fit` do."
_PICKED_OVER = (
    "the model's grades were picked by something that it was not given, so it cannot tell where "
    "the lenses that were passed over lie. Fit it with that crowd."
)


@dataclass(frozen=True)
class Request:
    """What every list has in common."""

    count: int
    out: Path | str | None
    """Without it, the list is only returned."""
    exclude: Sequence[Readable] | None = None
    images: Sequence[str] | None = None
    seed: int = 0
    id_column: str | None = None
    scheduler: str | None = None
    progress: Progress | None = None
    keys: Sequence[Path | str] | None = None
    """Of earlier uploads, by which a subject export in ``exclude`` is read."""
    model: Path | str | Ensemble | None = None
    """The one that made the ranking, without which its ``prob`` cannot be trusted to count."""
    radius: float = RADIUS
    """Rows within this many arcsec show one object."""


@dataclass(frozen=True)
class Selected:
    listed: pd.DataFrame
    manifest: Path | None
    left_out: dict[str, int]
    unused_columns: Sequence[str]
    yields: dict[str, Count] = field(default_factory=dict)
    """The lenses expected for each reason."""
    in_list: Count | None = None
    no_yield: str | None = None
    """Why a ranking gave none."""


class Reading(NamedTuple):
    """The columns to read, and the list to draw from them."""

    feeds: list[Feed]
    recipe: Recipe
    unused_columns: Sequence[str] = ()


def draw(
    paths: Sequence[Readable], request: Request, reading: Callable[[Sequence[Source]], Reading]
) -> Selected:
    if out := Path(request.out) if request.out else None:
        output_format(out)
    exclude, model = request.exclude or (), request.model
    model = read_model(model) if isinstance(model, Path | str) else model
    id_column = request.id_column or _object_id_of(paths)
    with open_catalogue(
        paths,
        id_column,
        near=out.parent if out else None,
        scheduler=request.scheduler,
        progress=request.progress,
    ) as catalogue:
        feeds, recipe, unused = reading(catalogue.sources)
        feeds, placed = _with_positions(feeds) if request.radius else (feeds, None)
        join = catalogue.join(
            feeds, exclude, [*map(Path, request.keys or ()), *keys_beside(exclude)]
        )
        taken = join.left_out.values()
        sky, per_unit = _sky(placed, taken, request.radius) if placed else (None, [])
        shortlist = Shortlist(recipe.strata, request.seed, sky)
        for sifted, n_rows in join.map("Selecting", lambda: partial(_sift, shortlist.sieve)):
            if sky:
                sifted = sifted.assign(**in_degrees(sifted[_POSITIONS], per_unit))
            shortlist.add(sifted, n_rows)
        left_out = catalogue.report(join).left_out
        listed = recipe.finish(shortlist.draw().drop(columns=_POSITIONS, errors="ignore"))
        if shortlist.n_twins:
            left_out["twins, at the position of a listed or excluded subject"] = shortlist.n_twins
        inputs = [*catalogue.files, *map(Path, exclude)]
        manifest = _write(listed, out, request, recipe, inputs) if out else None
    selected = Selected(listed, manifest, left_out, unused)
    if "prob" not in listed:
        return selected
    if not (errors := model and model.count_errors_):
        return replace(selected, no_yield=_NOT_COUNTING if model else _NO_MODEL)
    if errors.passed_over:
        return replace(selected, no_yield=_PICKED_OVER)
    in_list = count(banded(listed["log_odds"].to_numpy()), errors)
    return replace(selected, yields=lists.expected_yield(listed, errors), in_list=in_list)


def _object_id_of(paths: Sequence[Readable]) -> str | None:
    """A lone ``score`` folder goes by its objects, as every other list does."""
    file = subjects_file(paths[0]) if len(paths) == 1 else None
    return "object_id" if file and "object_id" in column_names(file) else None


def _with_positions(feeds: list[Feed]) -> tuple[list[Feed], Feed | None]:
    """The feeds, with the first that has positions now carrying them, and that feed."""
    for n, feed in enumerate(feeds):
        if feed.scores and (names := position_columns(feed.source.headers)):
            placed = replace(feed, kept=feed.kept | dict(zip(_POSITIONS, names, strict=True)))
            return [*feeds[:n], placed, *feeds[n + 1 :]], placed
    return feeds, None


def _sky(placed: Feed, left_out: Iterable[pa.Array], radius: float) -> tuple[Sky, list[float]]:
    """And the degrees in a unit of each position."""
    names = [placed.kept[name] for name in _POSITIONS]
    per_unit = degrees_per_unit(placed.source.files[0], names)
    rows = [read_rows(placed.source, pd.Index(ids.to_pandas()), names) for ids in left_out if ids]
    taken = in_degrees(pd.concat(rows), per_unit).set_axis(_POSITIONS, axis=1) if rows else None
    return Sky(_POSITIONS, radius, taken), per_unit


def _sift(sieve: Sieve, rows: Joined) -> tuple[pd.DataFrame, int]:
    """What the sieve leaves of a part, and the number of its candidates."""
    kept = {name: cells.to_series(column) for name, column in rows.kept.items()}
    columns = {"subject_id": rows.ids.to_pandas(), **rows.scores, **kept}
    frame = lists.candidates(pd.DataFrame(columns, copy=False))
    return sieve(frame), len(frame)


def _write(
    listed: pd.DataFrame, out: Path, request: Request, recipe: Recipe, inputs: Sequence[Path]
) -> Path | None:
    """Write the list and its manifest: both, or neither. Soft labels are not for upload."""
    manifest = None if recipe.soft_labels else out.with_name(f"{stem_of(out)}-manifest.csv")
    with output_file(out, inputs=inputs) as partial_out:
        write_table(listed, partial_out)
        if manifest:
            write_manifest(listed, request.images or (), manifest, inputs=inputs)
    return manifest
