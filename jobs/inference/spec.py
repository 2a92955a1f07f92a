"""The entries of a protocol's `models`, which say what each model takes and gives."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, JsonValue

from jobs.formats.documents import Document

Device = Literal["cpu", "cuda", "mps"]
DeviceChoice = Literal["auto", "cpu", "cuda", "mps"]
Output = Literal["logits", "probabilities"]
PredictionValues = Literal["mask-1", "mask-255", "probabilities"]

Positive = Annotated[float, Field(gt=0)]
Mean = tuple[float, float, float]
Deviation = tuple[Positive, Positive, Positive]

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)

TORCH = "torch"  # the backend of an entry that names no format
SAVED = "predictions"  # the format that needs no backend


class Description(Document, frozen=True):
    """A file that holds a whole model. A backend that must be told more makes a subclass of this."""

    format: str  # the backend's name
    output: Output = "logits"
    mean: Mean = IMAGENET_MEAN
    std: Deviation = IMAGENET_STD

    @property
    def summary(self) -> str:
        return f"{self.format.upper()}, giving {self.output}"


class Architecture(Document, frozen=True):
    """The network of segmentation-models-pytorch that a file of weights belongs to."""

    # Every such network is built with no last activation, so its entry has neither key.
    format: ClassVar[str] = TORCH
    output: ClassVar[Output] = "logits"

    architecture: str = Field(pattern=r"^[A-Za-z0-9]+$")
    encoder: str = Field(pattern=r"^[A-Za-z0-9_.-]+$")  # with ':' or '/', timm would ask a model hub
    options: dict[str, JsonValue] = {}
    mean: Mean = IMAGENET_MEAN
    std: Deviation = IMAGENET_STD

    @property
    def summary(self) -> str:
        return f"{self.architecture}, {self.encoder}"


class Declared(Document, frozen=True):
    """A folder of predictions that were made elsewhere."""

    format: Literal["predictions"]
    values: PredictionValues


Runnable = Description | Architecture
Entry = Description | Architecture | Declared
