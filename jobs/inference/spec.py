"""How a protocol describes a model, and what a worker says of its machine. Importing this loads no torch."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, JsonValue

from jobs.formats.documents import Document
from services.digests import Digest

DeviceChoice = Literal["auto", "cpu", "cuda", "mps"]
Positive = Annotated[float, Field(gt=0)]

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


class Architecture(Document, frozen=True):
    """A network of segmentation-models-pytorch, and how its input is normalised."""

    architecture: str = Field(pattern=r"^[A-Za-z0-9]+$")
    encoder: str = Field(pattern=r"^[A-Za-z0-9_.-]+$")  # with ':' or '/', timm would ask a model hub
    options: dict[str, JsonValue] = {}
    mean: tuple[float, float, float] = IMAGENET_MEAN
    std: tuple[Positive, Positive, Positive] = IMAGENET_STD


class Model(BaseModel, frozen=True):
    """All that decides a model's predictions. Its role does not, so a renamed model's shards are reused."""

    checkpoint: Digest
    architecture: Architecture | None  # None for a checkpoint that describes itself
    threshold: float
    size: tuple[int, int]
    batch_size: int


class Machine(BaseModel, frozen=True):
    """Part of every inference shard's key, so that results from unlike machines never mix."""

    device: Literal["cpu", "cuda", "mps"]
    torch: str
