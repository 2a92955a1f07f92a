"""Reads a dataset snapshot, version 1.0, or 2.0 if it keeps bands. No raster is opened.

A snapshot is a folder of crops. Its declaration names the sources, its manifest has one record for each crop,
and an optional file gives each crop's centre in degrees. docs/formats.md lists the fields.
"""

import codecs
import hashlib
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, Protocol, Self

from pydantic import AfterValidator, BaseModel, Field, StringConstraints, model_validator

from jobs.formats.bands import KeptBands
from jobs.formats.documents import Document, parse_json_lines, parse_toml
from jobs.formats.regions import Runs
from jobs.formats.schema_2 import needs_schema_2
from services.digests import digest_bytes
from services.errors import InputError, Problems
from services.names import is_relative_path

DECLARATION = "dataset.toml"
MANIFEST = "manifest.jsonl"
CENTRES = "provenance/samples.jsonl"
IMPORT_RECORD = "provenance/import.json"

MAX_DECLARATION_BYTES = 16 << 20
MAX_MANIFEST_BYTES = 2 << 30  # about four million records


def _sha256(text: str) -> str:
    digest = text.strip().lower()
    is_hexadecimal = not digest.strip("0123456789abcdef")
    if len(digest) != 64 or not is_hexadecimal:
        raise ValueError(f"{text[:80]!r} is not a SHA-256, which has 64 hexadecimal digits")
    return digest


def _inside(path: str) -> str:
    plain = path.removeprefix("./")
    if not is_relative_path(plain):
        raise ValueError(f"the path {path!r} must be relative, stay inside the snapshot, and use '/'")
    return plain


Sha256 = Annotated[str, AfterValidator(_sha256)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=500)]
RelativePath = Annotated[str, AfterValidator(_inside)]
Longitude = Annotated[float, Field(ge=-180, le=180)]
Latitude = Annotated[float, Field(ge=-90, le=90)]


class Source(BaseModel, frozen=True, extra="allow"):
    name: str
    url: str
    version: str
    image_license: str
    annotation_license: str
    attribution: str


class Declaration(Document, frozen=True):
    schema_version: Literal["1.0", "2.0"]
    dataset_id: Name
    dataset_version: Name
    derived_from: list[Sha256] = []
    sources: dict[str, Source]
    bands: KeptBands | None = needs_schema_2(None)  # without it, the crops are 8-bit RGB

    @model_validator(mode="after")
    def _check_schema_version(self) -> Self:
        if self.bands and self.schema_version == "1.0":
            raise ValueError('schema_version is "1.0", which has no bands. Make it "2.0"')
        return self


class Georeference(BaseModel, frozen=True, allow_inf_nan=False):
    """Where an image lies on a map."""

    crs: str
    transform: tuple[float, float, float, float, float, float]  # an affine one, on pixel corners

    def locate(self, column: float, row: float) -> tuple[float, float]:
        """The map coordinates of a point in the image."""
        a, b, c, d, e, f = self.transform
        x = a * column + b * row + c
        y = d * column + e * row + f
        return x, y

    def corners(self, size: tuple[int, int]) -> list[tuple[float, float]]:
        """The map coordinates of an image's corners, in order around it."""
        width, height = size
        return [
            self.locate(0, 0),
            self.locate(width, 0),
            self.locate(width, height),
            self.locate(0, height),
        ]

    def moved(self, column: float, row: float) -> "Georeference":
        """The georeference of the window that begins at this point of the image."""
        a, b, _, d, e, _ = self.transform
        x, y = self.locate(column, row)
        return Georeference(crs=self.crs, transform=(a, b, x, d, e, y))


class Origin(BaseModel, frozen=True):
    """The file that an imported crop came from."""

    file: str
    sha256: Sha256
    size: tuple[int, int]  # the whole file's width and height
    at: tuple[int, int]  # the column and the row of the crop's first pixel


def _is_none(value: object) -> bool:
    return value is None


