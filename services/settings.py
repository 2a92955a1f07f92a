"""The settings that come from the environment."""

import os
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from services.errors import InputError


class Settings(BaseModel, frozen=True):
    """Each field is read from `JOBS_` and its name in capitals. An empty variable counts as unset."""

    store: str = ".jobs"
    broker: str | None = Field(default=None, pattern=r"^rediss?://", repr=False)
    lease_seconds: float = Field(default=20, ge=1, le=3600)
    shard_seconds: float = Field(default=4 * 3600, ge=1, le=1e7)
    max_attempts: int = Field(default=5, ge=1, le=100)
    metrics_port: int = Field(default=9808, ge=1, le=65535)
    listen_address: str = "127.0.0.1"
    flower_auth: str | None = Field(default=None, pattern=r"^[^:,]+:[^,]+$", repr=False)
    signing_key: Path | None = None
    verify_seconds: float = Field(default=86400, ge=1, le=1e9)
    verify_depth: Literal["hashes", "recompute"] = "hashes"
    allow_model_code: bool = False  # whether this worker runs models that are their authors' own code

    def require_broker(self) -> str:
        if self.broker is None:
            raise InputError("This needs a broker. Set JOBS_BROKER, for example to redis://127.0.0.1:6379/0.")
        return self.broker

    @property
    def tick_seconds(self) -> float:
        """How often leases are renewed and checked: often enough that three ticks can be missed."""
        return self.lease_seconds / 4

    @property
    def answer_seconds(self) -> float:
        """How long a silent link to Redis is waited on: short enough to renew a lease on a new one."""
        return min(10.0, max(2.0, self.lease_seconds / 2))

    @property
    def patience_seconds(self) -> float:
        """How long one request is retried while a server that has answered before is away."""
        return self.lease_seconds * 3


def variable_for(field: str) -> str:
    return f"JOBS_{field.upper()}"


def load_settings(**overrides: str) -> Settings:
    """Each of `overrides` takes the place of its field's variable."""
    given = {}
    for field in Settings.model_fields:
        from_environment = os.environ.get(variable_for(field), "").strip()
        value = overrides.get(field, from_environment)
        if value:
            given[field] = value
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        # The values stay out of the message, because some of them hold passwords.
        lines = []
        for fault in error.errors():
            field = str(fault["loc"][0])
            lines.append(f"{variable_for(field)}: {fault['msg']}.")
        raise InputError("\n".join(lines)) from None
