"""Opening one of a run's maps, with what the user has said about how to read it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel

from jobs.formats.maps import UPRIGHT, Map, Rows, Transparency, equal_to, open_map
from jobs.formats.maps.zarr_files import ZarrFiles
from jobs.ink_validation.inputs.positions import PositionedMap
from jobs.ink_validation.inputs.stores import listed_files
from jobs.ink_validation.spec import (
    ALPHA,
    AS_TAGGED,
    NO_NODATA,
    Reading,
    Shape,
    describe_shape,
    is_drawn,
    typed_name,
)
from services.blobs import Blobs
from services.digests import Digest
from services.errors import MismatchError


class Source(BaseModel, frozen=True):
    """An input as a shard gets it. The shard checks `shape` and `is_surveyed` against the file."""

    name: str
    sha256: Digest
    shape: Shape
    reading: Reading = AS_TAGGED
    is_surveyed: bool = False
    is_folder: bool = False  # `sha256` is its listing's

    def as_stored(self) -> "Source":
        """The same map, without its declared scale and offset."""
        if self.reading.position is None:
            return self
        reading = self.reading.model_copy(update={"position": None})
        return self.model_copy(update={"reading": reading, "shape": self.reading.position.stored})


@contextmanager
def open_source(source: Source, blobs: Blobs) -> Iterator[Map]:
    path = listed_files(source.sha256, blobs) if source.is_folder else blobs.path(source.sha256)
    with open_input(path, source.name, source.name, source.reading) as opened:
        if opened.shape != source.shape:
            raise MismatchError(
                f"{source.name}: has {describe_shape(opened.shape)}, and the run records "
                f"{describe_shape(source.shape)}. Submit again."
            )
        if needs_survey(opened) and not source.is_surveyed:
            raise MismatchError(
                f"{source.name}: has nodata or an orientation tag, and the run records neither. Submit again."
            )
        yield opened


def needs_survey(opened: Map) -> bool:
    return opened.has_nodata or opened.orientation != UPRIGHT


@contextmanager
def open_input(path: Path | ZarrFiles, name: str, where: str, reading: Reading) -> Iterator[Map]:
    """`name` is the input's, and `where` is what messages call its file."""
    transparency: Transparency = "key-is-nodata"
    if reading.is_paint:
        transparency = "paint"
    elif reading.nodata == ALPHA:
        transparency = "nodata"

    with open_map(
        path,
        where,
        categorical=is_drawn(name),
        transparency=transparency,
        transparency_advice=transparency_advice(name),
        ignore_nodata_tag=reading.tag_is_data,
        orientation="stored" if reading.as_stored else "shown",
    ) as opened:
        read = opened
        if reading.nodata is not None and reading.nodata != ALPHA:
            read = _WithStatedNodata(read, reading.nodata)
        if reading.position:
            read = PositionedMap(read, reading.position)
        yield read


def transparency_advice(name: str) -> str:
    typed = typed_name(name)
    as_nodata = f"If the transparent pixels are not to be scored, pass --nodata {typed}=alpha."
    if not is_drawn(name):
        return f"{as_nodata} Otherwise save the scores as a grey image, without transparency."
    return (
        f"If whatever is opaque is marked, as on a paint layer, pass --paint-in-alpha {typed}. {as_nodata} "
        "If only its white is marked, flatten it onto black."
    )


class _WithStatedNodata(Map):
    """A map in which one more value is nodata than its file says, or in which none is."""

    def __init__(self, tagged: Map, stated: str) -> None:
        super().__init__(tagged.where, tagged.height, tagged.width, tagged.dtype)
        self._tagged = tagged
        self._value = None if stated == NO_NODATA else float(stated)
        self.has_nodata = self._value is not None
        self.orientation = tagged.orientation
        self.marks_either = tagged.marks_either
        self.lossy = tagged.lossy
        self.scaling = tagged.scaling
        self.conversions = tagged.conversions  # the same list, since decoding adds to it

    def _decode(self, top: int, bottom: int) -> Rows:
        rows = self._tagged.rows(top, bottom)
        if self._value is None:
            return Rows(rows.values)
        missing = equal_to(rows.values, self._value)
        if rows.missing is not None:
            missing |= rows.missing
        return Rows(rows.values, missing)
