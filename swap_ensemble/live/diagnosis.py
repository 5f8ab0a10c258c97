"""The verdict that opens `status` and the dashboard: what is wrong, and what to do."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from swap_ensemble.live.store.file import FULL_BYTES
from swap_ensemble.live.store.problems import Problem
from swap_ensemble.live.store.status import LISTED
from swap_ensemble.report.wording import counted, duration, moment

Status = Mapping[str, Any]

# Chosen, not measured. Each is far beyond what a healthy service shows.
SILENT_SECONDS = 60  # twelve missed heartbeats
LATE_SECONDS = 15 * 60  # for scores and decisions, which take seconds
QUIET_SECONDS = (5 * 60, 3 * 3600)  # the least and the most that votes may pause without an alarm
REFUSAL_SECONDS = 86_400  # for how long a refused post is mentioned, if no later one is stored
LOW_BYTES = 100 * 10**6
STRAY_POSTS = 2  # so few refused posts may not be Caesar's
GOLDLESS_VOTES = 100  # by which a gold is overdue
RUN_ASIDE = 10  # this many messages in a row, or over half of the latest, are too many set aside

TASKS = {
    "store": "storing votes",
    "poll": "fetching votes from Zooniverse",
    "sqs": "fetching votes from SQS",
    "score": "scoring new votes",
    "scoring": "keeping up with the votes",
    "sending": "keeping up with the decisions",
    "review": "working out the queue and the candidates",
    "steer": "checking and setting up the workflow",
    "golds": "listing the sets of golds",
    "pool": "listing the pool",
    "queue": "updating the queue's subject set",
    "confirm": "checking retirements on Zooniverse",
    "retire": "sending retirements to Zooniverse",
    "promote": "sending candidates to Zooniverse",
    "confirm promotions": "checking candidates on Zooniverse",
    "grading": "updating the subject set for grading",
    "invite": "assigning volunteers the refinement workflow",
    "reduce": "posting scores to Caesar",
    "cache": "caching the log",
    "heartbeat": "writing to the state file",
}


def diagnosed(status: Status) -> dict[str, Any]:
    """``status`` with a ``verdict``: ``ok``, a ``headline``, the ``votes``' fate, ``problems``."""
    found = problems(status)
    if found:
        headline = f"{counted(len(found), 'problem')} need{'s' * (len(found) == 1)} attention."
    elif _is_over(status):
        headline = "All is well. The budget is spent."
    elif status["last_vote_at"] is None:
        headline = "Waiting for the first vote."
    else:
        headline = "All is well."
    verdict = {
        "ok": not found,
        "headline": headline if status["running"] else "The service is stopped.",
        "votes": _fate_of_votes(status, found),
        "problems": [problem._asdict() for problem in found],
    }
    return {"verdict": verdict, **status}


def problems(status: Status) -> list[Problem]:
    """Everything that needs a person's attention. What keeps votes out comes first."""
    found = [*_of_disk(status), *_of_process(status), *_of_tasks(status), *_of_messages(status)]
    found += [Problem(**each) for each in status["problems"]]
    if not any(problem.blocks_votes for problem in found):  # Or the cause is already named.
        found += _of_silence(status)
    found += [*_of_delays(status), *_of_settings(status)]
    return sorted(found, key=lambda problem: not problem.blocks_votes)


def _fate_of_votes(status: Status, found: list[Problem]) -> str:
    if _is_damaged(status):
        return "Some stored votes may be unreadable. Zooniverse has its own copy of every vote."
    safe = f"Stored votes are safe ({status['votes']:,} so far)." if status["votes"] else ""
    if not any(problem.blocks_votes for problem in found):
        return safe
    return (
        f"{safe} New votes are not being stored. Zooniverse keeps them, so polling or "
        "`serve --export` can bring them in later."
    ).lstrip()


def _is_damaged(status: Status) -> bool:
    return any(" is damaged: " in error for error in status["errors"].values())


def _is_over(status: Status) -> bool:
    review = status["review"] or {}
    return bool(review.get("budget")) and review["spent"] >= review["budget"]


def _of_disk(status: Status) -> Iterator[Problem]:
    if (free := status["free_bytes"]) < FULL_BYTES:
        remedy = "Free some space. A running service then goes on by itself."
        yield Problem("The disk that holds the state file is full.", remedy, True)
    elif free < LOW_BYTES:
        what = f"The disk that holds the state file is nearly full: {free / 1e6:.0f} MB is left."
        yield Problem(what, "Free some space.")


