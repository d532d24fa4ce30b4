"""The parameters that several routes take."""

from typing import Annotated, Literal

from fastapi import Path, Query

ConversationId = Annotated[str, Path(description="The conversation's `id`, or a run's `conversationId`.")]
TurnId = Annotated[str, Path(alias="turnId", description="One of its turns.")]
Order = Annotated[Literal["asc", "desc"], Query(description="Oldest first, or newest first.")]
