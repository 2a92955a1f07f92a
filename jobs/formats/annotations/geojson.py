"""Reads a GeoJSON file as one layer of features, in WGS 84 or in the CRS that it names."""

from typing import Annotated, Any

from pydantic import Field, JsonValue

from jobs.formats import ground
from jobs.formats.annotations.features import Feature, Layer, checked_crs
from jobs.formats.annotations.shapes import LINES, POINTS, Exported, Ring, is_loop
from jobs.formats.documents import validate
from services.errors import InputError

_NO_AREA = {"Point": POINTS, "MultiPoint": POINTS, "LineString": LINES, "MultiLineString": LINES}

_Position = Annotated[list[float], Field(min_length=2)]  # a third number is a height
_Rings = list[list[_Position]]


class _Polygon(Exported, frozen=True):
    coordinates: _Rings


class _MultiPolygon(Exported, frozen=True):
    coordinates: list[_Rings]


class _Line(Exported, frozen=True):
    coordinates: list[_Position]


class _Crs(Exported, frozen=True):
    properties: dict[str, JsonValue]


class _Geometry(Exported, frozen=True):
    type: str
    crs: _Crs | None = None  # as PostGIS and Earth Engine give it
    coordinates: Any = None
    geometries: list["_Geometry"] = []


class _Feature(Exported, frozen=True):
    geometry: _Geometry | None
    properties: dict[str, JsonValue] | None = None
    crs: _Crs | None = None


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


def _is_loop(feature: _Feature, place: str) -> bool:
    geometry = feature.geometry
    if geometry is None or _NO_AREA.get(geometry.type) != LINES or not isinstance(geometry.coordinates, list):
        return False
    lines = [geometry.coordinates] if geometry.type == "LineString" else geometry.coordinates
    parts = [validate({"coordinates": line}, _Line, place).coordinates for line in lines]
    return any(map(is_loop, _flat(parts)))


def _name_of(crs: _Crs | None) -> str:
    if crs is None:
        return ground.DEGREES
    if "code" in crs.properties:
        return f"EPSG:{crs.properties['code']}"
    return str(crs.properties.get("name") or "")


def _named_crss(collection: _Collection) -> list[str]:
    """That of a geometry or of its feature comes before the file's."""
    names = []
    for feature in collection.features:
        if feature.geometry:
            names.append(_name_of(feature.geometry.crs or feature.crs or collection.crs))
    return list(dict.fromkeys(names)) or [_name_of(collection.crs)]


def _only_crs(names: list[str], where: str) -> str:
    first, *others = [checked_crs(name, where) for name in names]
    for other in others:
        if not ground.parse_crs(first).equals(ground.parse_crs(other), ignore_axis_order=True):
            raise InputError(
                f"{where}: has features in {first[:80]} and in {other[:80]}. Save it in one CRS."
            )
    return first


def read_geojson(document: dict[str, Any], where: str, name: str, crs: str | None) -> Layer:
    """`name` is the file's name in the export, and `crs` overrides the file's own."""
    if document.get("type") == "Feature":
        document = {"features": [document], "crs": document.get("crs")}
    collection = validate(document, _Collection, where)
    named = _named_crss(collection)
    layer = Layer(name, where, checked_crs(crs, where) if crs else _only_crs(named, where))
    if crs:
        layer.own_crs = named[0]
    for index, feature in enumerate(collection.features):
        place = f"{where}, features[{index}]"
        if feature.geometry is None:
            layer.skipped["features with no geometry"] += 1
            polygons = []
        else:
            polygons = _polygons(feature.geometry, place, layer)
        properties = feature.properties or {}
        layer.features.append(
            Feature(place, properties, polygons, _is_circle(feature), _is_loop(feature, place))
        )
    return layer
