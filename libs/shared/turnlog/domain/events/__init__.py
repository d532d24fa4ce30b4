"""What the log records. Tags and field names are stored for ever: add to them, never change them."""

from datetime import datetime

from turnlog.domain.events.of_conversations import ConversationCreated as ConversationCreated
from turnlog.domain.events.of_conversations import ConversationForked as ConversationForked
from turnlog.domain.events.of_conversations import ConversationRenamed as ConversationRenamed
from turnlog.domain.events.of_conversations import TurnRated as TurnRated
from turnlog.domain.events.of_steps import KEEP_ALL as KEEP_ALL
from turnlog.domain.events.of_steps import AnswerRefused as AnswerRefused
from turnlog.domain.events.of_steps import CallClaimed as CallClaimed
from turnlog.domain.events.of_steps import CallRecorded as CallRecorded
from turnlog.domain.events.of_steps import ConditionEvaluated as ConditionEvaluated
from turnlog.domain.events.of_steps import InputShortened as InputShortened
from turnlog.domain.events.of_steps import ItemEnded as ItemEnded
from turnlog.domain.events.of_steps import ItemsListed as ItemsListed
from turnlog.domain.events.of_steps import ModelFailed as ModelFailed
from turnlog.domain.events.of_steps import ModelReplied as ModelReplied
from turnlog.domain.events.of_steps import RecordsUnused as RecordsUnused
from turnlog.domain.events.of_steps import RetryScheduled as RetryScheduled
from turnlog.domain.events.of_steps import StepCompleted as StepCompleted
from turnlog.domain.events.of_steps import StepFailed as StepFailed
from turnlog.domain.events.of_steps import StepHandedOff as StepHandedOff
from turnlog.domain.events.of_steps import StepStarted as StepStarted
from turnlog.domain.events.of_steps import ToolReturned as ToolReturned
from turnlog.domain.events.of_turns import Produces as Produces
from turnlog.domain.events.of_turns import RouterFailed as RouterFailed
from turnlog.domain.events.of_turns import TextReleased as TextReleased
from turnlog.domain.events.of_turns import ThreadPolicy as ThreadPolicy
from turnlog.domain.events.of_turns import TurnAccepted as TurnAccepted
from turnlog.domain.events.of_turns import TurnCancelled as TurnCancelled
from turnlog.domain.events.of_turns import TurnCompleted as TurnCompleted
from turnlog.domain.events.of_turns import TurnFailed as TurnFailed
from turnlog.domain.events.of_turns import TurnPaused as TurnPaused
from turnlog.domain.events.of_turns import TurnQueued as TurnQueued
from turnlog.domain.events.of_turns import TurnRejected as TurnRejected
from turnlog.domain.events.of_turns import TurnRouted as TurnRouted
from turnlog.domain.events.of_turns import TurnWithdrawn as TurnWithdrawn
from turnlog.domain.events.of_waits import ApprovalDecided as ApprovalDecided
from turnlog.domain.events.of_waits import ApprovalRequested as ApprovalRequested
from turnlog.domain.events.of_waits import ApprovalSettled as ApprovalSettled
from turnlog.domain.events.of_waits import DecidedCall as DecidedCall
from turnlog.domain.events.of_waits import Origin as Origin
from turnlog.domain.events.of_waits import QuestionAnswered as QuestionAnswered
from turnlog.domain.events.of_waits import QuestionAsked as QuestionAsked
from turnlog.domain.files import Attachment
from turnlog.domain.immutable import Value
from turnlog.domain.sources import PEOPLE

LAST_VERSION = 2**31 - 1
TurnStopped = TurnFailed | TurnCancelled | TurnRejected
"""Their `partial` is what each running step had written, by its id."""
TurnEnded = TurnCompleted | TurnStopped
StepEnded = StepHandedOff | StepCompleted | StepFailed
StepEvent = (
    ModelReplied
    | ModelFailed
    | InputShortened
    | AnswerRefused
    | ToolReturned
    | CallRecorded
    | RecordsUnused
    | StepEnded
)
WaitEnded = ApprovalDecided | QuestionAnswered
ConversationEvent = ConversationCreated | ConversationRenamed | ConversationForked | ApprovalSettled | TurnRated
QueueEvent = TurnQueued | TurnWithdrawn
"""They are of a turn that is not the running one."""
TurnEvent = (
    TurnAccepted
    | RouterFailed
    | RetryScheduled
    | TurnRouted
    | TextReleased
    | StepStarted
    | CallClaimed
    | StepEvent
    | ConditionEvaluated
    | ItemsListed
    | ItemEnded
    | ApprovalRequested
    | QuestionAsked
    | WaitEnded
    | TurnPaused
    | TurnEnded
)
Event = ConversationEvent | QueueEvent | TurnEvent


class Record(Value, frozen=True):
    """An event in its place in a conversation's log."""

    version: int
    turn_id: str | None
    at: datetime
    event: Event


def text_of(event: Event) -> str:
    """Each text is stored once; projections point to it by the version of its event."""
    match event:
        case TurnAccepted():
            return event.for_model
        case ModelReplied():
            return event.reply.text
        case ToolReturned():
            return event.result.text
        case StepCompleted(output=str(text)) | TurnCompleted(answer=str(text)):
            return text
        case _:
            raise ValueError(f"{type(event).__name__} holds no text")


WithFiles = ConversationCreated | TurnAccepted | TurnQueued | QuestionAnswered


def is_instruction(event: Event) -> bool:
    """Its message and its files are the owner's alone."""
    turn = event.turn if isinstance(event, TurnQueued) else event
    return isinstance(turn, TurnAccepted) and turn.source not in PEOPLE


def attachments_in(event: WithFiles) -> list[Attachment]:
    match event:
        case ConversationCreated():
            return [each for message in event.history for each in message.attachments]
        case TurnAccepted():
            return [each for said in event.said for each in said.attachments]
        case TurnQueued():
            return attachments_in(event.turn)
        case QuestionAnswered():
            return list(event.attachments)
