"""Turning a workflow from the Project Builder into one that a campaign can steer."""

from collections.abc import Iterable, Mapping
from typing import Any

from swap_ensemble.config.zooniverse import ZooniverseConfig
from swap_ensemble.zooniverse.api import Zooniverse
from swap_ensemble.zooniverse.checks import LEGACY_TRAINING_KEYS

CROWD_SETS = {"pool_set": "pool", "queue_set": "queue", "training_sets": "training"}
SET_NAMES = CROWD_SETS | {"refinement_set": "refinement", "candidate_set": "candidates"}
REPAIRS = {
    "retirement": "leave retirement to the campaign (never_retire)",
    "prioritized": "show subjects in random order",
    "grouped": "show subjects from all linked sets",
    "configuration": "drop the older training settings that override the schedule",
}


def lacking_sets(config: ZooniverseConfig, grading: Iterable[str] = ()) -> list[str]:
    """The settings that name no subject set yet. ``grading`` adds those of ``GRADING_SETS``."""
    return [setting for setting in (*CROWD_SETS, *grading) if not getattr(config, setting)]


def make_sets(api: Zooniverse, settings: Iterable[str]) -> dict[str, Any]:
    """These settings, filled in. A set is found by its name, so none is made twice."""
    made: dict[str, Any] = {
        setting: api.set_named(f"swap-ensemble {SET_NAMES[setting]} for workflow {api.workflow_id}")
        for setting in settings
    }
    return made | {key: [made[key]] for key in made.keys() & {"training_sets"}}


def repairs(workflow: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of ``workflow`` that must change, with their new values."""
    fields: dict[str, Any] = {key: False for key in ("prioritized", "grouped") if workflow.get(key)}
    if (workflow.get("retirement") or {}).get("criteria") != "never_retire":
        fields["retirement"] = {"criteria": "never_retire", "options": {}}
    settings = workflow.get("configuration") or {}
    if settings.keys() & LEGACY_TRAINING_KEYS:
        kept = {key: value for key, value in settings.items() if key not in LEGACY_TRAINING_KEYS}
        fields["configuration"] = kept
    return fields


def shown_sets(config: ZooniverseConfig, workflow: int, setting: str | None) -> set[int]:
    """The sets to link to a workflow. ``setting`` names that of one in which people grade."""
    own = config.of(workflow)
    needed = [getattr(config, setting)] if setting else [own.queue_set, *own.training_sets]
    return {*filter(None, needed)}
