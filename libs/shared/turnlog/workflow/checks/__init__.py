"""Finds the mistakes in a definition before it runs."""
