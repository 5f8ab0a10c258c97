"""Time each batch command on simulated searches of three sizes.

Each is timed as a whole process, and as a second call in one process, which is what its function
in ``swap_ensemble.jobs`` costs from Python.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from measure import SWAP_ENSEMBLE, measure

SIZES = {10_000: 5_000, 100_000: 50_000, 1_000_000: 500_000}  # galaxies: votes
COMMANDS = {
    "inspect": "classifications.csv",
    "init": "classifications.csv",
    "score": "classifications.csv --out scores",
    "score --report": "classifications.csv --out reported",
    "explain": "{best} classifications.csv",
    "grade": "expert-votes.csv --out graded.csv",
    "ensemble fit": "networks.csv scores --truth grades.csv --out model.json",
    "ensemble apply": "model.json networks.csv scores --out ranked.csv",
    "select volunteers": "ranked.csv --count 1000 --out list.csv",
    "ensemble evaluate": "networks.csv scores --truth grades.csv --out evaluation",
    "forecast --no-adaptive": "evaluation",
    "simulate --replay": "classifications.csv --out replay",
}
SECOND_CALL = """
import sys, time
from swap_ensemble.cli.app import app
for _ in range(2):
    start = time.perf_counter()
    app(sys.argv[1:], standalone_mode=False)
print(time.perf_counter() - start)
"""


def make_search(folder: Path, galaxies: int, votes: int) -> None:
    if (folder / "classifications.csv").exists():
        return
    world = folder.with_suffix(".toml")
    share = max(100 / galaxies, 5e-4)
    world.write_text(
        f"[sky]\ngalaxies = {galaxies}\nlens_share = {share}\n[crowd]\nvotes = {votes}"
    )
    flags = ["--world", world, "--config", "euclid-q1", "--budget", votes, "--seed", 1000]
    measure(*SWAP_ENSEMBLE, "simulate", *flags, "--out", folder)


def timing(command: str) -> str:
    """Seconds as a process, and from Python. Run it in a search's folder."""
    if "{best}" in command:
        rows = Path("scores/subjects.csv").read_text().splitlines()
        command = command.format(best=rows[1].split(",")[0])
    process = measure(*SWAP_ENSEMBLE, *command.split()).seconds
    call = subprocess.check_output([sys.executable, "-c", SECOND_CALL, *command.split()], text=True)
    return f"{process:.1f} ({float(call.splitlines()[-1]):.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, default=Path("benchmark-data"))
    root = parser.parse_args().dir.resolve()
    root.mkdir(parents=True, exist_ok=True)
    columns = []
    for galaxies, votes in SIZES.items():
        folder = root / f"search-{galaxies}"
        make_search(folder, galaxies, votes)
        os.chdir(folder)
        columns.append([timing(f"{name} {rest}") for name, rest in COMMANDS.items()])
    for name, *cells in zip(COMMANDS, *columns, strict=True):
        print(f"| `{name}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
