import json

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from swap_ensemble import Config, Ensemble
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.models import read_model, write_model

SCORES = np.random.default_rng(0).normal(size=(60, 2))


@pytest.fixture(scope="module", params=[None, "euclid-q1"])
def model(request):
    return Ensemble(Config.load(request.param)).fit(SCORES, SCORES.sum(axis=1) > 1)


def test_a_model_survives_its_file(model, tmp_path):
    write_model(model, tmp_path / "model.json")
    assert (read_model(tmp_path / "model.json").predict(SCORES) == model.predict(SCORES)).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"format": 3}', "format 3"), ('{"format": 1', "not a whole"), ("[]", "Not a usable model")],
)
def test_another_file_is_refused(tmp_path, text, message):
    (tmp_path / "model.json").write_text(text)
    with pytest.raises(InputError, match=message):
        read_model(tmp_path / "model.json")


@given(data=st.data(), junk=st.sampled_from([None, "x", [], {}, [[1]], float("nan"), 10**400]))
def test_a_damaged_model_is_refused(model, data, junk):
    stored = json.loads(json.dumps(model.to_dict()))
    parent, key = stored, "model"
    while isinstance(parent[key], dict | list) and parent[key] and data.draw(st.integers(0, 3)):
        parent = parent[key]
        key = data.draw(st.sampled_from(_keys(parent)))
    assume(parent[key] != junk)
    parent[key] = junk
    with pytest.raises(InputError, match="Not a usable model"):
        Ensemble.from_dict(stored)


def _keys(parent):
    return list(parent) if isinstance(parent, dict) else range(len(parent))
