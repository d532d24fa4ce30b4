"""Whether a database and a NATS account belong together.

With the wrong database, a process takes the live queue's messages for those of deleted conversations. A stored id
would not tell, since a restored copy has the same one. A lock is seen only in the very database that holds it.
"""

import secrets
from contextlib import suppress

from sqlalchemy import BigInteger, cast, func, select

from turnlog.bus.connection import Bus
from turnlog.bus.messages import LockAnswer, LockQuestion
from turnlog.bus.request_reply import LOCKS
from turnlog.domain.errors import Invalid, Unavailable
from turnlog.store.database import Database

_ANSWER_SECONDS = 3


async def sees_lock(database: Database, question: LockQuestion) -> LockAnswer:
    """An orchestrator's side."""
    rows = await database.fetch(select(func.pg_try_advisory_xact_lock_shared(cast(question.key, BigInteger))))
    return LockAnswer(held=not rows[0][0])


async def check_one_installation(database: Database, bus: Bus) -> None:
    """Raises if an orchestrator on this NATS uses another database. If none answers, there is no telling."""
    key, answer = secrets.randbits(63), None
    # A transaction's lock, unlike a session's, works behind a pooler. Its commit proves that it was held throughout.
    async with database.transaction() as transaction:
        await transaction.fetch(select(func.pg_advisory_xact_lock(cast(key, BigInteger))))
        with suppress(Unavailable):
            answer = await LOCKS.ask(bus, LockQuestion(key), _ANSWER_SECONDS)
    if answer and not answer.held:
        error = (
            "TURNLOG_DATABASE_URL and TURNLOG_NATS_URL are not of one installation: an orchestrator on that NATS uses "
            "another database. Nothing was changed. Correct one of the two or, to move to this database, stop the "
            "services that use the other."
        )
        raise Invalid("installation.mismatch", error)
