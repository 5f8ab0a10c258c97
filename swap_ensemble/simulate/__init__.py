"""Synthetic skies, crowds and experts."""
