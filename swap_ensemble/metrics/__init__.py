"""Measures of a ranking and of its calibration."""
