"""From a list, cutouts and golds to a workflow that is ready for `serve`."""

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
from swap_ensemble.live.opening import connect, fix_workflow
from swap_ensemble.live.store import changes
from swap_ensemble.live.store.file import Store
from swap_ensemble.output import output_file
from swap_ensemble.zooniverse import preparation
from swap_ensemble.zooniverse.checks import state_flaws, workflow_flaws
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
        workflow: int,
        *,
        budget: int | None = None,
        scores: Sequence[Path] = (),
    ) -> None:
        self._material, self._state, self._file = material, state, config_file
        self._workflow, self._budget = workflow, budget
        self._config = Config.load(config_file if config_file.exists() else None)
        if {*self._config.votes.workflow_ids} - {workflow}:
            raise InputError(f"{config_file} is for workflow {self._config.votes.workflow}.")
        self._golds = read_material(material, self._config.golds, pictured=True)["gold"]
        self._scores = read_knowledge(self._config, scores=scores) if scores else None
        self._found = _fetch(workflow, self._config)
        self._project = int(self._found["links"]["project"])
        if self._config.zooniverse.project not in (None, self._project):
            raise InputError(
                f"Workflow {workflow} belongs to project {self._project}. Correct --workflow, or "
                f"zooniverse.project in {config_file}."
            )

    def steps(self) -> list[str]:
        settings, repairs = self._config.zooniverse, preparation.repairs(self._found)
        lacking = [preparation.SET_NAMES[each] for each in preparation.lacking_sets(settings)]
        n_tests = self._golds.isna().sum()
        n_sims, n_duds = ((self._golds == kind).sum() for kind in (1, 0))
        steps = []
        if lacking:
            steps.append(f"make subject sets in project {self._project}: {', '.join(lacking)}")
        if lacking or self._additions({}):
            steps.append(f"complete the [zooniverse] section of {self._file}")
        steps += [f"make workflow {self._workflow} {preparation.REPAIRS[key]}" for key in repairs]
        steps.append(f"upload {n_tests:,} subjects, {n_sims:,} sims and {n_duds:,} duds, if new")
        return [*steps, "link the queue and training sets to the workflow"]

    def run(self, progress: Callable[[str], None]) -> Launched:
        """Each step looks at what is there first, so an interrupted launch can be run again."""
        link = {"project": self._project, "write": True}
        config = self._config.updated(zooniverse=link, votes={"workflow": self._workflow})
        with Store(self._state, "write") as store:
            fix_workflow(store, self._workflow, config)
        api, left = connect(config), []
        sets = preparation.make_sets(api, config.zooniverse, self._workflow)
        _add_settings(self._file, self._additions(sets))
        config = config.updated(zooniverse=sets)
        try:
            api.update_workflow(preparation.repairs)
        except PlatformError as error:
            if error.transient:
                raise
            left.append(f"Zooniverse refused to change the workflow. Ask its team. {error}")
        uploaded = upload(self._material, self._state, config, progress=progress)
        self._tell_campaign()
        if unlinked := preparation.unlinked_sets(api.workflow(), config.zooniverse):
            api.link_sets(unlinked)
        workflow = api.workflow()
        flaws = workflow_flaws(workflow, config) + state_flaws(workflow)
        left += [" ".join(flaw) for flaw in flaws]
        if not Config.load(self._file).zooniverse.write:
            left.append(f"Nobody gets a queue until {self._file} has write = true.")
        return Launched(uploaded, left)

    def _additions(self, sets: Mapping[str, Any]) -> dict[str, Any]:
        """What the config file lacks. A `write = false` that a person put there is left."""
        given = self._config.zooniverse.model_fields_set
        link = {"project": self._project, "write": True}
        return {key: value for key, value in link.items() if key not in given} | dict(sets)

    def _tell_campaign(self) -> None:
        made = [] if self._scores is None else [changes.listing(self._scores)]
        made += [] if self._budget is None else [changes.budgeting(self._budget)]
        if made:
            with Store(self._state, "write") as store:
                make_changes(store, made, confirm=False)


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
