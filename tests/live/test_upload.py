"""`upload` and `launch`, against the stand-in."""

import json
import tomllib
from pathlib import Path

import pytest

from swap_ensemble.inputs.key import read_key
from swap_ensemble.live.replay import Replay
from swap_ensemble.live.store.file import Store
from swap_ensemble.rehearsal.standin.project import POOL_SET, TRAINING_SET, Project

OBJECTS = ["-589123456789012345", "589123456789012346", "589123456789012347"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"{key},{key}.png,0.25\n" for key in OBJECTS)
    Path("manifest.csv").write_text(f"#object_id,#image_1,#prob\n{rows}")
    Path("golds.csv").write_text("subject_id,gold\nsim,sim\ndud,dud\n")
    for key in (*OBJECTS, "sim", "dud"):
        Path(f"{key}.png").write_text(f"pixels of {key}")


@pytest.fixture
def upload(cli, site):
    def run(*flags, table="manifest.csv", write="true", code=0):
        sets = "project = 10\npool_set = 32\ntraining_sets = [31]\npoll_seconds = 1e-9"
        Path("config.toml").write_text(f"[zooniverse]\n{sets}\nwrite = {write}\n")
        flags += ("--state", "campaign.db", "--workflow", 20, "--config", "config.toml")
        return printed(cli("upload", table, *flags, code=code))

    return run


def printed(result):
    return result.stdout + result.stderr


def held(project, subject_set):
    """The object of each subject in a set, whose image must be that object's."""
    objects = read_key([Path("manifest.csv")])["subject_id"].astype(str)
    found = {
        i: objects[project.subjects[i]["metadata"]["#upload_id"]] for i in project.sets[subject_set]
    }
    assert all(project.files[f"{i}-0"] == f"pixels of {key}".encode() for i, key in found.items())
    return sorted(found.values())


def assert_uploaded_once(project):
    assert (held(project, POOL_SET), len(project.subjects)) == (OBJECTS, len(OBJECTS))


def test_a_second_run_uploads_nothing_and_no_id_or_prior_is_public(upload, site):
    first = upload()
    assert "Uploaded 3" in first
    assert "training set is empty" in first
    assert "Uploaded 0" in upload()
    assert_uploaded_once(site.project)
    assert not any(text in json.dumps(site.project.subjects) for text in ("5891234", "0.25"))


def test_without_permission_it_only_counts(upload, site):
    assert "would upload 3" in upload(write="false")
    assert site.project.subjects == {}


def test_a_lost_state_file_makes_no_duplicates(upload, site):
    upload("--golds", "golds.csv", "--cutouts", ".")
    Path("campaign.db").unlink()
    assert "already had 5" in upload("--golds", "golds.csv", "--cutouts", ".")
    assert len(site.project.subjects) == 5


def test_subjects_that_carry_their_object_id_are_not_uploaded_again(upload, site):
    site.project.add_subject({"#object_id": OBJECTS[0]}, POOL_SET)
    assert "Uploaded 2" in upload()


def test_golds_in_a_manifest_go_to_the_training_set(upload, site):
    rows = f"{OBJECTS[0]},{OBJECTS[0]}.png,\nsim,sim.png,LENS\n"
    Path("manifest.csv").write_text(f"#object_id,#image_1,#feedback_1_type\n{rows}")
    upload()
    assert (held(site.project, POOL_SET), held(site.project, TRAINING_SET)) == (
        OBJECTS[:1],
        ["sim"],
    )
    with Store(Path("campaign.db")) as store:
        assert store.rows("SELECT object_id, gold FROM subjects WHERE NOT pooled") == [("sim", 1)]


def test_an_image_on_the_web_is_copied_so_that_its_address_stays_private(upload, site):
    site.project.files["7.png"] = b"pixels of 7"
    Path("manifest.csv").write_text(f"#object_id,#image_1\n7,{site.address}/files/7.png\n")
    upload()
    assert held(site.project, POOL_SET) == ["7"]
    assert "7.png" not in json.dumps(site.project.subjects)


@pytest.mark.parametrize("fault", ["conflict", "lost reply"])
@pytest.mark.parametrize("failing", [0, 1, 4, 6])  # Three subjects, each with its file; the link.
@pytest.mark.parametrize("lasting", [False, True])
def test_it_gets_past_a_failure_or_resumes_after_it(upload, site, fault, failing, lasting):
    faults, then = iter([None] * failing + [fault]), "outage" if lasting else None
    site.fault = lambda call: (
        None if call.startswith(("GET", "POST /oauth")) else next(faults, then)
    )
    if lasting:
        upload(code=1)
        assert all(f"{key}-0" in site.project.files for key in site.project.sets[POOL_SET])
        site.fault = lambda call: None
    upload()
    assert_uploaded_once(site.project)


