"""Predictions made elsewhere: a folder with one raster a crop, pinned by one hash and read like any input."""

from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

import numpy as np
from pydantic import BaseModel

from jobs.formats.crops import Pixels, Size, encode_png
from jobs.formats.maps import Values, open_map
from jobs.formats.snapshot import name_key
from jobs.inference.spec import PredictionValues
from jobs.runtime import Inputs, Stage
from services.blobs import Blobs
from services.digests import Digest, digest_json
from services.errors import InputError, Problems
from services.names import file_name

SUFFIXES = (".png", ".tif", ".tiff", ".npy")
_TARGET_VALUE = {"mask-1": 1, "mask-255": 255}


def prediction_files(inputs: Inputs, folder: str, crops: Iterable[str]) -> dict[str, str]:
    """Each crop's input name. A file is named after the crop's id, or after its image in the snapshot."""
    by_stem: dict[str, list[str]] = {}
    for name in inputs.names(folder):
        if (path := PurePosixPath(name)).suffix.lower() in SUFFIXES:
            by_stem.setdefault(name_key(path.stem), []).append(name)
    problems, found = Problems(), {}
    for crop in crops:
        names = by_stem.get(name_key(file_name(crop))) or by_stem.get(name_key(crop), [])
        if len(names) == 1:
            found[crop] = names[0]
        else:
            wanted = f"and needs one, such as {file_name(crop)}.png"
            problems.add(InputError(f"{inputs.where(folder)}: has {len(names)} files for {crop}, {wanted}."))
    problems.raise_any()
    return found


def folder_digest(inputs: Inputs, files: Mapping[str, str]) -> str:
    return digest_json({crop: inputs.digest(name) for crop, name in files.items()})


def read_values(path: Path, where: str, size: Size) -> Values:
    with open_map(path, where, categorical=True) as raster:
        if (raster.width, raster.height) != size:
            raise InputError(f"{where}: is {raster.width}×{raster.height} pixels, not {size[0]}×{size[1]}.")
        return np.array(raster.read(0, raster.height))


def evident_values(rasters: Iterable[Values]) -> PredictionValues | None:
    """What the numbers must mean, if they can mean only one thing."""
    seen: set[float] = set()
    are_floats = True
    for values in rasters:
        seen |= set(np.unique(values)[:3].tolist())
        are_floats &= values.dtype.kind == "f"
    if seen <= {0, 1}:
        return "mask-1"
    if seen <= {0, 255}:
        return "mask-255"
    return "probabilities" if are_floats else None


def to_mask(values: Values, meaning: PredictionValues, threshold: float, where: str) -> Pixels:
    if meaning == "probabilities":
        chances = values / {"uint8": 255, "uint16": 65535}.get(values.dtype.name, 1)
        wrong, wanted, mask = ~((chances >= 0) & (chances <= 1)), "a probability", chances >= threshold
    else:
        mask = values == _TARGET_VALUE[meaning]
        wrong, wanted = ~mask & (values != 0), f"0 or {_TARGET_VALUE[meaning]}"
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        raise InputError(f"{where}: the pixel at [{column}, {row}] is {values[row, column]}, not {wanted}.")
    return mask.astype(np.uint8)


class DeclaredCrop(BaseModel, frozen=True):
    name: str  # for messages
    raster: Digest
    size: Size
    values: PredictionValues
    threshold: float


class DeclaredMask(BaseModel, frozen=True):
    mask: Digest


def read_declared(shard: DeclaredCrop, blobs: Blobs) -> DeclaredMask:
    values = read_values(blobs.path(shard.raster), shard.name, shard.size)
    return DeclaredMask(
        mask=blobs.put(encode_png(to_mask(values, shard.values, shard.threshold, shard.name)))
    )


READ_DECLARED = Stage(
    "declared",
    1,
    DeclaredCrop,
    DeclaredMask,
    read_declared,
    label=lambda shard: shard.name,
    checks_input=True,
)
