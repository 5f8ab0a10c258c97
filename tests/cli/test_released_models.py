"""Models that earlier releases wrote rank as they did, and refuse a changed scale."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from swap_ensemble import Ensemble
from swap_ensemble.arrays import logit
from swap_ensemble.inputs.models import read_model, write_model

RELEASED = Path(__file__).parents[1] / "released" / "35fbc9f"
NETWORKS = pd.read_parquet(RELEASED / "networks.parquet")


@pytest.fixture
def apply(cli, tmp_path):
    def run(model, table, code=0):
        table.to_parquet(tmp_path / "table.parquet")
        files = model, tmp_path / "table.parquet", "--out", tmp_path / "out.parquet"
        return cli("ensemble", "apply", *files, code=code)

    return run


@pytest.fixture(params=["stack", "equation-1"])
def model(request):
    return RELEASED / f"{request.param}.json"


def test_a_released_model_gives_its_ranking_even_when_saved_again(apply, model, tmp_path):
    write_model(read_model(str(model)), str(tmp_path / "again.json"))
    expected = pd.read_parquet(RELEASED / f"{model.stem}-ranked.parquet")
    for each in (model, tmp_path / "again.json"):
        apply(each, NETWORKS)
        pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), expected, atol=0)


@pytest.mark.parametrize("change", [lambda p: 100 * p, logit, np.log10])
def test_a_changed_scale_is_refused(apply, model, change, tmp_path):
    said = apply(model, NETWORKS.assign(model_4=change(NETWORKS["model_4"])), code=2).stderr

    assert "model_4 are on another scale" in said
    assert not (tmp_path / "out.parquet").exists()


def test_a_shortlist_and_another_field_are_accepted(apply, model):
    assert "Wrote" in apply(model, NETWORKS.nlargest(100, "model_4")).stdout
    assert "Wrote" in apply(model, NETWORKS.assign(model_4=NETWORKS["model_4"] ** 0.5)).stdout


def test_a_model_of_logits_refuses_probabilities_but_not_its_own_top(apply, tmp_path):
    logits = NETWORKS.assign(model_4=logit(NETWORKS["model_4"]))
    truth = (NETWORKS["model_1"] + NETWORKS["model_4"] > 0.8).to_numpy()
    write_model(Ensemble().fit(logits, truth), tmp_path / "logits.json")

    assert "between 0 and 1" in apply(tmp_path / "logits.json", NETWORKS, code=2).stderr
    assert "90% interval" in apply(tmp_path / "logits.json", logits.nlargest(50, "model_4")).stdout
