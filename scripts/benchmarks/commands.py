"""Time each batch command as a whole process, on a simulated search of each size.

Targets, on the smallest: 1 s for `score`, and 2 s for any other.
"""

import argparse
from contextlib import chdir
from pathlib import Path

from measure import SWAP_ENSEMBLE, Cost, measure

VOTES_A_GALAXY = 0.5
GRADED = "networks.csv scores --truth grades.csv"
COMMANDS = {  # Later ones read what earlier ones wrote.
    "inspect": "classifications.csv",
    "init": "classifications.csv",
    "score": "classifications.csv --out scores",
    "score --report": "classifications.csv --out reported",
    "score --scores": "networks.csv classifications.csv --out learnt",
    "score --expert-votes": "expert-votes.csv classifications.csv --looks 2000 --out staged",
    "explain": "{best} classifications.csv",
    "grade": "expert-votes.csv --out graded.csv",
    "ensemble fit": f"{GRADED} --out model.json",
    "ensemble apply": "model.json networks.csv scores --keep ra,dec --interval --out ranked.csv",
    "ensemble evaluate": f"{GRADED} --out evaluation",
    "select pilot": "networks.csv --count 1000 --out pilot.csv",
    "select volunteers": "ranked.csv --count 1000 --out list.csv",
    "select experts": "ranked.csv --count 300 --model model.json --out experts.csv",
    "select refinement": "ranked.csv --count 300 --out refinement.csv",
    "select training": "ranked.csv --count 1000 --out training.csv",
    "publish": "ranked.csv scores --model model.json --catalogue networks.csv --grades grades.csv "
    "--export classifications.csv --sims subjects.csv --property training_subjects --out paper",
    "forecast --no-adaptive": "evaluation",
    "forecast": "evaluation",
    "simulate --replay": "classifications.csv --out replay",
}


def make_search(folder: Path, galaxies: int) -> None:
    if (folder / "classifications.csv").exists():
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    world, votes = folder.with_suffix(".toml"), int(VOTES_A_GALAXY * galaxies)
    share = max(100 / galaxies, 5e-4)
    world.write_text(
        f"[sky]\ngalaxies = {galaxies}\nlens_share = {share}\n[crowd]\nvotes = {votes}"
    )
    flags = ["--world", world, "--config", "euclid-q1", "--budget", votes, "--seed", 1000]
    measure(*SWAP_ENSEMBLE, "simulate", *flags, "--out", folder)


def cost_of(name: str, repeats: int) -> Cost:
    """Run it in a search's folder."""
    command = f"{name} {COMMANDS[name]}"
    if "{best}" in command:
        with Path("scores/subjects.csv").open() as rows:
            next(rows)
            command = command.format(best=next(rows).split(",")[0])
    return measure(*SWAP_ENSEMBLE, *command.split(), repeats=repeats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, default=Path("benchmark-data"))
    parser.add_argument("--galaxies", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=COMMANDS, default=COMMANDS, metavar="COMMAND")
    args = parser.parse_args()
    for galaxies in args.galaxies:
        make_search(folder := args.dir.resolve() / f"search-{galaxies}", galaxies)
        print(f"{galaxies:,} galaxies, {VOTES_A_GALAXY * galaxies:,.0f} votes")
        with chdir(folder):
            for name in args.only:
                print(f"  {name}: {cost_of(name, args.repeats)}", flush=True)


if __name__ == "__main__":
    main()
