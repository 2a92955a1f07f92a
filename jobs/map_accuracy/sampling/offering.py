"""Finds the files of a map or of its strata on the user's disk, and lays them on one grid."""

import math
from collections.abc import Sequence
from pathlib import Path

from jobs.formats import ground
from jobs.formats.imagery.alone import check_stands_alone, open_alone
from jobs.formats.imagery.rasters import georeference_of
from jobs.formats.snapshot import Georeference
from jobs.inference.windows import Box
from jobs.map_accuracy.mosaics import box_on_grid, check_holds_classes, check_kept_its_classes
from jobs.map_accuracy.sampling.origin import RASTER_FILE, REPORT_FILE
from jobs.map_accuracy.sampling.spec import MAX_PIXELS, MAX_SIDE, Piece
from jobs.runtime.inputs import LocalInputs
from services.bundles.sums import SUMS
from services.errors import InputError

MAX_FILES = 400  # a shard may hold them all open
SUFFIXES = (".tif", ".tiff", ".png", ".jp2")


def _is_map_bundle(path: Path) -> bool:
    return (path / SUMS).is_file() and (path / REPORT_FILE).is_file()


def _rasters_in(path: Path) -> list[Path]:
    if path.suffix.lower() == ".vrt":
        raise InputError(f"{path}: a VRT only points to other files. Give those, or their folder.")
    if not path.is_dir():
        return [path]
    files = []
    for file in sorted(path.iterdir()):
        if file.suffix.lower() in SUFFIXES and not file.name.startswith("."):
            files.append(file)
    if not files:
        raise InputError(f"{path}: has no TIFF, PNG or JPEG 2000 file in it.")
    return files


def offer_rasters(
    inputs: LocalInputs, folder: str, paths: Sequence[Path], most: int = MAX_FILES
) -> list[str]:
    """Returns the inputs' names. Each path is a raster or a folder of them, or the only one is a bundle."""
    if len(paths) == 1 and _is_map_bundle(paths[0]):
        inputs.add_folder(folder, paths[0])
        return [f"{folder}/{RASTER_FILE}"]
    files: list[Path] = []
    for path in paths:
        files += _rasters_in(path)
    if len(files) > most:
        raise InputError(f"{len(files):,} files are over the limit of {most:,}. Merge some of them first.")
    names = []
    for number, file in enumerate(files, start=1):
        names.append(f"{folder}/{number}")
        inputs.add_file(names[-1], file)
    return names


def place_rasters(inputs: LocalInputs, names: Sequence[str], grid: Georeference | None) -> list[Piece]:
    pieces = []
    for name in names:
        path = inputs.location(name)
        check_stands_alone(path, None)
        with open_alone(path, str(path)) as dataset:
            check_holds_classes(dataset)
            check_kept_its_classes(path, dataset)
            box = box_on_grid(dataset, grid)
        if grid is None and len(names) > 1:
            raise InputError(f"{path}: has no georeferencing, so it has no place in a mosaic.")
        pieces.append(Piece(name=name, digest=inputs.digest(name), box=box))
    return pieces


def lay_out_map(
    inputs: LocalInputs, names: Sequence[str]
) -> tuple[tuple[int, int], Georeference | None, list[Piece]]:
    """The size and the place of the smallest grid that holds every file, and each file's box in it."""
    first = inputs.location(names[0])
    check_stands_alone(first, None)
    with open_alone(first, str(first)) as dataset:
        grid = georeference_of(dataset, None)
        if grid:
            ground.to_degrees(grid.crs)  # which refuses a CRS that is not tied to the Earth
    pieces = place_rasters(inputs, names, grid)

    left = min(piece.box.left for piece in pieces)
    top = min(piece.box.top for piece in pieces)
    width = max(piece.box.right for piece in pieces) - left
    height = max(piece.box.bottom for piece in pieces) - top
    if max(width, height) > MAX_SIDE or math.prod((width, height)) > MAX_PIXELS:
        raise InputError(
            f"The map spans {width:,}×{height:,} pixels. The limits are {MAX_SIDE:,} a side and "
            f"{MAX_PIXELS:,} in all. Sample it in parts."
        )
    if grid:
        a, b, _, d, e, _ = grid.transform
        x, y = grid.locate(left, top)
        grid = Georeference(crs=grid.crs, transform=(a, b, x, d, e, y))
    whole = Box(left, top, width, height)
    moved = [piece.model_copy(update={"box": piece.box.seen_from(whole)}) for piece in pieces]
    return (width, height), grid, moved
