"""The crowd model, retirement, the queue and the share of golds."""

from swap_ensemble.config.section import Section


class CrowdConfig(Section):
    """How votes are weighed."""


class RetirementConfig(Section):
    """When a subject has had enough votes."""


class QueueConfig(Section):
    """What is on the platform."""


class TrainingConfig(Section):
    """How often volunteers see a gold."""
