import json
from pathlib import Path

import pandas as pd

FILES = "classifications subjects networks grades expert-votes truth ranked catalogue"


def test_the_demo_leaves_its_files_and_reports_on_subjects_that_no_expert_saw(
    cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    printed = cli("demo").stdout

    out = Path("demo")
    assert Path.cwd() == tmp_path
    assert {path.stem for path in out.glob("*.csv")} == set(FILES.split())
    assert all((out / name).exists() for name in ("model.json", "network-model.json", "scores"))

    held_out = pd.read_csv(out / "truth.csv", index_col="subject_id")["truth"][1::2]
    assert not pd.read_csv(out / "grades.csv")["subject_id"].isin(held_out.index).any()

    # Purity at 50% completeness, counted down the catalogue by hand.
    catalogue = pd.read_csv(out / "catalogue.csv")["subject_id"]
    found = catalogue.map(held_out).dropna().cumsum().to_numpy()
    depth = int((found < held_out.sum() / 2).sum())
    p50 = found[depth] / (depth + 1)
    networks, crowd, ensemble = json.loads((out / "summary.json").read_text())["held_out"]
    assert ensemble["p50"] == p50 > networks["p50"]
    assert crowd["p50"] > 0.4
    assert f"{p50:.0%}" in printed.split("\n ensemble ")[1]
