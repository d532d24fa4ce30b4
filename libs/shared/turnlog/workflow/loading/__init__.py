"""Reads workflow files into definitions."""
