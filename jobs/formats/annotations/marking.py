"""Takes an export from its sheets to the marks on each crop: matching, mapping its labels, and placing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jobs.formats.annotations import map_folders
from jobs.formats.annotations.class_labels import map_class_labels
from jobs.formats.annotations.frames import MapFrames
from jobs.formats.annotations.labels import map_labels
from jobs.formats.annotations.mask_parts import join_masks
from jobs.formats.annotations.mask_versions import check_one_persons_masks
from jobs.formats.annotations.matching import match_sheets
from jobs.formats.annotations.options import Kind, Reading
from jobs.formats.annotations.placing import Placer
from jobs.formats.annotations.shapes import Export, Sheet, outlines_among
from jobs.formats.annotations.strays import check_no_further_mask, strays_of
from jobs.formats.annotations.unplaced import check_traces, check_truly_outside
from jobs.formats.snapshot import Record
from services.errors import InputError


@dataclass(frozen=True)
class Marking:
    kinds: dict[str, Kind]
    placer: Placer  # which has the marks
    covered: set[str]  # the crops that the export speaks for, with or without a mark
    strays: list[Sheet] = field(default_factory=list)  # those that were paired with no image


def _kinds_of_labels(export: Export, how: Reading, where: str) -> dict[str, Kind]:
    kinds = map_class_labels(export, how).kinds() if how.classes else map_labels(export, how, where)
    check_traces(export, kinds, how)
    return kinds


def _mark_images(
    export: Export, records: Sequence[Record], how: Reading, table: Path | None, where: str
) -> Marking:
    matches = match_sheets(export, records, table)
    strays = strays_of(export, matches)
    if export.is_masks:
        if table is None:
            check_no_further_mask(strays, matches)
        join_masks(export, matches, how)
    kinds = _kinds_of_labels(export, how, where)

    placer = Placer(kinds, repair=how.repair, boxes=how.boxes)
    covered = set()
    for match in matches:
        covered |= match.picture.crop_ids
        # The values of one mask never overlap.
        may_overlap = not export.is_masks or len(match.sheets) > 1
        for sheet in match.sheets:
            placer.add_image(sheet, match.picture, with_unmapped=may_overlap)
    placer.problems.raise_any()
    if export.is_masks:
        for match in matches:
            check_one_persons_masks(match, kinds)
    return Marking(kinds, placer, covered, strays)


def _check_touches(sheets: Sequence[Sheet], marking: Marking) -> None:
    """Shapes that all miss the snapshot are most likely in another CRS than the file says."""
    mapped = []
    for sheet in sheets:
        mapped += [shape for shape in sheet.shapes if shape.label in marking.kinds]
    if mapped and marking.placer.placed.isdisjoint(mapped):
        first = sheets[0]
        raise InputError(
            f"{first.place}: read as {str(first.crs)[:80]}, none of its shapes touches the snapshot. "
            "If its coordinates are in another CRS, give that with --crs."
        )


def _mark_map(
    export: Export, records: Sequence[Record], how: Reading, table: Path | None, where: str
) -> Marking:
    frames = MapFrames(records, where)
    named: dict[Sheet, set[str]] = {}
    unnamed: dict[Sheet, set[str]] = {}
    is_by_file = map_folders.is_folder_of_maps(export)
    if not is_by_file and export.is_folder:
        is_by_file = map_folders.is_one_images_map(export, records, table)
    if is_by_file:
        named = map_folders.crops_by_name(export, records, table)
        others = [sheet for sheet in export.sheets if sheet not in named]
        unnamed = map_folders.crops_by_place(others, records)
        map_folders.label_by_file_name(unnamed, has_named_files=bool(named))
        covered = set()
        for crops in (named | unnamed).values():
            covered |= crops
    else:
        covered = {record.id for record in records}
    kinds = _kinds_of_labels(export, how, where)

    placer = Placer(kinds, repair=how.repair, boxes=how.boxes)
    for sheet in export.sheets:
        placer.add_map(sheet, frames.frames_from(str(sheet.crs)))
    placer.problems.raise_any()

    marking = Marking(kinds, placer, covered)
    _check_touches(export.sheets, marking)
    for sheet in named:
        _check_touches([sheet], marking)
    for sheet in export.sheets:
        lost = [shape for shape in sheet.shapes if shape.label in kinds and shape not in placer.placed]
        check_truly_outside(sheet, outlines_among(lost), frames)
    if unnamed:
        for record in records:
            marks = placer.marks.get(record.id, [])
            map_folders.check_one_version(marks, record, unnamed)
    return marking


def mark_crops(
    export: Export, records: Sequence[Record], how: Reading, table: Path | None, where: str
) -> Marking:
    """`table` is the user's own pairing of files with crops."""
    if export.is_map:
        return _mark_map(export, records, how, table, where)
    return _mark_images(export, records, how, table, where)
