"""The harness as one caller sees it: the owner, or one of its end users."""

import json
import uuid
from dataclasses import dataclass
from typing import TypeVar

from pydantic import ValidationError

from turnlog.client.files import LocalFile, contents
from turnlog.domain.codec import clean
from turnlog.domain.errors import Invalid, no_conversation, no_file, no_workflow
from turnlog.domain.events import WithFiles, attachments_in, is_instruction
from turnlog.domain.ids import derived_id
from turnlog.engine.api_commands import checked_start, with_attachments
from turnlog.engine.commands import StartTurn
from turnlog.projections.memory_log import MemoryLog
from turnlog.projections.viewer import Role, Viewer, viewer_for
from turnlog.requests import Body, NewMessage, invalid_request
from turnlog.testing.driver import Driver
from turnlog.uploads import Upload, checked_upload
from turnlog.views import FileView
from turnlog.workflow.definition import Definition

OWNER = "test"
B = TypeVar("B", bound=Body)


def body(kind: type[B], **fields: object) -> B:
    """Through JSON and the API's own model, as a client's request would go."""
    data = clean(json.loads(json.dumps(fields, allow_nan=False)))
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        raise invalid_request((problem["loc"], problem["msg"]) for problem in error.errors()) from None


@dataclass(frozen=True)
class Access:
    driver: Driver
    user: str | None
    user_view: bool = False

    def __post_init__(self) -> None:
        if self.user_view and self.user is None:
            raise Invalid("view.invalid", 'view="user" needs a user.')

    def viewer(self, workflow: str, conversation_id: str = "", user: str | None = None) -> Viewer:
        return viewer_for(Role(self.user, self.user_view), self.definition(workflow), conversation_id, user)

    def viewer_of(self, conversation_id: str) -> Viewer:
        state = self.log(conversation_id).state
        return self.viewer(state.workflow, state.id, state.user)

    def logs(self) -> list[MemoryLog]:
        return [log for log in self.driver.logs.values() if self.user in (None, log.state.user)]

    def log(self, conversation_id: str) -> MemoryLog:
        log = self.driver.logs.get(conversation_id)
        if log is None or self.user not in (None, log.state.user):
            raise no_conversation(conversation_id)
        return log

    def upload(self, file: LocalFile, name: str | None = None) -> FileView:
        upload = checked_upload(OWNER, self.user, *contents(file, name))
        file_id = upload.attachment.file_id
        self.driver.files[file_id], self.driver.senders[file_id] = upload, self.user
        return FileView.model_validate(upload.attachment)

    def _is_in_their_conversations(self, upload: Upload) -> bool:
        events = (record.event for log in self.logs() for record in log.records)
        uses = (
            event for event in events if isinstance(event, WithFiles) and upload.attachment in attachments_in(event)
        )
        return any(not (self.user_view and is_instruction(event)) for event in uses)

    def file(self, file_id: str) -> Upload:
        upload = self.driver.files.get(file_id)
        if upload and (self.user in (None, self.driver.senders[file_id]) or self._is_in_their_conversations(upload)):
            return upload
        raise no_file(file_id)

    def start(self, turn_id: str, new: NewMessage, workflow: str, fingerprint: str | None = None) -> StartTurn:
        definition = self.definition(workflow)
        self.viewer(workflow).check_steering(new.steering)
        start = checked_start(turn_id, new, definition, fingerprint, self.user)
        return with_attachments(start, [self.file(each.file_id).attachment for each in new.attachments or ()])

    def definition(self, workflow: str) -> Definition:
        if workflow not in self.driver.workflows:
            raise no_workflow(workflow, self.driver.workflows)
        return self.driver.workflows[workflow].definition

    def new_id(self, key: str | None = None, purpose: str = "") -> str:
        """With an idempotency key, a repeat makes the same id."""
        return derived_id(self.user, key, purpose) if key else str(uuid.uuid4())
