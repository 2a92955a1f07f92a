"""A pinned model as shards see it, and how its entry in a protocol is read."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, SerializeAsAny

from jobs.formats.crops import Size
from jobs.formats.documents import Document
from jobs.inference.backends import all_backends, backend_named
from jobs.inference.interface import Backend
from jobs.inference.spec import SAVED, TORCH, Architecture, Declared, Description, Entry, Runnable
from services.digests import Digest


def _read_by_format(entry: object) -> object:
    """Choosing the kind first keeps the other kinds' complaints out of a message."""
    if isinstance(entry, Document):
        return entry
    if not isinstance(entry, dict) or "format" not in entry:
        return Architecture.model_validate(entry)

    name = entry["format"]
    if name == SAVED:
        return Declared.model_validate(entry)
    named_backends = [each for each in all_backends() if each != TORCH]
    if name not in named_backends:
        choices = ", ".join(repr(each) for each in named_backends)
        raise ValueError(f"format must be {choices} or {SAVED!r}, or be left out for a torch checkpoint")
    return backend_named(name).description.model_validate(entry)


# SerializeAsAny keeps the keys that a backend's subclass of `Description` adds.
ModelEntry = Annotated[SerializeAsAny[Entry], BeforeValidator(_read_by_format)]
RunnableEntry = Annotated[SerializeAsAny[Runnable], BeforeValidator(_read_by_format)]


class Model(BaseModel, frozen=True):
    """All that decides a model's predictions. Its role does not, so a renamed model's shards are reused."""

    checkpoint: Digest
    description: RunnableEntry | None  # None for a torch checkpoint that describes itself
    threshold: float
    size: Size
    batch_size: int

    @property
    def reading(self) -> Runnable:
        """What it takes and gives. A checkpoint that describes itself has the defaults."""
        return self.description or Description(format=TORCH)

    @property
    def backend(self) -> Backend[Any]:
        return backend_named(self.reading.format)

    @property
    def short_name(self) -> str:
        return f"model {self.checkpoint[:12]}"
