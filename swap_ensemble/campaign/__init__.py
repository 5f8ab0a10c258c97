"""Skill, scores, retirement and the queue as one state machine."""

from swap_ensemble.campaign.campaign import Campaign
from swap_ensemble.campaign.tables import Results

__all__ = ["Campaign", "Results"]
