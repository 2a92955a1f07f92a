"""Reads a GeoJSON file as one layer of features, in WGS 84 or in the CRS that it names."""

from typing import Annotated, Any

from pydantic import Field, JsonValue

from jobs.formats import ground
from jobs.formats.annotations.features import Feature, Layer, checked_crs
from jobs.formats.annotations.shapes import LINES, POINTS, Exported, Ring
from jobs.formats.documents import validate
from services.errors import InputError

_NO_AREA = {"Point": POINTS, "MultiPoint": POINTS, "LineString": LINES, "MultiLineString": LINES}

_Position = Annotated[list[float], Field(min_length=2)]  # a third number is a height
_Rings = list[list[_Position]]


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


def is_geojson(document: object) -> bool:
    return isinstance(document, dict) and document.get("type") in ("FeatureCollection", "Feature")


def _flat(rings: _Rings) -> list[Ring]:
    flat: list[Ring] = []
    for ring in rings:
        flat.append([(x, y) for x, y, *_ in ring])
    return flat


def _polygons(geometry: _Geometry, place: str, layer: Layer) -> list[list[Ring]]:
    coordinates = {"coordinates": geometry.coordinates}
    if geometry.type == "Polygon":
        polygon = validate(coordinates, _Polygon, place)
        return [_flat(polygon.coordinates)]
    if geometry.type == "MultiPolygon":
        parts = validate(coordinates, _MultiPolygon, place)
        return [_flat(rings) for rings in parts.coordinates]
    if geometry.type == "GeometryCollection":
        polygons = []
        for part in geometry.geometries:
            polygons += _polygons(part, place, layer)
        return polygons
    if geometry.type in _NO_AREA:
        layer.skipped[_NO_AREA[geometry.type]] += 1
        return []
    raise InputError(f"{place}: {geometry.type[:40]!r} is not a type of GeoJSON geometry.")


def _is_circle(feature: _Feature) -> bool:
    if feature.geometry is None or feature.geometry.type != "Point":
        return False
    properties = feature.properties or {}
    return any(name.casefold() == "radius" and value for name, value in properties.items())


def _named_crs(collection: _Collection) -> str:
    if collection.crs is None:
        return ground.DEGREES
    properties = collection.crs.properties
    if "code" in properties:
        return f"EPSG:{properties['code']}"
    return str(properties.get("name") or "")


def read_geojson(document: dict[str, Any], where: str, name: str, crs: str | None) -> Layer:
    """`name` is the file's name in the export, and `crs` overrides the file's own."""
    if document.get("type") == "Feature":
        document = {"features": [document], "crs": document.get("crs")}
    collection = validate(document, _Collection, where)
    layer = Layer(name, where, checked_crs(crs or _named_crs(collection), where))
    for index, feature in enumerate(collection.features):
        place = f"{where}, features[{index}]"
        if feature.geometry is None:
            layer.skipped["features with no geometry"] += 1
            polygons = []
        else:
            polygons = _polygons(feature.geometry, place, layer)
        layer.features.append(Feature(place, feature.properties or {}, polygons, _is_circle(feature)))
    return layer
