import json
import math

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swap_ensemble.errors import InputError
from swap_ensemble.live.diagnosis import problems
from swap_ensemble.live.store import log
from swap_ensemble.live.store.file import StoreError
from swap_ensemble.live.store.status import count_votes, set_aside
from tests.live.helpers import DUD, MARK, PLAIN, SIM, Harness, posted

ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["task", "value", "T0", "x", "metadata", "session"]), inner
        )
    ),
    max_leaves=8,
)


def votes_of(live):
    return live.store.rows("SELECT id, vote FROM classifications ORDER BY position")


def test_a_mark_is_a_yes_an_empty_list_a_no_and_null_neither(live):
    live.start().post(posted(1, value=MARK), posted(2, user=8), posted(3, user=9, value=None))
    assert votes_of(live) == [(1, 1), (2, 0), (3, None)]
    assert set_aside(live.store) == {"task T0 was not answered": 1}


def test_a_classification_counts_once_across_batches_routes_and_restarts(live):
    live.start().post(posted(1), posted(1))
    extract = {"id": 77, "classification_id": 1, "data": {"classification": posted(1)}}
    live.service.intake.receive([json.dumps(extract).encode()], "sqs")
    live.start().post(posted(1))
    assert votes_of(live) == [(1, 0)]


def test_a_second_view_is_stored_but_not_counted(live):
    live.start().post(posted(1, value=MARK), posted(2))
    assert count_votes(live.store) == 2
    assert live.subjects().loc[501, ["n_votes", "n_yes"]].tolist() == [1, 1]


def test_anonymous_volunteers_are_told_apart_by_session(live):
    tabs = ({"metadata": {"session": name}} for name in "aab")
    live.start().post(*({**posted(n, user=None), **tab} for n, tab in enumerate(tabs, 1)))
    assert live.subjects().loc[501, "n_votes"] == 2


def test_a_finished_copy_replaces_an_unfinished_one_and_not_the_reverse(live):
    live.start().post(posted(1, value=None))
    live.post(posted(1, value=MARK))
    live.post(posted(1, value=None))
    assert votes_of(live) == [(1, 1)]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b"", "not JSON"),
        (b"\xff\xfe", "not JSON"),
        (b'{"id": "\\ud800"}', "not JSON"),
        (b"[" * 100_000, "recursion limit"),
        (b"[]", "not a JSON object"),
        (posted(2**63), "id: Input should be less than"),
        (posted(2, subject=None), "subject_id"),
        (posted(2, annotations="yes"), "annotations"),
        (posted(2, workflow_id=21), "belongs to workflow 21"),
    ],
)
def test_an_unusable_message_is_kept_with_its_reason_and_its_batch_goes_on(live, body, reason):
    live.start().post(body, posted(1), body)
    ((found, count),) = set_aside(live.store).items()
    assert reason in found
    assert (count, count_votes(live.store)) == (1, 1)


def test_any_value_in_any_field_gives_a_vote_or_a_reason(live):
    live.start()

    @given(st.sampled_from([*posted(1)][1:]), ANY_JSON, ANY_JSON)
    def check(field, value, answer):
        kept = "SELECT (SELECT count(*) FROM classifications) + count(*) FROM unreadable"
        before = live.store.value(kept)
        live.post({**posted(next(live.numbers), value=answer), field: value})
        live.step("score")
        assert (live.store.value(kept), live.service.errors()) == (before + 1, {})

    check()


def test_what_was_set_aside_counts_after_a_config_change_in_its_old_place(live):
    live.start().post(posted(1, value=0), posted(2, user=8, value=1))
    assert count_votes(live.store) == 0
    live.start({"votes": {"labels": ["Yes", "No"]}})
    assert votes_of(live) == [(1, 1), (2, 0)]


def test_corrected_answers_rewrite_votes_that_are_already_cached(live, monkeypatch):
    monkeypatch.setattr(log, "BLOCK_VOTES", 2)
    live.start({"votes": {"labels": ["No", "Yes"]}})
    live.post(*(posted(n, user=n, value=0) for n in range(1, 6)))
    live.step("cache")
    assert live.store.value("SELECT count(*) FROM blocks") == 2
    live.start({"votes": {"labels": ["Yes", "No"]}})
    assert live.subjects().loc[501, "n_yes"] == 5


def test_a_mistyped_task_is_refused_and_changes_nothing(live):
    live.start().post(posted(1))
    with pytest.raises(InputError, match="task T9 was not answered"):
        live.start({"votes": {"task": "T9"}})
    assert live.start().subjects().loc[501, "n_votes"] == 1


