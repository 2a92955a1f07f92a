"""Writes the labellers' GeoPackage: each unit's id and place, an empty `reference`, and nothing of the map.

It is written with SQLite alone. GDAL would stamp it with the time, and a verifier would need the `gis` extra.
"""

import sqlite3
import struct
from contextlib import closing

from jobs.formats.sample_design import SampleDesign, Unit

APPLICATION_ID = int.from_bytes(b"GPKG")
VERSION = 10300
NO_CRS = -1
OWN_CRS = 100_000  # for one that has no EPSG code
FIXED_TIME = "2000-01-01T00:00:00.000Z"

_WGS_84 = (
    'GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],PRIMEM["Greenwich",0],'
    'UNIT["degree",0.0174532925199433],AUTHORITY["EPSG","4326"]]'
)
_TABLES = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
CREATE TABLE gpkg_spatial_ref_sys (
  srs_name TEXT NOT NULL, srs_id INTEGER NOT NULL PRIMARY KEY, organization TEXT NOT NULL,
  organization_coordsys_id INTEGER NOT NULL, definition TEXT NOT NULL, description TEXT);
CREATE TABLE gpkg_contents (
  table_name TEXT NOT NULL PRIMARY KEY, data_type TEXT NOT NULL, identifier TEXT UNIQUE,
  description TEXT DEFAULT '', last_change DATETIME NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ','now')),
  min_x DOUBLE, min_y DOUBLE, max_x DOUBLE, max_y DOUBLE,
  srs_id INTEGER REFERENCES gpkg_spatial_ref_sys(srs_id));
CREATE TABLE gpkg_geometry_columns (
  table_name TEXT NOT NULL UNIQUE REFERENCES gpkg_contents(table_name), column_name TEXT NOT NULL,
  geometry_type_name TEXT NOT NULL, srs_id INTEGER NOT NULL REFERENCES gpkg_spatial_ref_sys(srs_id),
  z TINYINT NOT NULL, m TINYINT NOT NULL, PRIMARY KEY (table_name, column_name));
INSERT INTO gpkg_spatial_ref_sys VALUES
  ('Undefined Cartesian SRS', -1, 'NONE', -1, 'undefined', NULL),
  ('Undefined geographic SRS', 0, 'NONE', 0, 'undefined', NULL),
  ('WGS 84', 4326, 'EPSG', 4326, '{_WGS_84}', NULL);
"""
_LITTLE_ENDIAN = 1
_POINT, _POLYGON = 1, 3


def _geometry(unit: Unit, design: SampleDesign, crs_id: int) -> bytes:
    """A pixel's centre, or a tile's outline."""
    header = struct.pack("<2sBBi", b"GP", 0, _LITTLE_ENDIAN, crs_id)
    if design.unit == "pixel":
        return header + struct.pack("<BIdd", _LITTLE_ENDIAN, _POINT, unit.x, unit.y)
    left, top = unit.column, unit.row
    right, bottom = left + unit.width, top + unit.height
    ring = [(left, top), (left, bottom), (right, bottom), (right, top), (left, top)]
    geometry = header + struct.pack("<BIII", _LITTLE_ENDIAN, _POLYGON, 1, len(ring))
    grid = design.map.georeference
    for corner in ring:
        geometry += struct.pack("<dd", *(grid.locate(*corner) if grid else corner))
    return geometry


def _add_crs(database: sqlite3.Connection, design: SampleDesign, definition: str | None) -> int:
    if design.map.georeference is None:
        return NO_CRS
    authority, _, code = design.map.georeference.crs.partition(":")
    has_code = authority == "EPSG" and code.isdigit()
    crs_id = int(code) if has_code else OWN_CRS
    row = "The map's CRS", crs_id, "EPSG" if has_code else "NONE", crs_id, definition
    database.execute("INSERT OR IGNORE INTO gpkg_spatial_ref_sys VALUES (?, ?, ?, ?, ?, NULL)", row)
    return crs_id


def write_geopackage(design: SampleDesign, crs_definition: str | None) -> bytes:
    shape = "POINT" if design.unit == "pixel" else "POLYGON"
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(_TABLES)
        crs_id = _add_crs(database, design, crs_definition)
        database.execute(
            f"CREATE TABLE units (fid INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, geom {shape}, "
            "unit TEXT, reference TEXT)"
        )
        database.execute(
            "INSERT INTO gpkg_contents (table_name, data_type, identifier, last_change, srs_id) "
            "VALUES ('units', 'features', 'units', ?, ?)",
            (FIXED_TIME, crs_id),
        )
        database.execute(
            "INSERT INTO gpkg_geometry_columns VALUES ('units', 'geom', ?, ?, 0, 0)", (shape, crs_id)
        )
        rows = [(_geometry(unit, design, crs_id), unit.id) for unit in design.units]
        database.executemany("INSERT INTO units (geom, unit) VALUES (?, ?)", rows)
        database.commit()
        return database.serialize()
