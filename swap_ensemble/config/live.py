"""The live service."""

from typing import Annotated

from pydantic import Field

from swap_ensemble.config.section import Section
from swap_ensemble.config.zooniverse import Seconds


class LiveConfig(Section):
    """The service."""

    max_body_bytes: Annotated[int, Field(ge=1024, le=2**26)] = 2**20
    """The largest request that is accepted."""
    review_seconds: Seconds = 2.0
    """How often the queue, the candidates, the schedule and the dashboard are worked out.
    A large campaign waits up to 10 s, so as to spend little of its time on this."""
