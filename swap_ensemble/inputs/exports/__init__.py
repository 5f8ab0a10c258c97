"""Zooniverse's classification exports and subject exports."""
