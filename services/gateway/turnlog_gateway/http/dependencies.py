"""How a route gets the service."""

from typing import Annotated

from fastapi import Depends, Request

from turnlog_gateway.conversations.service import Service
from turnlog_gateway.http.query_names import check_query_names


async def _service(request: Request) -> Service:
    # Some OpenAI clients add parameters of their own to every request.
    if request.scope["query_string"] and request.scope["path"].startswith("/api/"):
        check_query_names(request)
    service: Service = request.scope["service"]
    return service


CallersService = Annotated[Service, Depends(_service)]
"""The request guard has made it, for the caller that it has identified."""
