"""Who is calling."""

import time
from typing import TYPE_CHECKING

from starlette.datastructures import Headers

from turnlog.domain.errors import Invalid, Unauthorized
from turnlog.store.database import Database
from turnlog.store.keys import find_key
from turnlog.store.scope import Scope
from turnlog_gateway.auth.end_users import MAX_USER_CHARS, is_user
from turnlog_gateway.settings import JwtSettings

if TYPE_CHECKING:
    from turnlog_gateway.auth.tokens import Tokens

DEV_OWNER = "dev"
KEY_CACHE_SECONDS = 1.0


def _end_user(headers: Headers) -> str | None:
    values = headers.getlist("x-turnlog-user")
    if not values:
        return None
    try:
        user = values[0].encode("latin-1").decode()
    except UnicodeDecodeError:
        user = values[0]
    if len(values) > 1 or not is_user(user):
        raise Invalid("user.invalid", f"X-Turnlog-User must be given once, with 1 to {MAX_USER_CHARS} characters.")
    return user


def _with_end_user(owner: str, key_id: str | None, headers: Headers) -> Scope:
    user, views = _end_user(headers), [view.strip().lower() for view in headers.getlist("x-turnlog-view")]
    # Read as absent, a mistake here would show an end user the owner's view.
    if views and (views != ["user"] or user is None):
        raise Invalid("view.invalid", "X-Turnlog-View must be `user`, and needs X-Turnlog-User.")
    return Scope(owner, user, key_id, user_view=bool(views))


def _credential(headers: Headers) -> str:
    scheme, _, bearer = headers.get("authorization", "").partition(" ")
    credential = (bearer if scheme.lower() == "bearer" else headers.get("x-api-key", "")).strip()
    if not credential:
        raise Unauthorized("auth.missing", "Send an API key in `Authorization: Bearer` or `X-Api-Key`.")
    return credential


def _tokens_if_any() -> "Tokens | None":
    if (settings := JwtSettings.if_any()) is None:
        return None
    from turnlog_gateway.auth.tokens import Tokens  # Its cryptography takes 8 MB.

    return Tokens(settings)


class Authenticator:
    def __init__(self, database: Database, keyless: bool) -> None:
        self._database, self.keyless = database, keyless
        self._known: dict[str, tuple[float, tuple[str, str]]] = {}
        self._tokens = _tokens_if_any()

    async def _key(self, key: str) -> tuple[str, str]:
        until, found = self._known.get(key, (0, None))
        if found is None or time.monotonic() > until:
            found = await find_key(self._database, key)
            if found is None:
                self._known.pop(key, None)
                raise Unauthorized("auth.invalid", "The API key is unknown or revoked.")
            self._known[key] = (time.monotonic() + KEY_CACHE_SECONDS, found)
        return found

    async def scope(self, headers: Headers) -> Scope:
        if self.keyless:
            return _with_end_user(DEV_OWNER, None, headers)
        credential = _credential(headers)
        if credential.count(".") == 2:
            if self._tokens is None:
                raise Unauthorized("auth.invalid", "This gateway takes API keys only: it has no settings for JWTs.")
            token = await self._tokens.verify(credential)
            return Scope(self._tokens.owner, token.subject, user_view=True, expires_at=token.accepted_until)
        owner, key_id = await self._key(credential)
        return _with_end_user(owner, key_id, headers)
