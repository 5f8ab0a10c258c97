import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from swap_ensemble import Campaign, Config, Ensemble
from swap_ensemble.catalogue import pieces
from swap_ensemble.inputs.models import write_model
from swap_ensemble.jobs import apply as job
from swap_ensemble.jobs import select
from swap_ensemble.tables import read_table, write_table, writing


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(0)
    truth = rng.random(2000) < 0.1
    scores = pd.DataFrame(rng.normal(2.0 * truth, 1, (2, 2000)).T, columns=["a", "b"])
    scores.loc[::7, "b"] = np.nan
    models = {name: Ensemble(Config.load(name)).fit(scores, truth) for name in (None, "euclid-q1")}
    ids = rng.integers(-(2**62), 2**62, 2000)
    return scores.assign(subject_id=ids, RA=rng.uniform(0, 360, 2000)), models


@pytest.fixture
def table(survey, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pieces, "PART_ROWS", 250)
    table, models = survey
    write_model(models[None], Path("stack.json"))
    write_model(models["euclid-q1"], Path("product.json"))
    table.to_csv("wide.csv", index=False)
    return table


@pytest.fixture
def apply(cli):
    def run(words, out="out.csv", code=0):
        result = cli("ensemble", "apply", *words.split(), "--out", out, code=code)
        return result if code else read_table(Path(out))

    return run


def write_one_file_per_network(table):
    for seed, (name, ending) in enumerate([("a", "fits"), ("b", "parquet")]):
        rows = table[["subject_id", name, "RA"]].dropna().sample(frac=1, random_state=seed)
        write_table(rows, Path(f"nets/{name}.{ending}"))


@pytest.mark.parametrize("out", ["out.csv", "out.tsv.gz", "out.parquet", "out.fits"])
def test_the_catalogue_is_the_models_prediction_sorted_with_ties_by_id(apply, survey, table, out):
    model = survey[1]["euclid-q1"]
    expected = (
        table.assign(prob=model.predict(table), log_odds=model.decision_function(table))
        .sort_values(["log_odds", "subject_id"], ascending=[False, True], ignore_index=True)
        .assign(rank=np.arange(1, 2001), ra=lambda rows: rows["RA"])
    )

    catalogue = apply("product.json wide.csv --keep RA", out)

    assert expected["log_odds"].duplicated().mean() > 0.5
    columns = ["subject_id", "prob", "log_odds", "rank", "ra"]
    pd.testing.assert_frame_equal(catalogue, expected[columns], check_exact=True)


@pytest.mark.parametrize("tables", ["nets", "tiles", "tiles/0.parquet tiles/1.parquet", "overlap"])
def test_the_layout_of_the_files_makes_no_difference(apply, table, tables):
    write_one_file_per_network(table)
    for n in range(2):
        Path("tiles").mkdir(exist_ok=True)
        table[n::2].to_parquet(f"tiles/{n}.parquet", row_group_size=100)
        write_table(table[n * 900 : 1100 + n * 900], Path(f"overlap/{n}.fits"))

    catalogue = apply(f"product.json {tables} --keep RA")

    assert catalogue.equals(apply("product.json wide.csv --keep RA"))


def test_intervals_and_contributions_come_on_request(apply, table):
    catalogue = apply("stack.json wide.csv --interval --contributions")

    assert catalogue.eval("prob_low < prob < prob_high").all()
    parts = catalogue[["log_odds_baseline", "log_odds_a", "log_odds_b"]]
    np.testing.assert_allclose(parts.sum(axis=1), catalogue["log_odds"], atol=1e-9)


def test_an_earlier_surveys_model_applies_to_columns_of_other_names(apply, table):
    table.rename(columns={"a": "new_a", "b": "new_b"}).to_csv("new.csv")

    assert "no column a" in apply("stack.json new.csv", code=2).stderr
    assert apply("stack.json new.csv --columns new_a,new_b").equals(apply("stack.json wide.csv"))


def test_a_score_folders_golds_stay_out_even_if_the_model_has_no_crowd(apply, table):
    gold = table["subject_id"][0]
    Path("scores").mkdir()
    Path("scores/subjects.csv").write_text(
        f"subject_id,evidence,n_votes,gold\n{gold},5,9,1\n1,0,1,\n"
    )

    catalogue = apply("stack.json wide.csv scores")

    assert set(catalogue["subject_id"]) == set(table["subject_id"]) - {gold}


