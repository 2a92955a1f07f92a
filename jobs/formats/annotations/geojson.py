"""GeoJSON, in WGS 84 or in the CRS that it names."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field, JsonValue

from jobs.formats import ground
from jobs.formats.annotations.shapes import LINES, POINTS, Export, Exported, Outline, Sheet
from jobs.formats.documents import nearest, validate
from services.errors import InputError

UNLABELLED = "(no label)"
_LABEL_FIELDS = ("label", "class", "category")
_NO_AREA = {"Point": POINTS, "MultiPoint": POINTS, "LineString": LINES, "MultiLineString": LINES}

_Rings = list[list[Annotated[list[float], Field(min_length=2)]]]


class _Polygon(Exported, frozen=True):
    coordinates: _Rings


class _MultiPolygon(Exported, frozen=True):
    coordinates: list[_Rings]


class _Geometry(Exported, frozen=True):
    type: str
    coordinates: Any = None
    geometries: list["_Geometry"] = []


class _Feature(Exported, frozen=True):
    geometry: _Geometry | None
    properties: dict[str, JsonValue] | None = None


class _Crs(Exported, frozen=True):
    properties: dict[str, JsonValue]


class _Collection(Exported, frozen=True):
    features: list[_Feature]
    crs: _Crs | None = None


def _polygons(geometry: _Geometry, place: str, export: Export) -> Iterator[_Rings]:
    coordinates = {"coordinates": geometry.coordinates}
    if geometry.type == "Polygon":
        yield validate(coordinates, _Polygon, place).coordinates
    elif geometry.type == "MultiPolygon":
        yield from validate(coordinates, _MultiPolygon, place).coordinates
    elif geometry.type == "GeometryCollection":
        for part in geometry.geometries:
            yield from _polygons(part, place, export)
    elif geometry.type in _NO_AREA:
        export.skipped[_NO_AREA[geometry.type]] += 1
    else:
        raise InputError(f"{place}: {geometry.type[:40]!r} is not a type of GeoJSON geometry.")


def _label_field(features: list[_Feature], asked: str | None, where: str) -> str | None:
    fields = {name.casefold(): name for feature in features for name in feature.properties or {}}
    if asked is None:
        return next((fields[name] for name in _LABEL_FIELDS if name in fields), None)
    if asked.casefold() not in fields:
        hint = nearest(asked, fields.values()) or f" They have: {', '.join(fields.values())[:200]}."
        raise InputError(f"{where}: no feature has the property {asked!r}.{hint}")
    return fields[asked.casefold()]


def _label(value: JsonValue) -> str:
    if isinstance(value, float) and value.is_integer():  # a GIS writes a class number as 1.0
        return str(int(value))
    return UNLABELLED if value in (None, "") else str(value)


def _crs(collection: _Collection, asked: str | None, where: str) -> str:
    if collection.crs is None:
        return asked or "EPSG:4326"
    properties = collection.crs.properties
    named = f"EPSG:{properties['code']}" if "code" in properties else str(properties.get("name") or "")
    try:
        ground.to_degrees(asked or named)
    except InputError as error:
        raise InputError(f"{where}, crs: {error} Give the right one with --crs.") from None
    return asked or named


def read_geojson(document: dict[str, Any], where: str, label_field: str | None, crs: str | None) -> Export:
    if document.get("type") == "Feature":
        document = {"features": [document], "crs": document.get("crs")}
    collection, sheet = validate(document, _Collection, where), Sheet([], where)
    export = Export("geojson", [sheet], _crs(collection, crs, where))
    field = _label_field(collection.features, label_field, where)
    for index, feature in enumerate(collection.features):
        place, label = f"{where}, features[{index}]", _label((feature.properties or {}).get(field or ""))
        if feature.geometry is None:
            export.skipped["features with no geometry"] += 1
            continue
        for rings in filter(None, _polygons(feature.geometry, place, export)):
            sheet.shapes.append(Outline(label, place, [[(x, y) for x, y, *_ in ring] for ring in rings]))
    return export