class Record(BaseModel, frozen=True, extra="allow", allow_inf_nan=False):
    """One line of the manifest."""

    id: Name
    image: RelativePath
    mask: RelativePath
    image_sha256: Sha256
    mask_sha256: Sha256
    width: int = Field(gt=0)
    height: int = Field(gt=0)
    gsd_m: float = Field(gt=0)
    source_id: str
    capture_date: str | None
    spatial_group: Name
    building_ids: list[str]
    split: Literal["unassigned", "train", "val", "test"]
    annotation_status: Literal["unreviewed", "upstream", "reviewed"]
    georeference: Georeference | None
    imported_from: Origin | None = Field(default=None, exclude_if=_is_none)
    no_data_runs: Runs | None = Field(default=None, exclude_if=_is_none)  # pixels that are never scored

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height


class Centre(BaseModel, frozen=True, allow_inf_nan=False):
    id: Name
    approximate_center: tuple[Longitude, Latitude]
    center_crs: Literal["EPSG:4326"]


class Files(Protocol):
    """Where a snapshot is read from: a run's inputs, on the user's disk or in the store."""

    def has(self, name: str) -> bool: ...
    def read(self, name: str, limit: int) -> bytes: ...
    def where(self, name: str) -> str: ...


def name_key(name: str) -> str:
    """Letter case, stray spaces and the way that macOS stores an accent do not make two names differ."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def fingerprint(declaration: bytes, manifest: bytes) -> str:
    """A snapshot's hash. It covers the rasters too, since the manifest has their hashes."""
    digest = hashlib.sha256(declaration + b"\0")
    digest.update(manifest)
    return digest.hexdigest()


@dataclass(frozen=True)
class Snapshot:
    """The snapshot whose files are named `folder/…`. Each part is read when it is first needed."""

    files: Files
    folder: str

    def name(self, path: str) -> str:
        return f"{self.folder}/{path}"

    def where(self, path: str) -> str:
        return self.files.where(self.name(path))

    def has(self, path: str) -> bool:
        return self.files.has(self.name(path))

    def read(self, path: str, limit: int = MAX_MANIFEST_BYTES) -> bytes:
        return self.files.read(self.name(path), limit)

    @cached_property
    def fingerprint(self) -> str:
        declaration = self.read(DECLARATION, MAX_DECLARATION_BYTES)
        return fingerprint(declaration, self.read(MANIFEST))

    @cached_property
    def coordinate_hash(self) -> str | None:
        if not self.has(CENTRES):
            return None
        return digest_bytes(self.read(CENTRES))

    @cached_property
    def declaration(self) -> Declaration:
        data = self.read(DECLARATION, MAX_DECLARATION_BYTES)
        return parse_toml(data, Declaration, self.where(DECLARATION))

    def stream(self) -> Iterator[Record]:
        """The records one by one, for a snapshot too large to hold. Faults are raised together at the end."""
        where = self.where(MANIFEST)
        sources = self.declaration.sources
        problems = Problems()
        seen = set()
        with problems.collect():
            data = self.read(MANIFEST)
            start = data[:64].removeprefix(codecs.BOM_UTF8).lstrip()
            if start.startswith(b"["):
                raise InputError(f"{where}: is a JSON array. Save it as JSON Lines, with one record a line.")
            for line, record in parse_json_lines(data, Record, where):
                if record.id in seen:
                    problems.add(InputError(f"{where}, line {line}: the id {record.id!r} is used twice."))
                if record.source_id not in sources:
                    unknown = f"{DECLARATION} declares no source {record.source_id!r}"
                    problems.add(InputError(f"{where}, line {line}, source_id: {unknown}."))
                seen.add(record.id)
                yield record
        problems.raise_any()
        if not seen:
            raise InputError(f"{where}: holds no record.")

    @cached_property
    def records(self) -> dict[str, Record]:
        return {record.id: record for record in self.stream()}

    @cached_property
    def recorded_centres(self) -> dict[str, tuple[float, float]]:
        """Longitude and latitude by id. Empty if the snapshot records none."""
        if not self.has(CENTRES):
            return {}
        where = self.where(CENTRES)
        centres = {}
        for line, centre in parse_json_lines(self.read(CENTRES), Centre, where):
            if centre.id in centres:
                raise InputError(f"{where}, line {line}: the id {centre.id!r} is used twice.")
            centres[centre.id] = centre.approximate_center
        return centres
