"""In a tool process, what its code agents have asked of the worker."""

import asyncio
import itertools
from collections.abc import Callable

from turnlog.toolbox.code_agents.needs import Answer, Need, OnPiece
from turnlog.toolbox.processes import messages as m


class OpenNeeds:
    def __init__(self, send: Callable[[m.Needs], None]) -> None:
        self._send, self._numbers = send, itertools.count()
        self._open: dict[int, tuple[OnPiece, asyncio.Future[Answer]]] = {}

    async def ask(self, request_number: int, need: Need, on_piece: OnPiece) -> Answer:
        number = next(self._numbers)
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._open[number] = on_piece, answer
        try:
            self._send(m.Needs(request_number, number, need))
            return await answer
        finally:
            del self._open[number]

    def on_message(self, message: m.Piece | m.Served) -> None:
        if message.need_number not in self._open:
            return
        on_piece, answer = self._open[message.need_number]
        if isinstance(message, m.Piece):
            on_piece(message.text)
        elif not answer.done():
            answer.set_result(message.answer)
