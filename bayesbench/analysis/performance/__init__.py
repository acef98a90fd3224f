"""From a simulation's raw estimates to its performance measures."""
