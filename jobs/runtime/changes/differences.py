"""Lists the differences between two runs of one job: in settings, files, versions, devices and libraries."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import ValidationError

from jobs.runtime.job import Job
from jobs.runtime.spec import Spec, digests_of

Kind = Literal["setting", "file", "device", "library", "method version"]


@dataclass(frozen=True)
class Difference:
    """One thing that differs. A file's values are its SHA-256. None means that the run lacks the thing."""

    kind: Kind
    name: str
    earlier: str | None
    now: str | None
    path: str | None = None  # the user's file that is, or holds, the thing


@dataclass(frozen=True)
class Changes:
    """How a submission differs from the nearest earlier run."""

    run: str  # the earlier run's id; the submission's own if it is being resumed
    differences: list[Difference]


def between_specs(job: Job[Any], earlier: Spec, now: Spec) -> list[Difference]:
    earlier_settings = parameters_of(job, earlier)
    settings = parameters_of(job, now)
    found = between_settings(earlier_settings, settings)
    found += between_values("file", digests_of(earlier), digests_of(now))
    if earlier.method_version != now.method_version:
        found.append(of_version(job.name, earlier.method_version, now.method_version))
    return found


def of_version(name: str, earlier: int, now: int) -> Difference:
    return Difference("method version", name, str(earlier), str(now))


def between_settings(earlier: Mapping[str, Any], now: Mapping[str, Any]) -> list[Difference]:
    return between_values("setting", _flatten(earlier), _flatten(now))


def between_values(kind: Kind, earlier: Mapping[str, str], now: Mapping[str, str]) -> list[Difference]:
    found = []
    for name in {**now, **earlier}:
        earlier_value = earlier.get(name)
        value = now.get(name)
        if earlier_value != value:
            found.append(Difference(kind, name, earlier_value, value))
    return found


def parameters_of(job: Job[Any], spec: Spec) -> dict[str, Any]:
    """A parameter that a later release added gets its default, so that it does not count as changed."""
    try:
        parameters = job.parameters.model_validate(spec.parameters)
    except ValidationError:
        return spec.parameters
    as_json: dict[str, Any] = parameters.model_dump(mode="json")
    return as_json


def _flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """`{"bootstrap": {"seed": 1}}` becomes `{"bootstrap.seed": "1"}`."""
    flat: dict[str, str] = {}
    for name, value in settings.items():
        if isinstance(value, dict):
            flat |= _flatten(value, f"{prefix}{name}.")
        elif isinstance(value, str):
            flat[prefix + name] = value
        elif value is not None:
            # TOML has dates, which JSON lacks.
            flat[prefix + name] = json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)
    return flat
