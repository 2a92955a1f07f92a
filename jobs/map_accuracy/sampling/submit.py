"""`submit map-sample`: the job's options, and the checks that are made before anything is stored."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jobs.formats import ground
from jobs.formats.imagery.alone import open_alone
from jobs.formats.snapshot import Georeference
from jobs.inference.windows import Box
from jobs.map_accuracy.mosaics import overlap
from jobs.map_accuracy.sampling import spec
from jobs.map_accuracy.sampling.flags import named_values, read_sizes, target_value
from jobs.map_accuracy.sampling.offering import lay_out_map, offer_rasters, place_rasters
from jobs.map_accuracy.sampling.origin import read_origin
from jobs.runtime import Submission
from jobs.runtime.inputs import LocalInputs
from jobs.stats.settings import MAX_SEED
from services.errors import InputError


def submit(
    submission: Submission,
    map: Annotated[
        list[Path],
        Argument(metavar="MAP", help="A raster of classes, a mosaic's files or folder, or a `map` bundle."),
    ],
    size: Annotated[int | None, Option(metavar="N", help="How many units to draw.")] = None,
    tile: Annotated[
        int | None, Option(metavar="SIDE", min=2, max=spec.MAX_TILE_SIDE, help="Draw tiles, not pixels.")
    ] = None,
    classes: Annotated[
        list[str] | None, Option("--class", metavar="NAME=VALUE", help="Name each of the map's values.")
    ] = None,
    nodata: Annotated[list[int] | None, Option(metavar="VALUE", help="A value that is no class.")] = None,
    region: Annotated[Path | None, Option(metavar="FILE", help="Polygons, in a GIS file.")] = None,
    strata: Annotated[
        list[Path] | None, Option(metavar="RASTER", help="On the map's grid. Default: the map's classes.")
    ] = None,
    stratum: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Name each value of --strata.")
    ] = None,
    target: Annotated[
        str | None, Option(metavar="CLASS", help="The class of --buffer. Tiles are stratified by its share.")
    ] = None,
    buffer: Annotated[
        int, Option(metavar="PIXELS", min=0, max=spec.MAX_BUFFER, help="A stratum this wide around --target.")
    ] = 0,
    allocation: Annotated[spec.Allocation | None, Option(help="Default: proportional.")] = None,
    least: Annotated[int, Option(metavar="N", min=1, max=spec.MAX_UNITS, help="In every stratum.")] = 2,
    allocate: Annotated[
        list[str] | None, Option(metavar="STRATUM=N", help="Give each stratum's size yourself.")
    ] = None,
    expect: Annotated[
        list[str] | None,
        Option(metavar="STRATUM=SHARE", help="For Neyman's: how much of it truly is the class of interest."),
    ] = None,
    seed: Annotated[int, Option(metavar="N", min=0, max=MAX_SEED, help="The seed of the random draw.")] = 0,
) -> spec.Parameters:
    """Count a map's classes, and draw a stratified random sample of its pixels or tiles to label."""
    sizes = read_sizes(size, allocation, least, allocate, expect, spec.MAX_TILES if tile else spec.MAX_UNITS)
    if buffer and target is None:
        raise InputError("--buffer needs the class that it lies around. Give --target CLASS.")
    if target is not None and not (tile or buffer):
        raise InputError("--target changes a sample of pixels only with --buffer. Give both or neither.")
    if target is not None and tile and strata:
        raise InputError("Tiles are stratified by the share of --target, or by --strata. Give one of them.")
    if stratum and not strata:
        raise InputError("--stratum names the values of --strata. To name the map's own, use --class.")

    inputs = submission.inputs
    map_size, grid, pieces = lay_out_map(inputs, offer_rasters(inputs, spec.MAP, map))
    class_values = named_values(classes, "--class")
    if origin := read_origin(inputs):
        if classes:
            raise InputError(f"--class: {map[0]} names its classes itself. Leave the flag out.")
        class_values = origin.classes
    for name, value in class_values.items():
        if value in (nodata or []) and not origin:
            raise InputError(f"--nodata {value}: is also the class {name!r}. Leave out one of the two.")
    if not origin:
        _refuse_classes_tagged_as_nodata(inputs, pieces, class_values)

    frame = spec.Frame(
        size=map_size,
        georeference=grid,
        pieces=pieces,
        strata_pieces=_offer_strata(inputs, strata, grid, map_size) if strata else [],
        region=_offer_region(inputs, region, grid, map_size) if region else {},
        nodata=sorted(set(nodata or [])),
        unit_side=tile or 1,
        target=target_value(target, class_values),
        buffer=buffer,
    )
    return spec.Parameters(
        frame=frame,
        classes=class_values,
        strata=named_values(stratum, "--stratum"),
        sizes=sizes,
        seed=seed,
        crs_definition=_definition(grid.crs) if grid else None,
    )


def _refuse_classes_tagged_as_nodata(
    inputs: LocalInputs, pieces: list[spec.Piece], class_values: dict[str, int]
) -> None:
    """Such a class would never be sampled, and what the map missed there would never be found."""
    names = {value: name for name, value in class_values.items()}
    for piece in pieces:
        path = inputs.location(piece.name)
        with open_alone(path, str(path)) as dataset:
            if dataset.nodata in names:
                raise InputError(
                    f"declares {dataset.nodata:g} as no data, which is the class {names[dataset.nodata]!r}. "
                    "If it is that class, remove the tag, as `gdal_edit -unsetnodata` does. If it is no "
                    "data, leave it out of --class."
                )


def _definition(crs: str) -> str:
    from rasterio.crs import CRS  # which gives the first version of WKT wherever that can hold the CRS

    newest_wkt = ground.parse_crs(crs).to_wkt()
    return str(CRS.from_wkt(newest_wkt).to_wkt())


def _offer_strata(
    inputs: LocalInputs, paths: list[Path], grid: Georeference | None, size: tuple[int, int]
) -> list[spec.Piece]:
    pieces = place_rasters(inputs, offer_rasters(inputs, spec.STRATA, paths), grid)
    whole = Box(0, 0, *size)
    if grid is None and pieces[0].box != whole:
        raise InputError(f"{paths[0]}: has another size than the map, and neither has georeferencing.")
    if not any(overlap(piece.box, whole) for piece in pieces):
        raise InputError(f"{paths[0]}: covers none of the map. Check its georeferencing.")
    return pieces


def _offer_region(
    inputs: LocalInputs, path: Path, grid: Georeference | None, size: tuple[int, int]
) -> dict[str, str]:
    from jobs.map_accuracy.gis_files import is_gis_file, offer_gis_file, parts_among, read_input_layer
    from jobs.map_accuracy.sampling.region import Region

    if grid is None:
        raise InputError("--region: the map has no georeferencing, so no outline can be laid on it.")
    offer_gis_file(inputs, spec.REGION, path)
    if not is_gis_file(path):
        raise InputError(f"{path}: give the region as GeoJSON, GeoPackage, Shapefile or FlatGeobuf.")
    layer = read_input_layer(inputs, spec.REGION)
    if not Region(layer, grid, str(path)).touches(Box(0, 0, *size)):
        raise InputError(f"{path}: read as {layer.crs[:60]}, it covers none of the map. Check its CRS.")
    return {suffix: inputs.digest(name) for suffix, name in parts_among(inputs, spec.REGION).items()}
