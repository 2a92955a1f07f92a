"""Finds the label files of an export, which often lie among images, lists and notes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from jobs.formats.annotations import gis, yolo
from jobs.formats.imagery.paths import files_below
from services.digests import digest_file
from services.errors import InputError

Family = Literal["json", "gis", "yolo", "masks"]
Files = dict[Path, str]  # each file's name in the export, from which its image is found

FORMATS = (
    "GeoJSON, GeoPackage, Shapefile, FlatGeobuf, COCO, LabelMe, Label Studio's full JSON, YOLO's labels, "
    "or a folder of masks"
)

_JSON = (".json", ".geojson")
_LOSSLESS = (".png", ".tif", ".tiff")
_LOSSY = (".jp2", ".jpg", ".jpeg")  # beside other masks, these are the photographs
_MASKS = (*_LOSSLESS, *_LOSSY)
_TEXT = (".txt",)
_YAML = (".yaml", ".yml")
_UNREADABLE = (".zip", ".xml")
_YOLO_NOTES = "notes.json"  # Label Studio leaves it beside YOLO's labels


@dataclass
class Found:
    root: Path
    family: Family
    paths: list[Path]
    description: Path | None = None  # YOLO's YAML file, if the user named it
    other_maps: list[Path] = field(default_factory=list)  # GIS files that lie beside an export in JSON

    @property
    def files(self) -> Files:
        folder = self.root.absolute().name
        files = {}
        for path in self.paths:
            name = folder / path.relative_to(self.root)
            if self.family != "masks":
                name = name.with_suffix("")
            files[path] = name.as_posix()
        return files

    def with_other_maps(self) -> "Found":
        """For GeoJSON: a folder of maps in several formats. A namesake is the file that it was made from."""
        converted = {path.with_suffix("") for path in self.paths}
        originals = [path for path in self.other_maps if path.with_suffix("") in converted]
        others = [path for path in self.other_maps if path not in originals]
        if not others:
            return self
        return Found(self.root, "gis", sorted([*self.paths, *others]), other_maps=originals)


def _with_suffix(paths: Sequence[Path], suffixes: Collection[str]) -> list[Path]:
    return [path for path in paths if path.suffix.lower() in suffixes]


def _is_called_a_mask(path: Path, root: Path) -> bool:
    name = root.name / path.relative_to(root)
    return "mask" in name.as_posix().lower()


def _without_photographs(rasters: Sequence[Path]) -> list[Path]:
    """A data set may have `images` and `masks` side by side."""
    folders = {path.parent for path in rasters}
    masks = []
    for path in rasters:
        folder = path.parent
        is_photograph = folder.name == "images" and folder.with_name("masks") in folders
        if not is_photograph:
            masks.append(path)
    return masks


def _other_than(images: Collection[str], rasters: Sequence[Path]) -> list[Path]:
    """An export may have the labelled images among its masks. `images` are their hashes."""
    if not images:
        return list(rasters)
    return [path for path in rasters if not path.is_file() or digest_file(path) not in images]


def _in_folder(root: Path, images: Collection[str]) -> Found:
    """Masks come after every format that cannot be mistaken, since an export's images look like them."""
    paths = files_below(root, (*_JSON, *_MASKS, *_TEXT, *gis.FORMATS))
    documents = _with_suffix(paths, _JSON)
    maps = _with_suffix(paths, gis.FORMATS)
    if any(path.name != _YOLO_NOTES for path in documents):
        return Found(root, "json", documents, other_maps=maps)

    masks = _without_photographs(_with_suffix(paths, _LOSSLESS))
    texts = yolo.label_files(_with_suffix(paths, _TEXT))
    are_called_masks = any(_is_called_a_mask(path, root) for path in masks)
    if not are_called_masks and any(map(yolo.looks_like_labels, texts)):
        return Found(root, "yolo", texts)
    if documents:
        return Found(root, "json", documents)
    if masks := _other_than(images, masks):
        return Found(root, "masks", masks)
    if maps:
        return Found(root, "gis", maps)
    return Found(root, "masks", _other_than(images, _without_photographs(_with_suffix(paths, _LOSSY))))


def _of_file(path: Path) -> Found:
    root = path.parent
    suffix = path.suffix.lower()
    if suffix in _YAML:
        texts = yolo.label_files(files_below(root, _TEXT))
        return Found(root, "yolo", texts, description=path)
    if suffix in _MASKS:
        return Found(root, "masks", [path])
    if suffix in gis.FORMATS:
        return Found(root, "gis", [path])
    if suffix in _TEXT and yolo.looks_like_labels(path):
        return Found(root, "yolo", [path])
    if suffix in _UNREADABLE:
        return Found(root, "json", [])
    return Found(root, "json", [path])


def find_export(source: Path, images: Collection[str] = ()) -> Found:
    """`images` are the hashes of the images that were labelled."""
    if source.is_dir():
        found = _in_folder(source, images)
    elif source.is_file():
        found = _of_file(source)
    else:
        raise InputError(f"{source}: no such file or folder.")
    if not found.paths:
        raise InputError(f"{source}: holds no export that can be read. Give {FORMATS}, unpacked.")
    return found
