"""Reads an export of any format. Those in JSON are told apart by what they hold."""

from pathlib import Path
from typing import Any

from jobs.formats.annotations import gis, roboflow, yolo
from jobs.formats.annotations.coco import read_coco
from jobs.formats.annotations.features import LABEL_PROPERTIES, export_of
from jobs.formats.annotations.finding import FORMATS, Files, Found
from jobs.formats.annotations.geojson import is_geojson, read_geojson
from jobs.formats.annotations.label_studio import read_label_studio
from jobs.formats.annotations.labelme import add_labelme
from jobs.formats.annotations.masks import read_masks
from jobs.formats.annotations.names import is_from_roboflow
from jobs.formats.annotations.options import Reading
from jobs.formats.annotations.shapes import Export
from jobs.formats.annotations.unplaced import check_in_pixels
from jobs.formats.documents import load_json, read_document
from services.digests import digest_file
from services.errors import InputError, Problems


def _load(path: Path) -> Any:
    if not path.is_file():
        raise InputError(f"{path}: not a regular file.")
    data = read_document(path)
    return load_json(data, str(path))


def _has_key(document: object, key: str) -> bool:
    return isinstance(document, dict) and key in document


def _is_labelme(document: object) -> bool:
    return _has_key(document, "shapes")


def _read_labelme(files: Files) -> Export:
    export = Export("labelme")
    problems = Problems()
    for path, name in files.items():
        with problems.collect():
            document = _load(path)
            if not _is_labelme(document):
                raise InputError(f"{path}: is not LabelMe's. Name the one file to read, or move this away.")
            add_labelme(export, document, str(path), name)
    problems.raise_any()
    return export


def _read_maps(files: Files, how: Reading, where: str) -> Export:
    layers = []
    formats = set()
    problems = Problems()
    for path, name in files.items():
        with problems.collect():
            if format := gis.FORMATS.get(path.suffix.lower()):
                formats.add(format.lower())
                layers += gis.read_gis(path, name, how)
                continue
            document = _load(path)
            if not is_geojson(document):
                raise InputError(f"{path}: is not GeoJSON. Name the one file to read, or move this away.")
            formats.add("geojson")
            layers.append(read_geojson(document, str(path), name, how.crs))
    problems.raise_any()
    return export_of(layers, ", ".join(sorted(formats)), how, where)


def _read_json(files: Files, how: Reading, where: str) -> Export:
    first = next(iter(files))
    if first.suffix.lower() in (".kml", ".kmz"):
        raise InputError(f"{first}: KML is not read. Open it in a GIS, and save it as GeoPackage or GeoJSON.")
    document = _load(first)
    if is_geojson(document) and len(files) == 1:
        layer = read_geojson(document, str(first), files[first], how.crs)
        return export_of([layer], "geojson", how, str(first))
    if is_geojson(document):
        return _read_maps(files, how, where)
    if _is_labelme(document) or len(files) > 1:
        return _read_labelme(files)
    if _has_key(document, "images"):
        return read_coco(document, str(first), how)
    tasks = document if isinstance(document, list) else [document]
    if any(_has_key(task, "annotations") for task in tasks):
        return read_label_studio(tasks, str(first), how)
    raise InputError(f"{first}: is no export that can be read. Give {FORMATS}.")


def _check_flags_apply(export: Export, how: Reading, source: Path) -> None:
    """A flag that was passed over would leave its user believing that it had been heeded."""
    is_usual_field = (how.label_field or "").casefold() in LABEL_PROPERTIES  # which every format reads
    flags = (
        ("--annotator", how.annotator, export.format in ("label-studio", "masks")),
        ("--label-field", how.label_field, export.is_map or is_usual_field),
        ("--mask-threshold", how.mask_threshold, export.is_masks),
        ("--alpha", how.alpha, export.is_masks),
        ("--layer", how.layers, "geopackage" in export.format),
        ("--boxes", how.boxes, export.format in ("coco", "yolo")),
        ("--nested", how.nested, export.format == "coco" or export.is_map),
        ("--image-field", how.image_fields, export.format == "label-studio"),
    )
    for flag, value, applies in flags:
        if value and not applies:
            raise InputError(f"{flag}: does not apply to {source}, which is {export.format}. Leave it out.")


def read_export(source: Path, found: Found, how: Reading) -> tuple[Export, dict[str, str]]:
    """The export, and the SHA-256 of each file that it was read from."""
    if found.other_maps and is_geojson(_load(found.paths[0])):
        found = found.with_other_maps()
    where = str(source)
    parts = list(found.files)
    name_files: list[Path] = []
    if found.family == "masks":
        export = read_masks(found.files, how, where)
    elif found.family == "gis":
        export = _read_maps(found.files, how, where)
        for path in found.files:
            parts += gis.parts_of(path).values()
    elif found.family == "yolo":
        export, name_files = yolo.read_yolo(found.files, found.description, how)
    else:
        export = _read_json(found.files, how, where)
    if export.format in ("coco", "yolo") or any(map(is_from_roboflow, found.files.values())):
        roboflow.check_same_frame(found.files)
    check_in_pixels(export, where)
    export.is_folder = source.is_dir()
    _check_flags_apply(export, how, source)
    for path in found.other_maps[:1]:
        export.notices.append(f"Files of another format were not read, such as {path}.")

    digests = {}
    for path in parts:
        name = path.relative_to(found.root).as_posix()
        digests[name] = digest_file(path)
    for path in name_files:  # these may lie above the folder
        digests[path.name] = digest_file(path)
    return export, digests
