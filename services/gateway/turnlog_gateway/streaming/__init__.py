"""Follows turns as they run, for every format."""
