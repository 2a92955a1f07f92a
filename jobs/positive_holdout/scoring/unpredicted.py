"""Labelled pixels on which a saved prediction has no data.

Such a pixel is scored for no model at all. So every model keeps the same denominators, and a difference
between two of them is always over the same pixels.
"""

from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from jobs.formats.crops import BACKGROUND, TARGET, Pixels


class Unpredicted(BaseModel, frozen=True):
    """By their label. Pixels that the labels ignore are not counted, since they were unscored anyway."""

    positive_pixels: int = 0
    background_pixels: int = 0

    @classmethod
    def of(cls, mask: Pixels, has_no_data: NDArray[np.bool_]) -> Self:
        labels = mask[has_no_data]
        return cls(
            positive_pixels=int(np.count_nonzero(labels == TARGET)),
            background_pixels=int(np.count_nonzero(labels == BACKGROUND)),
        )

    @classmethod
    def total(cls, crops: Iterable[Self]) -> Self:
        positive = 0
        background = 0
        for crop in crops:
            positive += crop.positive_pixels
            background += crop.background_pixels
        return cls(positive_pixels=positive, background_pixels=background)
