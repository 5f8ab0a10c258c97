"""``swap-ensemble select``: the lists of a two-stage search."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from swap_ensemble.cli.apply import IdOption, KeepOption, OutOption, SchedulerOption, Tables, names
from swap_ensemble.cli.common import SeedOption, print_table, progress
from swap_ensemble.cli.publish import RadiusOption
from swap_ensemble.cli.reading import KeyOption

if TYPE_CHECKING:
    from swap_ensemble.jobs.select import Selected

select = typer.Typer(no_args_is_help=True, help="Choose the subjects to inspect next.")

Ranked = Annotated[
    Path,
    typer.Argument(metavar="RANKED", help="A table from `ensemble apply`, or a `score` folder."),
]
Count = Annotated[int, typer.Option(min=1, max=10**9, metavar="N", help="The length of the list.")]
Exclude = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="TABLE",
        help="Leave out what is in this earlier list, manifest, table of grades, subject "
        "export or `score` folder. May be repeated.",
    ),
]
Images = Annotated[
    list[str] | None,
    typer.Option(
        "--image",
        metavar="PATTERN",
        help="Each subject's image in the manifest: 'cutouts/{subject_id}.png'. May be repeated.",
    ),
]
RandomShare = Annotated[
    float, typer.Option(min=0, max=1, metavar="SHARE", help="The part of the list drawn at random.")
]
Columns = Annotated[str | None, typer.Option(metavar="A,B", help="The networks' columns.")]
Model = Annotated[
    Path | None,
    typer.Option(metavar="MODEL.json", help="The ranking's model, for the lenses to expect."),
]
CrowdCut = Annotated[
    float, typer.Option(min=0, max=1, metavar="SCORE", help="The crowd score to exceed.")
]


@select.command()
def volunteers(
    tables: Annotated[
        list[Path],
        typer.Argument(metavar="TABLE...", help="A table from `ensemble apply`, or raw scores."),
    ],
    count: Count,
    out: OutOption,
    random_share: RandomShare = 0.05,
    columns: Columns = None,
    keep: KeepOption = None,
    model: Model = None,
    exclude: Exclude = None,
    key: KeyOption = None,
    images: Images = None,
    seed: SeedOption = 0,
    id_column: IdOption = None,
    radius: RadiusOption = 0.5,
    scheduler: SchedulerOption = None,
) -> None:
    """The top of a ranking or of the networks' raw scores, and a random share."""
    from swap_ensemble.jobs import select as job

    with progress() as step:
        request = job.Request(
            count, out, exclude, images, seed, id_column, scheduler, step, key, model, radius=radius
        )
        selected = job.volunteers(
            tables,
            request,
            random_share=random_share,
            columns=names(columns),
            keep=names(keep) or (),
        )
    _print(selected, count, out)


@select.command()
def experts(
    ranked: Ranked,
    count: Count,
    out: OutOption,
    scores: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="TABLE",
            help="Select as in Euclid Q1: the top of each network in this table, or a cut on "
            "this `score` folder. May be repeated.",
        ),
    ] = None,
    columns: Columns = None,
    crowd_cut: CrowdCut = 1e-5,
    random_share: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=1,
            metavar="SHARE",
            help="Draw this part uniformly, and not a tenth by prob. 0 takes only the top.",
        ),
    ] = None,
    model: Model = None,
    exclude: Exclude = None,
    key: KeyOption = None,
    images: Images = None,
    seed: SeedOption = 0,
    id_column: IdOption = None,
    radius: RadiusOption = 0.5,
    scheduler: SchedulerOption = None,
) -> None:
    """The top of the full ensemble, or of each network and the crowd."""
    from swap_ensemble.jobs import select as job

    with progress() as step:
        selected = job.experts(
            ranked,
            job.Request(
                count,
                out,
                exclude,
                images,
                seed,
                id_column,
                scheduler,
                step,
                key,
                model,
                radius=radius,
            ),
            random_share=random_share,
            scores=scores or (),
            columns=names(columns),
            crowd_cut=crowd_cut,
        )
    _print(selected, count, out)


