"""A program that `torch.export.save` wrote. It can run any code, so it needs the user's trust."""

from typing import TYPE_CHECKING

from jobs.inference.backends import pytorch
from jobs.inference.interface import Backend, Floats, ModelFile
from jobs.inference.pytorch.archives import is_exported_program
from jobs.inference.spec import Device, NewerDescription

if TYPE_CHECKING:
    from jobs.inference.pytorch.programs import Program


class Exported(NewerDescription, frozen=True):
    @property
    def summary(self) -> str:
        return f"An exported program, giving {self.output}"


def load(file: ModelFile) -> "Program":
    from jobs.inference.pytorch.programs import load_exported

    return load_exported(file)


def prepare(program: "Program", file: ModelFile, device: Device) -> "Program":
    from jobs.inference.pytorch.programs import move

    return move(program, device)


def forward(program: "Program", batch: Floats) -> Floats:
    from jobs.inference.pytorch import programs

    return programs.forward(program, batch)


BACKEND = Backend(
    name="exported",
    recognises=is_exported_program,
    load=load,
    forward=forward,
    runs_user_code=True,
    modules=("torch",),
    extra="inference",
    package_versions=lambda: {"torch": pytorch.runtime()},
    description=Exported,
    devices=pytorch.devices,
    gpu_fault=pytorch.gpu_fault,
    prepare=prepare,
)
