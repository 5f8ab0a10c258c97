"""Choose who inspects what next, from a catalogue of any size."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from swap_ensemble.arrays import logit
from swap_ensemble.catalogue import Catalogue
from swap_ensemble.catalogue.align import Rows
from swap_ensemble.catalogue.feeds import Feed, chosen_feeds, keeping
from swap_ensemble.catalogue.inspected import read_inspected
from swap_ensemble.catalogue.sources import Source, stem_of
from swap_ensemble.catalogue.workers import Progress, start_workers
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.manifest import write_manifest
from swap_ensemble.output import output_file
from swap_ensemble.strategy import selection
from swap_ensemble.strategy.shortlist import Shortlist, Sieve, Stratum
from swap_ensemble.tables import cells, output_format, write_table

FIRST_COLUMNS = ("subject_id", "prob", "reason", "inclusion_prob")
Plan = tuple[list[Feed], list[Stratum]]


@dataclass(frozen=True)
class Request:
    """What every list has in common."""

    count: int
    out: Path
    exclude: Sequence[Path] | None = None
    images: Sequence[str] | None = None
    seed: int = 0
    id_column: str | None = None
    scheduler: str | None = None
    progress: Progress | None = None


@dataclass(frozen=True)
class Selected:
    listed: pd.DataFrame
    manifest: Path | None
    n_candidates: int
    lenses: float
    """Expected among all the candidates."""
    left_out: dict[str, int]


def volunteers(ranked: Path, request: Request, *, random_share: float) -> Selected:
    """The top of the ranking, and a random share."""
    strata = selection.top_of_ensemble(request.count, random_share)
    return _select([ranked], request, lambda sources: ([_ranked(sources[0])], strata))


def experts(
    ranked: Path,
    request: Request,
    *,
    random_share: float,
    scores: Sequence[Path] = (),
    columns: Sequence[str] | None = None,
    crowd_cut: float,
) -> Selected:
    """The top of the ranking or, given ``scores``, of each network there and of the crowd."""
    if not scores:
        return volunteers(ranked, request, random_share=random_share)

    def plan(sources: Sequence[Source]) -> Plan:
        tables = [source for source in sources[1:] if not source.is_crowd]
        networks, names = _networks(tables, columns) if tables else ([], [])
        strata = selection.top_of_each(request.count, random_share, names, crowd_cut)
        return [_ranked(sources[0]), *networks, *_crowd(sources)], strata

    return _select([ranked, *scores], request, plan)


def refinement(ranked: Path, request: Request, *, crowd: Path | None, crowd_cut: float) -> Selected:
    """The top of the ranking; given a ``score`` folder, only what passed its cut."""

    def plan(sources: Sequence[Source]) -> Plan:
        if crowd and not _crowd(sources):
            raise InputError(f"{crowd} is not a folder that `score` wrote. Correct --crowd.")
        strata = selection.refinement(request.count, crowd_cut if crowd else None)
        return [_ranked(sources[0]), *_crowd(sources)], strata

    return _select([ranked, crowd] if crowd else [ranked], request, plan)


def training(ranked: Path, request: Request, *, networks: Path | None) -> Selected:
    """Soft labels. Given the networks' own ranking, the informative rows are their mistakes."""

    def plan(sources: Sequence[Source]) -> Plan:
        feeds = [_ranked(sources[0])]
        if networks:
            if len(sources) != 2 or "log_odds" not in sources[1].headers:
                raise InputError("Give --networks the networks' own table from `ensemble apply`.")
            feeds.append(Feed(sources[1], {selection.NETWORKS: "log_odds"}))
        return feeds, selection.training(request.count, against_networks=bool(networks))

    return _select([ranked, networks] if networks else [ranked], request, plan, for_upload=False)


def pilot(
    tables: Sequence[Path], request: Request, *, columns: Sequence[str] | None, keep: Sequence[str]
) -> Selected:
    """A first list for experts, from raw scores."""

    def plan(sources: Sequence[Source]) -> Plan:
        feeds, names = _networks(sources, columns)
        return keeping(feeds, keep), selection.pilot(request.count, names)

    return _select(tables, request, plan)


