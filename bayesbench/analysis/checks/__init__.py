"""The checks on replicates that comparisons and rankings share."""
