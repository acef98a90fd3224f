"""The release. Raise it whenever a figure changes: saved results tell releases apart by it."""

__version__ = "0.5.0"
