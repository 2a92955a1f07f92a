"""Decides which crops a folder of maps has labelled, and keeps its files' classes apart.

One map covers every crop. A folder may have a file for each image, for each spatial group, or for each
class, and a crop whose file is absent must not pass for one with no target.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from jobs.formats.annotations.frames import MapFrames
from jobs.formats.annotations.layering import area_of
from jobs.formats.annotations.matching import find_matches
from jobs.formats.annotations.names import without_numbers
from jobs.formats.annotations.pictures import Pictures
from jobs.formats.annotations.placing import Mark
from jobs.formats.annotations.shapes import SECOND_VERSION_IOU, UNLABELLED, Export, Sheet, outlines_among
from jobs.formats.imagery.paths import folder_key, stem_key
from jobs.formats.snapshot import Record, name_key
from services.errors import InputError


def is_folder_of_maps(export: Export) -> bool:
    """The layers of one file have one name."""
    return len({sheet.name for sheet in export.sheets}) > 1


def is_one_images_map(export: Export, records: Sequence[Record], table: Path | None) -> bool:
    """Whether a folder's only file is named after an image or a group, and has no shape elsewhere."""
    named = crops_by_name(export, records, table)
    if len(named) < len(export.sheets):
        return False
    entered = crops_by_place(export.sheets, records)
    return all(entered[sheet] <= crops for sheet, crops in named.items())


def crops_by_name(export: Export, records: Sequence[Record], table: Path | None) -> dict[Sheet, set[str]]:
    """The crops of each sheet that is named after an image or a spatial group."""
    groups: dict[str, set[str]] = defaultdict(set)
    for record in records:
        groups[name_key(record.spatial_group)].add(record.id)
    named = {}
    for sheet in export.sheets:
        if crops := groups.get(stem_key(sheet.name)):
            named[sheet] = crops

    for match in find_matches(export, Pictures(records), table):
        first = match.sheets[0]
        for sheet in match.sheets:
            if sheet.names != first.names and not match.is_from_table:
                raise InputError(
                    f"{sheet.place}: labels {match.picture.name}, as {first.place} does. "
                    "Name a folder that has one file for each image."
                )
            named[sheet] = match.picture.crop_ids
    return named


def crops_by_place(sheets: Sequence[Sheet], records: Sequence[Record]) -> dict[Sheet, set[str]]:
    """The crops that each sheet's shapes enter. One that is cut off at a crop's edge does not enter it."""
    if not sheets:
        return {}
    inner = MapFrames(records, sheets[0].place, margin=1)
    entered: dict[Sheet, set[str]] = {}
    for sheet in sheets:
        crops = entered.setdefault(sheet, set())
        outlines = outlines_among(sheet.shapes)
        for frame in inner.frames_from(sheet.crs or ""):
            for outline in outlines:
                crops.update(record.id for record, _ in frame.crops_near(outline))
    return entered


def label_by_file_name(entered: Mapping[Sheet, set[str]], *, has_named_files: bool) -> None:
    """`solar.geojson` and `pool.geojson` are two classes, and `tile-1` and `tile-2` are parts of one.

    Numbered files that share a crop are no tiles, so they keep their numbers.
    """
    files_on_crop: Counter[str] = Counter()
    for crops in entered.values():
        files_on_crop.update(crops)
    share_a_crop = max(files_on_crop.values(), default=0) > 1
    stems = {stem_key(sheet.name) for sheet in entered}
    are_namesakes = len(stems) < len({sheet.name for sheet in entered})
    for sheet, crops in entered.items():
        if has_named_files and not crops:
            continue  # the file of an image that is not in the snapshot
        label = stem_key(sheet.name)
        if not share_a_crop:
            label = without_numbers(label)
        elif are_namesakes:  # as `solar/labels.shp` and `pool/labels.shp` are
            label = folder_key(sheet.name)
        for shape in sheet.shapes:
            if shape.label == UNLABELLED and label:
                shape.label = label


def check_one_version(marks: Sequence[Mark], record: Record, unnamed: Mapping[Sheet, object]) -> None:
    """Two files that outline the same objects differently are two people's work, or a draft and its end."""
    by_sheet: dict[Sheet, list[Mark]] = {}
    for mark in marks:
        if mark.kind == "positive":
            by_sheet.setdefault(mark.sheet, []).append(mark)
    size = record.width, record.height
    for first, second in combinations(by_sheet, 2):
        if first not in unnamed and second not in unnamed:
            continue
        first_pixels = area_of(by_sheet[first], size).pixels
        second_pixels = area_of(by_sheet[second], size).pixels
        in_both = np.count_nonzero(first_pixels & second_pixels)
        in_either = np.count_nonzero(first_pixels | second_pixels)
        if SECOND_VERSION_IOU * in_either <= in_both < in_either:
            raise InputError(
                f"{second.place}: outlines the target on {record.id} much as {first.place} does, but not "
                "alike. A review is one person's: name one file, or move the other away."
            )
