"""Reads a GIS file that is among a run's inputs: a region's outline, or labelled points.

A stored input has no suffix, and a Shapefile is several files. So each part is an input of its own, named by
its suffix, and the parts are laid side by side again to be read.
"""

import shutil
from collections.abc import Mapping
from pathlib import Path

from jobs.formats.annotations.features import Layer
from jobs.formats.annotations.geojson import is_geojson, read_geojson
from jobs.formats.annotations.gis import FORMATS, parts_of, read_gis
from jobs.formats.annotations.options import Reading
from jobs.formats.documents import load_json, read_document
from jobs.runtime import Inputs
from jobs.runtime.inputs import LocalInputs
from services.errors import InputError
from services.scratch import scratch_folder

GEOJSON = ".geojson"
_STEM = "layer"
_HEAD_BYTES = 4096


def is_gis_file(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix != ".json" or not path.is_file():
        return suffix in (*FORMATS, GEOJSON)
    with path.open("rb") as stream:
        return b'"Feature' in stream.read(_HEAD_BYTES)


def offer_gis_file(inputs: LocalInputs, folder: str, path: Path) -> None:
    parts = parts_of(path) if path.suffix.lower() in FORMATS else {GEOJSON: path}
    for suffix, part in parts.items():
        inputs.add_file(f"{folder}/{_STEM}{suffix}", part)


def parts_among(inputs: Inputs, folder: str) -> dict[str, str]:
    """The input's name for each suffix."""
    prefix = f"{folder}/{_STEM}"
    return {name.removeprefix(prefix): name for name in inputs.names(folder)}


def read_input_layer(inputs: Inputs, folder: str, crs: str | None = None) -> Layer:
    names = parts_among(inputs, folder)
    paths = {suffix: inputs.path(name) for suffix, name in names.items()}
    return read_layer(paths, inputs.where(names[_main_suffix(names)]), crs)


def _main_suffix(parts: Mapping[str, object]) -> str:
    for suffix in (*FORMATS, GEOJSON):
        if suffix in parts:
            return suffix
    raise InputError("run.json: a GIS file is missing from the run's inputs.")


def read_layer(parts: Mapping[str, Path], where: str, crs: str | None = None) -> Layer:
    """`parts` are by their suffix, and `crs` overrides the file's own."""
    suffix = _main_suffix(parts)
    if suffix == GEOJSON:
        document = load_json(read_document(parts[suffix]), where)
        if isinstance(document, dict) and document.get("type") in ("Polygon", "MultiPolygon"):
            # An outline is often saved with no feature around it.
            document = {"type": "Feature", "geometry": document, "crs": document.get("crs")}
        if not is_geojson(document):
            raise InputError(f"{where}: holds no GeoJSON features or polygons. Export it again.")
        return read_geojson(document, where, _STEM, crs)

    with scratch_folder("gis") as folder:
        for part, path in parts.items():
            shutil.copyfile(path, folder / f"{_STEM}{part}")
        copy = folder / f"{_STEM}{suffix}"
        try:
            (layer,) = read_gis(copy, _STEM, Reading(crs=crs))
        except InputError as error:
            message = str(error).replace(str(copy), where)
            # That advice names flags of `import review`, which these jobs do not have.
            message = message.replace("Name each one that holds labels with --layer", "Export one by itself")
            raise InputError(message.replace("with --crs", "in a GIS, and export it again")) from None
    if layer.skipped["other layers"]:
        raise InputError(f"{where}: has several layers. Export the one that is meant by itself.")
    return layer
