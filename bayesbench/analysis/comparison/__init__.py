"""The tables and checks of a comparison, each a function of its `Fit`."""
