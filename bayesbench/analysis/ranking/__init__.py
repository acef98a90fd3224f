"""Rank many methods: means, contrasts, wins, costs and robust aggregates."""
