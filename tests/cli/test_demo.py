import json
from pathlib import Path

import pandas as pd

FILES = "classifications subjects networks grades expert-votes truth ranked catalogue"


def test_the_demo_leaves_its_files_and_confirms_most_lenses(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = cli("demo").stdout

    out = Path("demo")
    assert Path.cwd() == tmp_path
    assert {path.stem for path in out.glob("*.csv")} == set(FILES.split())
    assert all((out / name).exists() for name in ("model.json", "network-model.json", "scores"))

    truth = pd.read_csv(out / "truth.csv", index_col="subject_id")["truth"]
    confirmed = truth[pd.read_csv(out / "grades.csv").query("confirmed")["subject_id"]]
    assert confirmed.sum() > 0.8 * truth.sum()
    assert confirmed.mean() > 0.85
    assert json.loads((out / "summary.json").read_text())["lenses_confirmed"] == confirmed.sum()
    assert f"{confirmed.sum()} of the {confirmed.size} confirmed are true lenses" in printed
