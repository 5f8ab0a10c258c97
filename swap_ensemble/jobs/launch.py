"""From a list, cutouts and golds to workflows that are ready for `serve`."""

import json
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.knowledge import read_knowledge
from swap_ensemble.inputs.uploads import Material, read_material
from swap_ensemble.jobs.upload import Uploaded, upload
from swap_ensemble.live.changing import make_changes
from swap_ensemble.live.opening import connect
from swap_ensemble.live.store import changes
from swap_ensemble.live.store.changes import Budgets
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.workflows import Workflows, chosen, follow, followed
from swap_ensemble.output import output_file
from swap_ensemble.zooniverse import preparation
from swap_ensemble.zooniverse.api import Zooniverse
from swap_ensemble.zooniverse.checks import (
    GRADING_SETS,
    Flaw,
    assignment_flaws,
    grading_flaws,
    linked_sets,
    open_to_all,
    state_flaws,
    workflow_flaws,
)
from swap_ensemble.zooniverse.session import RIGHTS_HELP, PlatformError, Session

_SECTION = re.compile(r"^\[zooniverse\].*\n", re.MULTILINE)


class Launched(NamedTuple):
    uploaded: Uploaded
    left_to_do: list[str]


class Launch:
    """Making one checks everything and changes nothing. ``steps`` says what ``run`` would do."""

    def __init__(
        self,
        material: Material,
        state: Path,
        config_file: Path,
        workflows: Workflows,
        *,
        budgets: Budgets,
        scores: Sequence[Path] = (),
    ) -> None:
        self._material, self._state, self._file = material, state, config_file
        self._flags, self._budgets = workflows, budgets
        self._config = Config.load(config_file if config_file.exists() else None)
        self._workflows = chosen(workflows, self._config, _followed_by(state), str(state))
        self._golds = read_material(material, self._config.golds, pictured=True)["gold"]
        self._scores = read_knowledge(self._config, scores=scores) if scores else None
        self._found = {each: _fetch(each, self._config) for each in self._workflows.every}
        projects = {each: int(found["links"]["project"]) for each, found in self._found.items()}
        self._project = self._config.zooniverse.project or projects[self._workflows.crowd[0]]
        for workflow, project in projects.items():
            if project != self._project:
                raise InputError(
                    f"Workflow {workflow} belongs to project {project}, not {self._project}. "
                    f"Correct its id, or zooniverse.project in {config_file}."
                )
        self._grading_sets = {
            each: GRADING_SETS[str(self._workflows.role(each))] for each in self._workflows.grading
        }
        self._lacking = preparation.lacking_sets(
            self._config.zooniverse, self._grading_sets.values()
        )

    def steps(self) -> list[str]:
        n_tests = self._golds.isna().sum()
        n_sims, n_duds = ((self._golds == kind).sum() for kind in (1, 0))
        steps = []
        if names := ", ".join(preparation.SET_NAMES[each] for each in self._lacking):
            steps.append(f"make subject sets in project {self._project}: {names}")
        if names or self._additions({}):
            steps.append(f"complete the [zooniverse] section of {self._file}")
        for workflow, found in self._found.items():
            repairs = (preparation.REPAIRS[key] for key in preparation.repairs(found))
            steps += [f"make workflow {workflow} {repair}" for repair in repairs]
        steps.append(f"upload {n_tests:,} subjects, {n_sims:,} sims and {n_duds:,} duds, if new")
        steps.append(
            f"link the queue and training sets to workflow {Workflows(self._workflows.crowd)}"
        )
        for workflow, setting in self._grading_sets.items():
            steps.append(f"link the {preparation.SET_NAMES[setting]} set to workflow {workflow}")
        return steps

    def run(self, progress: Callable[[str], None]) -> Launched:
        """Each step looks at what is there first, so an interrupted launch can be run again."""
        config = self._config.updated(zooniverse={"project": self._project, "write": True})
        with Store(self._state, "write") as store:
            config = follow(store, self._flags, config)
        first, left = connect(config).of(self._workflows.crowd[0]), []
        sets = preparation.make_sets(first, self._lacking)
        _add_settings(self._file, self._additions(sets))
        config = config.updated(zooniverse=sets)
        for api in map(first.of, self._found):
            try:
                api.update_workflow(preparation.repairs)
            except PlatformError as error:
                if error.transient:
                    raise
                left.append(f"Zooniverse refused to change a workflow. Ask its team. {error}")
        uploaded = upload(self._material, self._state, config, progress=progress)
        self._tell_campaign()
        for workflow in self._found:
            named = f"Workflow {workflow}: " * (len(self._found) > 1)
            left += [named + " ".join(flaw) for flaw in self._link(first.of(workflow), config)]
        if not Config.load(self._file).zooniverse.write:
            left.append(f"Nobody gets a queue until {self._file} has write = true.")
        return Launched(uploaded, left)

    def _link(self, api: Zooniverse, config: Config) -> list[Flaw]:
        """Link a workflow's sets to it, and return what is still wrong."""
        setting = self._grading_sets.get(api.workflow_id)
        shown = preparation.shown_sets(config.zooniverse, api.workflow_id, setting)
        if unlinked := shown - linked_sets(api.workflow()):
            api.link_sets(unlinked)
        workflow = api.workflow()
        flaws = (
            grading_flaws(workflow, config, setting)
            if setting
            else workflow_flaws(workflow, config)
        )
        if api.workflow_id == self._workflows.experts:
            return flaws + open_to_all(workflow)
        if api.workflow_id == self._workflows.refinement and config.zooniverse.invite:
            flaws += assignment_flaws(api.experimental_tools())
        return flaws + state_flaws(workflow)

    def _additions(self, sets: Mapping[str, Any]) -> dict[str, Any]:
        """What the config file lacks. A `write = false` that a person put there is left."""
        given = self._config.zooniverse.model_fields_set
        link = {"project": self._project, "write": True}
        return {key: value for key, value in link.items() if key not in given} | dict(sets)

    def _tell_campaign(self) -> None:
        made = [] if self._scores is None else [changes.listing(self._scores)]
        made += self._budgets.changes()
        if made:
            with Store(self._state, "write") as store:
                make_changes(store, made, confirm=False)


def _followed_by(state: Path) -> Workflows:
    if not state.exists():
        return Workflows()
    with Store(state) as store:
        return followed(store)


def _fetch(workflow: int, config: Config) -> dict[str, Any]:
    try:
        reply = Session(config.zooniverse).request("GET", f"/workflows/{workflow}")
    except PlatformError as error:
        if error.status != 404:
            raise
        raise InputError(f"Zooniverse has no workflow {workflow} for you. {RIGHTS_HELP}") from None
    return reply.body["workflows"][0]


def _add_settings(path: Path, settings: Mapping[str, Any]) -> None:
    """Write ``settings`` under ``[zooniverse]``, and leave the rest of the file as it is."""
    if not settings:
        return
    text = path.read_text(encoding="utf-8-sig").rstrip() + "\n" if path.exists() else ""
    if not _SECTION.search(text):
        text = f"{text}\n[zooniverse]\n".lstrip()
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    text = _SECTION.sub(lambda header: header[0] + lines, text, count=1)
    try:
        tomllib.loads(text)
    except ValueError:
        raise InputError(
            f"Put this under [zooniverse] in {path}, and run again:\n{lines}"
        ) from None
    with output_file(path) as partial:
        partial.write_text(text, encoding="utf-8")
