"""Designs, measures and estimands as bytes, the same for the same contents, and with no pickle."""

import dataclasses
import io
import json
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from jobs.notes.note import WORDINGS, Wording
from jobs.stats.design import Design
from jobs.stats.entries import Entries
from jobs.stats.estimands import Estimand
from jobs.stats.shares import Share
from jobs.stats.statistics import Kappa, Linear, Measure, Ratio
from jobs.stats.support import Support

FORMAT_VERSION = 1
KINDS = {
    kind.__name__: kind
    for kind in (Design, Entries, Estimand, Support, Ratio, Kappa, Linear, Share, *get_args(Measure))
}


def pack(value: object) -> bytes:
    """One line of JSON that lists the objects, parts first, and then each array in NumPy's format."""
    nodes: list[Any] = []
    arrays: list[NDArray[Any]] = []
    places: dict[int, int] = {}

    def add(item: Any) -> int:
        if isinstance(item, np.ndarray) or type(item) in KINDS.values():
            # What is shared, such as the sides of a difference, is stored once and comes back shared.
            if id(item) not in places:
                places[id(item)] = add_new(item)
            return places[id(item)]
        return add_new(item)

    def add_new(item: Any) -> int:
        node: tuple[str, Any]
        if isinstance(item, np.ndarray):
            node = ("array", None)
            arrays.append(item)
        elif isinstance(item, tuple):
            node = ("tuple", [add(part) for part in item])
        elif isinstance(item, dict):
            node = ("dict", {name: add(part) for name, part in item.items()})
        elif type(item) in KINDS.values():
            names = [field.name for field in dataclasses.fields(item) if field.metadata.get("packed", True)]
            node = (type(item).__name__, {name: add(getattr(item, name)) for name in names})
        elif isinstance(item, Wording):
            node = ("wording", item.code)
        else:
            node = ("plain", item)
        nodes.append(node)
        return len(nodes) - 1

    add(value)
    stream = io.BytesIO()
    stream.write(json.dumps({"version": FORMAT_VERSION, "nodes": nodes}).encode() + b"\n")
    for array in arrays:
        np.save(stream, np.ascontiguousarray(array), allow_pickle=False)
    return stream.getvalue()


def unpack(data: bytes) -> Any:
    stream = io.BytesIO(data)
    header = json.loads(stream.readline())
    if header["version"] != FORMAT_VERSION:
        raise ValueError(f"Packed estimands have version {header['version']}, not {FORMAT_VERSION}.")
    built: list[Any] = []
    for kind, content in header["nodes"]:
        if kind == "plain":
            built.append(content)
        elif kind == "wording":
            built.append(WORDINGS[content])
        elif kind == "array":
            built.append(np.load(stream, allow_pickle=False))
        elif kind == "tuple":
            built.append(tuple(built[place] for place in content))
        else:
            parts = {name: built[place] for name, place in content.items()}
            built.append(parts if kind == "dict" else KINDS[kind](**parts))
    return built[-1]
