"""The operator's commands, given while the service runs."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swap_ensemble.campaign import Campaign
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.knowledge import Knowledge
from swap_ensemble.live.changing import make_changes
from swap_ensemble.live.recorded import read_lived
from swap_ensemble.live.replay import Replay
from swap_ensemble.live.store import changes, parts
from swap_ensemble.live.store.changes import Change
from swap_ensemble.live.store.problems import read_problems
from tests.live.helpers import DUD, MARK, OWN_PRIORS, PLAIN, SIM, Harness, posted, shows

SMALL_QUEUE = {"queue": {"size": 3, "min_size": 1, "random_share": 0.0}}


@pytest.fixture
def run(cli, live):
    return lambda *words, code=0: cli(*words, "--state", live.path, code=code)


@pytest.fixture
def table(tmp_path):
    def write(name, text):
        (path := tmp_path / name).write_text(text.replace(" ", "\n") + "\n")
        return path

    return write


def queue(live):
    live.step("review")
    return set(live.service.plan.queue)


def with_candidates(live):
    """Five subjects at odds of 25, and so candidates."""
    live.start(PLAIN, OWN_PRIORS, priors=pd.DataFrame({"prob": 0.5}, range(501, 506)))
    live.train(1, 2, 3)
    for subject in range(501, 506):
        live.vote(subject, 1, 2, yes=True)


def test_a_ban_acts_at_once_and_can_be_lifted_or_undone(live, run):
    live.start(PLAIN).train(1, 2)
    live.vote(501, 1, 2)
    assert "0 retire and 1 come back" in run("ban", 2, "--dry-run").stdout
    assert live.retired() == {501}
    run("ban", 2)
    assert live.service.scorer.stale
    assert live.retired() == set()
    assert live.subjects().loc[501, "evidence"] == pytest.approx(-math.log(5))
    run("unban", 2)
    assert live.retired() == {501}
    run("undo", 2)
    assert live.retired() == set()
    run("undo", 3)
    assert live.retired() == {501}
    logged = json.loads(run("changes", "--json").stdout)
    assert [(each["kind"], each["position"], each["undone_by"]) for each in logged] == [
        ("ban", 18, None),
        ("unban", 18, None),
        ("undo", 18, 4),
        ("undo", 18, None),
    ]
    assert "undone by 4" in run("changes").stdout


def test_a_login_is_looked_up_in_an_export(live, run, tmp_path):
    live.start(PLAIN).vote(501, 7, 8)
    row = {"classification_id": 1, "user_name": "Vera", "user_id": 7, "workflow_id": 20}
    row |= {"subject_ids": 501, "annotations": json.dumps([{"task": "T0", "value": MARK}])}
    pd.DataFrame([row]).to_csv(export := tmp_path / "export.csv", index=False)
    assert "--export" in run("ban", "vera", code=2).stderr
    assert "Ban 7" in run("ban", "vera", "--export", export).stdout
    assert live.subjects().loc[501, "n_votes"] == 1
    assert b"Vera" not in live.path.read_bytes()


def test_a_login_is_looked_up_on_zooniverse(live, run, site):
    live.start({"zooniverse": {"project": 10}}).vote(501, 7, 8)
    live.step("heartbeat")
    assert "Ban 7" in run("ban", "Volunteer7").stdout
    assert "Unban 7" in run("unban", "volunteer7").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("ban", 99), "No vote is from"),
        (("unban", 7), "not banned"),
        (("undo", 5), "no change 5"),
        (("add",), "Give --priors"),
    ],
)
def test_a_command_that_would_do_nothing_says_so(live, run, words, message):
    live.start().vote(501, 7)
    assert message in run(*words, code=2).stderr
    assert changes.read(live.store) == []


@pytest.mark.parametrize("by_restart", [False, True])
def test_a_second_list_adds_to_the_first_and_is_queued(live, run, table, by_restart):
    layers = (PLAIN, OWN_PRIORS, SMALL_QUEUE)
    live.start(*layers, priors=pd.DataFrame({"prob": [0.5, 0.3]}, ["a", "b"]))
    live.pool({501: "a", 502: "b"})
    live.vote(501, 1, metadata=shows("a"))
    if by_restart:
        live.start(*layers, priors=pd.DataFrame({"prob": [0.2, 0.4]}, ["c", "d"]))
    else:
        shown = run("add", "--priors", table("second.csv", "subject_id,prob c,0.2 d,0.4")).stdout
        assert "Upload them" in shown
    assert queue(live) == {501, 502}
    live.pool({503: "c", 504: "d"})
    assert queue(live) == {501, 502, 504}
    expected = {501: 0.5, 502: 0.3, 503: 0.2, 504: 0.4}
    assert live.subjects()["prior"].to_dict() == pytest.approx(expected)
    assert live.store.note("review")["subjects_waiting"] == 1


def test_a_pooled_subject_with_no_prior_is_queued_too(live):
    live.start(PLAIN, priors=pd.DataFrame({"prob": [0.5]}, ["a"])).pool({501: "a", 502: "b"})
    assert queue(live) == {501, 502}
    assert read_problems(live.store)[0].what.startswith("1 subjects of the pool are in no list")


def test_a_subject_that_leaves_the_pool_gives_up_its_place(live):
    live.start(PLAIN, SMALL_QUEUE).pool({number: number for number in range(501, 506)})
    live.service.intake.withdraw([502])
    assert queue(live) == {501, 503, 504}
    live.pool({502: 502})
    assert queue(live) == {501, 502, 503}


def test_votes_that_came_before_the_pool_was_listed_keep_their_priors(live):
    live.start(PLAIN, OWN_PRIORS, priors=pd.DataFrame({"prob": 0.5}, ["a", "b", "c"])).train(1)
    live.vote(501, 1, metadata=shows("a"))
    live.pool({502: "b"})
    live.vote(503, 1, metadata=shows("c"))
    live.pool({503: "c"})
    assert live.subjects().loc[[501, 503], "score"].tolist() == pytest.approx([1 / 6, 1 / 6])
    assert live.retired() == set()


def test_retiring_many_candidates_is_shown_first(live, run, table):
    with_candidates(live)
    rows = " ".join(f"{subject},1e-6" for subject in range(501, 505))
    command = ("add", "--priors", table("low.csv", f"subject_id,prob {rows}"))
    assert "retire 4 of the 5 candidates" in run(*command, code=2).stderr
    assert live.retired() == set()
    run(*command, "--confirm")
    assert live.retired() == {501, 502, 503, 504}
    run("undo", 2)
    assert live.retired() == set()


def test_settings_that_retire_many_candidates_stop_a_restart_until_confirmed(live):
    with_candidates(live)
    limit = (PLAIN, OWN_PRIORS, {"retirement": {"max_votes": 2}})
    with pytest.raises(InputError, match="retire 5 of the 5 candidates"):
        live.start(*limit)
    assert live.start().retired() == set()
    assert len(live.start(*limit, confirm=True).retired()) == 5
    assert changes.read(live.store)[-1].summary == "Change the settings in [retirement]"


def test_an_unattended_restart_overturns_no_command(live, run):
    flags = {"budget": 100, "banned": ["1"], "priors": pd.DataFrame({"prob": [0.5]}, [501])}
    live.start(PLAIN, **flags).vote(501, 1, 2)
    run("budget", 200)
    run("unban", 1)
    run("undo", 1)
    live.start(PLAIN, **flags).step("review")
    review = live.store.note("review")
    assert (review["budget"], review["votes"], review["last_change"]) == (200, 2, 6)
    live.start(budget=0).step("review")
    assert live.store.note("review")["budget"] is None


def test_a_larger_budget_fills_a_spent_queue_without_a_replay(live, run, replays):
    live.start(PLAIN, SMALL_QUEUE, budget=2).pool({501: "a", 502: "b"})
    live.vote(501, 1, 2, yes=True, metadata=shows("a"))
    assert (queue(live), live.service.plan.spent) == (set(), True)
    replays.clear()
    run("budget", 100)
    assert 502 in queue(live)
    assert (live.service.plan.spent, replays) == (False, [])


@pytest.mark.parametrize("name", [501, "a"])
def test_added_golds_teach_from_the_first_vote(live, cli, run, table, tmp_path, name):
    live.start(PLAIN).vote(501, 1, yes=True, metadata=shows("a"))
    live.vote(502, 1, yes=True)
    run("add", "--golds", table("golds.csv", f"subject_id,gold {name},1"))
    assert live.subjects().loc[502, "evidence"] == pytest.approx(math.log((2 / 3) / (1 / 2)))
    cli("score", live.path, "--out", tmp_path / "scores")
    assert pd.read_csv(tmp_path / "scores/subjects.csv", index_col=0).loc[501, "gold"] == 1


def test_scores_features_and_grades_reach_the_campaign_at_their_place(live, run, table):
    names, values = [f"o{n}" for n in range(8)], [0.5, 2, 8, 3, 7, 1, 6, 4]
    rows = " ".join(f"{name},{value}" for name, value in zip(names, values, strict=True))
    live.start().pool(dict(enumerate(names, 501)))
    live.vote(503, 1, 2, yes=True, metadata=shows("o2"))
    scores, features = (table(f"{name}.csv", f"object_id,{name} {rows}") for name in "xy")
    run("add", "--scores", scores, "--features", features)
    live.vote(505, 1, metadata=shows("o4"))
    run("add", "--grades", table("grades.csv", "subject_id,grade o2,A o4,X"))

    ids = pd.RangeIndex(501, 509)
    by_hand = Campaign(priors=pd.Series(np.nan, ids))
    by_hand.observe(pd.DataFrame({"subject_id": 503, "volunteer_id": [1, 2], "vote": 1}))
    by_hand.add_subjects(
        scores=pd.DataFrame({"x": values}, ids), features=pd.DataFrame({"y": values}, ids)
    )
    by_hand.observe(pd.DataFrame({"subject_id": 505, "volunteer_id": [1], "vote": 0}))
    by_hand.add_grades(pd.Series({503: "A", 505: "X"}))
    pd.testing.assert_frame_equal(live.subjects().sort_index(), _sorted(by_hand.subjects()))
    assert {503, 505} <= live.retired()
    other = table("z.csv", f"object_id,z {rows}")
    assert "columns ['y', 'z']" in run("add", "--features", other, code=2).stderr


def test_a_bad_row_is_refused_before_its_subject_is_uploaded(live):
    live.start().pool({501: "a"})
    features = pd.DataFrame({"x": [1.0, np.inf]}, ["a", "b"])
    with pytest.raises(InputError, match="of subject b is infinite"):
        make_changes(live.store, [changes.listing(Knowledge(features=features))])


def test_rows_of_a_stored_table_come_back_exactly(live, monkeypatch):
    monkeypatch.setattr(parts, "PART_ROWS", 4)
    values = np.random.default_rng(1).normal(size=(11, 2)).astype(np.float32)
    table = pd.DataFrame(values, 2**62 + np.arange(11), ["x", "id"])
    name = parts.save_table(store := live.start().store, table)
    rows = np.array([0, 0, 3, 9, 10])
    read = parts.read_table(store, name, rows)
    pd.testing.assert_frame_equal(read, table.iloc[rows], check_names=False, check_exact=True)


def act(live, step, draw):
    """One thing that can happen in a campaign. Subjects 501 to 540 show 30 objects."""
    chosen = draw.choice(30, 12, replace=False)
    names = 499 + chosen if draw.random() < 0.3 else [f"o{number}" for number in chosen]
    if step == "votes":
        sent = []
        for subject, user in zip(draw.integers(495, 541, 25), draw.integers(1, 9, 25), strict=True):
            gold = [SIM, DUD][subject % 2] if subject < 501 else None
            yes = draw.random() < (0.8 if gold == SIM or subject % 10 == 1 else 0.1)
            metadata = gold or shows(f"o{subject % 30}")
            sent.append(posted(next(live.numbers), int(subject), int(user), MARK * yes, metadata))
        live.post(*sent)
    elif step == "pool":
        live.pool({int(each): f"o{each % 30}" for each in draw.integers(501, 541, 12)})
    elif step == "withdraw":
        live.service.intake.withdraw(draw.integers(501, 541, 5).tolist())
        live.step("review", "review")
    else:
        numbers = pd.DataFrame(draw.random((12, 2)), names, ["x", "y"])
        golds = pd.DataFrame({"gold": [0, 1], "hard": False}, names[:2])
        earlier = [each.id for each in changes.read(live.store) if each.source == "command"]
        made = {
            "priors": changes.listing(Knowledge(numbers["x"] / 2)),
            "scores": changes.listing(Knowledge(scores=numbers, features=numbers)),
            "grades": changes.listing(Knowledge(grades=(numbers["x"] > 0.7).astype(int))),
            "golds": changes.additions(Knowledge(), golds)[0],
            "budget": changes.budgeting(int(draw.integers(0, 4)) * 100),
            "ban": changes.banning("ban", [str(draw.integers(1, 9))]),
            "undo": Change("undo", "", int(draw.choice(earlier or [0]))),
        }
        changes.record(live.store, [made[step]])
    live.service.score()


STEPS = ["votes"] * 5 + [
    "pool",
    "withdraw",
    "priors",
    "scores",
    "grades",
    "golds",
    "budget",
    "ban",
    "undo",
]


@settings(max_examples=12)
@given(st.lists(st.sampled_from(STEPS), min_size=8, max_size=14), st.integers(0, 99))
def test_any_history_gives_the_same_state_live_restarted_and_scored(tmp_path_factory, steps, seed):
    draw = np.random.default_rng(seed)
    with Harness(tmp_path_factory.mktemp("state") / "campaign.db") as live:
        live.start({"queue": {"size": 10, "min_size": 3}})
        for step in [*steps, "votes"]:
            act(live, step, draw)
        running, n_decisions = live.service.scorer.refresh(), len(live.decisions())
        again = Replay(live.store)
        pd.testing.assert_frame_equal(*(_sorted(each.subjects()) for each in (running, again)))
        assert set(running.queue()) == set(again.queue())
        assert live.retired() == set(again.retired().index)
        pd.testing.assert_frame_equal(
            _sorted(read_lived(live.path)[0].results().subjects),
            _sorted(running.objects.named(running.campaign.results().subjects)),
        )
        assert len(live.start().decisions()) == n_decisions


def _sorted(subjects):
    return subjects.set_index("subject_id").sort_index()
