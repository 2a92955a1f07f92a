"""Compares two GeoPackages by their tables and rows, since each SQLite stamps its version into the bytes."""

import sqlite3
from contextlib import closing

SQLITE_HEADER_BYTES = 100
_APPLICATION = slice(60, 72)  # the header's user version and application id

_SCHEMA = "SELECT type, name, sql FROM sqlite_master ORDER BY name"


def same_geopackage(published: bytes, recomputed: bytes) -> bool:
    if len(published) < SQLITE_HEADER_BYTES or published[_APPLICATION] != recomputed[_APPLICATION]:
        return False
    with closing(sqlite3.connect(":memory:")) as found, closing(sqlite3.connect(":memory:")) as derived:
        derived.deserialize(recomputed)
        schema = derived.execute(_SCHEMA).fetchall()
        try:
            found.deserialize(published)
            # The schema comes first, so that no view or trigger of the published file is ever run.
            if found.execute(_SCHEMA).fetchall() != schema:
                return False
            # A GIS looks rows up by an index, which could tell of other rows than its table has.
            if found.execute("PRAGMA integrity_check").fetchall() != [("ok",)]:
                return False
            for kind, name, _ in schema:
                query = f'SELECT * FROM "{name}" ORDER BY rowid'
                if kind == "table" and found.execute(query).fetchall() != derived.execute(query).fetchall():
                    return False
        except (sqlite3.Error, UnicodeDecodeError):
            return False
    return True
