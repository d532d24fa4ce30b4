"""The harness runs the workflow and its real tools. You script what the model says, so no server or key is needed."""

from pathlib import Path

from turnlog.testing import Harness, call

PROJECT = Path(__file__).parent


def test_the_helper_looks_the_order_up() -> None:
    replies = {"helper": [call("find_order", number=1001), "It has shipped."]}
    with Harness(PROJECT, replies=replies) as harness:
        turn = harness.create().send("Where is order 1001?")

        assert turn.assistant_reply == "It has shipped."
        assert "A field guide to mosses" in harness.requests[-1].text  # What the tool told the model.
