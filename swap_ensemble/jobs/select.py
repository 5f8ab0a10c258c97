"""Who inspects what next: the columns that each kind of list reads, and how it is made up."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from swap_ensemble.catalogue import (
    Feed,
    Source,
    chosen_feeds,
    keeping,
    read_scores,
)
from swap_ensemble.ensemble.columns import is_measurement_name
from swap_ensemble.errors import InputError
from swap_ensemble.jobs.drawing import Reading, Request, Selected, draw
from swap_ensemble.strategy import lists, selection
from swap_ensemble.strategy.consensus import Consensus, networks_among
from swap_ensemble.strategy.lists import Recipe
from swap_ensemble.tables import Readable

__all__ = ["Request", "Selected", "experts", "pilot", "refinement", "training", "volunteers"]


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

    return draw(tables, request, reading)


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

    return draw([ranked, *scores], request, reading)


def refinement(
    ranked: Readable, request: Request, *, crowd: Readable | None, crowd_cut: float
) -> Selected:
    """The top of the ranking; given a ``score`` folder, only what passed its cut."""

    def reading(sources: Sequence[Source]) -> Reading:
        if crowd and not _crowd(sources):
            raise InputError(f"{crowd} is not a folder that `score` wrote. Correct --crowd.")
        strata = selection.refinement(request.count, crowd_cut if crowd else None)
        return Reading([_ranked(sources[0]), *_crowd(sources)], Recipe(strata))

    return draw([ranked, crowd] if crowd else [ranked], request, reading)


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

    return draw([ranked, networks] if networks else [ranked], request, reading)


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

    return draw(tables, request, reading)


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
