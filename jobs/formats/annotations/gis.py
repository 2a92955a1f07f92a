"""Reads GeoPackage, Shapefile and FlatGeobuf through pyogrio.

GDAL picks a driver by a file's contents, and some of its drivers follow paths and links that a file
names. So it is shown only a copy, alone in a new folder, whose first bytes prove its format.
"""

import math
import shutil
import sqlite3
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import shapely

from jobs.formats.annotations.features import Feature, Layer, checked_crs
from jobs.formats.annotations.labels import listed
from jobs.formats.annotations.options import Reading
from jobs.formats.annotations.repair import rings_of
from jobs.formats.annotations.shapes import LINES, POINTS, is_loop
from jobs.formats.documents import nearest
from jobs.formats.regions import Rings
from jobs.formats.snapshot import name_key
from services.errors import InputError
from services.extras import require_extra
from services.scratch import scratch_folder

FORMATS = {".gpkg": "GeoPackage", ".shp": "Shapefile", ".fgb": "FlatGeobuf"}

_MAGICS = {".gpkg": b"SQLite format 3\0", ".shp": b"\0\0\x27\x0a", ".fgb": b"fgb\x03fgb"}
_HEADER_BYTES = 28
_TEXT_MARK_BYTES = 16  # too few to hold both a magic number and the mark of a text format
_SHAPEFILE_LENGTH = slice(24, 28)  # in words of two bytes
_SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg")
_JOURNAL = "-wal"  # holds a GeoPackage's latest edits while a GIS has it open


def _possible_parts(path: Path) -> Iterator[tuple[str, Path]]:
    suffix = path.suffix.lower()
    if suffix == ".gpkg":
        journal = path.with_name(path.name + _JOURNAL)
        yield suffix + _JOURNAL, journal
    if suffix == ".shp":
        for part in _SHAPEFILE_PARTS:
            yield part, path.with_suffix(part)
            yield part, path.with_suffix(part.upper())


def parts_of(path: Path) -> dict[str, Path]:
    """The files that make up one dataset, by their suffix in lower case."""
    parts = {path.suffix.lower(): path}
    for part, candidate in _possible_parts(path):
        if candidate.is_file():
            parts.setdefault(part, candidate)
    return parts


def _damaged(path: Path) -> InputError:
    return InputError(f"{path}: is damaged or cut short. Copy or export it again.")


def _check_parts(path: Path, parts: dict[str, Path]) -> None:
    suffix = path.suffix.lower()
    if not path.is_file():
        raise InputError(f"{path}: not a regular file.")
    with path.open("rb") as stream:
        header = stream.read(_HEADER_BYTES)
    # GDAL's drivers for text formats search a header for their own marks, up to its first zero byte.
    may_pass_for_text = b"\0" not in header[:_TEXT_MARK_BYTES]
    if may_pass_for_text or not header.startswith(_MAGICS[suffix]):
        raise InputError(f"{path}: is no {FORMATS[suffix]}, whatever its name. Export it again.")
    if suffix != ".shp":
        return
    # GDAL would give the features past the cut as having no geometry.
    stated_bytes = 2 * int.from_bytes(header[_SHAPEFILE_LENGTH])
    if path.stat().st_size < stated_bytes:
        raise _damaged(path)
    for part in (".shx", ".dbf"):  # without the second, every class would look alike
        if part not in parts:
            raise InputError(
                f"{path}: has no {path.with_suffix(part).name} beside it. Copy all of its parts."
            )


def _keep_only_tables(copy: Path, where: str) -> None:
    """A view, a trigger or a virtual table is SQL from the file, which could open other files."""
    with closing(sqlite3.connect(copy)) as database:
        stored = database.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0")
        tables = {name.lower() for (name,) in stored}
        if "gpkg_contents" not in tables:
            raise InputError(f"{where}: is a database, but no GeoPackage. Export it again.")
        layers = database.execute("SELECT table_name FROM gpkg_contents WHERE data_type = 'features'")
        for (name,) in layers.fetchall():
            if str(name).lower() not in tables:
                raise InputError(f"{where}, layer {name}: is no plain table. Export the layer by itself.")
        database.execute("PRAGMA writable_schema = ON")
        database.execute("DELETE FROM sqlite_master WHERE NOT coalesce(rootpage, 0) > 0")
        database.commit()


@contextmanager
def _private_copy(path: Path) -> Iterator[Path]:
    suffix = path.suffix.lower()
    parts = parts_of(path)
    _check_parts(path, parts)
    with scratch_folder("labels") as folder:
        for part, original in parts.items():
            shutil.copyfile(original, Path(folder, f"labels{part}"))
        copy = Path(folder, f"labels{suffix}")
        if suffix == ".gpkg":
            _keep_only_tables(copy, str(path))
        yield copy


def load_pyogrio(use: str, other_way: str) -> Any:
    """`use` and `other_way` begin and end the message for a user who lacks it."""
    require_extra("gis", use, other_way)
    import pyogrio

    return pyogrio


