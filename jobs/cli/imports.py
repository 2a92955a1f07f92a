"""`import images` and `import review`: users' own files into a snapshot and a review."""

import math
import shlex
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import typer

from jobs.cli.main import new_app
from jobs.cli.terminal import say, show
from jobs.formats import ground
from jobs.formats.annotations.geojson import UNLABELLED
from jobs.formats.annotations.reading import Reading
from jobs.formats.crops import MAX_CROP_SIDE
from jobs.formats.documents import validate
from jobs.formats.imagery import sources
from jobs.formats.imagery.conversion import NoData, PixelRules
from jobs.formats.imagery.coordinates import coordinate_records
from jobs.formats.imagery.cutting import Cutting, Edge
from jobs.formats.imagery.writing import SOURCE, Split, Tally, image_records, write_snapshot
from jobs.formats.new_files import new_folder, write_new_files
from jobs.formats.number_lists import numbers
from jobs.formats.snapshot import Declaration, Record
from jobs.formats.transformations import warnings_of_import
from jobs.positive_holdout.freeze.offering import open_snapshot
from jobs.positive_holdout.labels.importing import (
    Imported,
    Missing,
    Overlap,
    ReviewRules,
    import_labels,
    review_bytes,
)
from services.errors import InputError

command = new_app()
NAMED = 8  # of a long list, in a message


@command.callback()
def _group() -> None:
    """Turn images into a snapshot, and an annotation tool's export into a review."""


def _pixel_rules(bands: str | None, value_range: str | None, nodata: NoData) -> PixelRules:
    chosen = numbers(bands, 3, "--bands") if bands else ()
    if not all(band >= 1 and band.is_integer() for band in chosen):
        raise InputError(f"--bands {bands}: bands are counted from 1.")
    ends = numbers(value_range, 2, "--range") if value_range else None
    if ends and ends[0] >= ends[1]:
        raise InputError(f"--range {value_range}: the first value must be the lower.")
    return PixelRules(tuple(map(int, chosen)) or None, ends, nodata)


def _counted(counts: Mapping[str, int]) -> str:
    named = ", ".join(f"{name} ({count:,})" for name, count in list(counts.items())[:NAMED])
    return named + (f" and {len(counts) - NAMED:,} more" if len(counts) > NAMED else "")


def _show_snapshot(out: Path, tally: Tally, split: Split) -> None:
    show(f"Wrote {out}: {tally.groups.total():,} {'reference records' if split == 'train' else 'crops'}.")
    show(f"Spatial groups: {_counted(tally.groups)}.")
    if tally.sizes:
        sizes = _counted({f"{width}×{height}": count for (width, height), count in tally.sizes.items()})
        ends = dict.fromkeys(f"{each:.4g}" for each in (min(tally.resolutions), max(tally.resolutions)))
        show(f"Sizes: {sizes}. A pixel is {' to '.join(ends)} m on the ground.")
    for rule, count in tally.rules.items():
        show(f"{rule} Crops: {count:,}.")
    if tally.skipped:
        show(f"Skipped: {_counted(tally.skipped)}.")
    if tally.unplaced:
        say(f"{tally.unplaced:,} crops have no place, so no distance can be checked. --table gives centres.")
    if split == "train":
        say(f"Give it to `holdout-jobs register` as --exclude {shlex.quote(str(out))}.")
    elif len(tally.groups) == 1:
        say("One spatial group gives no interval. See --group-pattern, --group-tiles and --table.")


@command.command()
def images(
    out: Annotated[Path, typer.Option(metavar="SNAPSHOT", help="A new folder.")],
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="DIR...", help="Folders of images, or image files.")
    ] = None,
    split: Annotated[
        Split, typer.Option(help="`train` makes a reference, which keeps no rasters.")
    ] = "unassigned",
    group_pattern: Annotated[
        str | None, typer.Option(metavar="REGEX", help="Finds the spatial group in a file's name.")
    ] = None,
    table: Annotated[
        Path | None,
        typer.Option(
            exists=True, dir_okay=False, help="Each `file`'s `group`, `buildings`, `lon` and `lat`."
        ),
    ] = None,
    tile: Annotated[
        int | None,
        typer.Option(min=16, max=MAX_CROP_SIDE, metavar="PIXELS", help="Cut squares of this side."),
    ] = None,
    edge: Annotated[Edge, typer.Option(help="For a tile that passes the edge. Padding is unscored.")] = "pad",
    group_tiles: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Make a spatial group of each N by N tiles.")
    ] = None,
    bands: Annotated[str | None, typer.Option(metavar="R,G,B", help="The bands to use, from 1.")] = None,
    value_range: Annotated[
        str | None, typer.Option("--range", metavar="LOW,HIGH", help="The values that become 0 and 255.")
    ] = None,
    nodata: Annotated[
        NoData, typer.Option(help="Leave pixels without data unscored, or keep them.")
    ] = "ignore",
    crs: Annotated[str | None, typer.Option(help="For world files, and for a table's `x` and `y`.")] = None,
    gsd: Annotated[
        float | None, typer.Option(metavar="METRES", help="A pixel's size, where there is no georeferencing.")
    ] = None,
    id_prefix: Annotated[str, typer.Option(help="Put this before each crop's id.")] = "",
    name: Annotated[str | None, typer.Option(help="The dataset's name. Default: the new folder's.")] = None,
    licence: Annotated[str, typer.Option("--license", help="The imagery's licence.")] = "not stated",
    attribution: Annotated[str, typer.Option(help="Its credit, which reports show.")] = "",
) -> None:
    """Make a snapshot from GeoTIFF, PNG or JPEG images, or a reference from a table of coordinates."""
    if not paths and not (table and split == "train"):
        raise InputError("Name a folder of images, or give --split train with a --table of coordinates.")
    if group_tiles and not tile:
        raise InputError("--group-tiles needs --tile.")
    if group_tiles and group_pattern:
        raise InputError("--group-tiles and --group-pattern both make the spatial groups. Give one.")
    if gsd is not None and not 0 < gsd < math.inf:
        raise InputError(f"--gsd {gsd:g}: give a number of metres above 0.")
    if crs:
        ground.to_degrees(crs)
    name, tally = name or out.resolve().name, Tally()
    source = {"name": name, "url": "", "version": "1", "image_license": licence, "attribution": attribution}
    declared = {"schema_version": "1.0", "dataset_id": name, "dataset_version": "1"}
    sources_table = {SOURCE: {**source, "annotation_license": "none"}}
    declaration = validate({**declared, "sources": sources_table}, Declaration, "--name")
    how = Cutting(_pixel_rules(bands, value_range, nodata), tile, edge, group_tiles, crs, gsd)

    found = sources.find_images(paths) if paths else []
    if group_pattern:
        found = sources.group_by_pattern(found, group_pattern)
    if found and table:
        found = sources.describe_by_table(found, table, crs)
    with new_folder(out) as folder:
        if table and not found:
            records = coordinate_records(table, crs, name, id_prefix, SOURCE)
            write_snapshot(folder, declaration, records, tally)
        else:
            write_snapshot(
                folder, declaration, image_records(found, how, split, id_prefix, folder, tally), tally
            )
    _show_snapshot(out, tally, split)


