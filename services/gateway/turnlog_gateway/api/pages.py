"""The web app and the API reference: static files under a strict content security policy."""

from fastapi import APIRouter, Request, Response
from starlette.datastructures import URL
from starlette.responses import RedirectResponse
from starlette.staticfiles import StaticFiles

from turnlog_gateway.api import web_files

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types markdown",
)
PAGE_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "camera=(), microphone=(), geolocation=()",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "X-Frame-Options": "DENY",
    # The names carry no hash, so a browser must ask whether its copy is still current.
    "Cache-Control": "no-cache",
}

_files = StaticFiles(directory=web_files.FOLDER)
router = APIRouter(include_in_schema=False)
_READ = ["GET", "HEAD"]


@router.api_route("/static/edition/{edition}/{name:path}", methods=_READ)
async def file_of_edition(request: Request, edition: str, name: str) -> Response:
    response = await static_file(request, name)
    # During an upgrade, the page may have come from a gateway with another edition.
    if edition == web_files.edition():
        response.headers["Cache-Control"] = "max-age=31536000, immutable"
    return response


@router.api_route("/static/{name:path}", methods=_READ)
async def static_file(request: Request, name: str) -> Response:
    response = await _files.get_response(name, request.scope)
    response.headers.update(PAGE_HEADERS)
    return response


@router.api_route("/", methods=_READ)
@router.api_route("/c/{conversation_id}", methods=_READ)
@router.api_route("/inbox", methods=_READ)
@router.api_route("/usage", methods=_READ)
async def app_page(request: Request) -> Response:
    return Response(web_files.app_page_html(), media_type="text/html", headers=PAGE_HEADERS)


@router.api_route("/docs", methods=_READ)
async def reference_page(request: Request) -> Response:
    return await static_file(request, "reference.html")


@router.api_route("/c/{conversation_id}/", methods=_READ)
async def app_page_with_slash(request: Request) -> Response:
    # No host: a proxy in front may have another.
    path = request.scope["raw_path"].decode("latin-1").removesuffix("/")
    return RedirectResponse(str(URL(path=path, query=request.url.query)))


@router.api_route("/favicon.ico", methods=_READ)
async def favicon(request: Request) -> Response:
    return await static_file(request, "logo.svg")
