"""Chooses the device of a run, and holds every worker to that choice."""

from importlib import metadata
from typing import Any

from pydantic import BaseModel

from jobs.inference.extras import require_modules
from jobs.inference.interface import Backend, Hardware
from jobs.inference.spec import Device, DeviceChoice
from jobs.runtime.job import UnsuitableWorkerError
from services.errors import InputError


class Machine(BaseModel, frozen=True):
    """Part of every inference shard's key, so that results from unlike machines never mix."""

    backend: str
    runtime: str  # the version of the library that does the arithmetic
    device: Device


def choose_machine(backend: Backend[Any], choice: DeviceChoice) -> Machine:
    hardware = hardware_of(backend)
    runtime = _runtime_of(backend)
    if choice == "auto" or backend.hardware is None:
        return Machine(backend=backend.name, runtime=runtime, device=hardware.devices[0])
    if choice not in hardware.devices:
        raise InputError(
            f"--device {choice}: {backend.name} {runtime} finds no {choice.upper()} device on the machine "
            "that runs inference. Use --device auto or --device cpu."
        )
    return Machine(backend=backend.name, runtime=runtime, device=choice)


def require_machine(backend: Backend[Any], machine: Machine) -> None:
    hardware = hardware_of(backend)
    runtime = _runtime_of(backend)
    if machine.device not in hardware.devices or machine.runtime != runtime:
        raise UnsuitableWorkerError(
            f"The run began on {machine.device} with {backend.name} {machine.runtime}, and a worker has "
            f"{' and '.join(hardware.devices)} with {backend.name} {runtime}."
        )


def hardware_of(backend: Backend[Any]) -> Hardware:
    require_modules(backend.modules, backend.extra)
    return backend.hardware() if backend.hardware else Hardware()


def package_versions(backend: Backend[Any]) -> dict[str, str]:
    """Those of the backend, and of the libraries that decode and normalise the crops."""
    versions = dict(backend.package_versions())
    for name in ("numpy", "pillow"):
        versions[name] = metadata.version(name)
    return versions


def _runtime_of(backend: Backend[Any]) -> str:
    if backend.runtime:
        return backend.runtime()
    first_version, *_ = package_versions(backend).values()
    return first_version
