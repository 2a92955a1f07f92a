"""Reads labels from tables and GIS files, and finds each one's unit by its id.

A pixel's label is a class. A tile's label is how much of each class it holds, in a column for each.
"""

from collections.abc import Iterator
from typing import TypeVar

import numpy as np

from jobs.formats.sample_design import SampleDesign
from jobs.formats.snapshot import name_key
from jobs.formats.tables import Table
from jobs.map_accuracy.estimating.spec import Parameters
from jobs.map_accuracy.labels.labelled import UNLABELLED
from jobs.map_accuracy.labels.legend import Legend
from jobs.map_accuracy.labels.tables import open_table, require_column
from jobs.runtime import Inputs
from services.errors import InputError, Problems

SCALES = "share", "percent", "pixels"  # in which a table may give a tile's amounts
ROUNDING = 0.015  # by which a tile's amounts may miss their whole

Label = TypeVar("Label")
Shares = tuple[float, ...]  # of each class


def _tables(
    inputs: Inputs, design: SampleDesign, parameters: Parameters
) -> Iterator[tuple[Table, list[int]]]:
    """Each table, with the unit of each of its rows."""
    column = parameters.columns.id
    places = {name_key(unit.id): place for place, unit in enumerate(design.units)}
    for name in parameters.label_tables:
        expected = [column, parameters.columns.reference] if design.unit == "pixel" else [column]
        table = open_table(inputs, name, expected)
        require_column(table, column, "--id-column")
        ids = [name_key(cell) for cell in table.text(column)]
        is_unknown = np.array([each not in places for each in ids])
        complaint = f"is no unit of this sample, whose ids are like {design.units[0].id}. Is it another's?"
        table.refuse(is_unknown, column, complaint)
        yield table, [places[each] for each in ids]


def _add(labels: dict[int, tuple[Label, str]], unit: int, label: Label, place: str) -> None:
    earlier, earlier_place = labels.setdefault(unit, (label, place))
    if earlier != label:
        raise InputError(f"{place}: labels a unit otherwise than {earlier_place}. Settle it, and keep one.")


def pixel_labels(
    inputs: Inputs, design: SampleDesign, legend: Legend, parameters: Parameters
) -> dict[int, int]:
    """The class of each unit that has one."""
    column = parameters.columns.reference
    labels: dict[int, tuple[int, str]] = {}
    problems = Problems()
    for table, units in _tables(inputs, design, parameters):
        require_column(table, column, "--reference-column")
        unknown_words = set()
        for row, word in enumerate(table.text(column, optional=True)):
            if word is None or word in unknown_words:
                continue
            try:
                found = legend.place_of_word(word, f"{table.place(row)}, column {column}")
            except InputError as error:
                unknown_words.add(word)
                problems.add(error)
                continue
            if found != UNLABELLED:
                with problems.collect():
                    _add(labels, units[row], found, table.place(row))
    problems.raise_any()
    return {unit: found for unit, (found, _) in labels.items()}


def tile_labels(
    inputs: Inputs, design: SampleDesign, legend: Legend, parameters: Parameters
) -> dict[int, Shares]:
    """The classes' shares of each unit that has a label."""
    labels: dict[int, tuple[Shares, str]] = {}
    problems = Problems()
    for table, units in _tables(inputs, design, parameters):
        absent = [name for name in legend.names if not table.has(name)]
        if absent:
            raise InputError(
                f"{table.where}: has no column {absent[0]!r}. A tile's label is how much of each class it "
                "holds, in a column for each, or else a raster of classes on the map's grid."
            )
        columns = []
        for name in legend.names:
            amounts = table.numbers(name, optional=True)
            table.refuse((amounts < 0).fill_null(False), name, "is below zero.")
            columns.append(amounts.to_numpy())
        scales = set(SCALES)
        for row, amounts_of_row in enumerate(np.transpose(columns)):
            if np.isnan(amounts_of_row).all():
                continue
            with problems.collect():
                whole = float(np.nansum(amounts_of_row))
                scales = _fitting_scales(scales, whole, design.units[units[row]].pixels, table.place(row))
                shares = tuple(np.nan_to_num(amounts_of_row / whole).tolist())
                _add(labels, units[row], shares, table.place(row))
    problems.raise_any()
    return {unit: shares for unit, (shares, _) in labels.items()}


def _fitting_scales(scales: set[str], whole: float, pixels: int, place: str) -> set[str]:
    """Those of the scales of the rows above in which this row adds up too."""
    wholes = dict(zip(SCALES, (1, 100, pixels), strict=True))
    fitting = {scale for scale in scales if abs(whole - wholes[scale]) <= ROUNDING * wholes[scale]}
    if not fitting:
        raise InputError(
            f"{place}: the classes add up to {whole:g}. In all rows alike, give shares that add up to 1, or "
            f"to 100, or pixels that add up to what the map has in the tile, which here is {pixels:,}."
        )
    return fitting
