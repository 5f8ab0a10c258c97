"""Time the reading of a simulated export, and all of `score`, beside DuckDB's bare parse.

Target: `score` takes at most 1.5 times as long as DuckDB takes to give the same fields.
"""

import argparse
import sys
from pathlib import Path

from measure import SWAP_ENSEMBLE, measure
from score import export

FIELDS = (
    "classification_id,user_name,user_id,workflow_id,workflow_name,workflow_version,"
    "gold_standard,metadata,annotations,subject_data,subject_ids"
)
DUCKDB = f"""
import duckdb, sys
rows = duckdb.read_csv(sys.argv[1], all_varchar=True, quotechar='"', escapechar='"')
for batch in rows.select("{FIELDS}").to_arrow_reader(100_000):
    pass
"""
READER = f"""
import sys
from swap_ensemble.tables import open_table
for batch in open_table(sys.argv[1]).batches("{FIELDS}".split(",")):
    pass
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=800_000)
    args = parser.parse_args()
    path = export(args.dir, args.rows)
    theirs = measure(sys.executable, "-c", DUCKDB, path)
    print(f"DuckDB's bare parse: {theirs}")
    for name, command in {
        "Our reader": (sys.executable, "-c", READER, path),
        "inspect": (*SWAP_ENSEMBLE, "inspect", path),
        "score": (*SWAP_ENSEMBLE, "score", path, "--out", args.dir / "scores"),
    }.items():
        ours = measure(*command)
        print(f"{name}: {ours}, {ours.seconds / theirs.seconds:.2f} times DuckDB's")


if __name__ == "__main__":
    main()
