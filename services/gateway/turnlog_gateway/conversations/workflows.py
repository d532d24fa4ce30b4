"""The workflows that a gateway offers, and what their workers say that they can call."""

import structlog

from turnlog.bus.live.workers import LiveWorkers
from turnlog.domain.errors import Invalid
from turnlog.projections import views
from turnlog.store.database import Database
from turnlog.store.definitions import publish, published_versions, stored_versions
from turnlog.views import WorkflowView
from turnlog.workflow.definition import Definition
from turnlog.workflow.loading.catalog import Workflow

KEEP_STORED_SECONDS = 3.0
log = structlog.get_logger()


class Workflows:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.definitions: dict[str, Definition] = {}
        self.for_end_users: dict[str, Definition] = {}
        """An operator with workflows of their own does not mean to pay for their customers' travel plans."""
        self.live_workers = LiveWorkers()

    async def offer(self, catalog: dict[str, Workflow]) -> None:
        """Start new turns on these. They are stored first, since orchestrators read them from Postgres."""
        for workflow in catalog.values():
            await publish(self._database, workflow.definition)
        # The web app preselects the first: one of the operator's own, or else the API's default.
        in_order = sorted(catalog, key=lambda name: (catalog[name].bundled, name != "travel"))
        self.definitions = {name: catalog[name].definition for name in in_order}
        own = {name: catalog[name].definition for name in in_order if not catalog[name].bundled}
        self.for_end_users = own or self.definitions

    async def keep_stored(self) -> None:
        """A database that is restored under a running gateway may lack the definitions that it offers."""
        offered = {definition.version: definition for definition in self.definitions.values()}
        stored, published = await stored_versions(self._database, offered), await published_versions(self._database)
        for version, definition in offered.items():
            if version not in stored or definition.name not in published:
                await publish(self._database, definition)
                log.warning("workflow.stored_again", workflow=definition.name, version=version)

    def _providers(self, name: str) -> tuple[dict[str, str | None], str | None]:
        """Each provider of the workflow's workers with its default model, and the default provider."""
        workers = self.live_workers.workers(name)
        models = {provider: model for worker in workers for provider, model in worker.models.items()}
        return models, workers[-1].provider if workers else None

    def view(self, definition: Definition) -> WorkflowView:
        return views.workflow(definition, *self._providers(definition.name))

    def expected_model(self, name: str, provider: str | None) -> tuple[str | None, str | None]:
        """The provider and model that a turn will use unless its agents name others. Only workers know them."""
        models, default_provider = self._providers(name)
        if not models:
            return provider, None
        chosen = provider or default_provider or ""
        if chosen not in models:
            raise Invalid("provider.unknown", f"No worker has the provider {chosen!r}. They have: {', '.join(models)}.")
        return chosen, models[chosen]
