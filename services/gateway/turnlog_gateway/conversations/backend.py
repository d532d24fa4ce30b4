"""What the requests to one gateway share."""

import asyncio

from turnlog.bus.live.notices import BusNotices
from turnlog.bus.queue.work_queue import Queue
from turnlog.store.database import Database
from turnlog.store.log import Log
from turnlog.telemetry.probes import check_ready
from turnlog_gateway.conversations.admission import Admission
from turnlog_gateway.conversations.workflows import Workflows
from turnlog_gateway.settings import GatewaySettings
from turnlog_gateway.streaming.subscriptions import Subscriptions


class Backend:
    def __init__(self, database: Database, queue: Queue, settings: GatewaySettings, connections: int) -> None:
        self.database, self.queue = database, queue
        self.log = Log(database, BusNotices(queue))
        self.subscriptions = Subscriptions(database, queue.bus)
        self.admission = Admission(database, settings)
        self.workflows = Workflows(database)
        self.fork_slots = asyncio.Semaphore(max(1, connections * 2 // 5))
        """A fork holds a connection until it has copied the whole log, and other requests need some too."""

    async def check_ready(self) -> None:
        await check_ready(self.database.ping, self.queue.declare)
