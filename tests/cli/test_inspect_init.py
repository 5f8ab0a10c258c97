import re
import tomllib

import pytest

from swap_ensemble.config import PRESETS, Config
from tests.inputs.export_rows import MARK, SIM, row, save

MIXED = [
    row(1, 7, 501, None, tasks={"T0": "Lens", "T1": "x\x1b[2J\n[crowd]"}, workflow_id=21),
    row(2, 7, 502, MARK, about=SIM),
    row(3, 8, 503, [], about={"#kind": "dud"}),
]


def test_inspect_shows_workflows_tasks_answers_and_golds(cli, tmp_path):
    shown = cli("inspect", save(tmp_path / "e.csv", MIXED)).stdout
    for text in ("--workflow 21 --task T0 --yes LABEL", "Lens: 1", "marker", "1 sims", "#kind"):
        assert text in shown
    assert "\x1b" not in shown


def test_inspect_reads_a_subject_export(cli, shared):
    shown = cli("inspect", shared / "exports" / "space-warps-des-subjects.csv").stdout
    assert "61 sims (20 hard) and 41 duds" in shown


def test_init_gives_a_config_that_scores_the_export(cli, tmp_path):
    export, config = save(tmp_path / "e.csv", MIXED), tmp_path / "c.toml"
    cli("init", export, "--out", config)
    assert (
        "counted 2 votes"
        in cli("score", export, "--config", config, "--out", tmp_path / "o").stdout
    )
    assert "exists" in cli("init", "--out", config, code=2).stderr


@pytest.mark.parametrize("preset", PRESETS)
def test_init_spells_out_a_preset_exactly(cli, preset):
    settings = tomllib.loads(cli("init", "--config", preset).stdout)
    assert Config.parse(settings).model_dump() == Config.load(preset).model_dump()


def test_init_shows_every_setting_with_its_true_default(cli):
    text = cli("init").stdout
    defaults = Config().model_dump()
    uncommented = tomllib.loads(re.sub(r"(?m)^# (\w+ = \S)", r"\1", text))
    assert Config.parse(uncommented).model_dump() == defaults
    assert all(f"\n# {key} =" in text for section in defaults.values() for key in section)


def test_init_gives_each_of_several_workflows_its_task(cli, tmp_path):
    export = save(tmp_path / "e.csv", MIXED)
    text = cli("init", export, "--workflow", 20, "--workflow", 21).stdout
    votes = Config.parse(tomllib.loads(text)).votes
    assert {key: votes.of(key).task for key in votes.workflow_ids} == {20: "T0", 21: "T0"}
    assert "For workflow 21, set yes" in text


def test_inspect_lists_the_answers_in_a_table(cli, tmp_path):
    table = save(tmp_path / "v.csv", "image,user_name,answer\n1,a,Lens\n1,b,Dud\n2,b,Dud\n")
    assert "2 of 'Dud', 1 of 'Lens'" in cli("inspect", table, "--subject-column", "image").stdout
