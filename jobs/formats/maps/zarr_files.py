"""The files of a Zarr store, and which of its arrays is the map. Only its JSON is read here.

A store is a folder, a zip of one, or a folder's files as blobs. Formats 2 and 3 are told by their file names.
"""

import json
import zipfile
import zlib
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

from pydantic import BaseModel, Field

from jobs.formats.documents import validate
from services.bundles.folder import list_folder
from services.errors import InputError

NODE_FILE = "zarr.json"  # format 3 has one file for an array or a group, and format 2 the other three
ARRAY_FILE = ".zarray"
GROUP_FILE = ".zgroup"
ATTRIBUTES_FILE = ".zattrs"
METADATA_FILES = (NODE_FILE, ARRAY_FILE, GROUP_FILE, ATTRIBUTES_FILE)
MAX_METADATA_BYTES = 16 << 20


@dataclass(frozen=True)
class ZarrFiles:
    names: Collection[str]  # relative to the store, with `/` between their parts
    open: Callable[[str], IO[bytes]]

    @classmethod
    def of_folder(cls, folder: Path, where: str) -> Self:
        if not any((folder / name).exists() for name in METADATA_FILES):  # before a whole disk is listed
            raise _no_store(where)
        try:
            names = list_folder(folder).keys()
        except OSError as error:
            raise InputError(f"{where}: cannot be read: {error.strerror}.") from error
        return cls(names, lambda name: (folder / name).open("rb"))

    @classmethod
    def of_zip(cls, archive: zipfile.ZipFile) -> Self | None:
        """None if it holds no store. The store may lie in a folder, as where a file manager zipped it."""
        members = [name for name in archive.namelist() if not name.endswith("/")]
        nodes = [name for name in members if name.rpartition("/")[2] in METADATA_FILES]
        if not nodes:
            return None
        outermost = min(nodes, key=lambda name: name.count("/"))
        root = outermost[: outermost.rfind("/") + 1]
        if not all(name.startswith(root) for name in nodes):  # several stores, side by side
            root = ""
        names = {name.removeprefix(root) for name in members if name.startswith(root)}
        return cls(names, lambda name: archive.open(root + name))

    def document(self, name: str, where: str) -> dict[str, Any]:
        """The JSON object in a metadata file, or an empty one if there is no such file."""
        if name not in self.names:
            return {}
        try:
            with self.open(name) as stream:
                content = stream.read(MAX_METADATA_BYTES + 1)
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{where}, {name}: cannot be read ({error}). Copy it again.") from error
        if len(content) > MAX_METADATA_BYTES:
            raise InputError(f"{where}, {name}: is over the limit of {MAX_METADATA_BYTES >> 20} MiB.")
        try:
            document = json.loads(content)  # which takes the NaN that writers leave in attributes
        except (ValueError, RecursionError):
            document = None
        if not isinstance(document, dict):
            raise InputError(f"{where}, {name}: is not a JSON object. Save the array again.")
        return document


class Transformation(BaseModel, frozen=True):
    scale: list[float] = []
    translation: list[float] = []


class Level(BaseModel, frozen=True):
    path: str
    transformations: list[Transformation] = Field([], alias="coordinateTransformations")


class Axis(BaseModel, frozen=True):
    unit: str | None = None


class Pyramid(BaseModel, frozen=True):
    """An entry of OME-Zarr's `multiscales`. Its first level has the full resolution."""

    datasets: list[Level] = Field(min_length=1)
    axes: list[Axis | str] = []
    transformations: list[Transformation] = Field([], alias="coordinateTransformations")


@dataclass(frozen=True)
class ZarrArray:
    path: str  # within the store; empty if the store is the array
    metadata: dict[str, Any]
    zarr_format: int
    pyramid: Pyramid | None  # of an OME-Zarr image

    @property
    def prefix(self) -> str:
        return f"{self.path}/" if self.path else ""

    def needs(self, name: str) -> bool:
        """Whether this file of the store has a bearing on the map. A pyramid's other levels have none."""
        return name in METADATA_FILES or name.startswith(self.prefix)


def find_array(files: ZarrFiles, where: str) -> ZarrArray:
    """The store itself, or an OME-Zarr image's level of full resolution."""
    if array := _array_at(files, "", None, where):
        return array
    if not any(name in files.names for name in METADATA_FILES):
        raise _no_store(where)
    pyramid = _pyramid(files, where)
    path = pyramid.datasets[0].path.strip("/")
    if array := _array_at(files, path, pyramid, where):
        return array
    raise InputError(f"{where}: lacks its level of full resolution, {path!r}. Copy the whole store again.")


def _no_store(where: str) -> InputError:
    return InputError(
        f"{where}: not a regular file, nor a Zarr store, which has a {NODE_FILE} or a {ARRAY_FILE} at its "
        "top. Give the map's own file or store."
    )


def _array_at(files: ZarrFiles, path: str, pyramid: Pyramid | None, where: str) -> ZarrArray | None:
    prefix = f"{path}/" if path else ""
    node = files.document(prefix + NODE_FILE, where)
    of_format_2 = files.document(prefix + ARRAY_FILE, where)
    if node and of_format_2:
        raise InputError(f"{where}: has both {NODE_FILE} and {ARRAY_FILE}. Save it into an empty folder.")
    if of_format_2:
        return ZarrArray(path, of_format_2, 2, pyramid)
    if node.get("node_type") == "array":
        return ZarrArray(path, node, 3, pyramid)
    return None


def _pyramid(files: ZarrFiles, where: str) -> Pyramid:
    attributes = files.document(NODE_FILE, where).get("attributes") or files.document(ATTRIBUTES_FILE, where)
    if isinstance(attributes, dict):
        attributes = attributes.get("ome", attributes)  # where version 0.5 keeps them
    pyramids = attributes.get("multiscales") if isinstance(attributes, dict) else None
    if isinstance(pyramids, list) and len(pyramids) == 1:
        return validate(pyramids[0], Pyramid, f"{where}, multiscales")

    members = set()
    for name in files.names:
        folder, _, file = name.rpartition("/")
        if folder and file in (NODE_FILE, ARRAY_FILE):
            shape = files.document(name, where).get("shape")
            if isinstance(shape, list) and len(shape) >= 2:  # not a group, nor the coordinates along an axis
                members.add(folder)
    example = f", such as {where}/{min(members)}" if members else ""
    raise InputError(
        f"{where}: is a Zarr group, and not one array or one OME-Zarr image. Give the map's folder{example}."
    )
