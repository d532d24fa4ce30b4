"""A conversation's history as the API shows it."""

from typing import Literal

from turnlog.context.memory import Exchange
from turnlog.domain.events import Produces
from turnlog.domain.sources import Said
from turnlog.projections.page_size import PageRoom
from turnlog.views import FileView, HistoryMessage

RECENT_TURNS = 50


def messages_of(exchange: Exchange) -> list[HistoryMessage]:
    produces: Produces = "plan" if exchange.is_plan else "reply"
    source = exchange.said[-1].source

    def message(role: Literal["user", "assistant"], said: Said, produces: Produces) -> HistoryMessage:
        return HistoryMessage(
            role=role,
            content=said.message,
            attachments=[FileView.model_validate(each) for each in said.attachments],
            turn_id=exchange.turn_id,
            produces=produces,
            source=said.source,
        )

    messages = [message("user", said, produces) for said in exchange.said]
    for each in exchange.answered:
        messages.append(message("assistant", Said(each.question, source), "reply"))
        messages.append(message("user", Said(each.answer, each.source, each.attachments), "reply"))
    return [*messages, message("assistant", Said(exchange.answer or "", source), produces)]


def size_of(message: HistoryMessage) -> int:
    return len(message.content.encode())


class RecentHistory:
    """The whole turns that a conversation's view shows. Offer them newest first, until one is refused."""

    def __init__(self, has_earlier: bool = False) -> None:
        self.messages: list[HistoryMessage] = []
        """Oldest first."""
        self.exchanges: list[Exchange] = []
        self.has_earlier = has_earlier
        self._room = PageRoom(RECENT_TURNS)

    def offer(self, exchange: Exchange) -> bool:
        messages = messages_of(exchange)
        if not self._room.take(sum(map(size_of, messages))):
            self.has_earlier = True
            return False
        self.messages[:0] = messages
        self.exchanges.insert(0, exchange)
        return True

    @property
    def plan(self) -> str | None:
        """The latest plan, if its turn is among these."""
        return next((message.content for message in reversed(self.messages) if message.produces == "plan"), None)
