"""Comparison, ranking, performance, sensitivity, planning and calibration."""
