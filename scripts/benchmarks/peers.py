"""Time `score` beside crowd-kit and panoptes-aggregation, where they do the same job.

The peers are installed from PyPI into an environment of their own under --dir.
Every figure is a whole process, from the same simulated file to a table of subjects.
"""

import argparse
import subprocess
import sys
import venv
from pathlib import Path

from exports import export
from measure import SWAP_ENSEMBLE, Cost, measure

PEERS = ("crowd-kit==1.4.2", "panoptes-aggregation==5.3.1")
TABLES = """
import sys
from pathlib import Path
from swap_ensemble import Config
from swap_ensemble.inputs.votes import read_votes
reading = read_votes([Path(sys.argv[1])], Config())
reading.votes[["subject_id", "volunteer_id", "vote"]].to_csv(sys.argv[2], index=False)
reading.golds.to_csv(sys.argv[3])
"""
CROWD_KIT = """
import sys
import pandas as pd
from crowdkit import aggregation
method, votes, golds, out = sys.argv[1:]
votes = pd.read_csv(votes, header=0, names=["task", "worker", "label"], dtype={"worker": str})
golds = pd.read_csv(golds, index_col=0)["gold"]
if method == "GoldMajorityVote":  # It refuses volunteers who have seen no gold.
    votes = votes[votes["worker"].isin(votes["worker"][votes["task"].isin(golds.index)].unique())]
getattr(aggregation, method)().fit_predict_proba(votes, golds).to_csv(out)
"""
CONFIGS = {
    "extract.yaml": "workflow_id: 20\nworkflow_version: '3.10'\n"
    "extractor_config:\n  question_extractor:\n  - task: T0\n",
    "reduce.yaml": "reducer_config:\n  question_reducer: {}\n",
}


def environment(folder: Path) -> Path:
    """The programs of an environment that has the peers."""
    if not (folder / "bin" / "panoptes_aggregation").exists():
        venv.create(folder, with_pip=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", *PEERS], check=True)
    return folder / "bin"


def compare(name: str, theirs: Cost, ours: Cost) -> None:
    print(f"  {name}: {theirs}; {theirs.seconds / ours.seconds:.1f} times ours", flush=True)


def against_crowd_kit(programs: Path, folder: Path, rows: int) -> None:
    """Weigh a plain table's votes by skills learnt with golds."""
    votes, golds = folder / f"votes-{rows}.csv", folder / f"golds-{rows}.csv"
    if not golds.exists():
        subprocess.run(
            [sys.executable, "-c", TABLES, export(folder, rows), votes, golds], check=True
        )
    ours = measure(
        *SWAP_ENSEMBLE, "score", votes, "--golds", golds, "--out", folder / "ours", repeats=3
    )
    print(f"{rows:,} votes in a table\n  score: {ours}")
    for method in ("DawidSkene", "GoldMajorityVote"):
        command = (
            programs / "python",
            "-c",
            CROWD_KIT,
            method,
            votes,
            golds,
            folder / "theirs.csv",
        )
        compare(f"crowd-kit {method}", measure(*command), ours)


def against_panoptes_aggregation(programs: Path, folder: Path, rows: int) -> None:
    """Count the answers to a Yes/No question in an export. Ours also weighs them."""
    path, theirs = export(folder, rows, "question"), folder / "theirs"
    theirs.mkdir(exist_ok=True)
    for old in theirs.glob("question_*.csv"):
        old.unlink()
    for name, text in CONFIGS.items():
        (theirs / name).write_text(text)
    ours = measure(*SWAP_ENSEMBLE, "score", path, "--out", folder / "ours", repeats=3)
    print(f"{rows:,} rows of an export\n  score: {ours}")
    program, options = programs / "panoptes_aggregation", ("--dir", theirs, "--cpu_count", 2)
    extract = measure(program, "extract", path, theirs / "extract.yaml", *options)
    extracts = theirs / "question_extractor_extractions.csv"
    reduce = measure(program, "reduce", extracts, theirs / "reduce.yaml", *options)
    both = Cost(
        extract.seconds + reduce.seconds,
        extract.cpu_seconds + reduce.cpu_seconds,
        max(extract.mebibytes, reduce.mebibytes),
    )
    compare("panoptes-aggregation, extract and reduce", both, ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, default=Path("benchmark-data"))
    parser.add_argument("--votes", type=int, nargs="*", default=[8_000, 800_000])
    parser.add_argument("--rows", type=int, nargs="*", default=[2_000, 20_000])
    options = parser.parse_args()
    programs = environment(options.dir / "peers")
    subprocess.run([programs / "python", "-c", "import crowdkit.aggregation"], check=True)  # Warm.
    for rows in options.votes:
        against_crowd_kit(programs, options.dir, rows)
    for rows in options.rows:
        against_panoptes_aggregation(programs, options.dir, rows)


if __name__ == "__main__":
    main()
