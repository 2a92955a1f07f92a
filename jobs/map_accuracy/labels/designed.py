"""Joins the design of a `map-sample` bundle with its units' labels."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from jobs.formats.documents import MAX_DOCUMENT_BYTES
from jobs.formats.sample_design import DESIGN_FILE, SQUARE_METRES_A_HECTARE, SampleDesign, parse_design
from jobs.map_accuracy.estimating.spec import BUNDLE, RATINGS, Parameters
from jobs.map_accuracy.labels.by_id import Shares, pixel_labels, tile_labels
from jobs.map_accuracy.labels.labelled import UNLABELLED, LabelledSample, Part, Population
from jobs.map_accuracy.labels.legend import Legend
from jobs.map_accuracy.labels.rasters import Crossed
from jobs.map_accuracy.labels.ratings import rated_labels
from jobs.map_accuracy.pinning import pin_bundle
from jobs.notes import Note
from jobs.runtime import Inputs


def pinned_design(inputs: Inputs, *, with_tiles: bool) -> tuple[SampleDesign, str]:
    """The design, and its bundle's id."""
    name = f"{BUNDLE}/{DESIGN_FILE}"
    design = parse_design(inputs.read(name, MAX_DOCUMENT_BYTES), inputs.where(name))
    files = [DESIGN_FILE]
    if with_tiles and design.unit == "tile":
        files += [unit.tile_file for unit in design.units]
    return design, pin_bundle(inputs, BUNDLE, files)


def _population(design: SampleDesign, classes: Sequence[str], pixel_area: float | None) -> Population:
    strata = design.strata.values()
    mapped = np.zeros((len(strata), len(classes)))
    for row, stratum in enumerate(strata):
        for name, cover in stratum.map.items():
            mapped[row, classes.index(name)] = cover.area
    square_metres = 1 if design.area_unit == "m2" else pixel_area
    return Population(
        strata=list(design.strata),
        units=np.array([stratum.units for stratum in strata], dtype=float),
        areas=np.array([stratum.area for stratum in strata]),
        may_show=mapped > 0,
        mapped=mapped,
        hectares_an_area=square_metres / SQUARE_METRES_A_HECTARE if square_metres else None,
        has_tiles=design.unit == "tile",
    )


def _parts_of_pixels(design: SampleDesign, labels: Mapping[int, int]) -> Iterator[Part]:
    classes = list(design.classes)
    for place, unit in enumerate(design.units):
        (shown,) = unit.map
        yield Part(place, classes.index(shown), labels.get(place, UNLABELLED), unit.area)


def _parts_of_shares(design: SampleDesign, labels: Mapping[int, Shares]) -> Iterator[Part]:
    """Nothing says where in a tile its classes lie. These parts have the right sums, and no other meaning."""
    classes = list(design.classes)
    for place, unit in enumerate(design.units):
        shares = dict(enumerate(labels[place])) if place in labels else {UNLABELLED: 1.0}
        for name, cover in unit.map.items():
            for found, share in shares.items():
                if share:
                    yield Part(place, classes.index(name), found, share * cover.area)


def _parts_of_rasters(design: SampleDesign, legend: Legend, read: Sequence[list[Crossed]]) -> Iterator[Part]:
    for place, (unit, crossings) in enumerate(zip(design.units, read, strict=True)):
        for each in crossings:
            cover = unit.map[legend.names[each.map]]
            found = UNLABELLED
            if each.value is not None:
                found = legend.place_of_value(each.value, f"--labels, in the unit {unit.id}")
            yield Part(place, each.map, found, cover.area * each.pixels / cover.pixels)


def join_labels(
    inputs: Inputs, design: SampleDesign, parameters: Parameters, read: Sequence[list[Crossed]] | None = None
) -> LabelledSample:
    """`read` is what the stage `read-labels` found, if the labels are rasters."""
    legend = Legend(design, parameters)
    notes: list[Note] = []
    provenance: list[Note] = []
    is_paired = True
    if read is not None:
        parts = _parts_of_rasters(design, legend, read)
    elif inputs.has(RATINGS):
        rated = rated_labels(inputs, design, legend)
        notes, provenance = rated.cautions, [rated.account]
        parts = _parts_of_pixels(design, rated.labels)
    elif design.unit == "pixel":
        parts = _parts_of_pixels(design, pixel_labels(inputs, design, legend, parameters))
    else:
        parts = _parts_of_shares(design, tile_labels(inputs, design, legend, parameters))
        is_paired = False

    population = _population(design, legend.names, parameters.pixel_area)
    places = {name: place for place, name in enumerate(design.strata)}
    strata = np.array([places[unit.stratum] for unit in design.units])
    return LabelledSample(legend.names, population, strata, list(parts), is_paired, notes, provenance)
