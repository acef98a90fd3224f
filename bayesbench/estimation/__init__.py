"""What every analysis shares: estimates, the types that they depend on, and the fit."""
