"""uvicorn, as a gateway runs it."""

from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, contextmanager
from functools import partial
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from turnlog.lifecycle import repeating
from turnlog_gateway.http.connection import ClientConnection

BACKLOG = 4096
_KEEP_ALIVE_SECONDS = 75
_CHECKS_IN_A_TIMEOUT = 20


class HttpServer(uvicorn.Server):
    def __init__(self, app: ASGIApp, client_timeout: float) -> None:
        connection: Any = partial(ClientConnection, timeout=client_timeout)
        config = uvicorn.Config(
            app,
            http=connection,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            backlog=BACKLOG,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        )
        super().__init__(config)
        self._check_seconds = client_timeout / _CHECKS_IN_A_TIMEOUT

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # Shutdown has them.

    async def _check_connections(self) -> None:
        for connection in list(self.server_state.connections):
            assert isinstance(connection, ClientConnection)
            connection.check(self._check_seconds)

    def checking_connections(self) -> AbstractAsyncContextManager[None]:
        """Closes those of stalled clients meanwhile."""
        return repeating(self._check_seconds, self._check_connections)
