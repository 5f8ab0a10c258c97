"""The campaign's lead in a rehearsal: the files that they have, and the commands that they type."""

import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from swap_ensemble.config import Config
from swap_ensemble.errors import SwapEnsembleError
from swap_ensemble.inputs.key import key_beside, read_key
from swap_ensemble.live.store import changes
from swap_ensemble.live.store.changes import Budgets
from swap_ensemble.live.store.file import Store
from swap_ensemble.rehearsal.standin.project import (
    CANDIDATE_SET,
    EXPERTS,
    MOBILE,
    PROJECT,
    REFINEMENT,
    WEB,
)
from swap_ensemble.rehearsal.standin.server import StandIn
from swap_ensemble.rehearsal.survey import Survey
from swap_ensemble.rehearsal.volunteers import Cast
from swap_ensemble.tables import write_table

METHOD = {"crowd", "retirement", "queue", "training"}
PACE = {"poll_seconds": 0.25, "overlap_seconds": 2.0}
REVIEW_SECONDS = 0.25
N_INVITED = 5
HELD_BACK = 5
"""With changes, every fifth subject and gold is uploaded later."""
N_JUDGED = 8
"""So many subjects become golds or are graded, by a command."""
TRIES = 4


class Lead:
    """Takes only the method from ``config``, so nothing in it can point at a real service."""

    def __init__(self, folder: Path, site: StandIn, survey: Survey, config: Config) -> None:
        self._folder, self._site, self._survey = folder, site, survey
        self._method = config.model_dump(include=METHOD, exclude_unset=True, exclude_none=True)
        self.state, self._config = folder / "campaign.db", folder / "campaign.toml"
        self.subjects = pd.DataFrame()
        """Each uploaded subject's row of the survey, by Zooniverse id."""
        self.appearance: dict[int, float] = {}
        self.is_lens: dict[int, bool] = {}
        self.later: set[int] = set()
        self.banned: set[str] = set()
        self.gilded: set[int] = set()
        self.budgets = Budgets()
        self.n_changes = 0

    def launch(self, budgets: Budgets, *, hold_back: bool) -> Path:
        """Launch, and return a config for the service that differs only in its pace.

        A stage of grading that has no budget has no workflow either.
        """
        link = {"project": PROJECT, "endpoint": self._site.address}
        flags: list[object] = ["--workflow", WEB, "--workflow", MOBILE, "--yes"]
        if budgets.looks:
            flags += ["--experts-workflow", EXPERTS]
        else:
            link["candidate_set"] = CANDIDATE_SET
        if budgets.refinement:
            flags += ["--refinement-workflow", REFINEMENT]
            link["invite"] = N_INVITED
        _write_config(self._method | {"zooniverse": link}, self._config)
        self.budgets = budgets
        flags += ["--budget", *_budget_words(budgets)]
        if self._survey.scores is not None and not hold_back:
            flags += ["--scores", self._scores()]
        first = (lambda rows: rows.drop(rows.index[::HELD_BACK])) if hold_back else (lambda r: r)
        self._upload("launch", "list", first, flags)
        settings = Config.load(self._config).model_dump(exclude_unset=True)
        settings["zooniverse"] |= PACE
        _write_config(
            settings | {"live": {"review_seconds": REVIEW_SECONDS}},
            fast := self._folder / "fast.toml",
        )
        return fast

    def changes(self, cast: Sequence[Cast], budgets: Budgets) -> list[Callable[[], None]]:
        """One change of each kind. Each looks at the votes ``cast`` by the time it is made."""
        return [
            lambda: self._ban(self._keenest(cast, 2)),
            self._upload_more,
            lambda: self._add(self._judged(cast)),
            lambda: self._unban(min(self.banned)),
            lambda: self._ban_and_undo(*self._keenest(cast, 1)),
            lambda: self._set_budgets(budgets),
        ]

    def _upload(
        self,
        command: str,
        name: str,
        part: Callable[[pd.DataFrame], pd.DataFrame],
        flags: Sequence[object],
    ) -> None:
        survey, project = self._survey, self._site.project
        tests, golds = part(survey.tests), part(survey.golds)
        listed = survey.write(tests, self._folder / f"{name}.csv")
        table = survey.write(golds, self._folder / f"{name}-golds.csv")
        self._run(command, listed, "--golds", table, "--config", self._config, *flags, tries=TRIES)
        with project.lock:
            ids = {each["metadata"].get("#upload_id"): i for i, each in project.subjects.items()}
        key = read_key([key_beside(listed)])[["subject_id", "gold"]].astype({"subject_id": str})
        known = pd.concat(
            [each.astype({"subject_id": str}) for each in (tests, golds)], ignore_index=True
        )
        rows = key.assign(id=key.index.map(ids)).merge(known, on=["subject_id", "gold"])
        self.subjects = pd.concat([self.subjects, rows.set_index("id")])
        self.appearance |= self.subjects["appearance"].to_dict()
        self.is_lens |= self.subjects["truth"].to_dict()

    def _upload_more(self) -> None:
        before = {*self.subjects.index}
        self._upload("upload", "later", lambda rows: rows[::HELD_BACK], ["--confirm"])
        self.later = {*self.subjects.index[self.subjects["gold"].isna()]} - before
        self.n_changes += 1

    def _scores(self) -> Path:
        assert self._survey.scores is not None
        table = self._survey.scores.rename_axis("subject_id").reset_index()
        write_table(table, path := self._folder / "scores.parquet")
        return path

    def _add(self, judged: pd.DataFrame) -> None:
        """Half of the ``judged`` become golds, and the others are graded."""
        gilded, graded = judged[::2], judged[1::2]
        tables = {
            "golds": gilded[["subject_id"]].assign(gold=gilded["truth"].astype(int)),
            "grades": graded[["subject_id"]].assign(
                grade=graded["truth"].map({True: "A", False: "X"})
            ),
        }
        flags: list[object] = [] if self._survey.scores is None else ["--scores", self._scores()]
        for name, table in tables.items():
            write_table(table, path := self._folder / f"found-{name}.csv")
            flags += [f"--{name}", path]
        self._change("add", *flags)
        self.gilded |= {*gilded.index}

    def _ban(self, volunteers: Sequence[str]) -> None:
        logins = (f"volunteer{each}" for each in volunteers)
        self._change("ban", *logins, "--config", self._config)
        self.banned.update(volunteers)

    def _unban(self, volunteer: str) -> None:
        self._change("unban", volunteer)
        self.banned.remove(volunteer)

    def _ban_and_undo(self, volunteer: str) -> None:
        self._change("ban", volunteer)
        with Store(self.state) as store:
            number = max(each.id for each in changes.read(store) if each.kind == "ban")
        self._change("undo", number)

    def _set_budgets(self, budgets: Budgets) -> None:
        self._change("budget", *_budget_words(budgets))
        self.budgets = budgets

    def _keenest(self, cast: Sequence[Cast], count: int) -> list[str]:
        votes = Counter(str(each.user_id) for each in cast if each.user_id)
        return [user for user, _ in votes.most_common() if user not in self.banned][:count]

    def _judged(self, cast: Sequence[Cast]) -> pd.DataFrame:
        """The test subjects with the most yes votes."""
        tests = self.subjects[self.subjects["gold"].isna()].drop([*self.gilded])
        yes = Counter(each.subject_id for each in cast if each.answer)
        return tests.loc[sorted(tests.index, key=lambda each: -yes[each])[:N_JUDGED]]

    def _change(self, *words: object) -> None:
        self._run(*words, "--confirm", tries=TRIES)
        self.n_changes += 1

    def _run(self, *words: object, tries: int) -> None:
        """Type a command, and again if the stand-in was down, as a person would."""
        command = [str(word) for word in (*words, "--state", self.state)]
        for _ in range(tries):
            done = subprocess.run(
                [sys.executable, "-m", "swap_ensemble", *command],
                env=os.environ | self._site.environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
            )
            with (self._folder / "commands.log").open("a") as log:
                log.write(f"$ swap-ensemble {' '.join(command)}\n{done.stderr}{done.stdout}\n")
            if done.returncode != 1:
                break
        if done.returncode:
            raise SwapEnsembleError(
                f"`{command[0]}` failed in the rehearsal:\n{done.stderr[-2000:]}"
            )


def _budget_words(budgets: Budgets) -> list[object]:
    others = (("--looks", budgets.looks), ("--refinement-budget", budgets.refinement))
    return [budgets.votes, *(word for flag in others if flag[1] for word in flag)]


def _write_config(settings: Mapping[str, Mapping[str, Any]], path: Path) -> None:
    lines = []
    for section, values in settings.items():
        lines += [
            f"[{section}]",
            *(f"{key} = {json.dumps(value)}" for key, value in values.items()),
        ]
    path.write_text("\n".join(lines) + "\n")
