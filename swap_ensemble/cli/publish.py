"""``swap-ensemble publish``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from swap_ensemble.cli import reading
from swap_ensemble.cli.apply import names as listed
from swap_ensemble.cli.common import painters, progress
from swap_ensemble.report.wording import counted, percent

RadiusOption = Annotated[
    float, typer.Option(metavar="ARCSEC", help="Rows this close are one object. 0 keeps all.")
]


def _share(meaning: str) -> Any:
    return typer.Option(min=0, max=1, metavar="SHARE", help=meaning)


def publish(
    results: Annotated[
        list[Path],
        typer.Argument(
            metavar="RESULT...",
            help="A ranking from `ensemble apply`, a `score` folder or state file, or one of each.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    catalogue: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="The survey's table, with positions.")
    ] = None,
    keep: Annotated[
        str | None, typer.Option(metavar="A,B", help="Only these of its other columns.")
    ] = None,
    id_column: Annotated[
        str | None, typer.Option("--id", metavar="COLUMN", help="Its id column, and the grades'.")
    ] = None,
    grades: reading.GradesOption = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="GRADE", help="The lowest numeric grade of a lens.")
    ] = None,
    purity: Annotated[float | None, _share("Take the largest sample that is so pure.")] = None,
    completeness: Annotated[float | None, _share("Take the smallest that is so complete.")] = None,
    min_prob: Annotated[float | None, _share("Or cut at this prob. The default is 0.5.")] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="MODEL.json", help="The model that made the ranking.")
    ] = None,
    evaluation: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Take the cut from this `ensemble evaluate` folder."),
    ] = None,
    radius: RadiusOption = 0.5,
    export: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="Classifications, for marks and credits. May be repeated."
        ),
    ] = None,
    names: Annotated[
        bool, typer.Option("--names", help="Give login names in the credits.")
    ] = False,
    sims: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="The sims' properties, or a subject export with them."),
    ] = None,
    properties: Annotated[
        list[str] | None,
        typer.Option("--property", metavar="NAME", help="Only this one. May be repeated."),
    ] = None,
    sim_cut: Annotated[float | None, _share("Recover only the sims with this score.")] = None,
    ending: Annotated[
        str, typer.Option("--format", metavar="NAME", help="fits, vot, ecsv, parquet or csv.")
    ] = "fits",
) -> None:
    """Write the catalogue, the selection function and the credits for a paper."""
    from swap_ensemble.errors import InputError
    from swap_ensemble.jobs import publish as job
    from swap_ensemble.jobs.paper import Choices

    if (properties and not sims) or (names and not export):
        raise InputError("--property needs --sims, and --names needs --export. Add it.")
    sources = job.Sources(results, catalogue, grades, export or (), sims, model, evaluation)
    choices = Choices(
        purity=purity,
        completeness=completeness,
        min_prob=min_prob,
        radius=radius,
        keep=listed(keep) or (),
        id_column=id_column,
        threshold=threshold,
        properties=properties or (),
        sim_cut=sim_cut,
        names=names,
        format=ending,
    )
    with painters(bool(properties), "pdf"), progress() as step:
        summary = job.publish(sources, out, choices, step)
    _print(summary)
    reading.warn(summary["warnings"])
    typer.echo(
        f"Wrote {summary['catalogue']}, with {counted(summary['candidates'], 'row')}, in {out}"
    )


def _print(summary: dict[str, Any]) -> None:
    cut = summary["cut"]
    typer.echo(
        f"{counted(summary['objects'], 'object')}, after merging "
        f"{counted(summary['twins_merged'], 'twin')}. "
        f"prob is the chance of {summary['prob_is_of']}."
    )
    typer.echo(f"The cut prob >= {cut['threshold']} keeps {counted(cut['n_objects'], 'object')}.")
    if cut["purity"]:
        ranged = cut["purity"]["low"] is not None
        figures = f"Purity {_ranged(cut['purity'])}"
        if cut["completeness"]:
            figures += f" and completeness {_ranged(cut['completeness'])}"
        ranges = f" Ranges are {cut['level']:.0%} intervals." * ranged
        typer.echo(f"  {figures}, from {cut['basis']}.{ranges}")
    elif cut["n_objects"]:
        typer.echo(f"  Its purity and completeness are unknown: {cut['basis']}.")
    if below := summary["candidates"] - cut["n_objects"]:
        typer.echo(f"  Also listed: {below:,} below the cut that experts graded as lenses.")
    if sims := summary.get("sims"):
        typer.echo(
            "Recovered {recovered:,} of {with_votes:,} sims ({rule}), which had a median of "
            "{median_votes:g} votes: see selection-function.csv.".format(**sims)
        )
    if "volunteers_credited" in summary:
        credited = counted(summary["volunteers_credited"], "logged-in volunteer")
        typer.echo(f"credits.csv lists {credited}, and finders.csv the first to say yes.")


def _ranged(share: dict[str, Any]) -> str:
    ends = "" if share["low"] is None else f" ({percent(share['low'])} to {percent(share['high'])})"
    return percent(share["best"]) + ends
