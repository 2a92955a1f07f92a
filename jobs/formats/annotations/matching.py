"""Pairs each sheet of an export with the image of the snapshot that it was drawn on."""

from collections.abc import Collection, Container, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from jobs.formats import tables
from jobs.formats.annotations.names import brush_file, enclosing_folders, other_names
from jobs.formats.annotations.padding import check_not_padded
from jobs.formats.annotations.pictures import USE_A_TABLE, Picture, Pictures
from jobs.formats.annotations.shapes import Export, Sheet
from jobs.formats.imagery.grids import check_on_grid
from jobs.formats.imagery.paths import PathKey, path_key, stem_key
from jobs.formats.snapshot import Record
from jobs.notes.numbers import counted
from services.errors import InputError, Problems


@dataclass
class Match:
    picture: Picture
    sheets: list[Sheet] = field(default_factory=list)
    is_from_table: bool = False


def _read_table(path: Path | None, stems: Container[str]) -> dict[PathKey, str]:
    """The `id` of each `file`."""
    if path is None:
        return {}
    table = tables.read_table(path, str(path), expected=["file", "id"])
    table.require("file", "id")
    ids: dict[PathKey, str] = {}
    conflicts = []
    unknown = []
    files = table.text("file")
    crops = table.text("id")
    for file, crop in zip(files, crops, strict=True):
        first = ids.setdefault(path_key(file), crop)
        conflicts.append(path_key(first) != path_key(crop))
        unknown.append(stem_key(crop) not in stems)
    table.refuse(np.array(conflicts, bool), "file", "is listed before with another id.")
    table.refuse(np.array(unknown, bool), "id", "is not in the snapshot. Mend it, or remove the row.")
    return ids


def _listed_as(sheet: Sheet, ids: dict[PathKey, str]) -> PathKey | None:
    """The table may give any end of the path, down to the stem alone, or Label Studio's `task-7`."""
    suffix = Path(sheet.place).suffix.lower()
    for name in sheet.names:
        *folders, stem = path_key(name)
        for last in (stem, stem + suffix):  # a label file may be listed with its own suffix
            parts = (*folders, last)
            for start in range(len(parts)):
                if parts[start:] in ids:
                    return parts[start:]
        brush = brush_file(name)
        if brush and (brush.task,) in ids:
            return (brush.task,)
    return None


def _check_no_part_lost(unused: dict[PathKey, str], used: Collection[str], stray: Sheet, table: Path) -> None:
    """An image that has one mask does not count as missing, so a slip in another's name would go unseen."""
    for file, crop in unused.items():
        if crop in used:
            raise InputError(
                f"{table}: lists {'/'.join(file)!r} for {crop}, which is not in the export, while "
                f"{stray.place} is paired with nothing. Mend that row, or remove it."
            )


def _find_by_other_name(sheet: Sheet, pictures: Pictures, is_mask: bool) -> Picture | None:
    for name in sheet.names:
        picture = pictures.find(other_names(name), sheet.place)
        picture = picture or pictures.find_respelled(name, sheet.place)
        if is_mask:
            picture = picture or pictures.find(enclosing_folders(name), sheet.place)
        if picture:
            return picture
    return None


def _check_names_agree(sheet: Sheet, pictures: Pictures) -> None:
    own_name, stated = sheet.names
    if stem_key(own_name) == stem_key(stated):
        return
    first = pictures.find([own_name], sheet.place)
    second = pictures.find([stated], sheet.place)
    if first and second and first.crop_ids.isdisjoint(second.crop_ids):
        raise InputError(
            f"{sheet.place}: is named after {first.name}, but has the path of {second.name}. {USE_A_TABLE}"
        )


def _without_namesakes(match: Match) -> list[Sheet]:
    """Of `train/7.png` and `test/7.png`, only the second labels an image that came from `test`."""
    near = []
    for sheet in match.sheets:
        if any(match.picture.shares_a_folder_with(name) for name in sheet.names):
            near.append(sheet)
    if not near:
        return match.sheets
    near_stems = {stem_key(sheet.name) for sheet in near}
    kept = []
    for sheet in match.sheets:
        has_a_nearer_namesake = sheet not in near and stem_key(sheet.name) in near_stems
        if not has_a_nearer_namesake:
            kept.append(sheet)
    return kept


