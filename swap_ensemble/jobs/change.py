"""Change a campaign through its state file, whether or not the service is running."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd
import pyarrow.compute as pc

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.golds import read_golds
from swap_ensemble.inputs.key import key_beside, read_key
from swap_ensemble.inputs.knowledge import Knowledge, read_knowledge
from swap_ensemble.inputs.votes import read_votes
from swap_ensemble.live.changing import Effect, preview, require_consent
from swap_ensemble.live.store import changes, log
from swap_ensemble.live.store.changes import Budgets, Change, recall_config
from swap_ensemble.live.store.file import FORMAT_VERSION, Store, is_served

Proposal = Callable[[Store], list[Change]]
NOT_UNDONE = {
    "settings": "Restart `serve` with the earlier config",
    "key": "Give the right key with `add --key`",
    "pool": "Take those subjects out of the pool set on Zooniverse",
    "withdrawal": "Put those subjects back in the pool set on Zooniverse",
}


@dataclass(frozen=True)
class Tables:
    """The files that `serve` and `add` take."""

    priors: Path | None = None
    scores: Sequence[Path] = ()
    features: Path | None = None
    grades: Path | None = None
    golds: Path | None = None
    keys: Sequence[Path] = ()

    def read(self, config: Config) -> tuple[Knowledge, pd.DataFrame | None, pd.DataFrame | None]:
        """The list, the golds and the key. A list brings the key that lies beside it."""
        files = {"priors": self.priors, "features": self.features, "grades": self.grades}
        beside = [key_beside(self.priors)] if self.priors else []
        keys = [*self.keys, *filter(Path.exists, beside)]
        return (
            read_knowledge(config, scores=self.scores, **files),
            read_golds(self.golds, config.golds) if self.golds else None,
            read_key(keys) if keys else None,
        )


class Outcome(NamedTuple):
    changes: list[Change]
    effect: Effect
    served: bool


def change(
    state: Path,
    proposal: Proposal,
    *,
    dry_run: bool = False,
    confirm: bool = False,
) -> Outcome:
    """Work out what the proposed changes do and, unless this is a ``dry_run``, log them."""
    with Store(state) as store:
        if (served := is_served(state)) and store.version < FORMAT_VERSION:
            raise InputError(f"An earlier release is serving {state}. Restart it with this one.")
        proposed = proposal(store)
        effect = preview(store, proposed)
    if not dry_run:
        require_consent(effect, confirm=confirm)
        with Store(state, "write") as store:
            proposed = changes.record(store, proposed)
    return Outcome(proposed, effect, served)


def adding(tables: Tables) -> Proposal:
    if tables == Tables():
        raise InputError("Give --priors, --scores, --features, --grades, --golds or --key.")
    return lambda store: changes.additions(*tables.read(recall_config(store)))


def budgeting(budgets: Budgets) -> Proposal:
    if not (made := budgets.changes()):
        raise InputError("Give the votes in all, or --looks or --refinement-budget.")
    return lambda store: made


def banning(
    kind: Literal["ban", "unban"],
    names: Sequence[str],
    *,
    exports: Sequence[Path] = (),
    config: str | None = None,
) -> Proposal:
    """``names`` are volunteers' ids, or logins to look up in ``exports`` or on Zooniverse."""

    def propose(store: Store) -> list[Change]:
        banned = changes.banned(changes.in_force(changes.read(store)))
        voters = log.read_votes(store, columns=["volunteer_id"])["volunteer_id"]
        graders = (look.volunteer_id for look in log.read_looks(store))
        known = banned.union(pc.unique(voters).to_pylist(), graders)
        logins = [name for name in names if name not in known]
        found = _look_up(store, logins, exports, config) if logins else {}
        ids = {name: found.get(name, name) for name in names}
        for name, volunteer in ids.items():
            if name in logins and name not in found:
                raise InputError(
                    f"No vote is from the id {name!r}, and no such login was found. Give an id "
                    "from the dashboard, or look the login up with --config FILE or --export FILE."
                )
            if (volunteer in banned) == (kind == "ban"):
                state = "banned already" if kind == "ban" else "not banned"
                raise InputError(f"{name} is {state}. `swap-ensemble changes` lists the bans.")
        return [changes.banning(kind, {*ids.values()})]

    return propose


def undoing(number: int) -> Proposal:
    def propose(store: Store) -> list[Change]:
        logged = changes.read(store)
        if (target := next((each for each in logged if each.id == number), None)) is None:
            raise InputError(f"There is no change {number}. `swap-ensemble changes` lists them.")
        if by := changes.undone(logged).get(number):
            raise InputError(f"Change {number} is undone already. To bring it back, undo {by}.")
        if remedy := NOT_UNDONE.get(target.kind):
            raise InputError(f"Change {number} cannot be undone from here. {remedy}.")
        return [Change("undo", f"Undo change {number} ({target.summary})", number)]

    return propose


def listed(state: Path) -> list[dict[str, object]]:
    """Every change, as plain JSON."""
    with Store(state) as store, store.transaction(write=False):
        logged = changes.read(store)
    undone, standing = changes.undone(logged), {each.id for each in changes.in_force(logged)}
    return [
        {
            **{name: value for name, value in each._asdict().items() if name != "tables"},
            "in_force": each.id in standing,
            "undone_by": undone.get(each.id),
        }
        for each in logged
    ]


def _look_up(
    store: Store, logins: Sequence[str], exports: Sequence[Path], config: str | None
) -> dict[str, str]:
    """The state file holds no logins. Zooniverse is asked only for a campaign that uses it."""
    service = store.note("service", {})
    if exports:
        known = read_votes(exports, recall_config(store)).logins
        ids = {} if known is None else {str(name).lower(): key for key, name in known.items()}
        found = {login: ids.get(login.lower()) for login in logins}
    elif config or service.get("linked"):
        from swap_ensemble.zooniverse.api import find_user
        from swap_ensemble.zooniverse.session import Session

        session = Session(Config.load(config).zooniverse)
        if not config and service.get("endpoint") not in (None, session.endpoint):
            raise InputError(f"The campaign runs on {service['endpoint']}. Add its --config.")
        found = {login: find_user(session, login) for login in logins}
    else:
        found = {}
    return {login: str(key) for login, key in found.items() if key is not None}
