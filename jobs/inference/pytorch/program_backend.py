"""What the backends for TorchScript and for exported programs share: all but how a file is loaded."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from jobs.inference.backends import pytorch
from jobs.inference.interface import Backend, Floats, ModelFile
from jobs.inference.spec import Device, NewerDescription

if TYPE_CHECKING:
    from jobs.inference.pytorch.programs import Program


def program_backend(
    *,
    name: str,
    recognises: Callable[[Path], bool],
    load: Callable[[ModelFile], "Program"],
    description: type[NewerDescription],
) -> Backend["Program"]:
    return Backend(
        name=name,
        recognises=recognises,
        load=load,
        forward=_forward,
        runs_user_code=True,
        modules=("torch",),
        extra="inference",
        package_versions=lambda: {"torch": pytorch.runtime()},
        description=description,
        devices=pytorch.devices,
        gpu_fault=pytorch.gpu_fault,
        prepare=_prepare,
    )


def _prepare(program: "Program", file: ModelFile, device: Device) -> "Program":
    from jobs.inference.pytorch.programs import move

    return move(program, device)


def _forward(program: "Program", batch: Floats) -> Floats:
    from jobs.inference.pytorch.programs import forward

    return forward(program, batch)
