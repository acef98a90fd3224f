"""What each kind of result says: its ``page``, and the sentences of its ``methods``."""
