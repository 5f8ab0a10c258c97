"""Time `score` on a simulated export, beside the bare reading of the same file.

Targets, at 800,000 rows: 1.5 times as long as DuckDB takes to give the same fields, in 700 MiB.
At ten times the rows, which take 10 GB of disk: 11 times as long again, in 2 GiB.
"""

import argparse
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from exports import export
from measure import SWAP_ENSEMBLE, measure

DUCKDB = """
import duckdb, sys
columns = dict.fromkeys(open(sys.argv[1]).readline().strip().split(","), "VARCHAR")
rows = duckdb.read_csv(
    sys.argv[1], header=True, auto_detect=False, columns=columns, quotechar='"', escapechar='"'
)
needed = [name for name in columns if name not in ("user_ip", "created_at", "expert")]
for batch in rows.select(*needed).to_arrow_reader(100_000):
    pass
"""
BARE_LOOP = """
import csv, json, sys
with open(sys.argv[1], newline="", encoding="utf-8") as file:
    for row in csv.DictReader(file):
        json.loads(row["annotations"])
"""
LIBRARIES = """
import gc, os
gc.disable()
import numba, pandas, pyarrow.csv, typer
from pydantic import BaseModel
os._exit(0)
"""
SMALL = 2_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, default=Path("benchmark-data"))
    parser.add_argument("--rows", type=int, default=800_000)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()

    def score(rows):
        return *SWAP_ENSEMBLE, "score", export(args.dir, rows), "--out", args.dir / f"scores-{rows}"

    print(f"--help: {measure(*SWAP_ENSEMBLE, '--help', repeats=5)}")
    print(f"Importing the libraries: {measure(sys.executable, '-c', LIBRARIES, repeats=5)}")
    with TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
        print(f"score, {SMALL:,} rows, the first run after an install: {measure(*score(SMALL))}")
        print(f"score, {SMALL:,} rows: {measure(*score(SMALL), repeats=5)}")
        path = export(args.dir, args.rows)
        print(f"{args.rows:,} rows of {path.stat().st_size // args.rows:,} bytes")
        duckdb = measure(sys.executable, "-c", DUCKDB, path, repeats=args.repeats)
        print(f"  DuckDB's bare parse: {duckdb}")
        print(f"  A bare csv and json loop: {measure(sys.executable, '-c', BARE_LOOP, path)}")
        for name, command in {
            "inspect, which only reads": (*SWAP_ENSEMBLE, "inspect", path),
            "score": score(args.rows),
        }.items():
            ours = measure(*command, repeats=args.repeats)
            print(f"  {name}: {ours}, {ours.seconds / duckdb.seconds:.2f} times DuckDB's")


if __name__ == "__main__":
    main()