@select.command()
def refinement(
    ranked: Ranked,
    count: Count,
    out: OutOption,
    crowd: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Take only what passed the cut in this `score` folder."),
    ] = None,
    crowd_cut: CrowdCut = 1e-5,
    model: Model = None,
    exclude: Exclude = None,
    key: KeyOption = None,
    images: Images = None,
    id_column: IdOption = None,
    radius: RadiusOption = 0.5,
    scheduler: SchedulerOption = None,
) -> None:
    """The best candidates, for a second and closer look by volunteers."""
    from swap_ensemble.jobs import select as job

    with progress() as step:
        request = job.Request(
            count, out, exclude, images, 0, id_column, scheduler, step, key, model, radius=radius
        )
        selected = job.refinement(ranked, request, crowd=crowd, crowd_cut=crowd_cut)
    _print(selected, count, out)


@select.command()
def training(
    ranked: Ranked,
    count: Count,
    out: OutOption,
    networks: Annotated[
        Path | None,
        typer.Option(metavar="RANKED", help="The networks' own ranking, to find their mistakes."),
    ] = None,
    exclude: Exclude = None,
    key: KeyOption = None,
    seed: SeedOption = 0,
    id_column: IdOption = None,
    radius: RadiusOption = 0.5,
    scheduler: SchedulerOption = None,
) -> None:
    """Soft labels to retrain the networks on: likely lenses, informative and typical subjects."""
    from swap_ensemble.jobs import select as job

    with progress() as step:
        request = job.Request(
            count, out, exclude, None, seed, id_column, scheduler, step, key, radius=radius
        )
        selected = job.training(ranked, request, networks=networks)
    _print(selected, count, out)


@select.command()
def pilot(
    tables: Tables,
    count: Count,
    out: OutOption,
    columns: Columns = None,
    keep: KeepOption = None,
    exclude: Exclude = None,
    key: KeyOption = None,
    images: Images = None,
    seed: SeedOption = 0,
    id_column: IdOption = None,
    radius: RadiusOption = 0.5,
    scheduler: SchedulerOption = None,
) -> None:
    """A first list for experts, from raw network scores, when there are no grades yet."""
    from swap_ensemble.jobs import select as job

    with progress() as step:
        request = job.Request(
            count, out, exclude, images, seed, id_column, scheduler, step, key, radius=radius
        )
        selected = job.pilot(tables, request, columns=names(columns), keep=names(keep) or ())
    _print(selected, count, out)


def _print(selected: "Selected", count: int, out: Path) -> None:
    from swap_ensemble.inputs.key import key_beside

    listed = selected.listed
    for reason, number in selected.left_out.items():
        typer.echo(f"Left out: {number:,} {reason}")
    if unused := ", ".join(selected.unused_columns):
        typer.echo(f"Not taken for networks: {unused}. To use them, give --columns.")
    sizes = listed["reason"].value_counts(sort=False)
    if selected.in_list:
        rows = [(why, f"{sizes[why]:,}", str(lenses)) for why, lenses in selected.yields.items()]
        print_table(["reason", "subjects", "expected lenses"], rows)
        typer.echo(f"Expected yield: {selected.in_list} lenses. Ranges are 90% intervals.")
    else:
        print_table(["reason", "subjects"], sizes.items())
    if selected.no_yield:
        typer.echo(f"No expected yield: {selected.no_yield}")
    if len(listed) < count:
        typer.echo(f"The list has {len(listed):,} subjects, not {count:,}: no more qualify.")
    typer.echo(f"Wrote {out}" + (f" and {selected.manifest}" if selected.manifest else ""))
    if selected.manifest:
        typer.echo(f"Keep {key_beside(selected.manifest)} private: it says which upload is which.")
