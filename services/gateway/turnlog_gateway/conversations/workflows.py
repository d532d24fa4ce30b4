"""The workflows that a gateway offers, and what their workers say that they can call."""

import structlog

from turnlog.bus.live.workers import LiveWorkers
from turnlog.domain.errors import Invalid, no_workflow
from turnlog.projections import views
from turnlog.store.database import Database
from turnlog.store.definitions import save_definition, stored_versions
from turnlog.views import WorkflowView
from turnlog.workflow.definition import Definition

KEEP_STORED_SECONDS = 3.0
log = structlog.get_logger()


class Workflows:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._definitions: dict[str, Definition] = {}
        self.live_workers = LiveWorkers()

    async def offer(self, definitions: dict[str, Definition]) -> None:
        """Start new turns on these. They are stored first, since orchestrators read them from Postgres."""
        for definition in definitions.values():
            await save_definition(self._database, definition.version, definition.stored)
        self._definitions = definitions

    async def keep_stored(self) -> None:
        """A database that is restored under a running gateway may lack the definitions that it offers."""
        offered = {definition.version: definition for definition in self._definitions.values()}
        for version in offered.keys() - await stored_versions(self._database, offered):
            await save_definition(self._database, version, offered[version].stored)
            log.warning("workflow.stored_again", workflow=offered[version].name, version=version)

    def definition(self, name: str) -> Definition:
        if name not in self._definitions:
            raise no_workflow(name, self._definitions)
        return self._definitions[name]

    def _providers(self, name: str) -> tuple[dict[str, str | None], str | None]:
        """Each provider of the workflow's workers with its default model, and the default provider."""
        workers = self.live_workers.workers(name)
        models = {provider: model for worker in workers for provider, model in worker.models.items()}
        return models, workers[-1].provider if workers else None

    def view(self, name: str) -> WorkflowView:
        return views.workflow(self.definition(name), *self._providers(name))

    def views(self) -> list[WorkflowView]:
        return [self.view(name) for name in self._definitions]

    def expected_model(self, name: str, provider: str | None) -> tuple[str | None, str | None]:
        """The provider and model that a turn will use unless its agents name others. Only workers know them."""
        models, default_provider = self._providers(name)
        if not models:
            return provider, None
        chosen = provider or default_provider or ""
        if chosen not in models:
            raise Invalid("provider.unknown", f"No worker has the provider {chosen!r}. They have: {', '.join(models)}.")
        return chosen, models[chosen]
