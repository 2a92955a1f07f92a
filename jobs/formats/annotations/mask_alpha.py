"""Reads a mask's transparency, which may be its paint, its background, or the edge of its data.

Without `--alpha`, what is clear is unpainted. That is refused wherever it would lose something.
"""

import numpy as np

from jobs.formats.annotations.mask_values import WHITE, Values, kind_of, packed
from jobs.formats.annotations.options import Reading
from jobs.formats.regions import Flags
from services.errors import InputError

_MOST_PAINTS = 16  # more are a photograph that was cut out


def _check_colours_show_the_paint(colours: Values, alpha: Values, where: str) -> None:
    is_clear = alpha == 0
    is_black = ~np.asarray(colours.any(axis=0))
    if is_clear.all():
        if is_black.any() and not is_black.all():
            raise InputError(
                f"{where}: is clear all over, and has colours beneath. Give --alpha drop to read them, "
                "or --alpha background if nothing is marked."
            )
    elif is_clear.any():
        if is_black[~is_clear].any():
            raise InputError(
                f"{where}: has both clear and black pixels, which only its alpha tells apart. Give "
                "--alpha paint if all that is not clear is the target, --alpha ignore if clear means "
                "no data, or --alpha background if both are background."
            )
    elif np.ptp(alpha) and is_black.all():
        raise InputError(f"{where}: is black all over, and its paint lies in alpha. Give --alpha paint.")


def _check_hard_edges(colours: Values, alpha: Values, where: str) -> None:
    """One colour at several opacities is a soft brush, whose faintest rim would count in full."""
    is_painted = (alpha > 0) & colours.any(axis=0)
    opacities = alpha[is_painted]
    if not opacities.size or not np.ptp(opacities):
        return
    paints = packed(colours)[is_painted]
    pairs = np.unique([paints, opacities], axis=1)
    _, pair_count = pairs.shape
    paint_count = np.unique(paints).size
    solid_paints = np.unique(paints[opacities == opacities.max()])
    if pair_count > paint_count and 1 < solid_paints.size <= _MOST_PAINTS:
        raise InputError(
            f"{where}: its paint fades out in alpha, and has several colours. If they are classes, export it "
            "again with hard edges, or give --alpha background to count the faintest rim too. If all are "
            "the target, give --alpha paint and a --mask-threshold for its alpha."
        )
    if pair_count > paint_count:
        half = (int(opacities.max()) + 1) // 2
        raise InputError(
            f"{where}: its paint fades out in alpha, as a soft brush or resizing leaves it. Give "
            f"--alpha paint --mask-threshold {half} to count what is at least half opaque, or "
            "--alpha background to count all of it."
        )


def _alpha_as_paint(alpha: Values, how: Reading) -> Values:
    """Paint of one opacity becomes 1, or 255 if that is what the user calls the target."""
    is_painted = alpha > 0
    opacities = np.unique(alpha[is_painted])
    if how.mask_threshold is not None or len(opacities) > 1:
        return alpha
    paint = WHITE if kind_of(WHITE, how) == "positive" else 1
    return is_painted * np.uint8(paint)


def without_alpha(bands: Values, how: Reading, where: str) -> tuple[Values, Flags | None]:
    """The bands that hold the values, and the pixels that alpha says have no data."""
    colours = bands[:-1]
    alpha = bands[-1]
    if how.alpha == "drop":
        return colours, None
    if how.alpha == "ignore":
        return colours, alpha == 0
    if how.alpha == "paint":
        paint = _alpha_as_paint(alpha, how)
        return paint[np.newaxis], None
    if how.alpha is None:
        _check_colours_show_the_paint(colours, alpha, where)
        _check_hard_edges(colours, alpha, where)
    return colours * (alpha > 0), None
