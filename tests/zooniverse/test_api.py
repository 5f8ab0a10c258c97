"""The adapter, through the real panoptes-client, against the stand-in."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from panoptes_client import Classification, Panoptes, ProjectPreferences, Workflow

from swap_ensemble.config.zooniverse import ZooniverseConfig
from swap_ensemble.errors import InputError
from swap_ensemble.rehearsal.standin.project import POOL_SET, PROJECT, QUEUE_SET, WEB, Project
from swap_ensemble.rehearsal.standin.server import StandIn
from swap_ensemble.zooniverse.api import Zooniverse
from swap_ensemble.zooniverse.session import PlatformError, Session


@pytest.fixture
def site():
    project = Project()
    for _ in range(250):
        project.add_subject({}, POOL_SET)
    with StandIn(project) as server:
        yield server


def connect(site, environ=None, **settings):
    config = ZooniverseConfig(
        **{"project": PROJECT, "write": True, "poll_seconds": 1e-9, **settings}
    )
    session = Session(config, environ or site.environment)
    return Zooniverse(session, project=PROJECT, workflow=WEB)


def train(api):
    ours = {"training_set_ids": [31]}
    api.update_workflow(lambda now: {"configuration": now["configuration"] | ours})


def by_password(site, password):
    login = {"PANOPTES_USERNAME": "lead", "PANOPTES_PASSWORD": password}
    return {"PANOPTES_ENDPOINT": site.address, **login}


def test_the_clients_own_classes_work_against_the_stand_in(site):
    site.project.classify(501, [], user=7, session="a")
    with Panoptes(endpoint=site.address, username="lead", password=site.secret):
        workflow = Workflow.find(WEB)
        workflow.retire_subjects([501], "consensus")
        workflow.configuration = {"training_default_chance": 0.1}
        workflow.save()
        found = Classification.where(scope="project", project_id=PROJECT, last_id=0)
        assert [row.id for row in found] == ["1"]
        ProjectPreferences.save_settings(PROJECT, 7, {"workflow_id": "22"})
    assert site.project.user_settings == {7: {"workflow_id": "22"}}
    site.project.settle()
    assert site.project.web.retired == {501: "consensus"}
    assert site.project.web.resource["configuration"] == {"training_default_chance": 0.1}


def test_retirement_is_not_seen_until_the_platform_has_done_it(site):
    api = connect(site)
    api.retire(list(range(501, 751)), "nothing_here")
    assert api.retirement(750) is None
    site.project.settle()
    assert api.retirement(750) == "nothing_here"
    api.unretire([750])
    site.project.settle()
    assert api.retirement(750) is None
    assert len(site.project.web.retired) == 249


@pytest.mark.parametrize("password", [False, True])
def test_a_revoked_token_is_replaced_and_the_call_still_happens(site, password):
    api = connect(site, by_password(site, site.secret) if password else None)
    api.workflow()
    site.tokens.clear()
    api.add(QUEUE_SET, [501])
    assert site.project.sets[QUEUE_SET] == {501}


def test_a_refused_refresh_token_leads_to_a_new_login(site):
    site.token_seconds = 60  # Inside the client's two-minute margin, so every call renews.
    api = connect(site, by_password(site, site.secret))
    api.workflow()
    site.tokens.clear()
    assert api.workflow()["id"] == "20"
    assert site.calls.count("POST /users/sign_in") == 2


def test_a_wrong_secret_names_the_variables_and_not_the_secret(site):
    wrong = {**site.environment, "PANOPTES_CLIENT_SECRET": "hunter2"}
    for environ in (wrong, by_password(site, "hunter2")):
        with pytest.raises(PlatformError, match="PANOPTES_CLIENT_SECRET") as error:
            connect(site, environ).workflow()
        assert "hunter2" not in str(error.value)


def test_no_login_is_refused_before_any_call(site):
    with pytest.raises(InputError, match="there is no login"):
        connect(site, {"PANOPTES_ENDPOINT": site.address})
    assert site.calls == []


def test_a_silent_server_times_out_even_at_login(site):
    site.fault = lambda call: "silence"
    with pytest.raises(PlatformError, match="ReadTimeout"):
        connect(site, by_password(site, site.secret), timeout_seconds=0.05).workflow()


def test_another_thread_is_logged_in_to_the_same_endpoint(site):
    api = connect(site)
    api.workflow()
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(api.workflow).result()["id"] == "20"


def test_nothing_is_written_until_the_config_says_so(site):
    with pytest.raises(InputError, match="write = true"):
        connect(site, write=False).retire([501], "other")
    assert site.calls == []


def test_subjects_are_listed_across_pages(site):
    assert [len(page) for page in connect(site).subjects(POOL_SET)] == [200, 50]


def test_one_unknown_subject_does_not_keep_the_others_out_of_a_set(site):
    assert connect(site).add(QUEUE_SET, [*range(501, 700), 501, 9999]) == [9999]
    assert site.project.sets[QUEUE_SET] == set(range(501, 700))


def test_configuring_keeps_the_owners_other_settings(site):
    site.project.web.resource["configuration"] = {"pan_and_zoom": True}
    train(connect(site))
    assert site.project.web.resource["configuration"] == {
        "pan_and_zoom": True,
        "training_set_ids": [31],
    }


def test_a_setting_changed_meanwhile_is_not_overwritten(site):
    def edit(call):
        if call.startswith("PUT"):
            site.project.web.resource["configuration"] = {"pan_and_zoom": True}

    site.fault = edit
    train(connect(site))
    assert [*site.project.web.resource["configuration"]] == ["pan_and_zoom", "training_set_ids"]


def test_reductions_need_caesars_address_when_panoptes_is_not_the_real_one(site):
    with pytest.raises(InputError, match="caesar_endpoint"):
        connect(site, caesar_reducer="swap")
    api = connect(site, caesar_reducer="swap", caesar_endpoint=f"{site.address}/caesar")
    site.project.classify(501, [], user=7, session="a")
    assert api.post_reduction("swap", 501, {"score": 0.5})
    assert not api.post_reduction("swap", 9999, {"score": 0.5})
    assert site.project.reductions == {501: {"score": 0.5}}
    site.project.role = "scientist"
    with pytest.raises(PlatformError, match="owner or collaborator"):
        api.post_reduction("swap", 501, {"score": 0.5})


def test_a_conflict_is_retried_and_a_subjects_creation_is_not(site):
    api, faults = connect(site), iter(["conflict", "outage"])
    site.fault = lambda call: next(faults, None) if "links" in call else None
    api.add(QUEUE_SET, [501])
    assert site.project.sets[QUEUE_SET] == {501}
    site.fault = lambda call: "lost reply"
    with pytest.raises(PlatformError, match="502"):
        api.save_subject({}, [], subject_id=None, on_saved=print)
    assert len(site.project.subjects) == 251


def test_subjects_are_fetched_together_and_a_deleted_one_is_none(site):
    found = connect(site).subjects_by_id([*range(501, 600), 9999])
    assert [each for each, subject in found.items() if not subject] == [9999]
    assert sum("/api/" in call for call in site.calls) == 2


def test_credentials_are_never_sent_in_the_clear_to_another_machine():
    with pytest.raises(InputError, match="https"):
        ZooniverseConfig.parse({"endpoint": "http://panoptes.invalid"})
