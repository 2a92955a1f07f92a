"""Finds the images to import, and gives each its id and its spatial group."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from jobs.formats import tables
from jobs.formats.columns import Cell, plain_columns
from jobs.formats.imagery.coordinates import (
    Degrees,
    buildings_in,
    centres_in,
    has_centres,
    has_map_coordinates,
)
from jobs.formats.imagery.paths import JPEG_2000_SUFFIXES, SUFFIXES, PathKey, files_below, path_key
from jobs.formats.imagery.web_tiles import Order, WebTile, web_tile
from jobs.formats.snapshot import MANIFEST, name_key
from services.errors import InputError, Problems

_OTHER_SUFFIXES = (".webp", ".bmp", ".heic", ".avif", ".jfif", ".jpx", ".jpf", ".ecw", ".sid", ".img")


@dataclass(frozen=True)
class SourceImage:
    path: Path
    name: str  # its path from the folders' common parent, which says nothing of this machine
    id: str
    group: str
    buildings: tuple[str, ...] = ()
    centre: Degrees | None = None
    centre_crs: str | None = None  # in which a table gave the centre, if not in degrees
    web_tile: WebTile | None = None
    columns: Mapping[str, Cell] = field(default_factory=dict)  # its row of the user's table


def _images_in(given: Path) -> list[Path]:
    if not given.exists():
        raise InputError(f"{given}: no such file or folder.")
    if not given.is_dir():
        return [given]
    found = files_below(given, SUFFIXES)
    converted = {path.with_suffix("") for path in found}
    for path in files_below(given, JPEG_2000_SUFFIXES):
        if path.with_suffix("") not in converted:  # people keep a download beside its copy as a GeoTIFF
            found.append(path)
    if not found:
        raise InputError(f"{given}: holds no GeoTIFF, PNG, JPEG or JPEG 2000 file.")

    subfolders = {path.parent for path in found} - {given}
    for folder in sorted(subfolders):
        if (folder.parent / MANIFEST).exists():
            raise InputError(f"{folder.parent}: is a snapshot already. Name the folders of images alone.")
    return found


def unread_images(given: Sequence[Path]) -> list[Path]:
    """Those in the folders that are of another format, and have no converted copy beside them."""
    unread = []
    for folder in filter(Path.is_dir, given):
        converted = {path.with_suffix("") for path in files_below(folder, (*SUFFIXES, *JPEG_2000_SUFFIXES))}
        for path in files_below(folder, _OTHER_SUFFIXES):
            if path.with_suffix("") not in converted:
                unread.append(path)
    return unread


def _absolute(path: Path) -> Path:
    """Without following a link, whose own name is the one that the user knows."""
    return Path(os.path.normpath(path.absolute()))


def find_images(given: Sequence[Path]) -> list[SourceImage]:
    """An image's group is its first folder below the one that holds them all."""
    paths = {}
    for each in given:
        for path in _images_in(each):
            paths[_absolute(path)] = path
    drives = sorted({path.drive.upper() for path in paths})
    if len(drives) > 1:
        raise InputError(f"The images lie on the drives {' and '.join(drives)}. Put them on one.")
    root = Path(os.path.commonpath([path.parent for path in paths]))
    namesakes = Counter(name_key(path.stem) for path in paths)

    images = []
    for absolute in sorted(paths):
        below = absolute.relative_to(root)
        name = (root.name / below).as_posix()
        if not name.isprintable():
            raise InputError(f"{paths[absolute]}: its name has a character that cannot be stored. Rename it.")
        *folders, _ = below.parts
        crop = below.stem
        if namesakes[name_key(crop)] > 1:
            crop = "-".join([*folders, crop])
        group = folders[0] if folders else root.name or "images"
        images.append(SourceImage(paths[absolute], name, crop, group))
    return images


