"""One folder for each analysis, and the engines for sensitivity and planning."""