def test_a_column_of_numbers_in_one_file_and_text_in_another_is_carried_as_text(apply, table):
    write_table(table[:1000].assign(field=7), Path("tiles/0.parquet"))
    write_table(table[1000:].assign(field="south"), Path("tiles/1.parquet"))

    assert set(apply("stack.json tiles --keep field")["field"]) == {"7", "south"}


def test_the_ranker_of_a_shortlist_runs_on_the_survey_and_a_table_of_features(apply, table):
    subjects = table.set_index("subject_id")
    scores, features = subjects[["a", "b"]], subjects[["RA"]].set_axis(["f0"], axis=1)
    top = scores.nlargest(100, "a")
    ranker = Campaign(Config(), scores=top, features=features.loc[top.index]).ranker()
    write_model(ranker, "ranker.json")
    features.to_parquet("features.parquet")

    ranked = apply("ranker.json wide.csv features.parquet").set_index("subject_id")

    expected = ranker.decision_function(scores.join(features))
    np.testing.assert_allclose(ranked["log_odds"][subjects.index], expected, rtol=1e-9)
    (1 / (1 + np.exp(-scores))).to_csv("probs.csv")
    assert "another scale" in apply("ranker.json probs.csv features.parquet", code=2).stderr


def test_a_refused_run_leaves_the_folder_as_it_was(apply, table, monkeypatch):
    monkeypatch.setattr(writing, "MAX_ASTROPY_ROWS", 10)
    table.assign(rank=1).to_csv("ranks.csv")
    pd.concat([table, table.assign(a=9)]).to_parquet("twice.parquet")
    before = {path: path.read_bytes() for path in Path().iterdir()}

    assert "also an input" in apply("stack.json wide.csv", "wide.csv", code=2).stderr
    assert "two columns rank" in apply("stack.json ranks.csv --keep rank", code=2).stderr
    assert "two scores" in apply("stack.json twice.parquet", "wide.csv", code=2).stderr
    assert "End it in .parquet" in apply("stack.json wide.csv", "out.fits", code=2).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_job_stopped_while_writing_keeps_the_earlier_catalogue(table):
    def stop(step):
        if step.startswith("Ranking, part 5"):
            signal.raise_signal(signal.SIGTERM)

    Path("out.csv").write_text("earlier")
    before = set(Path().iterdir())

    with pytest.raises(SystemExit, match="143"):
        job.apply(Path("stack.json"), [Path("wide.csv")], Path("out.csv"), progress=stop)

    assert Path("out.csv").read_text() == "earlier"
    assert set(Path().iterdir()) == before


@pytest.fixture
def cluster(tmp_path):
    """A scheduler on loopback, and two worker processes that nothing restarts."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", protocol="tcp", dashboard_address=None
    ) as local:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        flags = ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        workers = [subprocess.Popen([*command, *flags], cwd=os.sep) for _ in range(2)]
        try:
            local.wait_for_workers(2, timeout=120)
            yield local.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_dask_gives_identical_files_though_a_worker_is_killed_mid_run(table, cluster):
    address, workers = cluster
    write_one_file_per_network(table)

    def kill_one(step):
        if step.startswith("Scoring, part 5"):
            workers[0].kill()

    for name, options in [("local", {}), ("dask", {"scheduler": address, "progress": kill_one})]:
        ranked = Path(f"{name}.csv")
        job.apply(Path("product.json"), [Path("nets")], ranked, keep=["RA"], **options)
        request = select.Request(50, Path(f"{name}-list.csv"), **options)
        select.volunteers([ranked], request, random_share=0.2)

    assert [workers[0].wait(), workers[1].poll()] == [-signal.SIGKILL, None]
    for ending in (".csv", "-list.csv"):
        assert Path(f"dask{ending}").read_bytes() == Path(f"local{ending}").read_bytes()


def test_lenses_are_counted_by_the_row_and_only_with_an_interval(cli, table):
    stack, product = (
        cli("ensemble", "apply", model, "wide.csv", "--out", f"{model}.csv").stdout
        for model in ("stack.json", "product.json")
    )
    total = pd.read_csv("stack.json.csv")["prob"].sum()
    assert f"Rows expected to show a lens, with a 90% interval: {total:.0f} (" in stack
    assert "lens" not in product
