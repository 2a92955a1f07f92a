"""Finds an export's files, tells its format from what they hold, and reads them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jobs.formats.annotations import gis, yolo
from jobs.formats.annotations.coco import read_coco
from jobs.formats.annotations.features import export_of
from jobs.formats.annotations.geojson import is_geojson, read_geojson
from jobs.formats.annotations.label_studio import read_label_studio
from jobs.formats.annotations.labelme import add_labelme
from jobs.formats.annotations.masks import LOSSY_SUFFIXES, MASK_SUFFIXES, read_masks
from jobs.formats.annotations.options import Reading
from jobs.formats.annotations.shapes import Export
from jobs.formats.documents import MAX_DOCUMENT_BYTES, load_json
from jobs.formats.imagery.paths import files_below
from services.digests import digest_file
from services.errors import InputError, Problems

Files = dict[Path, str]  # each file's name in the export, from which its image is found

_JSON_SUFFIXES = (".json", ".geojson")
_YOLO_NOTES = "notes.json"  # Label Studio leaves it beside YOLO's labels
_FORMATS = (
    "GeoJSON, GeoPackage, Shapefile, FlatGeobuf, COCO, LabelMe, Label Studio's full JSON, YOLO's labels, "
    "or a folder of masks"
)


def _load(path: Path) -> Any:
    if not path.is_file():
        raise InputError(f"{path}: not a regular file.")
    with path.open("rb") as stream:
        return load_json(stream.read(MAX_DOCUMENT_BYTES + 1), str(path))


def _is_labelme(document: object) -> bool:
    return isinstance(document, dict) and "shapes" in document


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
            if path.suffix.lower() in gis.FORMATS:
                formats.add(gis.FORMATS[path.suffix.lower()].lower())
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
    document = _load(first)
    if is_geojson(document) and len(files) == 1:
        layer = read_geojson(document, str(first), files[first], how.crs)
        return export_of([layer], "geojson", how, str(first))
    if is_geojson(document):
        return _read_maps(files, how, where)
    if _is_labelme(document) or len(files) > 1:
        return _read_labelme(files)
    if isinstance(document, dict) and "images" in document:
        return read_coco(document, str(first))
    tasks = document if isinstance(document, list) else [document]
    if any(isinstance(task, dict) and "annotations" in task for task in tasks):
        return read_label_studio(tasks, str(first), how)
    raise InputError(f"{first}: is no export that can be read. Give {_FORMATS}.")


def _with_suffix(paths: Sequence[Path], suffixes: Sequence[str]) -> list[Path]:
    return [path for path in paths if path.suffix.lower() in suffixes]


def _label_files(folder: Path) -> list[Path]:
    """An export often holds the images too, so masks come after every format that cannot be mistaken."""
    paths = files_below(folder, (*_JSON_SUFFIXES, *MASK_SUFFIXES, *LOSSY_SUFFIXES, *gis.FORMATS, ".txt"))
    documents = _with_suffix(paths, _JSON_SUFFIXES)
    if any(path.name != _YOLO_NOTES for path in documents):
        return documents

    masks = _with_suffix(paths, MASK_SUFFIXES)
    are_called_masks = any(
        "mask" in (folder.name / path.relative_to(folder)).as_posix().lower() for path in masks
    )
    texts = yolo.label_files(_with_suffix(paths, [".txt"]))
    if not are_called_masks and any(yolo.looks_like_labels(path) for path in texts):
        return texts
    return documents or masks or _with_suffix(paths, list(gis.FORMATS)) or _with_suffix(paths, LOSSY_SUFFIXES)


def _files_of(source: Path) -> tuple[Path, Files]:
    """The export's folder, and its label files."""
    if source.is_file() and source.suffix.lower() in (".yaml", ".yml"):
        source = source.parent  # YOLO's data.yaml stands for its folder
    if source.is_dir():
        root = source
        paths = _label_files(source)
    elif source.is_file():
        root = source.parent
        paths = [source]
    else:
        raise InputError(f"{source}: no such file or folder.")
    if not paths or paths[0].suffix.lower() in (".zip", ".xml"):
        raise InputError(f"{source}: holds no export that can be read. Give {_FORMATS}, unpacked.")

    files = {}
    for path in paths:
        name = root.absolute().name / path.relative_to(root)
        is_image = path.suffix.lower() in (*MASK_SUFFIXES, *LOSSY_SUFFIXES)
        files[path] = (name if is_image else name.with_suffix("")).as_posix()
    return root, files


def read_export(source: Path, how: Reading) -> tuple[Export, dict[str, str]]:
    """The export, and the SHA-256 of each file that it was read from."""
    root, files = _files_of(source)
    first = next(iter(files))
    suffix = first.suffix.lower()
    parts = list(files)
    name_files: list[Path] = []
    if suffix in (*MASK_SUFFIXES, *LOSSY_SUFFIXES):
        export = read_masks(files, how, str(source))
    elif suffix in gis.FORMATS:
        export = _read_maps(files, how, str(source))
        for path in files:
            parts += gis.parts_of(path).values()
    elif suffix == ".txt" and (source.is_dir() or len(files) > 1 or yolo.looks_like_labels(first)):
        export, name_files = yolo.read_yolo(files)
    else:
        export = _read_json(files, how, str(source))

    digests = {path.relative_to(root).as_posix(): digest_file(path) for path in parts}
    for path in name_files:  # these may lie above the folder
        digests[path.name] = digest_file(path)
    return export, digests
