"""Finds each crop's file in a folder of predictions, and gives the folder its one hash."""

from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from jobs.formats.snapshot import name_key
from jobs.runtime import Inputs
from services.digests import digest_json
from services.errors import InputError, Problems
from services.names import file_name

SUFFIXES = (".png", ".tif", ".tiff", ".npy")


def raster_names(inputs: Inputs, folder: str) -> list[str]:
    return [name for name in inputs.names(folder) if name.lower().endswith(SUFFIXES)]


def prediction_files(inputs: Inputs, folder: str, crops: Iterable[str]) -> dict[str, str]:
    """Each crop's input name. A file is named after the crop's id, or after its image in the snapshot."""
    by_stem: dict[str, list[str]] = {}
    for name in raster_names(inputs, folder):
        stem = name_key(PurePosixPath(name).stem)
        by_stem.setdefault(stem, []).append(name)

    problems = Problems()
    files = {}
    for crop in crops:
        image_stem = file_name(crop)
        names = by_stem.get(name_key(image_stem)) or by_stem.get(name_key(crop), [])
        if len(names) == 1:
            files[crop] = names[0]
        else:
            fault = f"has {len(names)} files for {crop}, and needs one, such as {image_stem}.png"
            problems.add(InputError(f"{inputs.where(folder)}: {fault}."))
    problems.raise_any()
    return files


def folder_digest(inputs: Inputs, files: Mapping[str, str]) -> str:
    return digest_json({crop: inputs.digest(name) for crop, name in files.items()})
