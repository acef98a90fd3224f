"""Whole analyses as self-contained HTML pages."""
