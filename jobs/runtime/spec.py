"""The spec of a run: all that decides its result, and nothing else. The run's id is the spec's hash."""

from functools import cached_property
from typing import Literal

from pydantic import BaseModel, JsonValue

from services.digests import Digest, digest_json


class Input(BaseModel, frozen=True):
    sha256: Digest
    size: int
    carried: bool  # whether bundles should hold a copy


class Spec(BaseModel, frozen=True):
    format: Literal[1] = 1
    job: str
    method_version: int
    parameters: dict[str, JsonValue]
    inputs: dict[str, Input]  # by the job's own names for them, never by the user's paths

    @cached_property
    def id(self) -> str:
        return digest_json(self.model_dump(mode="json"))


def digests_of(spec: Spec) -> dict[str, str]:
    return {name: file.sha256 for name, file in spec.inputs.items()}


def short(digest: str) -> str:
    """Enough of a run's id to tell it apart. Every command takes it in place of the whole."""
    return digest[:12]
