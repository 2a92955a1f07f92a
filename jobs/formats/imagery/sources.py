"""Which images there are, and each one's id and spatial group."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from jobs.formats import tables
from jobs.formats.imagery.coordinates import buildings_in, centres_in, has_centres
from jobs.formats.imagery.rasters import SUFFIXES, files_below
from jobs.formats.snapshot import MANIFEST, name_key
from services.errors import InputError, Problems


@dataclass(frozen=True)
class SourceImage:
    path: Path
    name: str  # its path from the folders' common parent, which says nothing of this machine
    id: str
    group: str
    buildings: tuple[str, ...] = ()
    centre: tuple[float, float] | None = None


def _images_in(given: Path) -> list[Path]:
    if not given.is_dir():
        if not given.exists():
            raise InputError(f"{given}: no such file or folder.")
        return [given]
    found = files_below(given, SUFFIXES)
    for folder in sorted({path.parent.parent for path in found if path.parent != given}):
        if (folder / MANIFEST).exists():
            raise InputError(f"{folder}: is a snapshot already. Name the folders of images alone.")
    if not found:
        raise InputError(f"{given}: holds no GeoTIFF, PNG or JPEG file.")
    return found


def _absolute(path: Path) -> Path:
    """Without following a link, whose own name is the one that the user knows."""
    return Path(os.path.normpath(path.absolute()))


def find_images(given: Sequence[Path]) -> list[SourceImage]:
    """An image's group is its first folder below the one that holds them all."""
    paths = {_absolute(path): path for each in given for path in _images_in(each)}
    root = Path(os.path.commonpath([path.parent for path in paths]))
    times = Counter(name_key(path.stem) for path in paths)
    images = []
    for absolute in sorted(paths):
        below = absolute.relative_to(root)
        name = (root.name / below).as_posix()
        if not name.isprintable():
            raise InputError(f"{paths[absolute]}: its name has a character that cannot be stored. Rename it.")
        is_unique = times[name_key(below.stem)] == 1
        crop = below.stem if is_unique else "-".join(below.with_suffix("").parts)
        group = below.parts[0] if len(below.parts) > 1 else root.name or "images"
        images.append(SourceImage(paths[absolute], name, crop, group))
    return images


def group_by_pattern(images: Sequence[SourceImage], pattern: str) -> list[SourceImage]:
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise InputError(f"--group-pattern {pattern}: is not a regular expression: {error}.") from None
    problems, grouped = Problems(), []
    for image in images:
        match = compiled.search(image.path.stem)
        if match and (group := match[min(1, compiled.groups)]):
            grouped.append(replace(image, group=group))
        else:
            problems.add(InputError(f"{image.path}: --group-pattern {pattern} finds no group in its name."))
    problems.raise_any()
    return grouped


def path_key(name: str) -> tuple[str, ...]:
    """The parts of an image's path from any system, without its suffix and in one letter case."""
    *folders, file = re.split(r"[/\\]", name_key(name))
    stem, dot, suffix = file.rpartition(".")
    is_image = dot and f".{suffix}" in (*SUFFIXES, ".bmp", ".webp", ".jp2")
    return (*folders, stem if is_image else file)


def describe_by_table(images: Sequence[SourceImage], path: Path, crs: str | None) -> list[SourceImage]:
    """The table has a row for each `file`, with any of its `group`, its `buildings` and its centre."""
    table = tables.read_table(path, str(path), expected=["file", "group"])
    if not (table.has("buildings") or has_centres(table)):
        table.require("file", "group")
    rows: dict[str, list[tuple[int, tuple[str, ...]]]] = {}
    for row, key in enumerate(map(path_key, table.text("file"))):
        rows.setdefault(key[-1], []).append((row, key))
    groups = table.text("group").to_list() if table.has("group") else None
    buildings, centres = buildings_in(table), centres_in(table, crs) if has_centres(table) else None

    problems, described = Problems(), []
    for image in images:
        own = path_key(image.name)
        found = [row for row, key in rows.get(own[-1], []) if key[-len(own) :] == own[-len(key) :]]
        if len(found) != 1:
            problems.add(InputError(f"{path}: has {len(found)} rows for {image.name}, and needs one."))
            continue
        row = found[0]
        described.append(
            replace(
                image,
                group=groups[row] if groups else image.group,
                buildings=buildings[row],
                centre=centres[row] if centres else None,
            )
        )
    problems.raise_any()
    return described
