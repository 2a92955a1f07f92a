"""The entries of a protocol's `models`, which say what each model takes and gives."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Final, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    JsonValue,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from jobs.formats.documents import Document
from jobs.formats.schema_2 import needs_schema_2
from services.digests import Digest
from services.names import is_relative_path

Device = Literal["cpu", "cuda", "mps"]
DeviceChoice = Literal["auto", "cpu", "cuda", "mps"]
Output = Literal["logits", "probabilities"]
Activation = Literal["softmax", "sigmoid"]  # what makes probabilities of several channels of logits
PredictionValues = Literal[
    "mask-1", "mask-255", "probabilities", "probabilities-100", "probabilities-255", "classes"
]
# A value that marks no data, beside any that a file tags. "none" overrules the tags, and None obeys them.
NoData = float | Literal["nan", "none"] | None

Positive = Annotated[float, Field(gt=0)]
Mean = tuple[float, ...]  # one for each band
Deviation = tuple[Positive, ...]

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)

TORCH = "torch"  # the backend of an entry that names no format
SAVED = "predictions"  # the format that needs no backend
COCO: Final = "coco"  # nor does this

MAX_MODEL_FILES = 4096  # some exporters write a file for each tensor


def _check_file_name(name: str) -> str:
    if not is_relative_path(name):
        raise ValueError(f"{name!r} is not a path inside the model's folder")
    return name


FileName = Annotated[str, AfterValidator(_check_file_name)]
PinnedFiles = Annotated[dict[FileName, Digest], Field(max_length=MAX_MODEL_FILES)]


class Description(Document, frozen=True):
    """A model whose files hold its network. A backend that must be told more makes a subclass of this."""

    format: str  # the backend's name
    output: Output = "logits"
    mean: Mean = IMAGENET_MEAN
    std: Deviation = IMAGENET_STD
    output_channel: int | None = needs_schema_2(None, ge=0)  # the target's, counted from 0
    activation: Activation = needs_schema_2("softmax")
    output_name: str | None = needs_schema_2(None)  # which of several outputs is scored
    # A model of several files: the one that the user names, and the hash of each, that one's too.
    main_file: FileName | None = needs_schema_2(None)
    files: PinnedFiles = needs_schema_2({})
    # Whether the user said that the output is logits. It is written only where it is true.
    output_stated: bool = Field(default=False, exclude_if=lambda is_stated: not is_stated)

    @model_validator(mode="after")
    def _check_files(self) -> Self:
        if (self.files or self.main_file) and self.main_file not in self.files:
            raise ValueError("main_file must name one of the files")
        return self

    @property
    def assumes_logits(self) -> bool:
        """Release 0.1.0 wrote `output`, `mean` and `std` into every entry, whether it was told or not.

        So `output` is the user's own word only with `output_stated`, or in an entry that lacks the others.
        """
        if self.output != "logits" or self.output_stated:
            return False
        given = self.model_fields_set
        return "output" not in given or {"mean", "std"} <= given

    @property
    def summary(self) -> str:
        return f"{self.format.upper()}, giving {self.output}"


class NewerDescription(Description, frozen=True):
    """The base for a format that schema 1.0 does not have."""

    def values_needing_schema_2(self) -> list[str]:
        return ["format"]


class Architecture(Document, frozen=True):
    """The network of segmentation-models-pytorch that a file of weights belongs to."""

    # Every such network is built with no last activation, so its entry has neither key.
    format: ClassVar[str] = TORCH
    output: ClassVar[Output] = "logits"
    files: ClassVar[Mapping[str, str]] = {}  # it is always one file

    architecture: str = Field(pattern=r"^[A-Za-z0-9]+$")
    encoder: str = Field(pattern=r"^[A-Za-z0-9_.-]+$")  # with ':' or '/', timm would ask a model hub
    options: dict[str, JsonValue] = {}
    mean: Mean = IMAGENET_MEAN
    std: Deviation = IMAGENET_STD
    output_channel: int | None = needs_schema_2(None, ge=0)
    activation: Activation = needs_schema_2("softmax")
    weights_prefix: str | None = needs_schema_2(None)  # which of a checkpoint's networks is meant

    @property
    def summary(self) -> str:
        return f"{self.architecture}, {self.encoder}"


class Declared(Document, frozen=True):
    """A folder of predictions that were made elsewhere."""

    format: Literal["predictions"]
    values: PredictionValues
    nodata: NoData = Field(default=None, exclude_if=lambda value: value is None)

    @field_validator("nodata")
    @classmethod
    def _refuse_zero(cls, value: NoData, info: ValidationInfo) -> NoData:
        if value == 0 and info.data.get("values") != "classes":
            raise ValueError("0 is background, and cannot mark no data. Save such pixels with another value")
        return value


class CocoImage(Document, frozen=True):
    """An image that a model saw elsewhere. It is one crop, or was cut into several."""

    id: str | None  # None for a crop on which a list of results has nothing
    size: tuple[PositiveInt, PositiveInt]  # width, height
    crops: dict[str, tuple[int, int]]  # the column and the row of each one's first pixel


MaskValue = Annotated[int, Field(ge=0, lt=255)]


class DeclaredCoco(Document, frozen=True):
    """A file of COCO predictions that were made elsewhere, and what its ids stand for."""

    format: Literal["coco"]
    categories: dict[str, MaskValue | None]  # by id: its pixels' value in a mask, or None to leave it out
    uncovered: MaskValue = 0  # the value of all other pixels
    images: list[CocoImage]

    def values_needing_schema_2(self) -> list[str]:
        return ["format"]


Runnable = Description | Architecture
Entry = Description | Architecture | Declared | DeclaredCoco


def gives_scores(entry: Entry | None) -> bool:
    """Whether the model has a probability for each pixel, and not only a decision."""
    if isinstance(entry, Declared):
        return entry.values.startswith("probabilities")
    return entry is None or isinstance(entry, Runnable)
