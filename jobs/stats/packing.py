"""Designs, measures and estimands as bytes, for the store. The same contents give the same bytes.

The bytes are one line of JSON, and then each array in NumPy's format. The JSON lists nodes, each a kind and
a content. A node names its parts by their places in that list, so parts come first, and the whole is last:

    ("a", 2)  becomes  [["plain", "a"], ["plain", 2], ["tuple", [0, 1]]]

Pickle would be shorter, but loading one runs whatever code the store's writer put into it.
"""

import dataclasses
import io
import json
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from jobs.notes.note import WORDINGS, Wording
from jobs.stats.calibration import Calibration
from jobs.stats.cells import Cells, Replicates
from jobs.stats.design import Design
from jobs.stats.entries import Entries
from jobs.stats.estimands import Estimand
from jobs.stats.shares import Share
from jobs.stats.statistics import Kappa, Linear, Measure, Ratio
from jobs.stats.support import Support

FORMAT_VERSION = 1
# Their names, and those of their fields, are part of the format.
CLASSES: tuple[type, ...] = (
    Design,
    Entries,
    Estimand,
    Support,
    Ratio,
    Kappa,
    Linear,
    Share,
    *get_args(Measure),
)
CLASSES += (Calibration, Cells, Replicates)
CLASS_BY_NAME = {each.__name__: each for each in CLASSES}

Node = tuple[str, Any]


def pack(value: object) -> bytes:
    packer = _Packer()
    packer.add(value)
    header = json.dumps({"version": FORMAT_VERSION, "nodes": packer.nodes})
    stream = io.BytesIO()
    stream.write(header.encode() + b"\n")
    for array in packer.arrays:
        np.save(stream, array, allow_pickle=False)
    return stream.getvalue()


def unpack(data: bytes) -> Any:
    stream = io.BytesIO(data)
    header = json.loads(stream.readline())
    version = header["version"]
    if version != FORMAT_VERSION:
        raise ValueError(f"Packed estimands have version {version}, not {FORMAT_VERSION}.")
    built: list[Any] = []
    for kind, content in header["nodes"]:
        item = _build(kind, content, built, stream)
        built.append(item)
    return built[-1]


class _Packer:
    """Turns a value and all its parts into nodes and arrays."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.arrays: list[NDArray[Any]] = []
        self._places: dict[int, int] = {}  # by the object's id

    def add(self, item: Any) -> int:
        """Add the item, and give the place of its node."""
        identity = id(item)
        if identity in self._places:
            return self._places[identity]
        node = self._node_of(item)
        place = len(self.nodes)
        self.nodes.append(node)
        # What is shared, such as the sides of a difference, is stored once and comes back shared.
        # Whether Python shares equal numbers or tuples is chance, which must not reach the bytes.
        if isinstance(item, np.ndarray) or type(item) in CLASSES:
            self._places[identity] = place
        return place

    def _node_of(self, item: Any) -> Node:
        if isinstance(item, np.ndarray):
            self.arrays.append(np.ascontiguousarray(item))
            return "array", None
        if isinstance(item, tuple):
            places = [self.add(part) for part in item]
            return "tuple", places
        if isinstance(item, dict):
            return "dict", self._add_named(item)
        if type(item) in CLASSES:
            fields = _packed_fields(item)
            return type(item).__name__, self._add_named(fields)
        if isinstance(item, Wording):
            return "wording", item.code
        return "plain", item

    def _add_named(self, parts: dict[str, Any]) -> dict[str, int]:
        places = {}
        for name, part in parts.items():
            places[name] = self.add(part)
        return places


def _packed_fields(item: Any) -> dict[str, Any]:
    values = {}
    for field in dataclasses.fields(item):
        value = getattr(item, field.name)
        is_packed = field.metadata.get("packed", True)
        if is_packed == "unless default":  # so that a new field leaves the bytes of stored shards as they are
            is_packed = value != field.default
        if is_packed:
            values[field.name] = value
    return values


def _build(kind: str, content: Any, built: list[Any], arrays: io.BytesIO) -> Any:
    """The item of one node. `built` has the items of the nodes before it."""
    if kind == "plain":
        return content
    if kind == "wording":
        return WORDINGS[content]
    if kind == "array":
        return np.load(arrays, allow_pickle=False)
    if kind == "tuple":
        return tuple(built[place] for place in content)
    parts = {}
    for name, place in content.items():
        parts[name] = built[place]
    if kind == "dict":
        return parts
    return CLASS_BY_NAME[kind](**parts)
