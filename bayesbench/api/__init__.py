"""The public classes and functions. Each result is a thin, immutable front for one record."""
