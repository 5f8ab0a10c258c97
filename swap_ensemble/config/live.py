"""The service, and its link to Zooniverse."""

from swap_ensemble.config.section import Section


class LiveConfig(Section):
    """The service."""


class ZooniverseConfig(Section):
    """The platform. With nothing set here, the service calls nothing outside."""