def _named_layers(names: Sequence[str], asked: Sequence[str], where: str) -> list[str]:
    by_key = {name_key(name): name for name in names}
    chosen = []
    for name in asked:
        layer = by_key.get(name_key(name))
        if layer is None:
            hint = nearest(name, names) or f" It has {listed(names)}."
            raise InputError(f"--layer {name}: {where} has no such layer.{hint}")
        if layer not in chosen:
            chosen.append(layer)
    return chosen


def _chosen_layers(geometry_types: dict[str, str], asked: Sequence[str], where: str) -> list[str]:
    names = list(geometry_types)
    if asked:
        return _named_layers(names, asked, where)
    with_areas = []
    for name, kind in geometry_types.items():
        if "Point" not in kind and "Line" not in kind:
            with_areas.append(name)
    if len(with_areas) > 1:  # they may be two classes, two reviewers, or labels and a survey's boundary
        raise InputError(
            f"{where}: has the layers {listed(names)}. Name each one that holds labels with --layer."
        )
    return with_areas or names[:1]


def _polygons(geometry: shapely.Geometry, layer: Layer) -> list[Rings]:
    if shapely.is_empty(geometry):
        return []
    if isinstance(geometry, shapely.Polygon):
        return [rings_of(geometry)]
    if isinstance(geometry, shapely.Point):
        layer.skipped[POINTS] += 1
        return []
    if isinstance(geometry, shapely.LineString):
        layer.skipped[LINES] += 1
        return []
    polygons = []
    for part in shapely.get_parts(geometry):
        polygons += _polygons(part, layer)
    return polygons


def _is_loop(geometry: shapely.Geometry) -> bool:
    if not isinstance(geometry, shapely.LineString | shapely.MultiLineString):
        return False
    return any(is_loop(list(line.coords)) for line in shapely.get_parts(geometry))


def _value(cell: object) -> object:
    """pyogrio gives an empty number as NaN."""
    if isinstance(cell, float) and math.isnan(cell):
        return None
    return cell


def _read_layer(pyogrio: Any, copy: Path, layer_name: str, name: str, where: str, crs: str | None) -> Layer:
    about, ids, geometries, columns = pyogrio.raw.read(
        copy, layer=layer_name, force_2d=True, return_fids=True, datetime_as_string=True
    )
    own_crs = about["crs"] if crs else None
    crs = crs or about["crs"]
    if not crs or "undefined" in crs[:40].lower():
        raise InputError(f"{where}: does not say in which CRS its coordinates are. Give it with --crs.")
    layer = Layer(name, where, checked_crs(crs, where), own_crs=own_crs)
    cells = {}
    for field, column in zip(about["fields"], columns, strict=True):
        cells[field] = column.tolist()
    for row, geometry in enumerate(shapely.from_wkb(geometries, on_invalid="raise")):
        place = f"{where}, feature {ids[row]}"
        properties = {}
        for field, values in cells.items():
            properties[field] = _value(values[row])
        if geometry is None:
            layer.skipped["features with no geometry"] += 1
            layer.unplaced.append(Feature(place, properties, []))
            continue
        polygons = _polygons(geometry, layer)
        layer.features.append(Feature(place, properties, polygons, is_loop=_is_loop(geometry)))
    return layer


def _read_layers(pyogrio: Any, copy: Path, path: Path, name: str, how: Reading) -> list[Layer]:
    where = str(path)
    geometry_types = {}
    for layer_name, kind in pyogrio.list_layers(copy):
        if kind:  # which a plain table, such as one of styles, has not
            geometry_types[layer_name] = kind
    if not geometry_types:
        raise InputError(f"{where}: has no layer with geometry.")
    if copy.suffix != ".gpkg":
        (only,) = geometry_types
        return [_read_layer(pyogrio, copy, only, name, where, how.crs)]

    chosen = _chosen_layers(geometry_types, how.layers, where)
    layers = []
    for layer_name in chosen:
        place = f"{where}, layer {layer_name}"
        layer = _read_layer(pyogrio, copy, layer_name, name, place, how.crs)
        if len(chosen) > 1:
            layer.default_label = layer_name
        layers.append(layer)
    layers[0].skipped["other layers"] += len(geometry_types) - len(chosen)
    return layers


def read_gis(path: Path, name: str, how: Reading) -> list[Layer]:
    """`name` is the file's name in the export."""
    pyogrio = load_pyogrio(f"{path}: reading it", "Or save it as GeoJSON.")
    failures = (
        pyogrio.errors.DataSourceError,
        pyogrio.errors.DataLayerError,
        shapely.errors.ShapelyError,
        sqlite3.Error,
        LookupError,
        ValueError,
    )
    try:
        with _private_copy(path) as copy, warnings.catch_warnings(action="ignore"):
            return _read_layers(pyogrio, copy, path, name, how)
    except failures as error:
        raise _damaged(path) from error
