"""Kill the service 50 times in one rehearsal, amid duplicates, reordering and outages."""

import argparse
import sys
from pathlib import Path

from swap_ensemble.config import Config
from swap_ensemble.jobs.rehearse import rehearse

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, required=True)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    out = options.dir / "crashes"
    report = rehearse(out, Config(), votes=10_000, kills=options.kills, seed=options.seed)
    print(f"{report['classifications']:,} simulated classifications, {report['retired']:,} retired")
    for name, count in (report["trouble"] | report["faults"]).items():
        print(f"{count:>6,}  {name}")
    sys.exit(any(report["faults"].values()))
