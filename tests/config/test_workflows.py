from swap_ensemble.config import Config

OWN = {"task": "T1", "yes": ["Lens"]}
BOTH = Config.parse({"votes": {"workflow": 20, "no": ["Nothing"], "workflows": {"21": OWN}}})


def test_a_workflow_has_its_own_settings_over_the_shared_ones():
    votes = BOTH.updated(votes={"min_version": "2"}).votes
    assert votes.workflow_ids == [20, 21]
    assert (votes.of(20).task, votes.of(20).no) == (None, ["Nothing"])
    assert (votes.of(21).task, votes.of(21).no, votes.of(21).min_version) == ("T1", [], "2")


def test_a_list_of_workflows_replaces_the_choice_and_keeps_their_settings():
    for ids in ([20], [21], [21, 22]):
        votes = BOTH.updated(votes={"workflow": ids}).updated().votes
        assert votes.workflow_ids == ids
        assert votes.of(21).task == ("T1" if 21 in ids else None)
    assert Config().updated(votes={"workflow": [20]}).votes.workflow == 20
