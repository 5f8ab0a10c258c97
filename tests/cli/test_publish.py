import json

import numpy as np
import pandas as pd
import pytest
from astropy.io import fits, votable
from astropy.table import Table

from swap_ensemble import Config, Ensemble, __version__, save
from swap_ensemble.inputs import finished
from swap_ensemble.jobs.score import score
from swap_ensemble.publishing.cut import chances

BIG = 2**62
"""Subject ``n`` shows object ``BIG + n``. 1 to 3 are lenses, and 2 is the twin of 1."""


def classification(subject, user):
    kind = "LENS" if 40 <= subject < 50 else "DUD" if subject >= 50 else None
    metadata = {
        "#object_id": str(BIG + subject),
        "#image_url": f"https://example.org/{subject}.png",
    }
    if kind:
        metadata = {"#feedback_1_type": kind, "#Einstein radius": str((subject - 39) / 10)}
    yes = subject in (1, 2, 3) or 43 <= subject < 50
    marks = [{"x": 100.0 + user, "y": 20.0 * subject, "tool": 0}] * yes
    return {
        "user_name": {6: "NA"}.get(user, f"=login{user}") if user else "not-logged-in-abc",
        "user_id": user or "",
        "workflow_id": 1,
        "workflow_version": "1.1",
        "metadata": "{}",
        "annotations": json.dumps([{"task": "T0", "value": marks}]),
        "subject_data": json.dumps({subject: metadata}),
        "subject_ids": subject,
    }


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("campaign")
    rows = [classification(subject, user) for user in range(7) for subject in range(1, 60)]
    export = pd.DataFrame(rows).rename_axis("classification_id")
    export = export.drop(3 * 59 + 1)  # The twin has a vote fewer.
    export.to_csv(folder / "export.csv")
    metadata = [json.dumps(*json.loads(row["subject_data"]).values()) for row in rows[:59]]
    subjects = pd.DataFrame({"subject_id": range(1, 60), "metadata": metadata})
    subjects.to_csv(folder / "subjects.csv", index=False)
    score(folder / "export.csv", folder / "scores", banned=["=login1"], report=True)

    n = np.arange(1, 46)
    survey = Table({"OBJECT_ID": BIG + n, "RAJ2000": n + 0.12345, "DEJ2000": n / 7, "rank": n})
    survey["RAJ2000"][1], survey["DEJ2000"][1] = 1.12345, 1 / 7 + 0.1 / 3600
    survey["FLUX"] = Table.Column(np.float32(n), unit="uJy", description="Flux within 2 arcsec")
    for ending in ("fits", "ecsv", "parquet"):
        survey.write(folder / f"survey.{ending}")
    survey.write(folder / "survey.vot", format="votable")
    ranking = pd.DataFrame({"subject_id": BIG + n, "prob": 1 / n})
    ranking[::-1].to_csv(folder / "ranked.csv", index=False)
    (folder / "grades.csv").write_text("subject_id,grade\n3,X\n20,A\n")
    (folder / "graded.csv").write_text(f"object_id,grade\n{BIG + 20},A\n")
    return folder


@pytest.fixture
def publish(cli, files, tmp_path, monkeypatch):
    monkeypatch.chdir(files)
    return lambda line, code=0: cli("publish", *line.split(), "--out", tmp_path, code=code)


@pytest.mark.parametrize(
    ("given", "ending"),
    [("vot", "fits"), ("fits", "vot"), ("parquet", "ecsv"), ("ecsv", "parquet")],
)
def test_astropy_reads_units_descriptions_exact_ids_and_provenance(
    publish, tmp_path, given, ending
):
    publish(f"scores --catalogue survey.{given} --format {ending}")
    table = Table.read(path := tmp_path / f"catalogue.{ending}")

    assert table["object_id"].tolist() == [BIG + 1, BIG + 3]
    assert table["twin_ids"][0] == str(BIG + 2)
    assert (table["FLUX"].unit, table["FLUX"].description) == ("uJy", "Flux within 2 arcsec")
    assert table["RAJ2000"].unit == "deg"
    assert table["input_rank"].tolist() == [1, 3]
    assert table["prob"].description == "Probability of being a lens or a look-alike"
    record = table.meta.get("PROVENAN") or votable.parse(path).resources[0].infos[0].value
    assert json.loads(record)["version"] == __version__
    assert [each["name"] for each in json.loads(record)["inputs"]][1] == f"survey.{given}"


