"""From a pilot to the design of the next study."""
