"""Centres from a table, and the records of a reference that is known by its coordinates alone."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from jobs.formats import ground, tables
from jobs.formats.snapshot import Record
from services.errors import InputError

if TYPE_CHECKING:
    from jobs.formats.tables import Table

Degrees = tuple[float, float]

NO_FILE = "0" * 64  # stands for the hash of a raster that the snapshot does not know
_LONGITUDE, _LATITUDE = ("lon", "longitude", "lng", "long"), ("lat", "latitude")
_MAP_AXES = (("x", "easting"), ("y", "northing"))


def _column(table: "Table", names: tuple[str, ...]) -> str | None:
    return next((name for name in names if table.has(name)), None)


def has_centres(table: "Table") -> bool:
    return any(_column(table, names) for names in (_LONGITUDE, _LATITUDE, *_MAP_AXES))


def centres_in(table: "Table", crs: str | None) -> list[Degrees]:
    across, up = (_column(table, names) for names in _MAP_AXES)
    if across and up and not _column(table, _LONGITUDE):
        if crs is None:
            raise InputError(f"{table.where}: has the columns {across} and {up}. Give their CRS with --crs.")
        given = table.numbers(across).to_numpy(), table.numbers(up).to_numpy()
        longitudes, latitudes = ground.to_degrees(crs).transform(*given)
    else:
        across, up = _column(table, _LONGITUDE) or "lon", _column(table, _LATITUDE) or "lat"
        table.require(across, up)
        longitudes, latitudes = table.numbers(across).to_numpy(), table.numbers(up).to_numpy()
    table.refuse(~(np.abs(longitudes) <= 180), across, "gives no longitude from -180 to 180.")
    table.refuse(~(np.abs(latitudes) <= 90), up, "gives no latitude from -90 to 90.")
    return list(zip(longitudes.tolist(), latitudes.tolist(), strict=True))


def buildings_in(table: "Table") -> list[tuple[str, ...]]:
    """A cell may name several, with `;` or `|` between them."""
    if not table.has("buildings"):
        return [()] * len(table)
    cells = table.text("buildings", optional=True).fill_null("").str.replace_all("|", ";", literal=True)
    return [tuple(filter(None, map(str.strip, cell.split(";")))) for cell in cells]


def coordinate_records(
    path: Path, crs: str | None, name: str, prefix: str, source: str
) -> Iterator[tuple[Record, Degrees]]:
    """`name` is the group of rows that give none, and starts the ids of rows that give none."""
    table = tables.read_table(path, str(path), expected=["lon", "lat", "longitude", "latitude", "x", "y"])
    centres, count = centres_in(table, crs), len(table)
    ids = [f"{name}-{number}" for number in range(1, count + 1)]
    if table.has("id"):
        table.refuse(~table.text("id").is_first_distinct(), "id", "is used twice.")
        ids = table.text("id").to_list()
    groups = table.text("group").to_list() if table.has("group") else [name] * count
    for column in filter(table.has, ("id", "group")):
        table.refuse(table.text(column).str.len_chars() > 500, column, "is over the limit of 500 characters.")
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