def find_matches(export: Export, pictures: Pictures, table: Path | None) -> list[Match]:
    """A sheet whose image is not in the snapshot is left out."""
    ids = _read_table(table, pictures.by_stem)
    problems = Problems()
    matches: dict[Picture, Match] = {}
    unmatched = []
    unused = dict(ids)
    for sheet in export.sheets:
        with problems.collect():
            listed = _listed_as(sheet, ids)
            names = sheet.names
            if listed:
                names = [ids[listed]]
                unused.pop(listed, None)
            elif sheet.has_rival_names:
                _check_names_agree(sheet, pictures)
            picture = pictures.find(names, sheet.place)
            if picture is None:
                unmatched.append(sheet)
                continue
            match = matches.setdefault(picture, Match(picture))
            match.sheets.append(sheet)
            match.is_from_table |= listed is not None

    if table and unmatched and export.is_masks:
        used = {crop for file, crop in ids.items() if file not in unused}
        _check_no_part_lost(unused, used, unmatched[0], table)

    # Where `roof.png` is there, `roof_mask.png` is something else.
    named_outright = set(matches)
    for sheet in unmatched:
        with problems.collect():
            picture = _find_by_other_name(sheet, pictures, export.is_masks)
            if picture and picture not in named_outright:
                match = matches.setdefault(picture, Match(picture))
                match.sheets.append(sheet)
    problems.raise_any()

    for match in matches.values():
        match.sheets = _without_namesakes(match)
    return list(matches.values())


def _check_fit(sheet: Sheet, picture: Picture) -> None:
    if sheet.size is not None and sheet.size != picture.size:
        drawn = "{}×{}".format(*sheet.size)
        real = "{}×{}".format(*picture.size)
        advice = " If the tool resized the images, export at their own size, or import the resized ones."
        if sheet.size[::-1] == picture.size:
            advice = " If that is a turned photograph, import the images with the other --orientation."
        raise InputError(f"{sheet.place}: is {drawn} pixels, but {picture.name} is {real}.{advice}")
    if sheet.image:
        check_not_padded(sheet.image, picture.name, picture.size)
    if sheet.grid:
        for record, corner in (picture.crops[0], picture.crops[-1]):  # a wrong scale shows at the far end
            check_on_grid(sheet.grid, record.georeference, record.size, sheet.place, corner)


def _labelled_twice(sheet: Sheet, first: Sheet, picture: Picture) -> InputError:
    return InputError(
        f"{sheet.place}: labels {picture.name}, as {first.place} does. Keep one, since a review has one "
        f"version of each image. Are they of different images? {USE_A_TABLE}"
    )


def check_one_sheet_a_crop(matches: Sequence[Match], *, allow_parts: bool) -> None:
    """Labels on a tile and on its original, or an image's augmented copies, would be laid over each other."""
    problems = Problems()
    first_of_crop: dict[str, Match] = {}
    for match in matches:
        first, *others = match.sheets
        if others and not allow_parts:
            problems.add(_labelled_twice(others[0], first, match.picture))
        for record, _ in match.picture.crops:
            earlier = first_of_crop.setdefault(record.id, match)
            if earlier is not match:
                problems.add(_labelled_twice(first, earlier.sheets[0], match.picture))
    problems.raise_any()


def match_sheets(export: Export, records: Sequence[Record], table: Path | None) -> list[Match]:
    """For an export whose shapes are in its images' pixels."""
    if not export.sheets:
        raise InputError("The export labels no image. Check it, and --annotator if you gave that.")
    pictures = Pictures(records)
    matches = find_matches(export, pictures, table)
    if not matches:
        raise InputError(
            f"{export.sheets[0].place}: no image of the export has the name of one in the snapshot, "
            f"such as {min(pictures.by_stem)!r}. {USE_A_TABLE}"
        )

    problems = Problems()
    matched = set()
    for match in matches:
        matched.update(match.sheets)
        for sheet in match.sheets:
            with problems.collect():
                _check_fit(sheet, match.picture)
    with problems.collect():
        check_one_sheet_a_crop(matches, allow_parts=export.is_masks)
    problems.raise_any()

    left_out = [sheet for sheet in export.sheets if sheet not in matched]
    export.skipped["images outside the snapshot"] += len(left_out)
    if left_out and export.is_masks:
        export.notices.append(
            f"Not read, for lack of an image's name: {counted(len(left_out), 'mask')}, such as "
            f"{left_out[0].place}. Are they further masks of the snapshot's images? {USE_A_TABLE}"
        )
    return matches
