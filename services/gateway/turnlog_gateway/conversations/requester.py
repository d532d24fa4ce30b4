"""Who makes a request, and what they said about it beside its body."""

import uuid
from dataclasses import dataclass

from turnlog.domain.ids import derived_id
from turnlog.projections.updates import START, Position
from turnlog.store.scope import Scope


@dataclass(frozen=True)
class Requester:
    scope: Scope
    idempotency_key: str | None = None
    last_event_id: str | None = None
    traceparent: str | None = None

    def new_id(self, *purpose: str) -> str:
        """With an idempotency key, a repeat of the request makes the same id."""
        if self.idempotency_key is None:
            return str(uuid.uuid4())
        return derived_id(self.scope.owner, self.scope.user, self.idempotency_key, *purpose)

    def resume_point(self) -> Position:
        return Position.parse(self.last_event_id) if self.last_event_id else START
