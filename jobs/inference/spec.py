"""How a protocol describes a model, and what a worker says of its machine. Importing this loads no torch."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field, JsonValue

from jobs.formats.documents import Document
from services.digests import Digest

DeviceChoice = Literal["auto", "cpu", "cuda", "mps"]
PredictionValues = Literal["mask-1", "mask-255", "probabilities"]
Positive = Annotated[float, Field(gt=0)]

MODELS_KEPT = 4  # in each process
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


class Architecture(Document, frozen=True):
    """A network of segmentation-models-pytorch, and how its input is normalised."""

    architecture: str = Field(pattern=r"^[A-Za-z0-9]+$")
    encoder: str = Field(pattern=r"^[A-Za-z0-9_.-]+$")  # with ':' or '/', timm would ask a model hub
    options: dict[str, JsonValue] = {}
    mean: tuple[float, float, float] = IMAGENET_MEAN
    std: tuple[Positive, Positive, Positive] = IMAGENET_STD


class Onnx(Document, frozen=True):
    """One ONNX file, from normalised RGB to one value a pixel."""

    format: Literal["onnx"]
    output: Literal["logits", "probabilities"] = "logits"
    mean: tuple[float, float, float] = IMAGENET_MEAN
    std: tuple[Positive, Positive, Positive] = IMAGENET_STD


class Declared(Document, frozen=True):
    """A folder of predictions that were made elsewhere."""

    format: Literal["predictions"]
    values: PredictionValues


Description = Architecture | Onnx | Declared


def _by_format(entry: object) -> Description:
    """Choosing the kind first keeps the other kinds' complaints out of a message."""
    if not isinstance(entry, dict) or "format" not in entry:
        return Architecture.model_validate(entry)
    if entry["format"] not in ("onnx", "predictions"):
        raise ValueError("format must be 'onnx' or 'predictions', or be left out for a torch checkpoint")
    return (Onnx if entry["format"] == "onnx" else Declared).model_validate(entry)


ModelEntry = Annotated[Description, BeforeValidator(_by_format)]


class ModelSettings(BaseModel, frozen=True):
    """All that decides a model's predictions. Its role does not, so a renamed model's shards are reused."""

    checkpoint: Digest
    threshold: float
    size: tuple[int, int]
    batch_size: int


class Model(ModelSettings, frozen=True):
    architecture: Architecture | None  # None for a checkpoint that describes itself


class OnnxModel(ModelSettings, frozen=True):
    description: Onnx


class Machine(BaseModel, frozen=True):
    """Part of every inference shard's key, so that results from unlike machines never mix."""

    device: Literal["cpu", "cuda", "mps"]
    torch: str
