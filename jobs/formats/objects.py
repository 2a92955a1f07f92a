"""An object as a set of pixels, such as one building. Objects may touch and overlap.

A pixel's index counts row by row. A list of indices takes room for the object alone, however large its crop.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from jobs.formats.crops import Size
from jobs.formats.regions import Flags
from services.errors import InputError

Object = NDArray[np.intp]  # the indices of its pixels, in rising order

MAX_OBJECT_PIXELS = 1 << 27  # of one crop's objects together, so that overlapping ones cannot fill the memory

_EIGHT_NEIGHBOURS = np.ones((3, 3), dtype=bool)


def connected_parts(flags: Flags) -> list[Object]:
    """Pixels that touch at an edge or at a corner are one object."""
    from scipy import ndimage  # it is slow to load, and few commands need it

    numbered, count = ndimage.label(flags, structure=_EIGHT_NEIGHBOURS)
    if count == 0:
        return []
    pixels = np.flatnonzero(flags)
    numbers = numbered.ravel()[pixels]
    by_number = pixels[np.argsort(numbers, kind="stable")]
    sizes = np.bincount(numbers)[1:]
    ends = np.cumsum(sizes)
    return np.split(by_number, ends[:-1])


def object_of_runs(runs: Sequence[int]) -> Object:
    """The runs [2, 3, 1] are the pixels 2, 3 and 4."""
    lengths = np.array(runs, dtype=np.intp)
    marked = lengths[1::2]
    gaps = lengths[::2][: len(marked)]
    # The n-th marked pixel has n marked pixels before it, and all the gaps so far.
    skipped = np.repeat(np.cumsum(gaps), marked)
    return np.arange(len(skipped)) + skipped


def runs_of_object(pixels: Object, size: Size) -> list[int]:
    """The object must have a pixel."""
    width, height = size
    breaks = np.flatnonzero(np.diff(pixels) > 1)
    # A run starts at the first pixel and after each break. It ends at each break and at the last pixel.
    starts = np.append(pixels[0], pixels[breaks + 1])
    lasts = np.append(pixels[breaks], pixels[-1])
    ends = lasts + 1
    edges = np.column_stack([starts, ends]).ravel()
    runs: list[int] = np.diff(edges, prepend=0, append=width * height).tolist()
    return runs


def within(pixels: Object, flags: Flags) -> Object:
    """The part of an object that lies on the flagged pixels."""
    return pixels[flags.ravel()[pixels]]


def visible_pieces(pixels: Object, has_data: Flags) -> list[Object]:
    """What the image shows of a drawn object: nothing, one object, or the pieces that no data cuts it into.

    A mask is cut there too, so a model that gives one could never match the pieces as a whole.
    """
    visible = within(pixels, has_data)
    if len(visible) == 0:
        return []
    if len(visible) == len(pixels):
        return [pixels]
    width = has_data.shape[1]
    pieces = _parts_of(visible, width)
    is_cut = len(pieces) > len(_parts_of(pixels, width))
    return pieces if is_cut else [visible]


def _parts_of(pixels: Object, width: int) -> list[Object]:
    """Only the box around the object is searched, since a crop can be large and hold many."""
    rows, columns = np.divmod(pixels, width)
    top = rows.min()
    left = columns.min()
    box = np.zeros((rows.max() - top + 1, columns.max() - left + 1), dtype=bool)
    box[rows - top, columns - left] = True

    parts = []
    for part in connected_parts(box):
        rows, columns = np.divmod(part, box.shape[1])
        parts.append((top + rows) * width + left + columns)
    return parts


def covered_by(objects: Iterable[Object], size: Size) -> Flags:
    width, height = size
    flags = np.zeros(width * height, dtype=bool)
    for pixels in objects:
        flags[pixels] = True
    return flags.reshape(height, width)


def check_object_pixels(pixels: int, where: str) -> None:
    if pixels > MAX_OBJECT_PIXELS:
        raise InputError(
            f"{where}: its objects have over {MAX_OBJECT_PIXELS:,} pixels between them, which is the limit. "
            "Remove those that repeat others, or use smaller crops."
        )
