"""Which of a snapshot's crops lie on the image that a sheet names."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from jobs.formats import tables
from jobs.formats.annotations.shapes import Sheet
from jobs.formats.crops import Size
from jobs.formats.imagery.grids import check_same_grid
from jobs.formats.imagery.sources import path_key
from jobs.formats.snapshot import Record, name_key
from services.errors import InputError, Problems

_USE_A_TABLE = "Pair them with --match, a table with the columns `file` and `id`."


@dataclass(eq=False)
class Picture:
    """An image that a reviewer may have had open: one crop, or the original of several tiles."""

    name: str
    size: Size
    crops: list[tuple[Record, tuple[int, int]]] = field(default_factory=list)  # each with its corner


def _pictures(records: Iterable[Record]) -> dict[str, list[Picture]]:
    """By each stem that they are known under."""
    by_stem: dict[str, list[Picture]] = {}
    originals: dict[str, Picture] = {}
    for record in records:
        size, origin = (record.width, record.height), record.imported_from
        stems = {name_key(record.id), path_key(record.image)[-1]}
        name = record.image
        if origin and origin.size == size:
            stems, name = {*stems, path_key(origin.file)[-1]}, origin.file
        elif origin:
            if origin.file not in originals:
                originals[origin.file] = Picture(origin.file, origin.size)
                by_stem.setdefault(path_key(origin.file)[-1], []).append(originals[origin.file])
            originals[origin.file].crops.append((record, origin.at))
        picture = Picture(name, size, [(record, (0, 0))])
        for stem in stems:
            by_stem.setdefault(stem, []).append(picture)
    return by_stem


def _renames(path: Path | None, stems: Container[str]) -> dict[tuple[str, ...], str]:
    if path is None:
        return {}
    table = tables.read_table(path, str(path), expected=["file", "id"])
    table.require("file", "id")
    files, crops = [path_key(file) for file in table.text("file")], table.text("id").to_list()
    renames = dict(zip(reversed(files), reversed(crops), strict=True))  # a file's first row
    conflicts = [path_key(renames[file]) != path_key(crop) for file, crop in zip(files, crops, strict=True)]
    table.refuse(np.array(conflicts, bool), "file", "is listed before with another id.")
    unknown = [path_key(crop)[-1] not in stems for crop in crops]
    table.refuse(np.array(unknown, bool), "id", "is not in the snapshot. Mend it, or remove the row.")
    return renames


def _renamed(sheet: Sheet, renames: dict[tuple[str, ...], str]) -> str | None:
    """The table may give any end of the path, down to the stem alone."""
    ends = (key[start:] for key in map(path_key, sheet.names) for start in range(len(key)))
    return next((renames[end] for end in ends if end in renames), None)


def _in_same_folder(name: str, picture: Picture) -> bool:
    return bool(set(path_key(name)[-2:-1]) & set(path_key(picture.name)[:-1]))


def _find(sheet: Sheet, names: Sequence[str], by_stem: dict[str, list[Picture]]) -> Picture | None:
    for name in names:
        found = by_stem.get(path_key(name)[-1], [])
        near = [each for each in found if _in_same_folder(name, each)]
        if len(found) > 1 and len(near) != 1:
            raise InputError(f"{sheet.place}: could be {found[0].name} or {found[1].name}. {_USE_A_TABLE}")
        if found:
            return (near or found)[0]
    return None


def match_sheets(
    sheets: Sequence[Sheet], records: Iterable[Record], table: Path | None
) -> list[tuple[Sheet, Picture]]:
    """A sheet whose image is not in the snapshot is left out."""
    by_stem, problems = _pictures(records), Problems()
    renames = _renames(table, by_stem)
    claims: dict[Picture, list[Sheet]] = {}
    for sheet in sheets:
        with problems.collect():
            renamed = _renamed(sheet, renames)
            if picture := _find(sheet, [renamed] if renamed else sheet.names, by_stem):
                claims.setdefault(picture, []).append(sheet)

    pairs, sheet_of = [], dict[str, Sheet]()
    for picture, rivals in claims.items():
        near = [each for each in rivals if any(_in_same_folder(name, picture) for name in each.names)]
        for sheet in near or rivals:
            if sheet.size not in (None, picture.size):
                drawn, real = ("×".join(map(str, size or ())) for size in (sheet.size, picture.size))
                problems.add(InputError(f"{sheet.place}: is {drawn} pixels, but {picture.name} is {real}."))
            elif sheet.grid:
                record, corner = picture.crops[0]
                size = record.width, record.height
                with problems.collect():
                    check_same_grid(sheet.grid.moved(*corner), record.georeference, size, sheet.place)
            for record, _ in picture.crops:
                if (first := sheet_of.setdefault(record.id, sheet)) is not sheet:
                    message = f"labels {picture.name}, as {first.place} does. {_USE_A_TABLE}"
                    problems.add(InputError(f"{sheet.place}: {message}"))
            pairs.append((sheet, picture))
    problems.raise_any()
    if not sheets:
        raise InputError("The export labels no image. Check it, and --annotator if you gave that.")
    if not pairs:
        raise InputError(
            f"{sheets[0].place}: no image of the export has the name of one in the snapshot, "
            f"such as {min(by_stem)!r}. {_USE_A_TABLE}"
        )
    return pairs