def test_a_state_file_keeps_to_its_workflow(live):
    live.start()
    with pytest.raises(InputError, match="has workflow 20"):
        live.start(workflows=[21])


def test_golds_teach_as_they_arrive(live):
    live.start(PLAIN).train(7)
    live.step("score")
    live.vote(501, 7, yes=True)
    assert live.subjects().loc[501, "evidence"] == pytest.approx(math.log(5))


def test_newer_metadata_wins_whatever_the_order_of_arrival(live):
    def with_subject(number, metadata, year):
        subject = {"metadata": metadata, "updated_at": f"{year}-01-01T00:00:00.000Z"}
        return {**posted(number, user=number), "subject": subject}

    live.start().post(with_subject(1, {}, 2024))
    assert math.isnan(live.subjects().loc[501, "gold"])
    live.post(with_subject(3, SIM, 2026))
    live.post(with_subject(2, DUD, 2025))
    assert live.subjects().loc[501, "gold"] == 1


def test_new_gold_settings_and_tables_reach_old_votes(live):
    live.start().post(posted(1, metadata={"kind": "sim"}), posted(2, subject=502))
    live.start({"golds": {"key": "kind", "lens": ["sim"]}})
    live.start(golds=pd.DataFrame({"gold": [0], "hard": False}, [502]))
    assert live.start().subjects()["gold"].to_dict() == {501: 1, 502: 0}


def test_a_table_of_golds_overrules_metadata_until_another_replaces_it(live):
    def duds(*ids):
        return pd.DataFrame({"gold": 0, "hard": False}, list(ids))

    live.start(golds=duds(501, 502)).post(posted(1, metadata=SIM))
    assert live.subjects().loc[501, "gold"] == 0
    assert live.start(golds=duds(502)).subjects().loc[501, "gold"] == 1


def test_a_mark_is_judged_against_the_sim_once_its_place_is_known(live):
    place = {"#feedback_1_x": "200", "#feedback_1_y": "200", "#feedback_1_tolerance": "30"}
    live.start({"golds": {"must_hit": True}}).post({**posted(1, value=MARK), "subject": None})
    assert votes_of(live) == [(1, None)]
    live.post(posted(2, user=8, value=[{"x": 210, "y": 200}], metadata=SIM | place))
    assert votes_of(live) == [(1, 0), (2, 1)]


@pytest.mark.parametrize("key", [-589_123_456_789_012_345, "EUCL J1", 501])
def test_a_prior_finds_its_subject_by_object_id_or_subject_id(live, key):
    live.start(priors=pd.DataFrame({"prob": [0.25]}, [key]))
    live.post(posted(1, metadata={"#object_id": "77" if key == 501 else str(key)}))
    assert live.subjects()["prior"].to_dict() == {501: pytest.approx(0.25)}


def test_priors_that_name_no_voted_subject_are_reported(live):
    live.start(priors=pd.DataFrame({"prob": [0.25]}, [77])).post(posted(1))
    live.step("review")
    found = [problem.what for problem in problems(live.service.status())]
    assert "The priors of change 1 name no known subject." in found


def test_a_full_store_refuses_a_batch_whole_and_takes_it_later(live):
    live.start().post(posted(1))
    batch = [posted(n, subject=n, metadata={"pad": "x" * 999}) for n in range(2, 200)]
    live.store.rows(f"PRAGMA max_page_count = {live.store.value('PRAGMA page_count')}")
    with pytest.raises(StoreError, match="full"):
        live.post(*batch)
    assert (count_votes(live.store), [*live.service.errors()]) == (1, ["store"])
    live.store.rows("PRAGMA max_page_count = 1000000")
    live.post(*batch)
    assert (len(live.subjects()), live.service.errors()) == (199, {})


@given(st.lists(st.lists(st.integers(1, 40), max_size=12), max_size=6))
def test_any_batching_with_repeats_equals_a_replay_after_a_restart(tmp_path_factory, batches):
    with Harness(tmp_path_factory.mktemp("state") / "campaign.db") as live:
        live.start()
        for batch in batches:
            kinds = [SIM, DUD, {}, {}, {}]
            live.post(
                *(posted(n, 501 + n % 5, 1 + n % 7, MARK * (n % 2), kinds[n % 5]) for n in batch)
            )
            live.step("score")
        running = live.subjects().sort_index()
        assert count_votes(live.store) == len({n for batch in batches for n in batch})
        pd.testing.assert_frame_equal(live.start().subjects().sort_index(), running, rtol=1e-12)
