"""Numbers, times and flags in words, the same on a page and in a terminal."""

import math
import shlex
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

MISSING = "\N{EN DASH}"
FLAGS = {
    "yes-to-all": "says yes to nearly everything",
    "no-to-all": "says no to nearly everything, sims included",
    "turned": "voted well at first, and then stopped doing so",
    "contrary": "is wrong more often than right",
    "random": "does no better than chance",
    "banned": "has been banned, so none of their votes count",
}
"""What a volunteer with each flag does."""


def percent(share: float) -> str:
    """A share, with more decimals where it is small or nearly whole.

    >>> percent(0.523), percent(0.073), percent(0.0007), percent(0.998), percent(1)
    ('52%', '7.3%', '0.07%', '99.8%', '100%')
    """
    if math.isnan(share):
        return MISSING
    if 0 < share < 0.0995:
        return f"{100 * share:.2g}%" if share >= 1e-5 else "<0.001%"
    if 0.99 < share < 1:
        return f"{share:.1%}" if share < 0.9995 else ">99.9%"
    return f"{share:.0%}"


def whole(value: float) -> str:
    """A count, with its thousands marked."""
    return f"{value:,.0f}" if math.isfinite(value) else MISSING


def counted(count: int, noun: str) -> str:
    """A count with its noun, plural unless there is one."""
    return f"{whole(count)} {noun}{'' if count == 1 else 's'}"


def precise(value: float) -> str:
    """A figure between 0 and 1 whose third decimal matters."""
    return number(value, ".3f")


def number(value: float, form: str = "z.2f") -> str:
    """Any other figure."""
    return format(value, form) if math.isfinite(value) else MISSING


def duration(seconds: float) -> str:
    """A length of time, in the largest unit of which there are at least two.

    >>> duration(1), duration(119), duration(7000), duration(200_000)
    ('1 second', '119 seconds', '116 minutes', '2 days')
    """
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * length:
            return counted(int(seconds // length), unit)
    return counted(max(int(seconds), 0), "second")


def moment(timestamp: float) -> str:
    """A time that stays true however long it is left on a screen.

    >>> moment(86_461)
    '2 Jan 00:01:01 UTC'
    """
    return time.strftime("%d %b %H:%M:%S UTC", time.gmtime(timestamp)).removeprefix("0")


def flag_meaning(flag: str) -> str:
    """What a volunteer with this flag does."""
    return FLAGS[flag]


def counts_lenses(summary: Mapping[str, Any]) -> bool:
    """Whether a campaign can tell lenses from look-alikes. Older state files lack the key."""
    return summary.get("score_counts") == "lenses"


def score_meaning(summary: Mapping[str, Any]) -> str:
    """What a campaign's scores are the chance of."""
    if counts_lenses(summary):
        return "A score is the chance of a real lens, with look-alikes allowed for."
    return (
        "A score is the chance of what the crowd takes for a lens, look-alikes included. "
        "Experts' grades (--grades) make it the chance of a real one."
    )


def expected(summary: Mapping[str, Any]) -> tuple[str, dict[str, str]]:
    """What a campaign's expected numbers count, and each with any 90% range, by the fate.

    Votes check only the number found. For the others, the range is all that they support.
    """
    figures = {}
    for fate in ("found", "lost", "undecided", "unseen"):
        keys = [f"expected_{what}_{fate}" for what in ("lenses", "lens_like")]
        if key := next((key for key in keys if summary.get(key) is not None), None):
            figures[fate] = _about(summary[key])
            if ends := summary.get(f"{key}_range"):
                span = "{:,.0f} to {:,.0f}".format(*ends)
                figures[fate] = f"{figures[fate]} ({span})" if fate == "found" else span
    return "lenses" if counts_lenses(summary) else "lenses and look-alikes", figures


def _about(count: float) -> str:
    return number(count, ",.0f" if count >= 10 else ".1f")


def ban_advice(flagged: Iterable[Mapping[str, Any]], state: Path) -> list[tuple[str, str]]:
    """Advice on these volunteers of a live campaign, each piece with a command to paste."""
    advice = {
        "ban": "A flagged volunteer's votes already count for what they are worth. To leave them "
        "out altogether, run this with the volunteer's id. The service may go on running.",
        "unban": "To count a banned volunteer's votes again:",
    }
    examples: dict[str, str] = {}
    for each in flagged:
        examples.setdefault("unban" if each["flag"] == "banned" else "ban", each["volunteer_id"])
    return [
        (advice[verb], command(verb, state, printable(examples[verb]))) for verb in sorted(examples)
    ]


def command(name: str, state: Path, *arguments: str) -> str:
    """A command on a state file, safe to paste into a shell in any folder."""
    option = ["--state", str(state.resolve())]
    if any(each.startswith("-") for each in arguments):  # An anonymous id is its sender's choice.
        return shlex.join(["swap-ensemble", name, *option, "--", *arguments])
    return shlex.join(["swap-ensemble", name, *arguments, *option])


def printable(text: object) -> str:
    """Someone else's text, without the characters that would drive a terminal."""
    return "".join(char if char.isprintable() else " " for char in str(text)).strip()
