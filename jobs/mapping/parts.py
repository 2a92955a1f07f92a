"""Divides a raster into parts, each of which is one shard of inference.

A part is given its *context*: all the pixels of every window that reaches it. Windows lie where they do in
the whole raster, so a part's classes are those of one pass over the whole.
"""

import math
from typing import NamedTuple

from jobs.formats.crops import Size
from jobs.inference.windows import Box, Window
from services.errors import InputError

MAX_PART_SIDE = 2048
MAX_STRIDES = 32  # along a part's side, so that a short stride does not make a shard last for hours
VALUES_IN_A_PART = 32 << 20  # of input and output together, which is 128 MiB of float32
MAX_PARTS = 100_000


class Part(NamedTuple):
    box: Box
    context: Box

    @property
    def name(self) -> str:
        return f"x{self.box.left}-y{self.box.top}"


class _Span(NamedTuple):
    """A part along one side of the raster."""

    start: int
    length: int
    context_start: int
    context_length: int


def rows_of_parts(size: Size, window: Window, values_a_pixel: int) -> list[list[Part]]:
    width, height = size
    side = _part_side(window, values_a_pixel)
    if math.ceil(width / side) * math.ceil(height / side) > MAX_PARTS:
        raise InputError(
            f"{width:,}×{height:,} pixels would make more than {MAX_PARTS:,} shards of {side} a side. "
            "Give a longer --stride, or map the raster in pieces."
        )

    columns = _spans(width, side, window)
    rows = []
    for down in _spans(height, side, window):
        row = []
        for across in columns:
            box = Box(across.start, down.start, across.length, down.length)
            context = Box(
                across.context_start, down.context_start, across.context_length, down.context_length
            )
            row.append(Part(box, context))
        rows.append(row)
    return rows


def _part_side(window: Window, values_a_pixel: int) -> int:
    """A whole number of strides, so that as few windows as possible are run by two parts."""
    longest = min(MAX_PART_SIDE, math.isqrt(VALUES_IN_A_PART // values_a_pixel))
    strides = min(MAX_STRIDES, longest // window.stride)
    return max(1, strides) * window.stride


def _spans(length: int, side: int, window: Window) -> list[_Span]:
    window_starts = window.starts(length)
    spans = []
    for start in range(0, length, side):
        end = min(start + side, length)
        reaching = [each for each in window_starts if start - window.size < each < end]
        context_start = reaching[0]
        context_end = min(reaching[-1] + window.size, length)
        spans.append(_Span(start, end - start, context_start, context_end - context_start))
    return spans
