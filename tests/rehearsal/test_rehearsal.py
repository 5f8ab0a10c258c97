import json

import numpy as np
import pandas as pd

from swap_ensemble.rehearsal.survey import own_survey


def test_a_rehearsal_of_every_workflow_with_kills_and_changes_keeps_its_promises(cli, tmp_path):
    rng = np.random.default_rng(0)
    listed = pd.DataFrame({"subject_id": -np.arange(150) - 10**17, "prob": rng.beta(1, 8, 150)})
    listed.to_csv(tmp_path / "list.csv", index=False)
    scores = listed.assign(net=listed["prob"] + rng.normal(0, 0.05, 150)).drop(columns="prob")
    scores.to_csv(tmp_path / "scores.csv", index=False)
    golds = pd.DataFrame({"subject_id": range(40), "gold": ["sim", "dud"] * 20})
    golds.to_csv(tmp_path / "golds.csv", index=False)
    own = (
        tmp_path / "list.csv",
        "--golds",
        tmp_path / "golds.csv",
        "--scores",
        tmp_path / "scores.csv",
    )

    cli("rehearse", *own, "--votes", 1000, "--kills", 2, "--changes", "--out", tmp_path / "out")

    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert set(summary["faults"].values()) == {0}
    assert (summary["trouble"]["kills"], summary["trouble"]["operator's changes"]) == (2, 7)
    assert min(summary["retired"], summary["candidates"], summary["later_subjects_seen"]) > 0
    assert min(summary["by_workflow"][each] for each in ("20", "21", "22", "23")) > 50
    assert summary["funnel"]["looks"] >= 100  # So grades have flowed back.
    assert summary["lenses_confirmed"] > 0
    assert not (tmp_path / "list-key.csv").exists()


def test_the_simulated_truth_follows_a_leads_priors_and_golds():
    prob, gold = [0.5] * 1000 + [0.0] * 100 + [None] * 2, [None] * 1100 + [1, 0]
    listed = pd.DataFrame({"subject_id": range(1102), "prob": prob, "gold": gold, "hard": False})

    survey = own_survey(listed, None, seed=0)

    assert 450 < survey.tests["truth"][:1000].sum() == survey.tests["truth"].sum() < 550
    assert survey.tests.groupby("truth")["appearance"].mean().is_monotonic_increasing
    assert survey.golds["truth"].tolist() == [True, False]
