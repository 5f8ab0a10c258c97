"""Calibration and fusion of classifiers."""