def _show_review(out: Path, imported: Imported, records: list[Record]) -> None:
    pixels = imported.target_pixels
    show(
        f"Wrote {out}: {sum(pixels.values()):,} target pixels, "
        f"on {sum(map(bool, pixels.values())):,} of {len(records):,} crops."
    )
    for kind in ("positive", "background", "ignore"):
        if labels := [repr(label) for label, each in imported.kinds.items() if each == kind]:
            show(f"Read as {kind}: {', '.join(labels[:NAMED])}{', …' * (len(labels) > NAMED)}.")
    if imported.skipped:
        show(f"Skipped: {_counted(imported.skipped)}.")
    if imported.repaired:
        show(f"Repaired polygons: {len(imported.repaired):,}. The first is {imported.repaired[0]}.")
    if missing := imported.missing:
        fate = "Taken to have no target" if missing[0] in pixels else "Deferred"
        show(f"{fate}, because the export does not cover them: {len(missing):,} crops, such as {missing[0]}.")
    if imported.record["format"] == "geojson" and imported.kinds == {UNLABELLED: "positive"}:
        say("Every feature was read as the target. If a property tells classes apart, give --label-field.")
    for warning in warnings_of_import(imported.record, str(out)):
        say(warning)
    marked = {record.spatial_group for record in records if pixels.get(record.id)}
    bare = Counter(
        each.spatial_group for each in records if each.id in pixels and each.spatial_group not in marked
    )
    if bare:
        say(f"No target is marked in these spatial groups. Check that they were labelled: {_counted(bare)}.")


Labels = Annotated[
    list[str] | None, typer.Option(metavar="LABEL", help="A label or a mask's value. Repeat it.")
]


@command.command()
def review(
    source: Annotated[Path, typer.Argument(metavar="SOURCE", help="The export: a file, or a folder.")],
    dataset: Annotated[Path, typer.Option(metavar="SNAPSHOT", help="The images that were labelled.")],
    reviewer: Annotated[str, typer.Option(metavar="NAME", help="Who labelled them.")],
    reviewer_type: Annotated[Literal["human", "ai"], typer.Option(help="Reports repeat it.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A new file.")],
    attest_blind: Annotated[
        bool,
        typer.Option(
            "--attest-blind",
            help="Required. You state that the reviewer saw each whole image, and no prediction or review.",
        ),
    ] = False,
    positive: Labels = None,
    background: Labels = None,
    ignore: Labels = None,
    repair: Annotated[bool, typer.Option("--repair", help="Mend invalid polygons.")] = False,
    overlap: Annotated[Overlap, typer.Option(help="For pixels marked as target and background.")] = "refuse",
    missing: Annotated[Missing, typer.Option(help="For crops that the export does not mention.")] = "refuse",
    match: Annotated[
        Path | None,
        typer.Option(
            exists=True, dir_okay=False, help="A table of the export's `file` and the snapshot's `id`."
        ),
    ] = None,
    label_field: Annotated[
        str | None, typer.Option(help="GeoJSON: the property that holds the label.")
    ] = None,
    crs: Annotated[
        str | None, typer.Option(help="GeoJSON: the CRS, where the file's is absent or wrong.")
    ] = None,
    annotator: Annotated[
        str | None, typer.Option(metavar="ID", help="Label Studio: whose work to read.")
    ] = None,
) -> None:
    """Make a review from GeoJSON, COCO, LabelMe, Label Studio or a folder of masks."""
    if not attest_blind:
        raise InputError(
            "A review must be blind, and only you can say that it was. Give --attest-blind if the reviewer "
            "inspected all of each image, and saw no model's predictions and no other review."
        )
    rules = ReviewRules(
        {"positive": positive or [], "background": background or [], "ignore": ignore or []},
        Reading(label_field, crs, annotator),
        match,
        repair,
        missing,
        overlap,
    )
    records = list(open_snapshot(dataset).stream())
    imported = import_labels(source, records, rules)
    write_new_files({out: review_bytes(imported, reviewer, reviewer_type)})
    _show_review(out, imported, records)
