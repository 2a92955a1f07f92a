"""How large one review may be. A protocol can set each limit."""

import math
from collections.abc import Sequence

from pydantic import Field

from jobs.formats.crops import Size
from jobs.formats.documents import MAX_DOCUMENT_BYTES, Document

USUAL_CROP_PIXELS = 512**2


class ReviewLimits(Document, frozen=True):
    polygons: int = Field(default=64, gt=0)  # of one class in one sample
    vertices: int = Field(default=8192, gt=0)  # in one review
    bytes: int = Field(default=2 << 20, gt=0, le=MAX_DOCUMENT_BYTES)

    def grown_for(self, crops: int, sizes: Sequence[Size]) -> "ReviewLimits":
        """Limits that grow with the crops' number and size. Those that the protocol sets stay as they are."""
        most_pixels = max(map(math.prod, sizes))
        units_a_crop = math.ceil(most_pixels / USUAL_CROP_PIXELS)  # a large crop counts as several
        units = 16 + units_a_crop * crops
        grown = ReviewLimits(
            polygons=4096 * units_a_crop,
            vertices=16_384 * units,
            bytes=min(units << 20, MAX_DOCUMENT_BYTES),
        )
        return grown.model_copy(update=self.model_dump(exclude_unset=True))
