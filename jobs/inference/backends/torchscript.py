"""TorchScript, as `torch.jit.save` writes it. It can run any code, so it needs the user's trust."""

from typing import TYPE_CHECKING

from jobs.inference.interface import ModelFile
from jobs.inference.pytorch.archives import is_torchscript
from jobs.inference.pytorch.program_backend import program_backend
from jobs.inference.spec import NewerDescription

if TYPE_CHECKING:
    from jobs.inference.pytorch.programs import Program


class TorchScript(NewerDescription, frozen=True):
    @property
    def summary(self) -> str:
        return f"TorchScript, giving {self.output}"


def load(file: ModelFile) -> "Program":
    from jobs.inference.pytorch.programs import load_torchscript

    return load_torchscript(file)


BACKEND = program_backend(name="torchscript", recognises=is_torchscript, load=load, description=TorchScript)
