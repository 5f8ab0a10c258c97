"""Skill, scores, retirement and the queue as one state machine."""