@pytest.fixture
def launch(cli, site):
    site.project = Project(launched=False)
    site.project.web.resource["grouped"] = True
    site.project.web.resource["configuration"] = {
        "spacewarps_training_sets": [5],
        "pan_and_zoom": True,
    }
    Path("manifest.csv").write_text("subject_id,prob\n" + "".join(f"{k},0.25\n" for k in OBJECTS))
    material = ("manifest.csv", "--cutouts", ".", "--golds", "golds.csv", "--workflow", 20)
    return lambda *flags, code=0: printed(cli("launch", *material, *flags, code=code))


def test_a_launch_changes_nothing_until_it_is_told_to(launch, site):
    before = {*Path().iterdir()}
    assert "upload 3 subjects, 1 sims and 1 duds" in launch()
    assert {*Path().iterdir()} == before
    assert {call for call in site.calls if not call.startswith("GET")} == {"POST /oauth/token"}


def test_a_launch_leaves_a_campaign_that_serve_can_run(launch, site, live):
    Path("campaign.toml").write_text("# Ours.\n[zooniverse]  # The link.\npoll_seconds = 1e-9\n")
    assert "Still to do" not in launch("--yes", "--budget", 1000)
    launch("--yes")
    project, text = site.project, Path("campaign.toml").read_text()
    sets = tomllib.loads(text)["zooniverse"]
    assert text.startswith("# Ours.")
    assert (len(project.set_names), len(project.subjects)) == (3, 5)
    assert held(project, sets["training_sets"][0]) == ["dud", "sim"]
    assert project.web.resource["configuration"] == {"pan_and_zoom": True}

    live.start(tomllib.loads(text)).step()
    live.step()
    assert held(project, sets["queue_set"]) == OBJECTS
    replay = Replay(live.store)
    assert replay.campaign.summary()["budget"] == 1000
    live.vote(min(project.sets[sets["queue_set"]]), 1)
    assert live.subjects()["prior"].max() == pytest.approx(0.25, rel=0.05)


def test_a_launch_sets_up_every_workflow_and_says_what_is_left(launch, site, live):
    project = site.project
    project.workflows[23].resource["active"], project.experimental_tools = True, []
    Path("campaign.toml").write_text("[zooniverse]\npoll_seconds = 1e-9\ninvite = 5\n")
    more = ("--workflow", 21, "--refinement-workflow", 22, "--experts-workflow", 23, "--looks", 30)
    assert "no workflow 29" in launch(*more, "--workflow", 29, code=2)
    assert "make workflow 23 leave retirement to the campaign" in launch(*more)
    left = [line for line in launch(*more, "--yes").splitlines() if "Still to do" in line]
    assert len(left) == 2
    assert "Workflow 22: Volunteers are not told" in left[0]
    assert "Workflow 23: It is active" in left[1]

    settings = tomllib.loads(Path("campaign.toml").read_text())
    live.start(settings, workflows=()).step()
    live.step()
    assert project.workflows[21].linked == project.web.linked
    assert [held(project, *project.workflows[each].linked) for each in (22, 23)] == [OBJECTS] * 2
    assert Replay(live.store).stage.budget == 30


def test_a_workflow_with_its_own_pool_gets_its_own_subjects(upload, cli, site):
    upload()
    own = "[zooniverse.workflows.21]\nqueue_set = 40\npool_set = 41\n[votes]\nworkflow = [20, 21]"
    Path("config.toml").write_text(Path("config.toml").read_text() + own)
    flags = ("--state", "campaign.db", "--workflow", 21, "--config", "config.toml")
    assert "a copy of the list" in cli("upload", "manifest.csv", *flags, code=2).stderr
    Path("mobile.csv").write_text(Path("manifest.csv").read_text())
    assert "Uploaded 3" in cli("upload", "mobile.csv", *flags).stdout
    assert "Uploaded 0" in cli("upload", "mobile.csv", *flags).stdout
    assert (held(site.project, POOL_SET), len(site.project.sets[41])) == (OBJECTS, 3)


def test_a_launch_by_a_tester_names_the_role_that_is_needed(launch, site):
    site.project.role = "tester"
    assert "owner or collaborator" in launch("--yes", code=1)
