"""Choose who inspects what next, from a catalogue of any size."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from swap_ensemble.catalogue import (
    Feed,
    Joined,
    Progress,
    Source,
    chosen_feeds,
    keeping,
    open_catalogue,
    read_scores,
    stem_of,
    subjects_file,
)
from swap_ensemble.ensemble import Ensemble
from swap_ensemble.ensemble.columns import is_measurement_name
from swap_ensemble.ensemble.counts import Count, banded, count
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.finished import read_rows
from swap_ensemble.inputs.manifest import write_manifest
from swap_ensemble.inputs.models import read_model
from swap_ensemble.inputs.subjects import keys_beside
from swap_ensemble.output import output_file
from swap_ensemble.strategy import lists, selection
from swap_ensemble.strategy.consensus import Consensus, networks_among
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


def volunteers(
    tables: Sequence[Readable],
    request: Request,
    *,
    random_share: float = selection.VOLUNTEERS_AT_RANDOM,
    columns: Sequence[str] | None = None,
    keep: Sequence[str] = (),
) -> Selected:
    """The top of a ranking or of the raw scores, and a random share."""

    def reading(sources: Sequence[Source]) -> Reading:
        if len(sources) == 1 and "prob" in sources[0].headers and not columns:
            strata = selection.top_of_ensemble(request.count, random_share)
            return Reading([_ranked(sources[0])], Recipe(strata))
        feeds, consensus, unused = _raw(tables, sources, request, columns, str)
        strata = selection.top_of_ensemble(request.count, random_share, consensus.merit)
        return Reading(keeping(feeds, keep), Recipe(strata), unused)

    return _select(tables, request, reading)


def experts(
    ranked: Readable,
    request: Request,
    *,
    random_share: float | None = None,
    scores: Sequence[Readable] = (),
    columns: Sequence[str] | None = None,
    crowd_cut: float = selection.CROWD_CUT,
) -> Selected:
    """The top of the ranking or, given ``scores``, of each network there and of the crowd."""

    def reading(sources: Sequence[Source]) -> Reading:
        if not scores:
            strata = selection.top_and_below(request.count, random_share)
            return Reading([_ranked(sources[0])], Recipe(strata))
        tables = [source for source in sources[1:] if not source.is_crowd]
        feeds = chosen_feeds(tables, columns) if tables else []
        found = [name for feed in feeds for name in feed.scores]
        names = [name for name in found if columns or not is_measurement_name(name)]
        strata = selection.top_of_each(request.count, random_share or 0, names, crowd_cut)
        feeds = [_ranked(sources[0]), *_only(feeds, names, selection.score_of), *_crowd(sources)]
        return Reading(feeds, Recipe(strata), [name for name in found if name not in names])

    return _select([ranked, *scores], request, reading)


def refinement(
    ranked: Readable, request: Request, *, crowd: Readable | None, crowd_cut: float
) -> Selected:
    """The top of the ranking; given a ``score`` folder, only what passed its cut."""

    def reading(sources: Sequence[Source]) -> Reading:
        if crowd and not _crowd(sources):
            raise InputError(f"{crowd} is not a folder that `score` wrote. Correct --crowd.")
        strata = selection.refinement(request.count, crowd_cut if crowd else None)
        return Reading([_ranked(sources[0]), *_crowd(sources)], Recipe(strata))

    return _select([ranked, crowd] if crowd else [ranked], request, reading)


def training(ranked: Readable, request: Request, *, networks: Readable | None) -> Selected:
    """Soft labels. Given the networks' own ranking, the informative rows are their mistakes."""

    def reading(sources: Sequence[Source]) -> Reading:
        feeds = [_ranked(sources[0])]
        if networks:
            if len(sources) != 2 or "log_odds" not in sources[1].headers:
                raise InputError("Give --networks the networks' own table from `ensemble apply`.")
            feeds.append(Feed(sources[1], {selection.NETWORKS: "log_odds"}))
        strata = selection.training(request.count, against_networks=bool(networks))
        return Reading(feeds, Recipe(strata, soft_labels=True))

    return _select([ranked, networks] if networks else [ranked], request, reading)


def pilot(
    tables: Sequence[Readable],
    request: Request,
    *,
    columns: Sequence[str] | None = None,
    keep: Sequence[str] = (),
) -> Selected:
    """A first list for experts, from raw scores."""

    def reading(sources: Sequence[Source]) -> Reading:
        feeds, consensus, unused = _raw(tables, sources, request, columns, selection.score_of)
        names = [name.removeprefix(selection.score_of("")) for name in consensus.ranks]
        recipe = lists.pilot_recipe(consensus, request.count, names)
        return Reading(keeping(feeds, keep), recipe, unused)

    return _select(tables, request, reading)


def _select(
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
        sky = _sky(placed, join.left_out.values(), request.radius) if placed else None
        shortlist = Shortlist(recipe.strata, request.seed, sky)
        for sifted, n_rows in join.map("Selecting", lambda: partial(_sift, shortlist.sieve)):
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


def _sky(placed: Feed, left_out: Iterable[pa.Array], radius: float) -> Sky:
    names = [placed.kept[name] for name in _POSITIONS]
    taken = [read_rows(placed.source, pd.Index(ids.to_pandas()), names) for ids in left_out if ids]
    return Sky(_POSITIONS, radius, pd.concat(taken).set_axis(_POSITIONS, axis=1) if taken else None)


def _ranked(source: Source) -> Feed:
    """The probabilities of a ranking or a ``score`` folder, with other columns carried along."""
    prob = "score" if source.is_crowd else "prob"
    if prob not in source.headers:
        raise InputError(
            f"{source.path} has no column prob. Give a table that `ensemble apply` wrote, a "
            "`score` folder or, before there is either, use `select pilot`."
        )
    scores = {"prob": prob} | ({"log_odds": "log_odds"} if "log_odds" in source.headers else {})
    spare = {source.id, *scores.values(), *lists.FIRST_COLUMNS}
    kept = {header: name for name, header in source.headers.items() if name not in spare}
    if source.is_crowd:
        kept = {"n_votes": "n_votes"} | (
            {"zooniverse_id": "subject_id"} if source.id == "object_id" else {}
        )
    return Feed(source, scores, kept)


def _raw(
    paths: Sequence[Readable],
    sources: Sequence[Source],
    request: Request,
    columns: Sequence[str] | None,
    rename: Callable[[str], str],
) -> tuple[list[Feed], Consensus, list[str]]:
    """The networks, their consensus from a first pass, and the columns that are not networks."""
    nobody = pd.Index([], dtype=np.int64)
    sample = read_scores(
        paths, request.id_column, columns, graded=nobody, progress=request.progress
    )
    scores, weight = sample.table, sample.weight.to_numpy()
    names = list(scores) if columns else networks_among(scores, weight)
    return (
        _only(chosen_feeds(sources, columns), names, rename),
        Consensus.of(scores[names].rename(columns=rename), weight),
        list(scores.columns.drop(names)),
    )


def _only(feeds: Sequence[Feed], names: Sequence[str], rename: Callable[[str], str]) -> list[Feed]:
    return [
        replace(feed, scores={rename(n): own for n, own in feed.scores.items() if n in names})
        for feed in feeds
    ]


def _crowd(sources: Sequence[Source]) -> list[Feed]:
    feeds = [Feed(source, {selection.CROWD: "score"}) for source in sources if source.is_crowd]
    if len(feeds) > 1:
        raise InputError("The cut is on one crowd's scores. Give one `score` folder.")
    return feeds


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
