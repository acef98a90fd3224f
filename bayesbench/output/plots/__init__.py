"""Plots in one style. They take and return Matplotlib axes, and change no global setting."""