def _as_web_tile(image: SourceImage, order: Order, block: int | None) -> SourceImage:
    path = _absolute(image.path)
    try:
        tile = web_tile(path, order)
    except InputError as error:
        raise InputError(f"{image.path}: {error}") from None
    placed = replace(image, web_tile=tile)

    # In 18/7/9.png the folders are numbers of the tile. They belong to its id, and are no spatial group.
    if path.stem.partition("@")[0].isdigit():
        inner = path.parent
        outer = inner.parent
        description = outer.parent / "tilemapresource.xml"  # which gdal2tiles writes only for TMS
        if order == "z/x/y" and description.is_file():
            raise InputError(
                f"{description}: describes TMS tiles, whose rows count from the south. Give --xyz z/x/-y. "
                "If that file is not of these tiles, move it away."
            )
        placed = replace(
            placed,
            id=f"{outer.name}-{inner.name}-{path.stem}",
            name=f"{outer.name}/{inner.name}/{path.name}",
            group=outer.parent.name or "images",
        )
    if block:
        across = tile.x // block
        down = tile.y // block
        placed = replace(placed, group=f"block-{tile.zoom}-{across}-{down}")
    return placed


def place_web_tiles(images: Sequence[SourceImage], order: Order, block: int | None) -> list[SourceImage]:
    """With `block`, each square of so many tiles a side is a spatial group."""
    problems = Problems()
    placed = []
    for image in images:
        with problems.collect():
            placed.append(_as_web_tile(image, order, block))
    problems.raise_any()
    zooms = sorted({image.web_tile.zoom for image in placed if image.web_tile})
    if len(zooms) > 1:
        raise InputError(
            f"--xyz: the tiles have the zooms {', '.join(map(str, zooms))}, and could show the same ground "
            "twice. Name the tiles of one zoom."
        )
    return placed


def group_by_pattern(images: Sequence[SourceImage], pattern: str) -> list[SourceImage]:
    """The group is what the pattern's first brackets find, or all that it finds if it has none."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise InputError(f"--group-pattern {pattern}: is not a regular expression: {error}.") from None
    part = 1 if compiled.groups else 0
    problems = Problems()
    grouped = []
    for image in images:
        match = compiled.search(image.path.stem)
        if match and match[part]:
            grouped.append(replace(image, group=match[part]))
        else:
            problems.add(InputError(f"{image.path}: --group-pattern {pattern} finds no group in its name."))
    problems.raise_any()
    return grouped


def _ends_alike(first: PathKey, second: PathKey) -> bool:
    shorter = min(len(first), len(second))
    return first[-shorter:] == second[-shorter:]


def describe_by_table(
    images: Sequence[SourceImage], path: Path, crs: str | None, *, are_grouped: bool = False
) -> list[SourceImage]:
    """The table has a row for each `file`, with any of its `group`, its `buildings` and its centre.

    It may have none of them if a flag makes the groups. Otherwise that may be a `group` under another name.
    """
    table = tables.read_table(path, str(path), expected=["file", "group"])
    if not (are_grouped or table.has("buildings") or has_centres(table)):
        table.require("file", "group")
    files = [path_key(file) for file in table.text("file")]
    rows_by_stem: dict[str, list[int]] = {}
    for row, file in enumerate(files):
        rows_by_stem.setdefault(file[-1], []).append(row)
    groups = None
    if table.has("group"):
        groups = table.cluster_ids("group").to_list()
    centres = centres_in(table, crs) if has_centres(table) else None
    centre_crs = crs if has_map_coordinates(table) else None
    buildings = buildings_in(table)
    columns = plain_columns(table)

    problems = Problems()
    described = []
    for image in images:
        own = path_key(image.name)
        namesakes = rows_by_stem.get(own[-1], [])
        rows = [row for row in namesakes if _ends_alike(files[row], own)]
        if len(rows) != 1:
            problems.add(InputError(f"{path}: has {len(rows)} rows for {image.name}, and needs one."))
            continue
        (row,) = rows
        group = groups[row] if groups else image.group
        centre = centres[row] if centres else None
        cells = {name: column[row] for name, column in columns.items()}
        placed = replace(image, centre=centre, centre_crs=centre_crs)
        described.append(replace(placed, group=group, buildings=buildings[row], columns=cells))
    problems.raise_any()
    return described
