"""The stand-in is as harsh as the platform's source says."""

import random

import pytest

from swap_ensemble.rehearsal.standin.caesar import TRIES, Caesar
from swap_ensemble.rehearsal.standin.designator import Designator
from swap_ensemble.rehearsal.standin.project import QUEUE_SET, TRAINING_SET, Project
from swap_ensemble.rehearsal.standin.routes import Call, unlink
from swap_ensemble.rehearsal.standin.server import StandIn

SCHEDULE = {"training_set_ids": [TRAINING_SET], "training_default_chance": 0.1}


@pytest.fixture
def project():
    project = Project()
    project.sets[QUEUE_SET], project.sets[TRAINING_SET] = {*range(600)}, {*range(1000, 6000)}
    project.web.resource["configuration"] = dict(SCHEDULE)
    return project


def gold_share(designator, users):
    shown = [subject for user in users for subject in designator.select(user)]
    return sum(subject >= 1000 for subject in shown) / len(shown)


@pytest.mark.parametrize(
    ("change", "logged_in", "share"),
    [
        ({}, True, 0.1),
        ({}, False, 5000 / 5600),
        ({"configuration": SCHEDULE | {"training_set_ids": ["31"]}}, True, 5000 / 5600),
        ({"configuration": SCHEDULE | {"spacewarps_training_sets": [99]}}, True, 5000 / 5600),
        ({"grouped": True}, True, 0),
        ({"finished_at": "2025-03-05"}, True, 0),
    ],
)
def test_the_share_of_golds(project, change, logged_in, share):
    project.web.resource |= change
    users = range(1, 301) if logged_in else [None] * 300
    assert gold_share(Designator(project.web, random.Random(0)), users) == pytest.approx(
        share, abs=0.02
    )


def test_a_set_that_is_emptied_is_shown_until_a_reload_and_then_only_golds_are(project):
    designator = Designator(project.web, random.Random(0))
    unlink(project, Call({}, {}, None, ""), str(QUEUE_SET), ",".join(map(str, range(600))))
    assert gold_share(designator, range(1, 50)) < 0.2
    project.web.reload()
    assert gold_share(designator, range(1, 50)) == 1


def test_a_new_schedule_waits_for_the_cache(project):
    designator = Designator(project.web, random.Random(0))
    project.web.resource["configuration"]["training_default_chance"] = 1
    assert gold_share(designator, range(1, 50)) < 0.2
    designator.expire()
    assert gold_share(designator, range(1, 50)) == 1


def test_caesar_gives_up():
    with StandIn(Project()) as site:  # It refuses every post.
        caesar = Caesar(f"{site.address}/webhook", random.Random(0))
        caesar.waiting.append({"id": 1})
        for _ in range(2 * TRIES):
            caesar.deliver()
    assert (len(site.calls), caesar.n_given_up, caesar.waiting) == (6, 1, [])