def _of_process(status: Status) -> Iterator[Problem]:
    heard_at, now = status["heard_at"], status["at"]
    if not status["running"]:
        since = f" It last reported at {moment(heard_at)}." if heard_at else ""
        remedy = "To go on, run `swap-ensemble serve` as before."
        yield Problem(f"No service is running on this state file.{since}", remedy, True)
    elif heard_at and now - heard_at > SILENT_SECONDS and status["free_bytes"] >= FULL_BYTES:
        what = f"The service is running, but has not reported for {duration(now - heard_at)}."
        yield Problem(what, "Unless it is just starting, read its log and restart it.", True)


def _of_tasks(status: Status) -> Iterator[Problem]:
    """One problem for each error, however many tasks it stops."""
    stopped = defaultdict(list)
    for task, error in status["errors"].items():
        if " is full." not in error or status["free_bytes"] >= FULL_BYTES:
            stopped[error].append(task)
    for error, tasks in stopped.items():
        named = "; ".join(map(_task, tasks))
        what = (
            f"{'Trouble' if status['running'] else 'It had trouble'} {named}: {error.rstrip('.')}."
        )
        remedy = "The service keeps trying. If this lasts, read its log." * status["running"]
        yield Problem(what, remedy, "store" in tasks)


def _task(worker: str) -> str:
    """What a worker does. Its name may end in the id of its workflow."""
    name, _, workflow = worker.rpartition(" ")
    if workflow.isdecimal():
        return f"{_task(name)} (workflow {workflow})"
    return TASKS.get(worker, worker)


def _of_messages(status: Status) -> Iterator[Problem]:
    causes = {
        "secret": (
            "the wrong secret",
            "Make the address in Caesar end in /caesar/ and the value of SWAP_ENSEMBLE_TOKEN.",
        ),
        "size": ("too large a body", "Raise live.max_body_bytes, and restart the service."),
    }
    for cause, refusal in status["refused"].items():
        if status["running"] and status["at"] - refusal["at"] < REFUSAL_SECONDS:
            fault, remedy = causes[cause]
            what = (
                f"The webhook has refused {counted(refusal['count'], 'post')} with {fault} "
                f"from {moment(refusal['since'])} on, and accepted none since."
            )
            none_since = (status["last_vote_at"] or 0) <= refusal["since"] + 60  # by the minute
            yield Problem(what, remedy, none_since and refusal["count"] > STRAY_POSTS)
    latest = status["latest_reasons"]
    for reasons, share in ((latest, 0.5), (latest[:RUN_ASIDE], 1.0)):
        aside = [reason for reason in reasons if reason]
        if aside and len(aside) >= max(share * len(reasons), min(RUN_ASIDE, len(reasons))):
            yield Problem(
                f"{len(aside)} of the last {counted(len(reasons), 'message')} gave no vote. "
                f"The commonest reason: {max(aside, key=aside.count).rstrip('.')}.",
                "Check the [votes] settings against the workflow, and restart the service. "
                "The classifications are kept, and are then read again.",
            )
            return


def _of_silence(status: Status) -> Iterator[Problem]:
    """Votes have stopped when they pause for twice as long as they did in the day before."""
    now, last = status["at"], status["last_vote_at"]
    least, most = QUIET_SECONDS
    allowed = min(max(2 * status["longest_pause"], least), most)
    if _is_over(status) or now - (status["started_at"] or 0) < least or now - (last or 0) < allowed:
        return
    yield Problem(
        f"No vote has arrived for {duration(now - last)}."
        if last
        else "No live vote has come yet.",
        "If volunteers are classifying, check that Caesar still sends to this service, or turn on "
        "polling. If they are not, check that the workflow is active and has subjects.",
    )


def _of_delays(status: Status) -> Iterator[Problem]:
    if not status["running"]:
        return
    if status["writing"] and status["backlog_seconds"] > LATE_SECONDS:
        yield Problem(
            f"Zooniverse has not confirmed {counted(status['backlog'], 'decision')}, the oldest "
            f"made {duration(status['backlog_seconds'])} ago.",
            "They are sent again until it does. Check that the login may edit the project.",
        )
    reviewed_at = max((status["review"] or {}).get("at", 0), status["started_at"] or status["at"])
    if (age := status["at"] - reviewed_at) > LATE_SECONDS + status["review_seconds"]:
        what = f"The scores and the queue have not been worked out for {duration(age)}."
        yield Problem(what, "Read the service's log, and restart it.")


def _of_settings(status: Status) -> Iterator[Problem]:
    for kind, count in [*status["unknown_kinds"].items()][:LISTED]:
        what = f"Subjects marked {kind[:40]!r} count as tests ({count:,} so far)."
        yield Problem(what, "List that value under lens, dud or test in the config's [golds].")
    review = status["review"] or {}
    if review.get("votes", 0) >= GOLDLESS_VOTES and not review["votes_on_golds"]:
        yield Problem("No vote is on a gold yet.", "Check the [golds] settings, or give --golds.")
