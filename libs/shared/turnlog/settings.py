"""Settings, from the environment. The command line loads `.env` into it first."""

from pathlib import Path
from typing import Self

from pydantic import PositiveFloat, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from turnlog.domain.errors import Invalid


class Environment(BaseSettings):
    """A group of `TURNLOG_` variables."""

    model_config = SettingsConfigDict(env_prefix="TURNLOG_", env_ignore_empty=True, use_attribute_docstrings=True)

    @classmethod
    def read(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            problems = []
            for problem in error.errors():
                field = str(problem["loc"][0])
                cause = "is not set" if problem["type"] == "missing" else f"is wrong ({problem['msg']})"
                problems.append(f"TURNLOG_{field.upper()} {cause}. {cls.model_fields[field].description or ''}")
            raise Invalid("settings.invalid", "\n".join(problems).strip()) from None


class DatabaseSettings(Environment):
    database_url: str
    """Set it to a URL such as postgresql://user:password@host/database, or use `turnlog dev`."""
    database_connections: PositiveInt = 10
    """The most connections that one process opens."""
    database_timeout_seconds: PositiveFloat = 10
    """How long a gateway or an orchestrator waits for Postgres to answer."""


class NatsSettings(Environment):
    nats_url: str
    """Set it to a URL such as nats://user:password@host:4222, or use `turnlog dev`."""
    nats_replicas: PositiveInt = 1
    """Copies of each stream in a NATS cluster."""
    nats_max_bytes: PositiveInt | None = None
    """The most that each of the two streams may hold. Some NATS accounts require it."""
    nats_ca: Path | None = None
    nats_cert: Path | None = None
    nats_key: Path | None = None
    nats_creds: Path | None = None


class WorkflowSettings(Environment):
    workflows: Path | None = None
    """A folder of workflows, served beside the bundled ones."""
    bundled: bool = True
    """Whether the bundled workflows are served."""
