"""A pinned model as shards see it, and how its entry in a protocol is read."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, SerializeAsAny

from jobs.formats.crops import BACKGROUND, TARGET, Size
from jobs.formats.documents import Document
from jobs.formats.schema_2 import needs_schema_2
from jobs.inference.backends import all_backends, backend_named
from jobs.inference.interface import Backend
from jobs.inference.spec import (
    COCO,
    SAVED,
    TORCH,
    Architecture,
    Declared,
    DeclaredCoco,
    Description,
    Entry,
    Runnable,
)
from jobs.inference.windows import Window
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
    if name == COCO:
        return DeclaredCoco.model_validate(entry)
    named_backends = [each for each in all_backends() if each != TORCH]
    if name not in named_backends:
        choices = ", ".join(repr(each) for each in [COCO, *named_backends])
        raise ValueError(f"format must be {choices} or {SAVED!r}, or be left out for a torch checkpoint")
    return backend_named(name).description.model_validate(entry)


# SerializeAsAny keeps the keys that a backend's subclass of `Description` adds.
ModelEntry = Annotated[SerializeAsAny[Entry], BeforeValidator(_read_by_format)]
RunnableEntry = Annotated[SerializeAsAny[Runnable], BeforeValidator(_read_by_format)]


class Model(BaseModel, frozen=True):
    """All that decides a model's predictions. Its role does not, so a renamed model's shards are reused."""

    checkpoint: Digest  # of its one file, or else of the `files` in its description
    description: RunnableEntry | None  # None for a torch checkpoint that describes itself
    threshold: float
    size: Size  # of a crop
    batch_size: int
    window: Window | None = needs_schema_2(None)
    # With several classes, the value of each output channel's class, in rising order. The highest wins.
    class_values: tuple[int, ...] | None = needs_schema_2(None)
    kept_bands: int | None = needs_schema_2(None)  # how many it takes in a raster's units. None for 8-bit RGB
    keeps_scores: bool = needs_schema_2(False)  # beside its masks, for curves

    @property
    def input_size(self) -> Size:
        if self.window:
            return self.window.size, self.window.size
        return self.size

    @property
    def crops_a_batch(self) -> int:
        """As many as fill one batch with their windows, and at least one."""
        windows = self.window.count(self.size) if self.window else 1
        return max(1, self.batch_size // windows)

    @property
    def target_channel(self) -> int:
        return self.reading.output_channel or 0

    @property
    def mask_values(self) -> tuple[int, ...]:
        return self.class_values or (BACKGROUND, TARGET)

    @property
    def reading(self) -> Runnable:
        """What it takes and gives. A checkpoint that describes itself has the defaults."""
        return self.description or Description(format=TORCH)

    @property
    def backend(self) -> Backend[Any]:
        return backend_named(self.reading.format)

    @property
    def main_digest(self) -> str:
        entry = self.description
        if isinstance(entry, Description) and entry.main_file:
            return entry.files[entry.main_file]
        return self.checkpoint

    @property
    def output_flag(self) -> str:
        """The two are one flag. Advice names the one that suits the model."""
        return "--onnx-output" if self.reading.format == "onnx" else "--model-output"

    @property
    def short_name(self) -> str:
        return f"model {self.checkpoint[:12]}"
