"""The object is what is scored, however many subjects show it."""

import math

import pandas as pd
import pytest

from swap_ensemble.ids import MOST_SUBJECTS_PER_OBJECT
from swap_ensemble.inputs.knowledge import Knowledge
from swap_ensemble.live.diagnosis import problems
from tests.live.helpers import OWN_PRIORS, PLAIN, SIM, shows


def priors(by_id):
    return pd.DataFrame({"prob": by_id})


@pytest.mark.parametrize("name", [-589_123_456_789_012_345, 77, "EUCL J1"])
def test_a_volunteer_has_one_vote_on_an_object(live, name):
    live.start(PLAIN).train(1, 2)
    live.vote(502, 1, yes=True, metadata=shows(name))
    live.vote(501, 1, 2, yes=True, metadata=shows(name))
    tests = live.subjects().query("gold.isna()")
    assert tests["evidence"].to_dict() == {501: pytest.approx(2 * math.log(5))}


@pytest.mark.parametrize("listed", [None, priors({"a": 0.5})])
def test_all_subjects_of_an_object_retire_and_return_together(live, replays, listed):
    live.start(PLAIN, priors=listed).train(1, 2, 3, 4)
    live.vote(502, 1, metadata=shows("a"))
    assert live.retired() == set()
    live.vote(501, 2, metadata=shows("a"))
    assert live.retired() == {501, 502}
    live.vote(503, 1, metadata=shows("a"))
    assert (live.retired(), len(replays)) == ({501, 502, 503}, 1)
    assert live.start(banned=["2"]).retired() == set()


@pytest.mark.parametrize("sign", [-1, 1])
def test_first_votes_find_their_priors_without_replaying_the_log(live, replays, sign):
    chances = {sign * number: number / 100 for number in range(1, 21)}
    live.start(PLAIN, OWN_PRIORS, priors=priors(chances)).train(1)
    for number in range(1, 21):
        live.vote(500 + number, 1, metadata=shows(sign * number))
        live.step("score")
    # One no divides the odds by 5, which leaves them under 1/9 for every prior here.
    assert live.retired() == set(range(501, 521))
    assert live.subjects().loc[510, "prior"] == pytest.approx(0.1)
    assert len(replays) == (1 if sign < 0 else 2)  # The first match tells what positive ids are.


def test_grades_are_read_as_the_list_is_before_any_graded_subject_is_seen(live):
    listed = Knowledge(pd.Series(0.1, [1, 2, 3]), grades=pd.Series({3: "X"}))
    live.start(knowledge=listed).vote(501, 1, metadata=shows(1))
    assert live.service.scorer.refresh().campaign.summary()["subjects_graded"] == 1
    live.vote(503, 1, metadata=shows(3))
    assert 503 in live.retired()


def test_an_object_id_that_equals_another_subjects_id_is_not_taken_for_it(live):
    live.start(PLAIN, OWN_PRIORS, priors=priors({502: 0.3, 9000: 0.4})).train(1)
    live.vote(501, 1, metadata=shows(502))
    live.vote(502, 1, metadata=shows(9000))
    table = live.subjects()
    assert table["prior"][[501, 502]].tolist() == pytest.approx([0.3, 0.4])
    assert table["n_votes"][[501, 502, 9000]].tolist() == [1, 1, 1]


def test_a_prior_given_for_one_subject_is_its_objects(live):
    live.start(PLAIN, OWN_PRIORS, priors=priors({502: 0.3}))
    for subject in (501, 502):
        live.vote(subject, subject, metadata=shows("a"))
        live.step("score")
    assert live.subjects()[["prior", "n_votes"]].to_dict("index") == {
        501: {"prior": pytest.approx(0.3), "n_votes": 2}
    }


def test_a_sim_is_not_the_galaxy_that_it_was_painted_on(live):
    live.start(PLAIN).vote(9000, 1, yes=True, metadata=SIM | shows("a"))
    live.vote(501, 1, metadata=shows("a"))
    assert live.subjects()["n_votes"].to_dict() == {9000: 1, 501: 1}


def test_a_placeholder_id_joins_nothing(live):
    live.start(PLAIN)
    for subject in range(501, 502 + MOST_SUBJECTS_PER_OBJECT):
        live.vote(subject, 1, metadata=shows(-1))
        live.step("score")
    assert live.subjects()["n_votes"].tolist() == [1] * (MOST_SUBJECTS_PER_OBJECT + 1)


def test_a_candidate_goes_to_the_experts_once(live):
    live.start(PLAIN, {"zooniverse": {"project": 10, "candidate_set": 33}}).train(1, 2, 3)
    live.vote(502, 1, 2, yes=True, metadata=shows("a"))
    live.step("review")
    live.vote(501, 3, yes=True, metadata=shows("a"))
    live.step("review")
    assert [row[:2] for row in live.decisions()] == [(502, "promote")]


def test_a_key_that_comes_late_joins_subjects_and_marks_golds(live, cli, tmp_path):
    live.start(PLAIN)
    for subject, name in ((501, "u1"), (502, "u2"), (503, "u3")):
        live.vote(subject, subject, metadata={"#upload_id": name})
    live.step("review")
    assert any("No key says" in problem.what for problem in problems(live.service.status()))
    key = tmp_path / "top-key.csv"
    key.write_text("upload_id,subject_id,gold\nu1,-7,\nu2,-7,\nu3,sim-1,1\nu4,-7,\n")
    cli("add", "--key", key, "--state", live.path, "--dry-run")
    assert len(live.subjects()) == 3
    cli("add", "--key", key, "--state", live.path)
    live.vote(504, 504, metadata={"#upload_id": "u4"})
    assert live.subjects()["n_votes"].to_dict() == {501: 3, 503: 1}
    assert live.subjects().loc[503, "gold"] == 1


@pytest.fixture(autouse=True)
def login(monkeypatch):
    monkeypatch.setenv("PANOPTES_USERNAME", "lead")
    monkeypatch.setenv("PANOPTES_PASSWORD", "never sent")
