"""Reads centres from a table, and makes the records of a reference that has only coordinates."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from jobs.formats import ground, tables
from jobs.formats.snapshot import Record
from jobs.formats.transformations import Places
from services.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from jobs.formats.tables import Table

Degrees = tuple[float, float]

NO_FILE = "0" * 64  # stands for the hash of a raster that the snapshot does not know
MAX_NAME_CHARACTERS = 500

# The names that each column may have.
_LONGITUDE = ("lon", "longitude", "lng", "long")
_LATITUDE = ("lat", "latitude")
_EASTING = ("x", "easting")
_NORTHING = ("y", "northing")
# As both x and y. A projection would take them for a real place, far from the one that must be kept apart.
_NO_PLACE = (-999, -9_999, -99_999, -999_999, -9_999_999, -32_768, 9_999, 99_999, 999_999, 9_999_999)


def _column(table: "Table", names: tuple[str, ...]) -> str | None:
    for name in names:
        if table.has(name):
            return name
    return None


def has_centres(table: "Table") -> bool:
    return _column(table, (*_LONGITUDE, *_LATITUDE, *_EASTING, *_NORTHING)) is not None


def has_map_coordinates(table: "Table") -> bool:
    """Whether its centres are `x` and `y` in some CRS, and not degrees."""
    has_both = _column(table, _EASTING) and _column(table, _NORTHING)
    return bool(has_both) and not _column(table, _LONGITUDE)


def centres_in(table: "Table", crs: str | None) -> list[Degrees]:
    across = _column(table, _EASTING)
    up = _column(table, _NORTHING)
    if across and up and has_map_coordinates(table):
        if crs is None:
            raise InputError(f"{table.where}: has the columns {across} and {up}. Give their CRS with --crs.")
        eastings = table.numbers(across).to_numpy()
        northings = table.numbers(up).to_numpy()
        is_no_place = (eastings == northings) & np.isin(eastings, _NO_PLACE)
        table.refuse(
            is_no_place, across, "looks like a code for no place. Give the place, or remove the row."
        )
        longitudes, latitudes = ground.to_degrees(crs).transform(eastings, northings)
    else:
        across = _column(table, _LONGITUDE) or "lon"
        up = _column(table, _LATITUDE) or "lat"
        table.require(across, up)
        longitudes = table.numbers(across).to_numpy()
        latitudes = table.numbers(up).to_numpy()
    is_longitude = np.abs(longitudes) <= 180
    is_latitude = np.abs(latitudes) <= 90
    table.refuse(~is_longitude, across, "gives no longitude from -180 to 180.")
    table.refuse(~is_latitude, up, "gives no latitude from -90 to 90.")
    return list(zip(longitudes.tolist(), latitudes.tolist(), strict=True))


def buildings_in(table: "Table") -> list[tuple[str, ...]]:
    """A cell may name several, with `;` or `|` between them."""
    if not table.has("buildings"):
        return [()] * len(table)
    buildings = []
    for cell in table.text("buildings", optional=True).fill_null(""):
        names = [name.strip() for name in re.split("[;|]", cell)]
        buildings.append(tuple(name for name in names if name))
    return buildings


def _as_names(names: "pl.Series", table: "Table") -> list[str]:
    is_too_long = names.str.len_chars() > MAX_NAME_CHARACTERS
    table.refuse(is_too_long, names.name, f"is over the limit of {MAX_NAME_CHARACTERS} characters.")
    return names.to_list()


def coordinate_records(
    path: Path, crs: str | None, name: str, prefix: str, source: str, places: Places
) -> Iterator[tuple[Record, Degrees]]:
    """`name` is the group of rows that give none, and starts the ids of rows that give none."""
    expected = ["lon", "lat", "longitude", "latitude", "x", "y", "group"]
    table = tables.read_table(path, str(path), expected)
    centres = centres_in(table, crs)
    if crs and has_map_coordinates(table):
        for centre in centres:
            places.add_centre(crs, *centre, pixel_m=1)
    count = len(table)
    ids = [f"{name}-{number}" for number in range(1, count + 1)]
    if table.has("id"):
        table.refuse(~table.text("id").is_first_distinct(), "id", "is used twice.")
        ids = _as_names(table.text("id"), table)
    groups = [name] * count
    if table.has("group"):
        groups = _as_names(table.cluster_ids("group"), table)

    for crop, group, buildings, centre in zip(ids, groups, buildings_in(table), centres, strict=True):
        record = Record(
            id=prefix + crop,
            image="none",
            mask="none",
            image_sha256=NO_FILE,
            mask_sha256=NO_FILE,
            width=1,
            height=1,
            gsd_m=1,
            source_id=source,
            capture_date=None,
            spatial_group=group,
            building_ids=list(buildings),
            split="train",
            annotation_status="unreviewed",
            georeference=None,
        )
        yield record, centre
