"""What each kind of result says. Every module has a function ``page``."""
