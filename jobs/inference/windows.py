"""Runs a network of one input size over an image of any size, as MONAI's constant blending does.

Windows start a stride apart, and the last of a row or a column is moved back inside the image. With a
window of 256 and a stride of 192, a side of 512 has windows at 0, 192 and 256. A pixel gets the mean of
the outputs of all the windows that cover it.

The windows lie where they do in the whole image, and are added in the same order, whichever region of it
is asked for. So regions that were computed apart meet with no seam.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from jobs.formats.crops import MAX_CROP_SIDE, Size
from jobs.formats.documents import Document
from jobs.inference.interface import Floats


class Window(Document, frozen=True):
    size: int = Field(gt=0, le=MAX_CROP_SIDE)
    stride: int = Field(gt=0)

    @model_validator(mode="after")
    def _check_stride(self) -> Self:
        if self.stride > self.size:
            raise ValueError(
                f"a stride of {self.stride} would leave pixels between windows of {self.size}. "
                f"Make it {self.size} or less"
            )
        return self

    def starts(self, side: int) -> list[int]:
        """Where the windows begin along one side of an image."""
        last = max(side - self.size, 0)
        return [*range(0, last, self.stride), last]

    def count(self, image_size: Size) -> int:
        width, height = image_size
        return len(self.starts(width)) * len(self.starts(height))


class Box(NamedTuple):
    """A rectangle of an image's pixels."""

    left: int
    top: int
    width: int
    height: int

    @property
    def right(self) -> int:
        return self.left + self.width

    @property
    def bottom(self) -> int:
        return self.top + self.height

    @property
    def slices(self) -> tuple[slice, slice]:
        """Its rows and its columns."""
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def shared_with(self, other: "Box") -> "Box":
        left = max(self.left, other.left)
        top = max(self.top, other.top)
        right = min(self.right, other.right)
        bottom = min(self.bottom, other.bottom)
        return Box(left, top, right - left, bottom - top)

    def seen_from(self, other: "Box") -> "Box":
        """The same pixels, counted from the corner of `other`."""
        return Box(self.left - other.left, self.top - other.top, self.width, self.height)


@dataclass(frozen=True)
class Region:
    """A part of an image whose outputs are wanted."""

    box: Box
    image_size: Size
    read: Callable[[Box], Floats]  # the normalised C×H×W values of any box inside the image


def blend(
    regions: Sequence[Region], window: Window, forward: Callable[[Floats], Floats], batch_size: int
) -> list[Floats]:
    """The K×H×W outputs of each region. `forward` is given up to `batch_size` windows at a time."""
    means = [_Mean(region) for region in regions]
    waiting = _all_windows(means, window)
    while batch := list(islice(waiting, batch_size)):
        inputs = [_read_window(mean.region, box) for mean, box in batch]
        outputs = forward(np.stack(inputs))
        for (mean, box), output in zip(batch, outputs, strict=True):
            mean.add(box, output)
    return [mean.result() for mean in means]


class _Mean:
    """The running mean of the windows over one region."""

    def __init__(self, region: Region) -> None:
        self.region = region
        self._counts = np.zeros((region.box.height, region.box.width), np.float32)
        self._sums: Floats | None = None  # the first output says how many channels there are

    def add(self, box: Box, output: Floats) -> None:
        if self._sums is None:
            self._sums = np.zeros((len(output), *self._counts.shape), np.float32)
        shared = box.shared_with(self.region.box)
        in_region = shared.seen_from(self.region.box).slices
        in_window = shared.seen_from(box).slices
        self._sums[:, *in_region] += output[:, *in_window]
        self._counts[in_region] += 1

    def result(self) -> Floats:
        assert self._sums is not None, "every pixel of an image lies in a window"
        self._sums /= self._counts
        return self._sums


def _all_windows(means: Sequence[_Mean], window: Window) -> Iterator[tuple[_Mean, Box]]:
    for mean in means:
        box = mean.region.box
        width, height = mean.region.image_size
        tops = _starts_that_reach(window, height, box.top, box.bottom)
        lefts = _starts_that_reach(window, width, box.left, box.right)
        for top in tops:
            for left in lefts:
                yield mean, Box(left, top, window.size, window.size)


def _starts_that_reach(window: Window, side: int, first: int, end: int) -> list[int]:
    """Those along one side whose windows cover a pixel from `first` up to `end`."""
    if side < window.size:  # the image lies in the middle of its one window
        margin = (window.size - side) // 2
        return [-margin]
    return [start for start in window.starts(side) if first - window.size < start < end]


def _read_window(region: Region, box: Box) -> Floats:
    """What lies outside the image is 0 after normalising, which is each band's mean."""
    inside = box.shared_with(Box(0, 0, *region.image_size))
    values = region.read(inside)
    if inside == box:
        return values
    padded = np.zeros((len(values), box.height, box.width), np.float32)
    padded[:, *inside.seen_from(box).slices] = values
    return padded
