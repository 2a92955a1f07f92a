"""Opens a table or a GIS file among a run's inputs as one kind of table, and matches the names in it."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

import polars as pl

from jobs.formats import ground
from jobs.formats.snapshot import name_key
from jobs.formats.tables import Table, read_table
from jobs.map_accuracy.gis_files import is_gis_file, offer_gis_file, read_input_layer
from jobs.map_accuracy.sampling.spec import MAX_UNITS
from jobs.runtime import Inputs
from jobs.runtime.inputs import LocalInputs
from services.errors import InputError

MAX_ROWS = 10 * MAX_UNITS

_WHOLE_NUMBER = re.compile(r"([+-]?)0*(\d+?)([.,]0{1,2})?")


def label_key(text: str) -> str:
    """Letter case does not make two labels differ, and nor does the way in which a tool writes 1 or 1.0."""
    key = name_key(text)
    number = _WHOLE_NUMBER.fullmatch(key)
    return f"{number[1].strip('+')}{number[2]}" if number else key


def spellings(texts: Iterable[str | None]) -> dict[str, str]:
    """The first spelling of each name, by its key."""
    first: dict[str, str] = {}
    for text in dict.fromkeys(texts):
        if text is not None:
            first.setdefault(label_key(text), text)
    return first


def offer_table(inputs: LocalInputs, name: str, path: Path) -> None:
    if is_gis_file(path):
        offer_gis_file(inputs, name, path)
    else:
        inputs.add_file(name, path)


def _cell(value: object) -> str | None:
    return None if value is None else str(value)


def _attribute_table(inputs: Inputs, name: str, expected: Collection[str]) -> Table:
    # Only the attributes are read, so it does not matter whether the file has a CRS.
    layer = read_input_layer(inputs, name, crs=ground.DEGREES)
    where = inputs.where(min(inputs.names(name), key=_is_side_file))
    features = list(layer.features)
    for feature in layer.unplaced:  # a row is a unit, whether or not it has a place
        if any(value not in (None, "") for value in feature.properties.values()):
            features.append(feature)
    fields = dict.fromkeys(field for feature in features for field in feature.properties)
    if not fields:
        raise InputError(f"{where}: has no features with attributes. Export it with all of its fields.")
    columns = {}
    for field in fields:
        columns[field] = [_cell(feature.properties.get(field)) for feature in features]
    return Table.of_frame(pl.LazyFrame(columns, dict.fromkeys(columns, pl.String)), where, expected)


def _is_side_file(name: str) -> bool:
    return not is_gis_file(Path(name))


def open_table(inputs: Inputs, name: str, expected: Collection[str]) -> Table:
    if inputs.has(name):
        table = read_table(inputs.path(name), inputs.where(name), expected)
    else:
        table = _attribute_table(inputs, name, expected)
    if not 0 < len(table) <= MAX_ROWS:
        raise InputError(f"{table.where}: has {len(table):,} rows. It must have from 1 to {MAX_ROWS:,}.")
    if table.merged_rows:
        raise InputError(
            f"{table.where}: the cells {table.merged_rows} are merged, so all but the first read as empty. "
            "Unmerge them, and fill in each."
        )
    return table


def require_column(table: Table, name: str, flag: str) -> None:
    try:
        table.require(name)
    except InputError as error:
        raise InputError(f"{error} If it has another name, give that with {flag}.") from None
