"""Tells the user what an import wrote, how it read their files, and what they should check."""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from jobs.cli.imports.classes import show_classes
from jobs.cli.terminal import say, show
from jobs.formats.annotations.labels import listed
from jobs.formats.annotations.options import KINDS
from jobs.formats.annotations.shapes import UNLABELLED
from jobs.formats.imagery.writing import Split, Tally
from jobs.formats.snapshot import Record
from jobs.formats.transformations import warnings_of_import
from jobs.notes.filling import some
from jobs.notes.numbers import counted
from jobs.positive_holdout.labels.importing import Imported

NAMED = 8  # of a long list, in a message


def _counted(counts: Mapping[str, int]) -> str:
    parts = [f"{name} ({count:,})" for name, count in counts.items()]
    return some(parts, NAMED)


def _show_sizes(tally: Tally) -> None:
    sizes = {f"{width}×{height}": count for (width, height), count in tally.sizes.items()}
    finest = f"{min(tally.resolutions):.4g}"
    coarsest = f"{max(tally.resolutions):.4g}"
    metres = finest if finest == coarsest else f"{finest} to {coarsest}"
    show(f"Sizes: {_counted(sizes)}. A pixel is {metres} m on the ground.")


def show_snapshot(out: Path, tally: Tally, split: Split, design: Path | None = None) -> None:
    things = "reference records" if split == "train" else "crops"
    show(f"Wrote {out}: {tally.groups.total():,} {things}.")
    show(f"Spatial groups: {_counted(tally.groups)}.")
    if tally.sizes:
        _show_sizes(tally)
    for rule, count in tally.rules.items():
        show(f"{rule} Crops: {count:,}.")
    if tally.skipped:
        show(f"Skipped: {_counted(tally.skipped)}.")
    if bands := tally.kept.bands:
        values = counted(bands.count, "value")
        say(f"`register` needs --mean and --std, each with {values} in the raster's own units.")
    if tally.unplaced:
        say(f"{tally.unplaced:,} crops have no place, so no distance can be checked. --table gives centres.")
    if split == "train":
        say(f"Give it to `holdout-jobs register` as --exclude {shlex.quote(str(out))}.")
    elif design:
        say(f"Give it to `holdout-jobs register` with --design {shlex.quote(str(design))}.")
    elif len(tally.groups) == 1:
        say("One spatial group gives no interval. See --group-pattern, --group-tiles and --table.")


def _show_target(out: Path, imported: Imported, crops: int) -> None:
    counts = imported.target_pixels.values()
    with_target = sum(1 for count in counts if count)
    show(f"Wrote {out}: {sum(counts):,} target pixels, on {with_target:,} of {crops:,} crops.")
    for kind in KINDS:
        labels = [label for label, own_kind in imported.marking.kinds.items() if own_kind == kind]
        if labels:
            show(f"Read as {kind}: {listed(labels)}.")


def _show_reading(imported: Imported) -> None:
    marking = imported.marking
    if threshold := imported.record.get("mask_threshold"):
        show(f"Values from {threshold:g} up were read as paint, and lower ones as 0.")
    if imported.export.skipped:
        show(f"Skipped: {_counted(imported.export.skipped)}.")
    if repaired := marking.placer.repaired:
        show(f"Repaired polygons: {len(repaired):,}. The first is {repaired[0]}.")
    if boxes := marking.placer.filled_boxes:
        show(
            f"Boxes with no segmentation, filled whole: {len(boxes):,}. The first is {boxes[0]}. See --boxes."
        )
    if missing := imported.missing:
        empty = "Taken to have no shape" if imported.of_classes else "Taken to have no target"
        fate = "Deferred" if imported.record["missing"] == "defer" else empty
        show(f"{fate}, because the export does not cover them: {len(missing):,} crops, such as {missing[0]}.")


def _say_doubts_of_labels(imported: Imported) -> None:
    if (
        imported.export.is_map
        and imported.marking.kinds == {UNLABELLED: "positive"}
        and not imported.unmapped
    ):
        say("Every feature was read as the target. If a property tells classes apart, give --label-field.")
    if imported.unmapped:
        say(
            f"Nobody mapped these labels, so with complete labels they count as background: "
            f"{listed(imported.unmapped)}. If that is wrong, give them to --positive or --ignore."
        )
    for label, pixels in imported.target_under.most_common(NAMED):
        say(
            f"{pixels:,} target pixels are also labelled {label!r}, and stay the target. To cut them out, "
            f"give --background {shlex.quote(label)} --overlap background."
        )
    for notice in imported.export.notices:
        say(notice)


def _say_bare_groups(target_pixels: Mapping[str, int], records: Sequence[Record]) -> None:
    crops: Counter[str] = Counter()
    marked = set()
    for record in records:
        if record.id in target_pixels:
            crops[record.spatial_group] += 1
        if target_pixels.get(record.id):
            marked.add(record.spatial_group)
    bare = {group: count for group, count in crops.items() if group not in marked}
    if bare:
        say(f"No target is marked in these spatial groups. Check that they were labelled: {_counted(bare)}.")


def show_review(out: Path, imported: Imported, records: Sequence[Record]) -> None:
    if imported.of_classes:
        show_classes(out, imported.of_classes)
    else:
        _show_target(out, imported, len(records))
    _show_reading(imported)
    _say_doubts_of_labels(imported)
    for warning in warnings_of_import(imported.record, str(out)):
        say(f"Warning: {warning} Export the labels in the images' own CRS, or give PROJ what it lacks.")
    _say_bare_groups(imported.target_pixels, records)
