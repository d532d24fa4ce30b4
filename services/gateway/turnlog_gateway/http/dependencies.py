"""How a route gets the service."""

from typing import Annotated

from fastapi import Depends, Request

from turnlog_gateway.conversations.service import Service


async def _service(request: Request) -> Service:
    service: Service = request.scope["service"]
    return service


CallersService = Annotated[Service, Depends(_service)]
"""The request guard has made it, for the caller that it has identified."""
