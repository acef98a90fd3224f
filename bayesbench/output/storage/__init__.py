"""Saved results.

`schema` says what a file holds, `values` how each value is spelt, and `netcdf` how that is laid
out on disk. `version_1` turns the earlier format into today's.
"""
