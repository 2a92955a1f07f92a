"""`results.json`, as a model from which the tables and the page are made too."""

from typing import Literal

import numpy as np
from pydantic import BaseModel, JsonValue

from jobs.formats.sample_design import SampleDesign
from jobs.map_accuracy.estimating import wordings
from jobs.map_accuracy.estimating.figures import Bounded, Figures
from jobs.map_accuracy.labels.labelled import UNLABELLED, LabelledSample
from jobs.notes import Note

Span = tuple[float, float]


class Result(BaseModel, frozen=True):
    estimate: float | None
    se: float | None
    ci: Span | None
    # If some units have no label: the lowest and the highest estimate, and the ends of their intervals.
    bounds: Span | None
    bounds_ci: Span | None
    reason: str | None  # why the estimate, or its standard error, is null
    reason_code: JsonValue


class ClassResults(BaseModel, frozen=True):
    area_share: Result
    hectares: Result | None
    users_accuracy: Result
    producers_accuracy: Result
    map_share: float | None  # the map's own count
    map_hectares: float | None


class ErrorMatrix(BaseModel, frozen=True):
    """A row for each class on the map, and a column for each on the ground."""

    classes: list[str]
    area_shares: list[list[float]]
    units: list[list[int]] | None  # None for tiles


class StratumResults(BaseModel, frozen=True):
    units: int
    area_share: float
    drawn: int
    labelled: int


class Results(BaseModel, frozen=True):
    format: Literal[1] = 1
    overall_accuracy: Result
    classes: dict[str, ClassResults]
    error_matrix: ErrorMatrix | None
    level: float
    unit: Literal["pixel", "tile"]
    units: int
    unlabelled_units: int
    hectares: float | None  # of the whole population
    strata: dict[str, StratumResults]
    sample_bundle: str | None
    map_bundle: str | None


def _result(bounded: Bounded, undefined: Note | None = None, scale: float = 1) -> Result:
    bounds = bounds_ci = None
    if bounded.lowest or bounded.highest:
        # A ratio that one extreme leaves with nothing to divide by could be anything.
        lowest, highest = bounded.lowest, bounded.highest
        bounds = (lowest.estimate if lowest else 0) * scale, (highest.estimate if highest else 1) * scale
        bounds_ci = (lowest.ci[0] if lowest else 0) * scale, (highest.ci[1] if highest else 1) * scale

    figure = bounded.figure.times(scale) if bounded.figure else None
    reason = undefined
    if figure:
        reason = wordings.NO_STANDARD_ERROR() if figure.se is None else None
    return Result(
        estimate=figure.estimate if figure else None,
        se=figure.se if figure else None,
        ci=figure.ci if figure else None,
        bounds=bounds,
        bounds_ci=bounds_ci,
        reason=reason,
        reason_code=reason.as_code() if reason else None,
    )


def _classes(sample: LabelledSample, figures: Figures, hectares: float | None) -> dict[str, ClassResults]:
    mapped = sample.population.mapped
    unpaired = None if sample.is_paired else wordings.NOT_PAIRED()
    classes = {}
    for place, (name, of_class) in enumerate(figures.classes.items()):
        map_share = None if mapped is None else float(mapped[:, place].sum() / mapped.sum())
        classes[name] = ClassResults(
            area_share=_result(of_class.area_share),
            hectares=_result(of_class.area_share, scale=hectares) if hectares else None,
            users_accuracy=_result(of_class.users_accuracy, unpaired or wordings.NOT_SHOWN()),
            producers_accuracy=_result(of_class.producers_accuracy, unpaired or wordings.NOT_FOUND()),
            map_share=map_share,
            map_hectares=map_share * hectares if hectares and map_share is not None else None,
        )
    return classes


def _error_matrix(sample: LabelledSample, figures: Figures) -> ErrorMatrix | None:
    if figures.matrix is None:
        return None
    is_labelled = sample.reference != UNLABELLED
    counts = np.zeros(figures.matrix.shape, int)
    np.add.at(counts, (sample.map[is_labelled], sample.reference[is_labelled]), 1)
    units = None if sample.population.has_tiles else counts.tolist()
    return ErrorMatrix(classes=sample.classes, area_shares=figures.matrix.tolist(), units=units)


def _strata(sample: LabelledSample) -> dict[str, StratumResults]:
    population = sample.population
    drawn = np.bincount(sample.strata)
    labelled = sample.in_each_stratum(sample.labelled_areas > 0)
    strata = {}
    for place, name in enumerate(population.strata):
        strata[name] = StratumResults(
            units=int(population.units[place]),
            area_share=population.areas[place] / population.areas.sum(),
            drawn=int(drawn[place]),
            labelled=labelled[place],
        )
    return strata


def results_of(
    sample: LabelledSample, figures: Figures, level: float, design: SampleDesign | None, bundle: str | None
) -> Results:
    population = sample.population
    hectares = None
    if population.hectares_an_area:
        hectares = float(population.areas.sum()) * population.hectares_an_area
    return Results(
        overall_accuracy=_result(figures.overall_accuracy, wordings.NOT_PAIRED()),
        classes=_classes(sample, figures, hectares),
        error_matrix=_error_matrix(sample, figures),
        level=level,
        unit="tile" if population.has_tiles else "pixel",
        units=len(sample.strata),
        unlabelled_units=int(np.count_nonzero(sample.labelled_areas == 0)),
        hectares=hectares,
        strata=_strata(sample),
        sample_bundle=bundle,
        map_bundle=design.map.bundle if design else None,
    )
