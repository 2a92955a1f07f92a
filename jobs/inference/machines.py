"""Chooses the device of a run, and holds every worker to that choice."""

from collections.abc import Sequence
from importlib import metadata
from typing import Any

from pydantic import BaseModel

from jobs.inference.interface import Backend
from jobs.inference.spec import Device, DeviceChoice
from jobs.runtime.job import UnsuitableWorkerError
from services.errors import InputError
from services.extras import require_modules
from services.versions import plain_version


class Machine(BaseModel, frozen=True):
    """Part of every inference shard's key, so that results from unlike machines never mix."""

    backend: str
    runtime: str  # the version of the library that does the arithmetic
    device: Device


def choose_machine(backend: Backend[Any], choice: DeviceChoice) -> Machine:
    devices = _devices_of(backend)
    runtime = _runtime_of(backend)
    if choice == "auto" or backend.devices is None:
        return Machine(backend=backend.name, runtime=runtime, device=devices[0])
    if choice in devices:
        return Machine(backend=backend.name, runtime=runtime, device=choice)
    if backend.falls_back_to_cpu:
        return Machine(backend=backend.name, runtime=runtime, device="cpu")

    fault = backend.gpu_fault() if choice == "cuda" else None
    if fault:
        raise InputError(f"--device cuda: {fault} To work on the CPU meanwhile, give --device cpu.")
    raise InputError(
        f"--device {choice}: {backend.name} {runtime} finds no {choice.upper()} device on the machine "
        "that runs inference. Use --device auto or --device cpu."
    )


def require_machine(backend: Backend[Any], machine: Machine) -> None:
    devices = _devices_of(backend)
    runtime = _runtime_of(backend)
    if machine.device not in devices or machine.runtime != runtime:
        raise UnsuitableWorkerError(
            f"The run began on {machine.device} with {backend.name} {machine.runtime}, and a worker has "
            f"{' and '.join(devices)} with {backend.name} {runtime}."
        )


def _devices_of(backend: Backend[Any]) -> Sequence[Device]:
    require_modules(backend.modules, backend.extra, "Running this model")
    if backend.devices is None:
        return ["cpu"]
    return backend.devices()


def package_versions(backend: Backend[Any]) -> dict[str, str]:
    """Those of the backend, and of the libraries that decode and normalise the crops."""
    versions = dict(backend.package_versions())
    for name in ("numpy", "pillow"):
        versions[name] = metadata.version(name)
    return {name: plain_version(version) for name, version in versions.items()}


def _runtime_of(backend: Backend[Any]) -> str:
    if backend.runtime:
        return backend.runtime()
    first_version, *_ = package_versions(backend).values()
    return first_version
