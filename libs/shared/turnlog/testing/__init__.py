"""Runs a workflow in a test: the services' own engine and tool code, a scripted model, and no server."""

from turnlog.testing.harness import Harness
from turnlog.testing.replies import call, fail, hang
from turnlog.testing.scripted_model import Request

__all__ = ["Harness", "Request", "call", "fail", "hang"]
