import json
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from swap_ensemble import Campaign, Config, Ensemble, ExpertStage
from swap_ensemble.errors import InputError
from swap_ensemble.inputs import saved
from swap_ensemble.inputs.saved import load, save
from tests.crowds import GOLDS, random_votes, table

SPELLINGS = {
    "long": lambda n: -(2**62) - n,
    "mixed": lambda n: (n, str(n), f"0{n}", 2**63 + n, f"J{n} é\n")[n % 5],
}


def story(spell):
    """A campaign's arguments, and a call of every kind with votes between them."""
    rng = np.random.default_rng(0)
    votes, truth = random_votes(0, subjects=400, votes=2400)

    def ids(numbers):
        return pd.Index([spell(int(n)) for n in numbers])

    def spelt(values):
        return values.set_axis(ids(values.index))

    scores = spelt(pd.DataFrame({"net": truth + rng.normal(size=400)}))
    features = spelt(pd.DataFrame(rng.normal(size=(400, 3))))
    votes = votes.assign(**{name: ids(votes[name]) for name in ("subject_id", "volunteer_id")})
    arguments = {
        "scores": scores[:300],
        "features": features,
        "sample": pd.Series(0.05, scores.index[:300:20]),
        "golds": spelt(GOLDS[:1500]),
        "hard": ids(GOLDS.index[1:200:2]),
        "banned": ids([3]),
        "budget": 2000,
        "skills": spelt(pd.DataFrame({"p_dud": [0.9, 0.6], "p_lens": 0.8, "n_votes": 70})),
    }
    changes = [
        lambda c: c.add_subjects(scores=scores[300:], priors=pd.Series(0.2, scores.index[-5:])),
        lambda c: c.add_golds(spelt(pd.Series([1], [10**7]))),
        lambda c: c.add_grades(spelt(pd.Series(["A", "X", "C", None]))),
        lambda c: c.set_budget(3000),
        lambda c: c.add_golds(spelt(GOLDS[1500:])),
        lambda c: c.ban(spell(7)),
        lambda c: c.add_grades(spelt(pd.Series([np.nan, 1]))),
    ]
    steps = [lambda c, at=at: c.observe(votes[at : at + 300]) for at in range(0, 2400, 300)]
    for place, change in enumerate(changes):
        steps.insert(2 * place + 1, change)
    return arguments, steps


def same(one, other):
    assert_frame_equal(pd.DataFrame(one), pd.DataFrame(other), check_exact=True)


@pytest.mark.parametrize(("spelling", "preset"), [("long", "euclid-q1"), ("mixed", None)])
def test_a_resumed_campaign_is_one_that_never_stopped(tmp_path, spelling, preset):
    arguments, steps = story(SPELLINGS[spelling])
    steady, resumed = (Campaign(Config.load(preset), **arguments) for _ in range(2))
    n_decisions = 0
    for number, step in enumerate(steps):
        if number in (4, 8, 14):  # After each kind of change, with and without a recomputation.
            save(resumed, tmp_path / "campaign.zip")
            resumed = load(tmp_path / "campaign.zip")
        same(made := step(steady), step(resumed))
        same(steady.queue(), resumed.queue())
        n_decisions += len(pd.DataFrame(made))

    assert n_decisions > 40
    assert resumed.config == steady.config
    assert resumed.summary() == steady.summary()
    assert resumed.summary()["repeat_views"] > 0
    same(steady.results().subjects, resumed.results().subjects)
    same(steady.volunteers(), resumed.volunteers())


def test_an_experts_stage_resumes_with_its_campaign(tmp_path):
    arguments, steps = story(SPELLINGS["mixed"])
    stages = [ExpertStage(Campaign(**arguments), 120, refinement_budget=40) for _ in range(2)]
    for number, step in enumerate(steps[:5] + steps[11:13]):
        for stage in stages:
            step(stage.campaign)
        if number in (2, 6):
            save(stages[1], tmp_path / "search.zip")
            stages[1] = load(tmp_path / "search.zip")
        same(listed := stages[0].queue(20), stages[1].queue(20))
        grades = np.random.default_rng(number).choice([*"ABCX"], len(listed))
        looks = listed.assign(volunteer_id=f"expert {number % 4}", grade=grades)
        for stage in stages:
            stage.observe_refinement(looks[:5])
            stage.observe(looks)

    assert stages[0].campaign.summary()["subjects_graded"] > 0
    same(*(stage.catalogue().subjects for stage in stages))
    same(*(stage.campaign.subjects() for stage in stages))


@settings(max_examples=15)
@given(st.lists(st.integers(-(2**70), 2**70) | st.text(), max_size=6))
def test_ids_come_back_as_they_were_given(tmp_path_factory, ids):
    campaign = Campaign()
    campaign.observe(table((each, each, 1) for each in ids))
    save(campaign, path := tmp_path_factory.mktemp("ids") / "campaign.zip")

    for name in ("subject_id", "volunteer_id"):
        before, after = (each.history()[name].tolist() for each in (campaign, load(path)))
        assert repr(before) == repr(after)


def test_a_model_loads_by_the_same_call(tmp_path):
    scores = pd.DataFrame({"net": [0.1, 0.2, 0.3, 0.8, 0.9]})
    model = Ensemble().fit(scores, [0, 0, 0, 1, 1])
    for _ in range(2):
        save(model, str(tmp_path / "model.json"))
    assert load(tmp_path / "model.json").predict(scores).tolist() == model.predict(scores).tolist()


def test_a_failed_save_keeps_the_last_and_no_other_file_is_replaced(tmp_path):
    save(Campaign(budget=7), path := tmp_path / "campaign.zip")
    odd = Campaign()
    odd.observe(table([(1, Path("volunteer"), 1)]))
    with pytest.raises(InputError, match="integers or text"):
        save(odd, path)
    with pytest.raises(InputError, match="is not a model"):
        save(Ensemble(), path)
    assert load(path).summary()["budget"] == 7
    assert list(tmp_path.iterdir()) == [path]

    (votes := tmp_path / "votes.csv").write_text("subject_id,volunteer_id,vote\n")
    with pytest.raises(InputError, match="is not a saved campaign"):
        save(Campaign(), votes)


def test_damage_is_refused(tmp_path):
    save(Campaign(budget=7), path := tmp_path / "campaign.zip")
    whole = path.read_bytes()
    for damaged in (whole[:-30], whole.replace(b'"budget": 7', b'"budget": 8')):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="not a whole saved campaign"):
            load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 2}, "has format 2"), ({"calls": [[0, "__init__", {}]]}, "no change to a")],
)
def test_what_we_did_not_write_is_refused(tmp_path, change, message):
    contents = {"format": 1, "version": "9", "arguments": {"config": {}}} | change
    with ZipFile(path := tmp_path / "campaign.zip", "w") as archive:
        archive.writestr("contents.json", json.dumps(contents))
    with pytest.raises(InputError, match=message):
        load(path)


def test_another_versions_file_opens_with_a_warning(tmp_path, monkeypatch):
    save(Campaign(), tmp_path / "campaign.zip")
    monkeypatch.setattr(saved, "__version__", "9")
    with pytest.warns(UserWarning, match="scores may differ"):
        load(tmp_path / "campaign.zip")
