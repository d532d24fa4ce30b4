"""Calls to model providers, through Chat Completions, Responses or Messages."""