def _select(
    paths: Sequence[Path],
    request: Request,
    plan: Callable[[Sequence[Source]], Plan],
    *,
    for_upload: bool = True,
) -> Selected:
    output_format(request.out)
    exclude = request.exclude or ()
    with start_workers(request.out.parent, request.scheduler, request.progress) as workers:
        catalogue = Catalogue(paths, workers, request.id_column)
        feeds, strata = plan(catalogue.sources)
        inspected = {f"in {path}": read_inspected(path, catalogue) for path in exclude}
        join = catalogue.join(feeds, inspected)
        shortlist, lenses = Shortlist(strata, request.seed), 0.0
        for sifted, n_rows, expected in join.map(
            "Selecting", lambda: partial(_sift, shortlist.sieve)
        ):
            shortlist.add(sifted, n_rows)
            lenses += expected
        left_out = catalogue.report(join).left_out
        for reason, ids in inspected.items():
            if len(ids) and reason not in left_out:
                raise InputError(
                    f"No subject {reason}, such as {ids[0]}, is in {paths[0]}. Give --exclude "
                    "a table with the catalogue's ids, or leave it out."
                )
        listed = _tidy(shortlist.draw(), soft_labels=not for_upload)
        manifest = _write(listed, request, for_upload, [*catalogue.files, *exclude])
    return Selected(listed, manifest, shortlist.n_subjects, lenses, left_out)


def _ranked(source: Source) -> Feed:
    """A ranking's probabilities, with its other columns carried along."""
    if source.is_crowd or "prob" not in source.headers:
        raise InputError(
            f"{source.path} has no column prob. Give a table that `ensemble apply` wrote or, "
            "before there is a model, use `select pilot`."
        )
    scores: dict[str, str] = {name: name for name in ("prob", "log_odds") if name in source.headers}
    spare = {source.id, "log_odds", *FIRST_COLUMNS}
    return Feed(
        source, scores, {h: name for name, h in source.headers.items() if name not in spare}
    )


def _networks(
    sources: Sequence[Source], columns: Sequence[str] | None
) -> tuple[list[Feed], list[str]]:
    feeds = chosen_feeds(sources, columns)
    names = [name for feed in feeds for name in feed.scores]
    return [
        replace(feed, scores={selection.score_of(name): own for name, own in feed.scores.items()})
        for feed in feeds
    ], names


def _crowd(sources: Sequence[Source]) -> list[Feed]:
    feeds = [Feed(source, {selection.CROWD: "score"}) for source in sources if source.is_crowd]
    if len(feeds) > 1:
        raise InputError("The cut is on one crowd's scores. Give one `score` folder.")
    return feeds


def _sift(sieve: Sieve, rows: Rows) -> tuple[pd.DataFrame, int, float]:
    """What the sieve leaves of a part, then its candidates and the lenses expected among them."""
    kept = {name: cells.to_series(column) for name, column in rows.kept.items()}
    columns = {"subject_id": rows.ids.to_pandas(), **rows.scores, **kept}
    frame = pd.DataFrame(columns, copy=False)
    if "prob" not in rows.scores:
        return sieve(frame), len(frame), np.nan
    frame = _with_log_odds(frame)
    return sieve(frame), len(frame), float(frame["prob"].to_numpy().sum())


def _with_log_odds(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows that have a probability. Their log-odds tell apart those that round to 0 or 1."""
    prob = rows["prob"].to_numpy(np.float64)
    for row in np.flatnonzero((prob < 0) | (prob > 1))[:1]:
        raise InputError(
            f"Subject {rows['subject_id'][row]} has prob {prob[row]:g}, which is no probability. "
            "Give a table that `ensemble apply` wrote."
        )
    if "log_odds" not in rows or rows["log_odds"].hasnans:
        given = rows.get("log_odds", np.nan)
        rows["log_odds"] = np.where(np.isnan(given), logit(prob), given)
    return rows.dropna(subset="prob") if np.isnan(prob).any() else rows


def _tidy(listed: pd.DataFrame, *, soft_labels: bool) -> pd.DataFrame:
    if listed.empty:
        raise InputError("No subject qualifies for the list. Lower --crowd-cut, or exclude fewer.")
    if soft_labels:
        listed = listed.assign(soft_label=listed["prob"])
    first = [name for name in FIRST_COLUMNS if name in listed]
    mixed = [name for name, kind in listed.dtypes.items() if kind == np.object_]
    listed = listed.astype(dict.fromkeys([*mixed, "reason"], "string"))
    return listed[[*first, *listed.columns.drop(first)]]


def _write(
    listed: pd.DataFrame, request: Request, for_upload: bool, inputs: Sequence[Path]
) -> Path | None:
    """Write the list and its manifest: both, or neither."""
    manifest = request.out.with_name(f"{stem_of(request.out)}-manifest.csv") if for_upload else None
    with output_file(request.out, inputs=inputs) as partial_out:
        write_table(listed, partial_out)
        if manifest:
            write_manifest(listed, request.images or (), manifest, inputs=inputs)
    return manifest
