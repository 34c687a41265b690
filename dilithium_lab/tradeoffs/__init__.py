"""Rejection statistics, cost models and the search for trade-offs."""
