import base64
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import average_precision_score

from swap_ensemble.report.thumbnails import thumbnail

HOSTILE = '_<script>alert(1)</script>$\\frac{$"'
QUICK = ("--config", "euclid-q1", "--bootstraps", 5)


@pytest.fixture
def sky(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    truth = np.arange(600) % 10 == 0
    table = pd.DataFrame(
        {
            "subject_id": -531618233274565501 + np.arange(600),
            "net": rng.normal(2 * truth),
            "crowd": np.where(np.arange(600) < 400, rng.normal(3 * truth), np.nan),
            "grade": np.where(truth, "A", rng.choice(["C", "X"], 600, p=[0.1, 0.9])),
        }
    )
    table[["subject_id", "grade"]].to_csv("grades.csv", index=False)
    return table


@pytest.fixture
def evaluate(cli, tmp_path):
    def run(scores, *options, truth="grades.csv", code=0):
        scores.to_csv("scores.csv", index=False)
        command = ("ensemble", "evaluate", "scores.csv", "--truth", truth, "--out", "out")
        result = cli(*command, *options, code=code)
        return result.stderr if code else (tmp_path / "out" / "report.html").read_text("utf-8")

    return run


def metrics():
    return pd.read_csv("out/metrics.csv").set_index(["inputs", "method"])


def test_the_default_run_writes_a_page_that_needs_no_other_file(sky, evaluate, cli, tmp_path):
    listed = sky[:400].assign(reason=np.where(np.arange(400) < 300, "random", "top"))
    listed[["subject_id", "reason"]].to_csv("list.csv", index=False)
    scores = sky.assign(radius=sky["net"] + 1)

    page = evaluate(scores, "--properties", "radius", "--random", "list.csv", "--bootstraps", 5)

    sources = re.findall(r'(?:src|href)="([^"#][^"]*)"', page)
    drawings = {base64.b64decode(source.split(",")[1]) for source in sources}
    assert drawings == {path.read_bytes() for path in (tmp_path / "out/figures").iterdir()}
    assert len(drawings) == 10
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert (summary["classifiers"], summary["crowd"]) == (["net", "crowd"], "crowd")
    assert f"{summary['headline']['p50']:.0%} pure" in page
    assert metrics()["average_precision"]["crowd", "alone, on the random subset"] == pytest.approx(
        average_precision_score(sky["grade"][:300] == "A", sky["crowd"][:300])
    )
    assert pd.read_csv("out/properties.csv").set_index("score")["rho"]["net"] == pytest.approx(1)
    assert pd.read_csv("out/best.csv")["subject_id"].isin(sky["subject_id"]).all()

    printed = cli("forecast", "out", "--scale", 10, "--votes", 3000, "--grades", 300).stdout
    assert "holds 600 (" in printed
    assert "simulated" in printed


def test_names_and_locations_stay_text(sky, evaluate, tmp_path):
    locations = ["javascript:alert(1)", 'https://example.org/"onerror="x', "grades.csv", "cut.png"]
    Image.new("RGB", (600, 600), "red").save("cut.png")
    images = np.random.default_rng(0).choice(locations, len(sky))
    scores = sky.rename(columns={"net": HOSTILE}).assign(image=images)

    page = evaluate(scores, *QUICK)

    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert {source[:15] for source in re.findall(r'src="([^"]*)"', page)} == {
        "data:image/svg+",
        "data:image/jpeg",
        "https://example",
    }
    assert '"onerror' not in page
    drawing = ElementTree.parse(tmp_path / "out/figures/classifiers.svg").getroot()
    assert "$\\frac{$" in "".join(drawing.itertext())


def test_a_page_on_a_graded_few_estimates_the_survey_and_feeds_a_forecast(sky, evaluate, cli):
    chosen = sky.nlargest(100, "net")
    chosen.assign(truth=chosen["grade"].eq("A").astype(int))[["subject_id", "truth"]].to_csv(
        "few.csv"
    )

    page = evaluate(sky[["subject_id", "net"]], "--bootstraps", 0, truth="few.csv")

    assert "100 of 600 subjects were graded" in page
    assert metrics()["n_subjects"].unique().tolist() == [600]
    assert metrics()["n_lenses_among_graded"]["net", "alone"] == chosen["grade"].eq("A").sum()
    cli("forecast", "out", "--scale", 1, "--no-adaptive", "--out", "outlook")
    outlook = json.loads(Path("outlook/summary.json").read_text())
    assert outlook["n_lenses"] == pytest.approx(metrics()["n_lenses"]["net", "alone"], rel=0.1)
    assert outlook["n_lenses_low"] < 60 < outlook["n_lenses_high"]
    assert not re.search(r"\bnan\b", re.sub(r'src="[^"]*"', "", page))


def test_two_lenses_that_the_crowd_never_saw_still_give_a_page(sky, evaluate):
    sky[["subject_id", "grade"]][480:500].to_csv("few.csv", index=False)

    page = evaluate(sky, *QUICK, truth="few.csv")

    assert "only 2 lenses" in page
    assert "Not fitted, networks: ensemble, truth drawn from the crowd" in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--folds", 1], "folds"),
        (["--purity", 50], "purities"),
        (["--crowd", "people"], "--crowd people is not among the classifiers: net, crowd"),
        (["--properties", "grade"], "The property grade of subject"),
        (["--columns", "net", "--ground-truth", "crowd-draws"], "needs the crowd"),
    ],
)
def test_bad_options_are_named_and_nothing_is_written(sky, evaluate, tmp_path, options, message):
    assert message in evaluate(sky, *QUICK, *options, code=2)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "location", ["file:///cut.png", "data:text/html,x", "a\0b", "x" * 999, 3.5]
)
def test_only_web_addresses_and_local_images_are_thumbnails(location, tmp_path):
    assert thumbnail(location, [tmp_path]) is None


def test_a_subject_exports_locations_give_their_first_image():
    assert thumbnail('{"0": "https://example.org/a.png"}', []) == "https://example.org/a.png"


def test_mean_grades_without_the_rejections_speak_only_for_the_listed(evaluate, sky):
    listed = sky[sky["net"] > 1]
    means = listed["grade"].map({"A": 2.7, "C": 1.0, "X": 0.3})
    listed[["subject_id"]].assign(grade=means).to_csv("means.csv", index=False)
    evaluate(sky.drop(columns="grade"), *QUICK[2:], "--threshold", 2, truth="means.csv")
    assert set(pd.read_parquet("out/predictions.parquet")["subject_id"]) == {*listed["subject_id"]}
