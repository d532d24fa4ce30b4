"""End users' JWTs."""

import json
from typing import Any, NamedTuple

import jwt

from turnlog.domain.errors import Unauthorized
from turnlog_gateway.auth.end_users import MAX_USER_CHARS, is_user
from turnlog_gateway.auth.key_set import ALGORITHMS, REMEDY, KeySet
from turnlog_gateway.settings import JwtSettings

CLOCK_SKEW_SECONDS = 30


class Verified(NamedTuple):
    subject: str
    exp: int
    """Seconds since the epoch."""

    @property
    def accepted_until(self) -> int:
        return self.exp + CLOCK_SKEW_SECONDS


def _check_client(claims: dict[str, Any], clients: frozenset[str]) -> None:
    client = claims.get("azp", claims.get("client_id"))
    if not isinstance(client, str):
        raise jwt.InvalidTokenError('It names no client in "azp" or "client_id". Send an access token')
    if client not in clients:
        raise jwt.InvalidTokenError(f"Its client {client!r:.100} is not in TURNLOG_JWT_CLIENTS")


def _check_refused(claims: dict[str, Any], refused: frozenset[tuple[str, str]]) -> None:
    for name, value in refused:
        held = claims.get(name)
        for item in held if isinstance(held, list) else [held]:
            if value == (item if isinstance(item, str) else json.dumps(item)):
                raise jwt.InvalidTokenError(f"It has {name}={value}, which is in TURNLOG_JWT_REFUSE")


def _cause(error: jwt.PyJWTError, audience: str | None) -> str:
    if isinstance(error, jwt.MissingRequiredClaimError) and error.claim == "aud":
        return 'It has no "aud". To accept such tokens, set TURNLOG_JWT_CLIENTS in place of TURNLOG_JWT_AUDIENCE'
    if isinstance(error, jwt.InvalidAudienceError) and audience is None:
        return 'It has an "aud", and TURNLOG_JWT_AUDIENCE is not set. Send an access token that has none, or set that'
    return str(error)[:200].rstrip(".")


class Tokens:
    def __init__(self, settings: JwtSettings) -> None:
        self._settings, self._keys = settings, KeySet(str(settings.jwt_jwks_url))
        self.owner = settings.jwt_owner

    async def _claims(self, token: str) -> dict[str, Any]:
        header = jwt.get_unverified_header(token)
        # No key set could verify it, so the answer does not wait for one.
        if (algorithm := header.get("alg")) not in ALGORITHMS:
            raise jwt.InvalidAlgorithmError(f"No public key can verify the algorithm {algorithm!r:.20}. {REMEDY}")
        key = await self._keys.key(header.get("kid"))
        if key is None:
            raise jwt.InvalidTokenError("The identity provider has no such signing key")
        claims = jwt.decode(
            token,
            key,
            [key.algorithm_name],
            options={"require": ["exp", "sub"]},
            issuer=self._settings.jwt_issuer,
            # With None, a token that has an `aud` is refused: it is an ID token, or meant for another service.
            audience=self._settings.jwt_audience,
            leeway=CLOCK_SKEW_SECONDS,
        )
        if self._settings.jwt_clients or self._settings.jwt_audience is None:
            _check_client(claims, self._settings.jwt_clients)
        _check_refused(claims, self._settings.jwt_refuse)
        if not is_user(claims["sub"]):
            raise jwt.InvalidTokenError(f"The subject must be text of 1 to {MAX_USER_CHARS} characters")
        return claims

    async def verify(self, token: str) -> Verified:
        """Raises `Unauthorized` with the cause, or `Unavailable` while the identity provider is down."""
        try:
            claims = await self._claims(token)
        except jwt.PyJWTError as error:
            code = "auth.expired" if isinstance(error, jwt.ExpiredSignatureError) else "auth.invalid"
            raise Unauthorized(code, f"The JWT was refused: {_cause(error, self._settings.jwt_audience)}.") from None
        return Verified(claims["sub"], int(claims["exp"]))
