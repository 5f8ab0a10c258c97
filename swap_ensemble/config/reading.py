"""How classifications become votes, and subjects golds."""

from swap_ensemble.config.section import Section


class VotesConfig(Section):
    """Which classifications count, and what in them is a yes."""

    workflow: int | None = None
    """The workflow to score. Not needed where there is only one."""
    task: str | None = None
    """The task that holds the vote. Not needed where one marker or Yes/No task stands alone."""
    yes: list[str] = []
    """Answers that mean lens."""
    no: list[str] = []
    """Answers that mean no lens."""


class GoldsConfig(Section):
    """How subject metadata marks sims and duds."""

    must_hit: bool = False
    """Count a mark on a sim as a yes only where it hits the sim."""
