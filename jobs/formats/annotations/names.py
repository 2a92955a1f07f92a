"""Finds an image's own name inside the file names that annotation tools make from it."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from jobs.formats.imagery.paths import path_key, stem_key
from jobs.formats.snapshot import Record
from services.digests import digest_json

# Label Studio stores the upload `roof.jpg` as `0a1b2c3d-roof.jpg`.
_UPLOAD_PREFIX = re.compile(r"(^|[/\\])[0-9a-f]{8}-(?=[^/\\]*$)")
# Its exports of images may put the task's number or a hash first: `17__roof.jpg`.
_EXPORT_PREFIX = re.compile(r"^([0-9a-f]{8}|\d+)__")
# Roboflow exports `roof.jpg` as `roof_jpg.rf.HASH.jpg`, and its mask as `roof_jpg.rf.HASH_mask.png`.
_ROBOFLOW_SUFFIX = re.compile(r"(_(jpe?g|png|tiff?|jp2|bmp|webp))?\.rf\.[0-9a-z]{16,32}(_mask)?$")
# People name the masks of `roof.jpg` like `roof_mask.png` and `roof_mask_2.png`.
_MASK_SUFFIX = re.compile(r"[-_. ](masks?|labels?)([-_ ]?\d+)?$")
_BRUSH_FILE = re.compile(
    r"(?P<task>task-\d+)-annotation-(?P<annotation>\d+)"
    r"-by-(?P<annotator>[^@]+@[^.]+\.[^-]+|[^-]+)-[^-]+-(?P<label>.+)-\d+"
)


@dataclass(frozen=True)
class BrushFile:
    """One region of a Label Studio task, from a name like `task-7-annotation-9-by-2-tag-solar-0.png`."""

    task: str
    annotation: str
    annotator: str
    label: str


def brush_file(name: str) -> BrushFile | None:
    found = _BRUSH_FILE.fullmatch(stem_key(name))
    if found is None:
        return None
    return BrushFile(**found.groupdict())


def name_in_a_kit(record: Record) -> str:
    """A crop's id may tell what it shows, as `solar-07` does. This name does not, and fits no other image."""
    digest = digest_json([record.id, record.image_sha256])
    return f"crop-{digest[:16]}"


def without_upload_prefix(path: str) -> str:
    return _UPLOAD_PREFIX.sub(r"\1", path)


def is_from_roboflow(name: str) -> bool:
    return bool(_ROBOFLOW_SUFFIX.search(stem_key(name)))


def as_roboflow_spells(stem: str) -> str:
    """Roboflow writes a hyphen for each run of characters that are not plain letters, digits or `_`."""
    return re.sub(r"[^a-z0-9_]+", "-", stem).strip("-")


def is_from_label_studio(name: str) -> bool:
    stem = stem_key(name)
    return bool(_UPLOAD_PREFIX.search(stem) or _EXPORT_PREFIX.search(stem))


def as_label_studio_spells(stem: str) -> str:
    """An upload's spaces become `_`, and its other marks are dropped: `roof (2)` is stored as `roof_2`."""
    return re.sub(r"[^-\w.]", "", stem.replace(" ", "_"))


def plain_stem(name: str) -> str:
    """The file's stem, without what Label Studio or Roboflow added to it."""
    stem = stem_key(name)
    stem = _EXPORT_PREFIX.sub("", stem)
    stem = without_upload_prefix(stem)
    return _ROBOFLOW_SUFFIX.sub("", stem)


def other_names(name: str) -> list[str]:
    """What the image may be called, if no image has this name itself. Likeliest first."""
    *folders, stem = path_key(name)
    plain = plain_stem(name)
    stems = [
        _ROBOFLOW_SUFFIX.sub("", stem),
        without_upload_prefix(stem),
        _EXPORT_PREFIX.sub("", stem),
        plain,
        unquote(plain),
        _MASK_SUFFIX.sub("", plain),
    ]
    names = []
    for other in dict.fromkeys(stems):
        if other != stem:
            names.append("/".join([*folders, other]))
    return names


def enclosing_folders(name: str) -> list[str]:
    """An image's masks may lie in a folder of its name: `roof/1.png`, or `roof/masks/1.png`."""
    folders = path_key(name)[:-1]
    if folders and folders[-1] in ("mask", "masks"):
        folders = folders[:-1]
    return ["/".join(folders)] if folders else []


def without_numbers(stem: str) -> str:
    """What is left of a name that counts its files: `solar` for `solar_2`, and nothing for a hash."""
    words = re.sub(r"[-_. ]*([0-9a-f]{16,}|\d+)", "", stem)
    return words.strip("-_. ")