@pytest.mark.parametrize("ending", ["parquet", "fits"])
def test_units_pass_through_apply(cli, publish, files, tmp_path, ending):
    save(Ensemble().fit(pd.DataFrame({"FLUX": [1, 2, 3, 40, 45]}), [0, 0, 0, 1, 1]), "flux.json")
    command = f"apply flux.json survey.vot --keep FLUX --out kept.{ending}"
    cli("ensemble", *command.split())
    publish(f"kept.{ending} --grades graded.csv --min-prob 0 --format parquet")

    flux = Table.read(path := tmp_path / "catalogue.parquet")["FLUX"]
    assert (flux.unit, flux.description) == ("uJy", "Flux within 2 arcsec")
    assert pd.read_parquet(path)["is_lens"].dropna().tolist() == [1]


def test_a_ranking_gains_votes_grades_and_the_lenses_below_its_cut(publish, tmp_path):
    publish("ranked.csv scores --catalogue survey.fits --grades grades.csv --min-prob 0.3")
    table = Table.read(tmp_path / "catalogue.fits")

    assert table["zooniverse_id"].tolist() == [1, 3, 20]
    assert table["zooniverse_id"].dtype.kind == "i"
    assert table["passes_cut"].tolist() == [True, True, False]
    assert table["is_lens"].tolist() == [None, 0, 1]
    assert table["n_yes"].tolist() == [6, 6, 0]
    assert fits.getheader(tmp_path / "catalogue.fits", 1)["TCOMM2"] == "Right ascension"


def test_marks_and_credits_leave_out_the_banned_and_name_nobody_unasked(publish, tmp_path):
    publish(command := "scores --catalogue survey.fits --export export.csv --format csv")
    table = pd.read_csv(tmp_path / "catalogue.csv")

    # The marks are at 100 and from 102 to 106.
    assert table.loc[1, "mark_x":"mark_subject_id"].tolist() == [103.5, 60, 1.5, 6, 3]
    assert len(pd.read_csv(tmp_path / "credits.csv")) == 5
    assert not any("login" in file.read_text() for file in tmp_path.glob("*.csv"))
    publish(f"{command} --names")
    finders = pd.read_csv(tmp_path / "finders.csv")
    assert finders["user_name"].tolist() == ["'=login2", "'=login3", "'=login4"] * 2


def test_the_selection_function_comes_from_the_subjects_metadata(publish, tmp_path):
    publish("scores --sims subjects.csv")
    table = pd.read_csv(tmp_path / "selection-function.csv")

    assert table[["low", "high", "share"]].to_numpy().tolist() == [[0.1, 0.5, 0.4], [0.6, 1, 1]]
    assert set(table["property"]) == {"Einstein radius"}
    assert (tmp_path / "figures/recovery-einstein_radius.pdf").stat().st_size


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("scores --purity 0.9", "count look-alikes too"),
        ("ranked.csv --completeness 0.5", "Add its --model"),
        ("scores --purity 0.9 --min-prob 0.5", "only one of"),
        ("survey.fits", "no column prob"),
        ("ranked.csv --export export.csv", "need the `score` folder"),
        ("scores --catalogue survey.fits --keep mass", "no column mass"),
        ("scores --sims subjects.csv --property mass", "has feedback_1_type, einstein_radius"),
    ],
)
def test_what_cannot_be_known_is_refused(publish, tmp_path, line, cause):
    assert cause in publish(line, code=2).stderr
    assert not list(tmp_path.iterdir())


def test_the_tail_of_a_long_ranking_is_counted_and_not_held(files, monkeypatch):
    monkeypatch.setattr(finished, "MOST_HELD", 5)
    source = finished.open_one(files / "ranked.csv")
    rows, rest = finished.read_ranking(source, [pd.Index([BIG + 45])])

    assert sorted(rows.index - BIG) == [1, 2, 3, 4, 5, 45]
    assert rest[0].sum() == pytest.approx(sum(1 / n for n in range(6, 45)))


def test_the_crowd_report_lists_candidates_by_the_catalogues_id_with_pictures(files):
    page = (files / "scores/report.html").read_text("utf-8")
    assert f'<img src="https://example.org/3.png" alt="Image of {BIG + 3}">' in page


