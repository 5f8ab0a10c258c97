import json
from pathlib import Path

import pandas as pd
import pytest

from swap_ensemble.inputs.key import extend_key

VOTES = pd.DataFrame(
    [(subject, who, grade) for subject, grade in enumerate("ABCXXX", 1) for who in (7, 8, 9)],
    columns=["subject_id", "volunteer_id", "grade"],
)
LABELS = {"A": "Surely", "B": "Probably", "C": "Possibly", "X": "No"}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    VOTES.to_csv("votes.csv", index=False)


def write_export(labels, metadata=lambda subject: {"#object_id": str(subject)}):
    rows = [
        {
            "classification_id": number,
            "user_name": f"expert{who}",
            "user_id": who,
            "workflow_id": 1,
            "annotations": json.dumps([{"task": "T0", "value": labels[grade]}]),
            "subject_data": json.dumps({100 + subject: metadata(subject)}),
            "subject_ids": 100 + subject,
        }
        for number, subject, who, grade in VOTES.itertuples()
    ]
    pd.DataFrame(rows).to_csv("export.csv", index=False)


def test_an_untidy_table_gives_grades_and_says_what_it_left_out(cli):
    extra = pd.DataFrame([(1, 7, "X"), (2, 5, "skip"), (3, None, "A")], columns=VOTES.columns)
    pd.concat([VOTES.assign(grade=VOTES["grade"].str.lower()), extra]).to_csv("v.csv", sep=";")
    said = cli("grade", "v.csv", "--out", "grades.csv", "--graders", "graders.csv").stdout
    grades = pd.read_csv("grades.csv")
    assert "".join(grades["grade"]) == "ABCXXX"
    assert grades["mean_grade"].tolist() == [3, 2, 1, 0, 0, 0]
    assert pd.read_csv("graders.csv")["n_votes"].tolist() == [6, 6, 6]
    assert all(text in said for text in ("1 repeat views", "'skip'", "v.csv, line 22"))


def test_an_exports_grades_fit_the_networks_through_the_object_id(cli):
    write_export({grade: f"**{grade}**: {label}" for grade, label in LABELS.items()})
    pd.DataFrame({"subject_id": range(1, 7), "net": range(6, 0, -1)}).to_csv("nets.csv")
    cli("grade", "export.csv", "--out", "grades.csv")
    said = cli("ensemble", "fit", "nets.csv", "--truth", "grades.csv", "--out", "m.json").stdout
    assert "6 matched, 2 lenses" in said


def test_a_no_break_space_does_not_make_two_graders_of_one(cli):
    names = ["Grader\N{NO-BREAK SPACE}7", *("Grader " + VOTES["volunteer_id"][1:].astype(str))]
    VOTES.assign(volunteer_id=names).to_csv("votes.csv", index=False)
    assert "by 3 graders" in cli("grade", "votes.csv", "--out", "grades.csv").stdout


@pytest.mark.parametrize("route", ["column", "list", "metadata", "key"])
def test_the_chance_of_being_listed_reaches_the_truth(cli, route):
    chances = [1, 1, 0.5, 0.25, 0.125, 0.0625]
    listed = pd.DataFrame({"subject_id": range(1, 7), "inclusion_prob": chances, "reason": "top"})
    listed[::-1].to_csv("list.csv", index=False)
    letters, arguments = dict(zip("ABCX", "ABCX", strict=True)), ["export.csv"]
    if route == "column":
        VOTES.merge(listed).to_csv("export.csv", index=False)
    elif route == "list":
        arguments = ["votes.csv", "--key", "list.csv"]
    elif route == "metadata":
        write_export(letters, lambda n: {"#object_id": str(n), "#inclusion_prob": chances[n - 1]})
    else:
        key = extend_key(listed, Path("list-key.csv"))
        write_export(letters, lambda n: {"#upload_id": key.index[n - 1]})
        arguments += ["--key", "list.csv"]
    cli("grade", *arguments, "--out", "grades.csv")
    grades = pd.read_csv("grades.csv")
    assert grades["inclusion_prob"].tolist() == chances
    assert route == "metadata" or (grades["reason"] == "top").all()
    assert grades.get("object_id", grades["subject_id"]).tolist() == [1, 2, 3, 4, 5, 6]


def test_other_labels_have_no_order_until_given_letters(cli):
    write_export(LABELS)
    assert "--letter" in cli("grade", "export.csv", "--out", "out.csv").stderr
    assert pd.read_csv("out.csv")["answer"].tolist() == [LABELS[grade] for grade in "ABCXXX"]
    letters = [f"--letter={grade}={label.upper()}" for grade, label in LABELS.items()]
    cli("grade", "export.csv", "--out", "out.csv", *letters)
    assert "".join(pd.read_csv("out.csv")["grade"]) == "ABCXXX"


def test_a_reference_set_is_kept(cli):
    pd.DataFrame({"subject_id": [2, 99], "grade": ["a", "X"]}).to_csv("known.csv")
    cli("grade", "votes.csv", "--reference", "known.csv", "--out", "out.csv")
    assert pd.read_csv("out.csv").query("in_reference")["grade"].tolist() == ["A"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--letter", "Q=x"], "--letter takes"),
        (["--letter", "A=sure"], "Nobody answered"),
        (["--graders", "votes.csv"], "also an input"),
        (["--graders", "graders.xyz"], "Cannot tell a format"),
    ],
)
def test_a_refused_run_writes_nothing(cli, tmp_path, options, message):
    assert message in cli("grade", "votes.csv", "--out", "out.csv", *options, code=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["votes.csv"]
