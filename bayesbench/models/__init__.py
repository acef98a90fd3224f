"""Model description, priors, the fast samplers, and the same models in PyMC."""
