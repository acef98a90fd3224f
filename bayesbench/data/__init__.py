"""Read, validate, pair, apply the failure policy, and reduce to per-scenario moments."""
