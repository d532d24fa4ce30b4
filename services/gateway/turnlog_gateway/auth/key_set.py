"""The public keys of the identity provider."""

import asyncio
import math
import time
from http.client import HTTPException

import jwt
import structlog

from turnlog.domain.errors import Unavailable

FRESH_SECONDS = 300.0
PAUSE_SECONDS = 3.0
FETCH_SECONDS = 5.0
# With a symmetric key, whoever can read the key set could sign.
_ASYMMETRIC = ("RSA", "EC", "OKP")
log = structlog.get_logger()


class KeySet:
    """Fetched when it is old or lacks a key: one fetch at a time, with a pause after each."""

    def __init__(self, url: str) -> None:
        self._client = jwt.PyJWKClient(
            url, cache_jwk_set=False, headers={"User-Agent": "turnlog"}, timeout=FETCH_SECONDS
        )
        self._keys: list[jwt.PyJWK] = []
        self._fetched_at = self._tried_at = -math.inf
        self._fetching: asyncio.Task[None] | None = None

    def _find(self, key_id: str | None) -> jwt.PyJWK | None:
        if key_id is None and len(self._keys) == 1:
            return self._keys[0]
        return next((key for key in self._keys if key.key_id == key_id), None)

    async def _fetch(self) -> None:
        try:
            found = await asyncio.wait_for(asyncio.to_thread(self._client.get_jwk_set), FETCH_SECONDS)
        except (jwt.PyJWTError, OSError, HTTPException, ValueError) as error:
            log.warning("jwks.unavailable", error=str(error) or "no answer")
            self._tried_at = time.monotonic()
        else:
            self._keys = [key for key in found if key.key_type in _ASYMMETRIC and key.public_key_use in ("sig", None)]
            self._fetched_at = self._tried_at = time.monotonic()
        finally:
            self._fetching = None

    async def key(self, key_id: str | None) -> jwt.PyJWK | None:
        known, now = self._find(key_id), time.monotonic()
        if known and now - self._fetched_at < FRESH_SECONDS:
            return known
        if not self._fetching and now - self._tried_at >= PAUSE_SECONDS:
            self._fetching = asyncio.create_task(self._fetch())
        # While the provider is down, the keys that it last gave stay in force, and their users do not wait for it.
        if self._fetching and not (known and self._failing):
            await asyncio.shield(self._fetching)
        found = self._find(key_id)
        if found is None and self._failing:
            raise Unavailable("jwks.unavailable", "The identity provider's keys cannot be fetched. Try again soon.")
        return found

    @property
    def _failing(self) -> bool:
        return self._tried_at > self._fetched_at
