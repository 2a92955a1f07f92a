"""Telling an export's format from what it holds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jobs.formats.annotations.coco import read_coco
from jobs.formats.annotations.geojson import read_geojson
from jobs.formats.annotations.label_studio import read_label_studio
from jobs.formats.annotations.labelme import add_labelme
from jobs.formats.annotations.masks import MASK_SUFFIXES, read_masks
from jobs.formats.annotations.shapes import Export
from jobs.formats.documents import MAX_DOCUMENT_BYTES, load_json
from jobs.formats.imagery.rasters import files_below
from services.digests import digest_file
from services.errors import InputError, Problems

_JSON_SUFFIXES = (".json", ".geojson")
_FORMATS = "GeoJSON, COCO, LabelMe, Label Studio's full JSON, or a folder of PNG or TIFF masks"


@dataclass(frozen=True)
class Reading:
    label_field: str | None = None
    crs: str | None = None
    annotator: str | None = None


def _load(path: Path) -> Any:
    with path.open("rb") as stream:
        return load_json(stream.read(MAX_DOCUMENT_BYTES + 1), str(path))


def _is_labelme(document: object) -> bool:
    return isinstance(document, dict) and "shapes" in document


def _read_labelme(paths: list[Path], root: Path) -> Export:
    export, problems = Export("labelme"), Problems()
    for path in paths:
        with problems.collect():
            if not _is_labelme(document := _load(path)):
                raise InputError(f"{path}: is not LabelMe's. Name the one file to read, or move this away.")
            name = root.absolute().name / path.relative_to(root).with_suffix("")
            add_labelme(export, document, str(path), name.as_posix())
    problems.raise_any()
    return export


def _read_document(path: Path, root: Path, how: Reading) -> Export:
    document, where = _load(path), str(path)
    if _is_labelme(document):
        return _read_labelme([path], root)
    if isinstance(document, dict) and document.get("type") in ("FeatureCollection", "Feature"):
        return read_geojson(document, where, how.label_field, how.crs)
    if isinstance(document, dict) and "images" in document:
        return read_coco(document, where)
    tasks = document if isinstance(document, list) else [document]
    if any(isinstance(task, dict) and "annotations" in task for task in tasks):
        return read_label_studio(tasks, where, how.annotator)
    raise InputError(f"{path}: is no export that can be read. Give {_FORMATS}.")


def read_export(source: Path, how: Reading) -> tuple[Export, dict[str, str]]:
    """The export, and the SHA-256 of each of its files."""
    if source.is_dir():
        root, paths = source, files_below(source, _JSON_SUFFIXES) or files_below(source, MASK_SUFFIXES)
    elif source.is_file():
        root, paths = source.parent, [source]
    else:
        raise InputError(f"{source}: no such file or folder.")
    if not paths or paths[0].suffix.lower() in (".zip", ".shp", ".gpkg", ".xml"):
        raise InputError(f"{source}: holds no export that can be read. Give {_FORMATS}, unpacked.")
    if paths[0].suffix.lower() in MASK_SUFFIXES:
        export = read_masks(paths, root)
    else:
        export = _read_labelme(paths, root) if len(paths) > 1 else _read_document(paths[0], root, how)
    return export, {path.relative_to(root).as_posix(): digest_file(path) for path in paths}
