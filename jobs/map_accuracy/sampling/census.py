"""Adds up the counts of a whole map, and gives its classes and strata their names."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from jobs.formats.sample_design import Cover
from jobs.map_accuracy.sampling import strata
from jobs.map_accuracy.sampling.counting import CountedRow, Tally
from jobs.map_accuracy.sampling.spec import MAX_CLASSES, Parameters
from jobs.notes.filling import some
from jobs.stats.arrays import Integers
from services.errors import InputError

# The names of the strata that are no value of a raster, in the order in which they are listed.
_NAMES = {
    "much": "over 50% {target}",
    "some": "10% to 50% {target}",
    "little": "up to 10% {target}",
    strata.NEAR: "near {target}",
    strata.WITHOUT: "no {target}",
    strata.UNSTRATIFIED: "outside the strata",
}


@dataclass(frozen=True)
class CountedStratum:
    key: str
    in_cells: Integers  # its units in each cell, row after row
    map: dict[str, Cover]  # by class

    @property
    def units(self) -> int:
        return int(self.in_cells.sum())


@dataclass(frozen=True)
class Census:
    classes: dict[str, int]  # each one's value
    strata: dict[str, CountedStratum]
    no_data: Cover
    disagreeing: int


def added(parts: Iterable[Cover | Tally]) -> Cover:
    listed = list(parts)
    return Cover(pixels=sum(part.pixels for part in listed), area=math.fsum(part.area for part in listed))


def _named(found: set[int], names: Mapping[str, int], holder: str, advice: str) -> dict[str, int]:
    if len(found) > MAX_CLASSES:
        raise strata.too_many_values()
    if not names:
        return {str(value): value for value in sorted(found)}
    unnamed = [str(value) for value in sorted(found - set(names.values()))]
    if unnamed:
        raise InputError(f"{holder} holds values that have no name: {some(unnamed)}. {advice}")
    return dict(names)


def _stratum_names(keys: set[str], classes: Mapping[str, int], parameters: Parameters) -> dict[str, str]:
    """By key, in the order in which they are listed."""
    frame = parameters.frame
    values = {int(key) for key in keys - _NAMES.keys()}
    of_values = classes
    if frame.strata_pieces:
        advice = "Name each with --stratum NAME=VALUE."
        of_values = _named(values, parameters.strata, "The raster of strata", advice)

    names = {str(value): name for name, value in of_values.items() if value in values}
    target = next((name for name, value in classes.items() if value == frame.target), "")
    for key, pattern in _NAMES.items():
        if key in keys:
            name = pattern.format(target=target)
            if name in names.values():
                raise InputError(f"Two strata would be called {name!r}. Give that class another name.")
            names[key] = name
    return names


def take_census(rows: Sequence[CountedRow], parameters: Parameters) -> Census:
    frame = parameters.frame
    tallies: dict[tuple[str, int], list[Tally]] = defaultdict(list)
    for row in rows:
        for tally in row.tallies:
            tallies[tally.stratum, tally.value].append(tally)
    if not tallies:
        place = " in the region" if frame.region else ""
        raise InputError(f"No pixel of the map{place} holds data, so there is nothing to draw from.")

    values = {value for _, value in tallies}
    advice = "Name each with --class NAME=VALUE, or give --nodata VALUE if it stands for no data."
    classes = _named(values, parameters.classes, "The map", advice)
    if frame.target is not None and frame.target not in values:
        raise InputError(f"--target: no pixel has that class. The map's values are {sorted(values)}.")

    across, _ = frame.cells
    counted = {}
    for key, name in _stratum_names({key for key, _ in tallies}, classes, parameters).items():
        in_cells = np.array([row.units.get(key, [0] * across) for row in rows])
        of_classes = {}
        for class_name, value in classes.items():
            if (key, value) in tallies:
                of_classes[class_name] = added(tallies[key, value])
        counted[name] = CountedStratum(key, in_cells.ravel(), of_classes)

    no_data = added(Cover(pixels=row.no_data_pixels, area=row.no_data_area) for row in rows)
    if len(values) == 1 and no_data.pixels and not (parameters.classes or frame.nodata):
        (value,) = values
        raise InputError(
            f"The map has only the class {value}, and no data elsewhere, so no sample could find what it "
            "missed. If the rest is background, remove the nodata tag, as `gdal_edit -unsetnodata` does. "
            f"To sample that class alone, give --class NAME={value}."
        )
    return Census(classes, counted, no_data, sum(row.disagreeing for row in rows))
