"""Kill the service 50 times in one rehearsal, amid an upload, every kind of change, and outages."""

import argparse
import sys
from pathlib import Path

from swap_ensemble.config import Config
from swap_ensemble.jobs.rehearse import rehearse
from swap_ensemble.rehearsal.run import Conditions

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, required=True)
    parser.add_argument("--votes", type=int, default=10_000)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    conditions = Conditions(options.votes, options.kills, changes=True, seed=options.seed)
    report = rehearse(options.dir / "crashes", Config(), conditions)
    print(f"{report['classifications']:,} simulated classifications, {report['retired']:,} retired")
    print(f"{report['later_subjects_seen']:,} subjects of the later upload were seen")
    print(f"{report['anonymous_gold_share']:.0%} of anonymous views were of golds")
    for name, count in (report["trouble"] | report["faults"]).items():
        print(f"{count:>6,}  {name}")
    sys.exit(any(report["faults"].values()))
