"""Reads an annotation's `segmentation` in COCO: polygons, or a run-length mask, compressed or not."""

from jobs.formats.annotations.shapes import (
    Exported,
    Outline,
    check_mask_size,
    paired,
)
from jobs.formats.crops import Size
from jobs.formats.documents import validate
from jobs.formats.regions import Flags, flags_of, runs_fault
from services.errors import InputError

# A compressed count is written five bits a character, from the character "0" up.
_VALUE_BITS = 0x1F
_SIGN_BIT = 0x10
_MORE_FOLLOWS = 0x20
_LONGEST_COUNT_BITS = 60


class _Mask(Exported, frozen=True):
    size: tuple[int, int]  # height, width
    counts: list[int] | str


class _Polygons(Exported, frozen=True):
    segmentation: list[list[float]]


def decompress(text: str) -> list[int]:
    """The runs of a compressed mask. From the fourth on, each is written relative to the last but one."""
    counts: list[int] = []
    value = 0
    shift = 0
    for character in text:
        group = ord(character) - ord("0")
        value |= (group & _VALUE_BITS) << shift
        shift += 5
        if group & _MORE_FOLLOWS and shift <= _LONGEST_COUNT_BITS:
            continue
        if group & _SIGN_BIT:
            value -= 1 << shift
        if len(counts) > 2:
            value += counts[-2]
        counts.append(value)
        value = 0
        shift = 0
    return counts


def decode_runs(counts: list[int], size: Size) -> Flags:
    width, height = size
    return flags_of(counts, (height, width)).T  # COCO runs down the columns


def mask_runs(segmentation: object, size: Size, place: str) -> list[int]:
    """The runs of a run-length mask, which go down the columns of an image of this size."""
    mask = validate(segmentation, _Mask, place)
    check_mask_size(size, place)
    if mask.size[::-1] != size:
        raise InputError(f"{place}: its mask's size is {list(mask.size)}, not its image's height and width.")
    counts = mask.counts
    if isinstance(counts, str):
        counts = decompress(counts)
    if min(counts, default=0) < 0:
        raise InputError(f"{place}: has a negative run. Export it again.")
    if fault := runs_fault(counts, size):
        raise InputError(f"{place}: {fault} Export it again.")
    return counts


def polygon_outlines(segmentation: object, label: str, place: str) -> list[Outline]:
    polygons = validate({"segmentation": segmentation}, _Polygons, place)
    outlines = []
    for numbers in polygons.segmentation:
        if len(numbers) % 2:
            raise InputError(f"{place}: a polygon has {len(numbers)} numbers, which make no pairs.")
        outlines.append(Outline(label, place, [paired(numbers)]))
    return outlines
