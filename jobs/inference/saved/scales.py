"""Checks that whole numbers which are said to be probabilities do run up to white.

A mask of 0 and 1, a map of classes and a percentage all fit in 8 bits too. Divided by 255 they stay under
the threshold, and give a recall of 0%. One crop cannot show this, since it may be empty, but a folder can.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import BaseModel

from jobs.inference.saved.rasters import WHITES, Raster, other_scales
from services.errors import InputError

# By white: the top of the widest other scale in common use, per cent or per ten thousand.
_OTHER_SCALES = {255: 100, 65535: 10_000}


class Levels(BaseModel, frozen=True):
    """The grey levels that one file of 8 or 16 bits uses, apart from its nodata."""

    white: int
    highest_below_white: int
    has_white: bool
    has_one: bool

    @classmethod
    def of(cls, raster: Raster) -> Self | None:
        white = WHITES.get(raster.values.dtype.name)
        if white is None:
            return None
        values = raster.values[~raster.missing("probabilities")]
        return cls(
            white=white,
            highest_below_white=int(np.max(values, where=values < white, initial=0)),
            has_white=bool((values == white).any()),
            has_one=bool((values == 1).any()),
        )


@dataclass(frozen=True)
class LowValues:
    """Values that stay too far below white to be taken for probabilities unasked."""

    highest: int
    white: int
    beside_white: bool  # white occurs too, and looks like nodata that was not tagged


def find_low_values(files: Sequence[Levels | None], threshold: float) -> LowValues | None:
    for white, other_scale in _OTHER_SCALES.items():
        alike = [file for file in files if file and file.white == white]
        highest = max((file.highest_below_white for file in alike), default=0)
        has_white = any(file.has_white for file in alike)
        has_one = any(file.has_one for file in alike)

        marks_nothing = highest < white * min(threshold, 0.5)
        is_low = highest > 0 and (highest <= other_scale or marks_nothing)
        # Low values beside white can be a sure model's, but then 1 is hardly among them.
        if is_low and (has_one or not has_white):
            return LowValues(highest, white, beside_white=has_white)
    return None


def check_scale(files: Sequence[Levels | None], threshold: float, where: str, role: str) -> None:
    low = find_low_values(files, threshold)
    if low is None:
        return
    apart_from = f"{low.white} and any nodata" if low.beside_white else "any nodata"
    sentences = [
        f"{where}: is registered as probabilities, with {low.white} as 1, but apart from {apart_from} its "
        f"values reach only {low.highest}."
    ]
    if low.beside_white:
        sentences.append(
            f"If {low.white} marks no data, register with --prediction-nodata {role}={low.white}."
        )
    if low.highest == 1:
        sentences.append(f"If 1 is the target, give --prediction-values {role}=mask-1.")
    else:
        sentences += other_scales(low.highest, role)
        sentences.append("Otherwise save masks of 0 and 1, or probabilities as floats.")
    raise InputError(" ".join(sentences))
