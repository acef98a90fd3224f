"""What every layer uses: checks, limits, option names, progress and array types."""
