"""Who gave a classification, keyed alike in exports and the live stream."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from swap_ensemble.arrays import Ints


def volunteer_key(
    user_id: int | str | None,
    session: str | None,
    user_name: str | None = None,
    *,
    classification_id: int | str = "",
) -> str:
    """The account's id; else the browser session; else the name; else a key of its own.

    An anonymous ``user_name`` comes last because each export draws it afresh.
    """
    if user_id is not None and user_id != "":
        return str(user_id)
    return session or user_name or f"anonymous-{classification_id}"


def link_sessions(accounts: ArrayLike, sessions: ArrayLike) -> Ints:
    """Each row's account, once the anonymous rows of a session go to whoever logged in on it.

    Both are codes from 0, with -1 for none. A session with several accounts is a shared
    computer, whose anonymous rows stay anonymous.

    >>> link_sessions([-1, 7, -1, 3, 4, -1], [0, 0, 1, 1, 1, -1])
    array([ 7,  7, -1,  3,  4, -1])
    """
    account, session = np.asarray(accounts, np.int64), np.asarray(sessions)
    has_anonymous = np.zeros(int(session.max(initial=0)) + 2, bool)
    has_anonymous[session[account < 0]] = True
    has_anonymous[-1] = False
    shared = has_anonymous[session] & (account >= 0)
    logins = pd.DataFrame({"session": session[shared], "account": account[shared]})
    logins = logins.drop_duplicates().drop_duplicates("session", keep=False)
    owner = np.full(has_anonymous.size, -1)
    owner[logins["session"]] = logins["account"]
    return np.where(account < 0, owner[session], account)
