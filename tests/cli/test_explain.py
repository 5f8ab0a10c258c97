import pytest

from tests.crowds import table


@pytest.fixture
def files(tmp_path):
    """Six volunteers get one sim and one dud right, so PL = PD = 2/3, and say no to subject 7."""
    votes = [(s, who, int(s == 1)) for s in (1, 2, 7) for who in "abcdef"]
    table(votes).to_csv(tmp_path / "votes.csv", index=False)
    (tmp_path / "golds.csv").write_text("subject_id,gold\n1,1\n2,0\n")
    return tmp_path / "votes.csv", "--golds", tmp_path / "golds.csv", "--config", "euclid-q1"


def test_explain_shows_the_prior_each_weight_and_the_rule(cli, files):
    shown = cli("explain", 7, *files).stdout

    assert "prior 0.0005, evidence -4.16" in shown
    assert shown.count("-0.693") == 6
    assert "Retired as rejected at position 17: its score fell below 1e-05" in shown


def test_an_unknown_subject_is_named(cli, files):
    assert "subject '8'" in cli("explain", 8, *files, code=2).stderr


def test_explain_counts_the_workflow_versions_that_score_does(cli, tmp_path):
    marks = '"[{""task"":""T0"",""value"":[]}]"'
    rows = [f"{n},{n},20,{n}.1,{marks},7" for n in (1, 2, 3)]
    header = "classification_id,user_id,workflow_id,workflow_version,annotations,subject_ids"
    (export := tmp_path / "export.csv").write_text("\n".join([header, *rows, ""]))

    shown = cli("explain", 7, export, "--min-version", 2, "--max-version", 2).stdout

    assert shown.split("Weighing")[0].split().count("no") == 1
