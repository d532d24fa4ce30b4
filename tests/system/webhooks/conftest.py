"""These tests share one stack. Each starts with no webhook of the owner `acme`."""

import pytest

from tests.support.receivers import Receiver
from tests.support.stack import Stack
from tests.system.webhooks.outbox import TIMEOUT_SECONDS, WORKFLOWS
from turnlog.projections.webhook_events import EVENT_TYPES
from turnlog.store.webhooks.endpoints import add_webhook


@pytest.fixture(scope="package")
def stack(tmp_path_factory):
    environment = {"TURNLOG_WEBHOOK_TIMEOUT_SECONDS": str(TIMEOUT_SECONDS)}
    with Stack(tmp_path_factory.mktemp("stack"), WORKFLOWS, environment) as running:
        yield running


@pytest.fixture(scope="package")
def bystander(stack):
    """Another owner's webhook. It also keeps the orchestrators looking often."""
    receiver = Receiver()
    stack.with_database(lambda database: add_webhook(database, "bystander", receiver.url, EVENT_TYPES))
    yield receiver
    receiver.close()


@pytest.fixture(autouse=True)
def receivers(stack, model, bystander):
    """Starts a receiver, with a webhook unless `owner` is None."""
    started = []

    def start(owner="acme", events=EVENT_TYPES, url="http://{}/hook", **options):
        started.append(receiver := Receiver(**options))
        if owner:
            added = stack.with_database(
                lambda database: add_webhook(database, owner, url.format(receiver.host), events)
            )
            receiver.id, receiver.secret = added
        return receiver

    yield start
    stack.sql("WITH gone AS (DELETE FROM webhooks WHERE owner <> 'bystander') DELETE FROM webhook_deliveries")
    for receiver in started:
        receiver.close()
    assert bystander.requests == []
    assert "task.failed" not in stack.logs()
