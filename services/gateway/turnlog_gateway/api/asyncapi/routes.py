"""The NATS messages, as an AsyncAPI document and as a page."""

from functools import cache
from importlib.resources import files

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from jinja2 import Environment, StrictUndefined

from turnlog.bus.asyncapi import document
from turnlog.domain.codec import Json
from turnlog_gateway.api.pages import PAGE_HEADERS

router = APIRouter(include_in_schema=False)


@cache
def _page() -> str:
    template = files("turnlog_gateway.api.asyncapi").joinpath("page.html").read_text()
    return Environment(autoescape=True, undefined=StrictUndefined).from_string(template).render(document())


@router.get("/asyncapi.json")
async def get_asyncapi() -> Json:
    return document()


@router.get("/asyncapi")
async def get_asyncapi_page() -> HTMLResponse:
    return HTMLResponse(_page(), headers=PAGE_HEADERS)
