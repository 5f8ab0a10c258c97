"""Combine several people's grades or answers into one, by how far each can be trusted."""

from swap_ensemble.grading.panel import Consensus, consensus

__all__ = ["Consensus", "consensus"]