def test_a_graded_campaign_states_its_purity_and_no_completeness(publish, files, tmp_path):
    score(files / "export.csv", files / "graded", grades=files / "grades.csv")
    summary = json.loads((path := files / "graded/summary.json").read_text())
    path.write_text(json.dumps(summary | {"score_counts": "lenses"}))

    assert "cannot count" in publish("graded --completeness 0.5", code=2).stderr
    assert "completeness" not in publish("graded --purity 0.6 --format csv").stdout
    cut = json.loads((tmp_path / "summary.json").read_text())["cut"]
    prob = pd.read_csv(tmp_path / "catalogue.csv")["prob"]
    assert cut["purity"]["best"] == pytest.approx(prob.mean())
    assert prob.mean() >= 0.6


def test_the_cut_can_come_from_an_evaluation(publish, files):
    (files / "evaluation").mkdir()
    (files / "evaluation/curves.csv").write_text(
        "inputs,method,completeness,purity,purity_low,purity_high,threshold\n"
        "all,ensemble,0.4,0.9,0.8,0.95,0.31234\nall,ensemble,0.8,0.5,0.4,0.6,0.1\n"
    )
    printed = publish("ranked.csv --evaluation evaluation --purity 0.7").stdout
    assert "prob >= 0.31 keeps 3 objects" in printed
    assert "Purity 90% and completeness 40%" in printed


def test_a_second_run_leaves_nothing_of_the_first_and_other_folders_are_safe(
    cli, publish, tmp_path
):
    publish("scores --export export.csv --names")
    publish("scores --format csv")
    assert {f.name for f in tmp_path.iterdir()} == {"catalogue.csv", "columns.csv", "summary.json"}
    assert "another command" in cli("publish", "ranked.csv", "--out", "scores", code=2).stderr


def test_a_stray_word_among_a_property_of_the_sims_is_named(publish, files):
    (files / "sims.csv").write_text("subject_id,radius,mag\n40,0.5,22\n41,about 1,23\n42,2,21\n")
    assert "line 3: radius is 'about 1'" in publish("scores --sims sims.csv", code=2).stderr


def test_only_the_marks_of_a_tool_that_means_yes_give_the_position(cli, tmp_path):
    marks = [{"x": 10, "y": 20, "tool_label": "Arc"}, {"x": 400, "y": 0, "tool_label": "Ghost"}]
    drawn = {"annotations": json.dumps([{"task": "T0", "value": marks}])}
    rows = [classification(subject, user) for user in (1, 2, 3) for subject in range(1, 60)]
    export = pd.DataFrame(row | drawn if "x" in row["annotations"] else row for row in rows)
    export.rename_axis("classification_id").to_csv(path := tmp_path / "export.csv")
    cli("score", path, "--yes", "Arc", "--out", tmp_path / "scores")
    cli("publish", tmp_path / "scores", "--export", path, "--min-prob", 0, "--out", tmp_path / "p")

    assert Table.read(tmp_path / "p/catalogue.fits")["mark_x", "mark_y"][0].as_void().tolist() == (
        10,
        20,
    )


@pytest.mark.parametrize(
    ("table", "chance"),
    [
        ("grade,prob\n3,A,0.3", 1),  # A list for experts, whose prob is from before the grade.
        ("grade,weighted_grade,p_lens,n_votes\n3,A,2.5,0.8,3", 0.8),
        ("grade,weighted_grade,p_lens,n_votes,prob,confirmed\n3,A,2.5,0.8,3,0.9,true", 0.9),
        ("grade,weighted_grade,p_lens,n_votes\n3,X,2.5,0.8,3", 0),  # Overruled by hand.
    ],
)
def test_a_grade_is_as_sure_as_its_table_says(tmp_path, table, chance):
    (path := tmp_path / "grades.csv").write_text(f"subject_id,{table}\n")
    grades = finished.read_grades(path, Config().ensemble, None)
    assert chances(grades.assign(prob=0.5)).tolist() == [chance]


def test_a_position_that_is_no_number_is_named(publish, files):
    rows = f"object_id,ra,dec\n{BIG + 1},1.234,2\n{BIG + 2},03:32:28,2\n"
    (files / "places.csv").write_text(rows)
    assert "line 3: ra is '03:32:28'" in publish("scores --catalogue places.csv", code=2).stderr
