"""What the requests to one gateway share."""

from functools import partial

from turnlog.bus.live.notices import announce
from turnlog.bus.live.workers import LiveWorkers
from turnlog.bus.queue.work_queue import Queue
from turnlog.domain.errors import Invalid
from turnlog.store.database import Database
from turnlog.store.definitions import save_definition
from turnlog.store.log import Log
from turnlog.workflow.definition import Definition
from turnlog_gateway.admission import Admission
from turnlog_gateway.auth import Authenticator
from turnlog_gateway.hub import Hub
from turnlog_gateway.settings import GatewaySettings


class Gateway:
    def __init__(self, database: Database, queue: Queue, settings: GatewaySettings, keyless: bool) -> None:
        self.database, self.queue, self.settings = database, queue, settings
        self.log = Log(database, partial(announce, queue))
        self.hub = Hub(database, queue.bus)
        self.roster = LiveWorkers()
        self.authenticator = Authenticator(database, keyless)
        self.admission = Admission(database, settings)
        self.definitions: dict[str, Definition] = {}

    async def offer(self, definitions: dict[str, Definition]) -> None:
        """Start new turns on these. They are stored first, since orchestrators read them from Postgres."""
        for definition in definitions.values():
            await save_definition(self.database, definition.version, definition.stored)
        self.definitions = definitions

    def definition(self, workflow: str) -> Definition:
        if workflow not in self.definitions:
            known = ", ".join(self.definitions)
            raise Invalid("workflow.unknown", f"There is no workflow {workflow[:100]!r}. There are: {known}.")
        return self.definitions[workflow]

    def expected_model(self, workflow: str, provider: str | None) -> tuple[str | None, str | None]:
        """The provider and model that a turn will use unless its agents name others. Only workers know them."""
        workers = self.roster.workers(workflow)
        if not workers:
            return provider, None
        models = {name: model for worker in workers for name, model in worker.models.items()}
        chosen = provider or workers[-1].provider or ""
        if chosen not in models:
            raise Invalid("provider.unknown", f"No worker has the provider {chosen!r}. They have: {', '.join(models)}.")
        return chosen, models[chosen]
