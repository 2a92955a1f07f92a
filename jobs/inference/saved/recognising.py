"""Finds what the numbers in a folder of predictions mean, where they can mean only one thing."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from jobs.inference.saved.rasters import SAVE_MASKS, TARGET_VALUES, Raster, other_scales
from jobs.inference.saved.scales import Levels, find_low_values
from jobs.inference.spec import NoData, PredictionValues
from services.errors import InputError

PERCENT = 100
_VALUES_KEPT = 4  # of each file. More than three rule out a mask with one stray value


@dataclass
class _Survey:
    values: set[float] = field(default_factory=set)  # some of those that are not nodata
    tagged: set[float] = field(default_factory=set)  # those that a file tags as nodata
    highest: set[float] = field(default_factory=set)  # the two highest of each file
    are_floats: bool = True
    has_indices: bool = False
    levels: list[Levels | None] = field(default_factory=list)

    def add(self, raster: Raster) -> None:
        with_data = raster.values[~raster.missing(None)]
        only_tagged = raster.values[raster.tagged & ~raster.masked]
        distinct = np.unique(with_data)
        self.values.update(distinct[:_VALUES_KEPT].tolist())
        self.highest.update(distinct[-2:].tolist())
        self.has_indices |= raster.has_indices
        self.tagged.update(np.unique(only_tagged)[:_VALUES_KEPT].tolist())
        self.are_floats &= raster.values.dtype.kind == "f"
        self.levels.append(Levels.of(raster))


def recognise_values(
    rasters: Iterable[Raster], threshold: float, where: str, role: str, shared_nodata: NoData
) -> PredictionValues:
    """`shared_nodata` was given for several models at once, so it may not have been meant for this one."""
    survey = _Survey()
    for raster in rasters:
        survey.add(raster)

    if survey.values <= {0} and shared_nodata in TARGET_VALUES.values():
        raise InputError(
            f"{where}: has no target left once {shared_nodata:g} marks no data. Give that value for each "
            f"model that has it, as --prediction-nodata ROLE={shared_nodata:g}."
        )
    for meaning, target in TARGET_VALUES.items():
        # To read it as a mask would overrule the tag, and to obey the tag would leave no target at all.
        if survey.values <= {0, target} and target in survey.tagged:
            raise InputError(
                f"{where}: holds only 0 and {target}, and tags {target} as nodata. If it is the target, "
                f"give --prediction-values {role}={meaning}. If it marks no data, give "
                f"--prediction-nodata {role}={target}."
            )

    if survey.values <= {0, 1}:
        return "mask-1"
    if survey.values <= {0, 255}:
        return "mask-255"
    if survey.are_floats:
        return "probabilities"
    advice = " ".join(_advice(survey, threshold, role))
    raise InputError(f"{where}: its values are not just 0 and 1, or 0 and 255. {advice}")


def _advice(survey: _Survey, threshold: float, role: str) -> list[str]:
    """Only the readings that these values allow."""
    sentences = []
    for target in TARGET_VALUES.values():
        strays = survey.values - {0, target}
        if len(strays) == 1:
            stray = strays.pop()
            sentences.append(
                f"If {target} is the target and {stray} marks no data, "
                f"give --prediction-nodata {role}={stray}."
            )
            break

    if survey.has_indices:
        sentences.append(
            "Its values are indices into a palette of colours. Unless the model gave those very numbers, "
            "save it again in grey."
        )
    sentences += _scales(survey, threshold, role)
    sentences.append(SAVE_MASKS)
    return sentences


def _scales(survey: _Survey, threshold: float, role: str) -> list[str]:
    if survey.values <= {0, *TARGET_VALUES.values()}:
        return []  # these are masks, and on any scale each 1 would become background
    sentences = []
    highest = max(survey.highest)
    below_highest = max(survey.highest - {highest}, default=0)
    if highest > PERCENT >= below_highest > PERCENT * threshold:
        sentences.append(
            f"If they are percentages and {highest} marks no data, give --prediction-values "
            f"{role}=probabilities-100 --prediction-nodata {role}={highest}."
        )

    has_white = any(survey.levels)
    if has_white and not find_low_values(survey.levels, threshold):
        sentences.append(
            f"If they are probabilities, with white as 1, give --prediction-values {role}=probabilities."
        )
    elif len(survey.values) > 3 or highest >= PERCENT * threshold:  # a few low values are classes
        sentences += other_scales(highest, role)
    return sentences
