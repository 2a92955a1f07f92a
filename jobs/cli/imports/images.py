"""`import images`: makes a snapshot from images, or a reference from a table of coordinates."""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jobs.cli.imports.summaries import show_snapshot
from jobs.formats import ground
from jobs.formats.crops import MAX_CROP_SIDE
from jobs.formats.imagery import sources
from jobs.formats.imagery.conversion import NoData
from jobs.formats.imagery.coordinates import coordinate_records
from jobs.formats.imagery.cutting import Cutting, Edge
from jobs.formats.imagery.flags import BandsFlag, KeepBandsFlag, pixel_rules
from jobs.formats.imagery.sampled_tiles import sampled_crops
from jobs.formats.imagery.web_tiles import Order
from jobs.formats.imagery.writing import (
    SOURCE,
    Split,
    Tally,
    crop_records,
    declaration_of,
    image_records,
    write_snapshot,
)
from jobs.formats.maps.meanings import Orientation
from jobs.formats.new_files import new_folder
from services.errors import InputError


def images(
    out: Annotated[Path, Option(metavar="SNAPSHOT", help="A new folder.")],
    paths: Annotated[
        list[Path] | None, Argument(metavar="DIR...", help="Folders of images, or image files.")
    ] = None,
    split: Annotated[
        Split, Option(help="`train` is for a training set: it keeps hashes and places, and no pixels.")
    ] = "unassigned",
    group_pattern: Annotated[
        str | None, Option(metavar="REGEX", help="Its first brackets find the group in a file's name.")
    ] = None,
    table: Annotated[
        Path | None,
        Option(
            exists=True,
            dir_okay=False,
            help="A table with a row for each `file`: its `group`, `buildings`, `lon`, `lat` and more.",
        ),
    ] = None,
    tile: Annotated[
        int | None, Option(min=16, max=MAX_CROP_SIDE, metavar="PIXELS", help="Cut squares of this side.")
    ] = None,
    design: Annotated[
        Path | None, Option(metavar="BUNDLE", help="Cut the tiles that this map-sample drew.")
    ] = None,
    edge: Annotated[Edge, Option(help="For a tile that passes the edge. Padding is unscored.")] = "pad",
    group_tiles: Annotated[
        int | None, Option(min=1, metavar="N", help="Make a spatial group of each N by N tiles.")
    ] = None,
    xyz: Annotated[
        Order | None, Option(help="Place a web map's tiles by the numbers in their paths, in this order.")
    ] = None,
    bands: BandsFlag = None,
    keep_bands: KeepBandsFlag = None,
    value_range: Annotated[
        str | None, Option("--range", metavar="LOW,HIGH", help="The values that become 0 and 255.")
    ] = None,
    nodata: Annotated[NoData, Option(help="Leave pixels without data unscored, or keep them.")] = "ignore",
    orientation: Annotated[
        Orientation, Option(help="Turn a photograph as its Exif tag says, or keep it as it is stored.")
    ] = "shown",
    crs: Annotated[str | None, Option(help="The CRS of world files, or of a table's `x` and `y`.")] = None,
    gsd: Annotated[
        float | None, Option(metavar="METRES", help="A pixel's size, where there is no georeferencing.")
    ] = None,
    id_prefix: Annotated[str, Option(help="Put this before each crop's id.")] = "",
    name: Annotated[str | None, Option(help="The dataset's name. Default: the new folder's.")] = None,
    licence: Annotated[str, Option("--license", help="The imagery's licence.")] = "not stated",
    attribution: Annotated[str, Option(help="The imagery's credit, which reports show.")] = "",
) -> None:
    """Make a snapshot from GeoTIFF, PNG, JPEG or JPEG 2000, or a reference from a table of coordinates."""
    if not paths and not (table and split == "train"):
        raise InputError("Name a folder of images, or give --split train with a --table of coordinates.")
    if design and (tile or xyz or split == "train" or edge == "skip"):
        raise InputError("--design chooses the tiles. Leave out --tile, --edge, --xyz and --split.")
    if group_tiles and not (tile or xyz or design):
        raise InputError("--group-tiles needs --tile or --xyz.")
    if group_tiles and group_pattern:
        raise InputError("--group-tiles and --group-pattern both make the spatial groups. Give one.")
    if gsd is not None and not 0 < gsd < math.inf:
        raise InputError(f"--gsd {gsd:g}: give a number of metres above 0.")
    if crs:
        ground.to_degrees(crs)  # which refuses an unknown one

    name = name or out.resolve().name
    declaration = declaration_of(name, licence, attribution)
    how = Cutting(
        pixels=pixel_rules(bands, keep_bands, value_range, nodata),
        tile=tile,
        edge=edge,
        group_tiles=None if xyz else group_tiles,  # with --xyz, it counts the web map's tiles
        crs=crs,
        gsd_m=gsd,
        orientation=orientation,
    )

    found = sources.find_images(paths) if paths else []
    if xyz:
        found = sources.place_web_tiles(found, xyz, group_tiles)
    if group_pattern:
        found = sources.group_by_pattern(found, group_pattern)
    if found and table:
        found = sources.describe_by_table(found, table, crs, are_grouped=bool(group_pattern or group_tiles))

    tally = Tally()
    if unread := sources.unread_images(paths or []):
        if split == "train":  # a reference that lacks an image would hide that image's leak
            raise InputError(f"{unread[0]}: is of a format that is not read. Convert it, or move it away.")
        tally.skipped["images of a format that is not read"] = len(unread)
    with new_folder(out) as folder:
        if table and not found:
            references = coordinate_records(table, crs, name, id_prefix, SOURCE, tally.places)
            write_snapshot(folder, declaration, references, tally)
        elif design:
            crops = sampled_crops(found, design, how, tally)
            write_snapshot(folder, declaration, crop_records(crops, id_prefix, folder, tally), tally)
        else:
            records = image_records(found, how, split, id_prefix, folder, tally)
            write_snapshot(folder, declaration, records, tally)
    show_snapshot(out, tally, split, design)
