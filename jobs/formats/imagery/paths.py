"""Lists the files in a folder, and compares images' paths that come from different systems."""

import re
from collections.abc import Collection
from pathlib import Path

from jobs.formats.snapshot import name_key
from services.bundles.folder import list_folder

PathKey = tuple[str, ...]

SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg")
JPEG_2000_SUFFIXES = (".jp2", ".j2k")
_LABELLED_SUFFIXES = (*SUFFIXES, *JPEG_2000_SUFFIXES, ".bmp", ".webp")  # an export may name a copy


def files_below(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Sorted, and without hidden files, such as those that macOS leaves beside each real one."""
    found = []
    for name in sorted(list_folder(folder)):
        path = Path(name)
        is_hidden = any(part.startswith(".") for part in path.parts)
        if path.suffix.lower() in suffixes and not is_hidden:
            found.append(folder / path)
    return found


def has_image_suffix(name: str) -> bool:
    return name_key(name).endswith(_LABELLED_SUFFIXES)


def path_key(name: str) -> PathKey:
    """The parts of an image's path from any system, without its suffix and in one letter case."""
    *folders, file = re.split(r"[/\\]", name_key(name))
    if file.endswith(_LABELLED_SUFFIXES):
        file = file.rpartition(".")[0]
    return (*folders, file)


def stem_key(name: str) -> str:
    return path_key(name)[-1]


def folder_key(name: str) -> str:
    """The name of the file's own folder, or nothing."""
    *folders, _ = path_key(name)
    return folders[-1] if folders else ""
