"""Markdown and differences, for clients that show texts."""
