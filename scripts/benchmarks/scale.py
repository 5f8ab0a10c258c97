"""Time `ensemble apply` against pandas and scikit-learn, and `select` on a whole survey.

    python scripts/benchmarks/scale.py --dir /scratch/scale

The default sizes need 15 GB of disk, and the baseline needs 12 GB of memory.
"""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path

from measure import SWAP_ENSEMBLE, apart, measure

LAYOUTS = ("parquet", "per-network", "csv")


def make_tiles(folder: Path, n_tiles: int, layout: str) -> None:
    """Simulated skies of 1.09 million galaxies each, and one more to fit the models on."""
    import numpy as np
    import pandas as pd
    from sklearn.isotonic import IsotonicRegression

    from swap_ensemble.simulate.settings import SkySettings
    from swap_ensemble.simulate.sky import simulate_sky
    from swap_ensemble.tables import write_table

    sky = simulate_sky(SkySettings(), seed=1000)
    write_table(sky.scores.assign(truth=sky.truth).reset_index(), folder / "graded.parquet")
    curves = {name: IsotonicRegression().fit(sky.scores[name], sky.truth) for name in sky.scores}
    knots = {k: [c.X_thresholds_.tolist(), c.y_thresholds_.tolist()] for k, c in curves.items()}
    (folder / "isotonic.json").write_text(json.dumps([sky.truth.mean(), knots]))

    rng, tiles = np.random.default_rng(1000), []
    for number in range(n_tiles):
        tile = simulate_sky(SkySettings(), seed=1001 + number).scores.reset_index(drop=True)
        tile.insert(0, "subject_id", rng.integers(-(2**62), 2**62, len(tile)))
        if layout == "per-network":
            tiles.append(tile)
        else:
            write_table(tile, folder / "scores" / f"tile-{number:03}.{layout}")
    for name in sky.scores if tiles else ():
        table = pd.concat(tile[["subject_id", name]] for tile in tiles)
        write_table(table.sample(frac=1, random_state=rng), folder / "scores" / f"{name}.parquet")


def make_survey(folder: Path, n_millions: int) -> None:
    """Probabilities in no order, which is harder on `select` than a sorted catalogue."""
    import numpy as np
    import pyarrow as pa
    from pyarrow import parquet
    from scipy.special import expit

    rng = np.random.default_rng(1000)
    for number in range(n_millions):
        ids, log_odds = rng.integers(-(2**62), 2**62, 10**6), rng.normal(-11, 2.5, 10**6)
        table = pa.table({"subject_id": ids, "prob": expit(log_odds), "log_odds": log_odds})
        parquet.write_table(table, folder / f"{number:03}.parquet", use_dictionary=False)


def baseline(folder: Path, layout: str, out: Path | None) -> None:
    """Load, calibrate, fuse and sort. It checks no id, and without ``out`` it writes nothing."""
    import numpy as np
    import pandas as pd
    from scipy.special import expit, logit
    from sklearn.isotonic import IsotonicRegression

    rate, knots = json.loads((folder / "isotonic.json").read_text())
    files = sorted((folder / "scores").iterdir())
    if layout == "csv":
        table = pd.concat(map(pd.read_csv, files), ignore_index=True)
    elif layout == "parquet":
        table = pd.read_parquet(folder / "scores")
    else:
        table = pd.read_parquet(files[0])
        for file in files[1:]:
            table = table.merge(pd.read_parquet(file), on="subject_id")
    log_odds = np.full(len(table), logit(rate))
    for name, (scores, probs) in knots.items():
        curve = IsotonicRegression(out_of_bounds="clip").fit(scores, probs)
        log_odds += logit(curve.predict(table[name]).clip(1e-9, 1 - 1e-9)) - logit(rate)
    ranked = pd.DataFrame({"subject_id": table["subject_id"], "log_odds": log_odds})
    ranked = ranked.sort_values("log_odds", ascending=False)
    if out:
        ranked.insert(1, "prob", expit(ranked["log_odds"]))
        ranked.assign(rank=np.arange(1, len(ranked) + 1)).to_csv(out, index=False)


def prepared(folder: Path, make: Callable[..., None], *arguments: object) -> Path:
    if not (folder / ".done").exists():
        folder.mkdir(parents=True, exist_ok=True)
        apart(make, folder, *arguments)
        (folder / ".done").touch()
    return folder


def time_apply(args: argparse.Namespace) -> None:
    name = f"{args.layout}-{args.tiles}"
    folder = prepared(args.dir / name, make_tiles, args.tiles, args.layout)
    graded, model = folder / "graded.parquet", folder / "model.json"
    config = ("--config", args.config) if args.config else ()
    measure(*SWAP_ENSEMBLE, "ensemble", "fit", graded, "--truth", graded, "--out", model, *config)
    print(f"{1.09 * args.tiles:.1f} million rows by 8 networks, {args.layout}")
    pandas = (sys.executable, __file__, "--dir", folder, "--layout", args.layout, "--baseline")
    print(f"  pandas and scikit-learn, writing nothing: {(theirs := measure(*pandas))}")
    for ending in ("parquet", "csv") if args.layout == "csv" else ("parquet",):
        out = folder / f"ranked.{ending}"
        ours = measure(*SWAP_ENSEMBLE, "ensemble", "apply", model, folder / "scores", "--out", out)
        print(f"  apply, to {ending}: {ours}, {theirs.seconds / ours.seconds:.2f} times as fast")
        if ending == "csv" and args.pandas_writes:
            same = measure(*pandas, "--pandas-writes")
            print(f"  pandas, to csv: {same}, {same.seconds / ours.seconds:.2f} times as long")
        out.unlink()


def time_select(root: Path, n_millions: int) -> None:
    folder = prepared(root / f"survey-{n_millions}", make_survey, n_millions)
    out = root / "top.parquet"
    cost = measure(*SWAP_ENSEMBLE, "select", "volunteers", folder, "--count", 10**6, "--out", out)
    print(f"select the top million of {n_millions} million: {cost}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, required=True)
    parser.add_argument("--tiles", type=int, default=36, help="skies to apply to; 0 skips")
    parser.add_argument("--layout", choices=LAYOUTS, default=LAYOUTS[0])
    parser.add_argument("--config", help="the model's: euclid-q1 gives Equation 1")
    parser.add_argument("--pandas-writes", action="store_true", help="also time it writing CSV")
    parser.add_argument("--millions", type=int, nargs="*", default=[39, 300], help="to select from")
    parser.add_argument("--baseline", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.baseline:
        baseline(args.dir, args.layout, args.dir / "ranked.csv" if args.pandas_writes else None)
        return
    if args.tiles:
        time_apply(args)
    for n_millions in args.millions:
        time_select(args.dir, n_millions)


if __name__ == "__main__":
    main()
