"""Average precision of `score` on real crowds, beside the vote share and online SWAP.

Each folder under DATA holds votes.csv, golds.csv and truth.csv.
"""

import argparse
from pathlib import Path

import pandas as pd

from swap_ensemble import Campaign, Config
from swap_ensemble.metrics import Curve


def precisions(folder: Path) -> dict[str, float]:
    votes = pd.read_csv(folder / "votes.csv")
    golds = pd.read_csv(folder / "golds.csv", index_col=0)["gold"]
    truth = pd.read_csv(folder / "truth.csv", index_col=0)["truth"]
    scores = {"vote share": votes.groupby("subject_id")["vote"].mean()}
    for name, preset in (("online SWAP", "euclid-q1"), ("default", None)):
        campaign = Campaign(Config.load(preset), golds=golds)
        campaign.observe(votes)
        scores[name] = campaign.results().subjects.set_index("subject_id")["log_odds"]
    return {
        name + note: Curve.of(rows, score[rows.index]).average_precision
        for note, rows in (("", truth), (", odd ids", truth[truth.index % 2 == 1]))
        for name, score in scores.items()
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folders = sorted(parser.parse_args().data.iterdir())
    table = pd.DataFrame({folder.name: precisions(folder) for folder in folders})
    print(table.assign(mean=table.mean(axis=1)).round(3).to_string())
