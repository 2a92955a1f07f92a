"""A program that `torch.export.save` wrote. It can run any code, so it needs the user's trust."""

from typing import TYPE_CHECKING

from jobs.inference.interface import ModelFile
from jobs.inference.pytorch.archives import is_exported_program
from jobs.inference.pytorch.program_backend import program_backend
from jobs.inference.spec import NewerDescription

if TYPE_CHECKING:
    from jobs.inference.pytorch.programs import Program


class Exported(NewerDescription, frozen=True):
    @property
    def summary(self) -> str:
        return f"An exported program, giving {self.output}"


def load(file: ModelFile) -> "Program":
    from jobs.inference.pytorch.programs import load_exported

    return load_exported(file)


BACKEND = program_backend(name="exported", recognises=is_exported_program, load=load, description=Exported)
