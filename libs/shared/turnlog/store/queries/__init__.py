"""Reads from the projections."""
