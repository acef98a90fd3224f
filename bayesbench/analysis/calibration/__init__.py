"""Choose a cutoff whose false-positive rate is within a target, and say how sure that is."""
