"""Refuses labels in fractions of a padded copy of their image, as a model's square input often is.

Fractions fit a copy that was stretched, so another shape alone is no fault. The flat bar at its edge is.
"""

from pathlib import Path

import numpy as np
from PIL import Image

from jobs.formats.crops import Size
from services.errors import InputError

_SUFFIXES = (".jpg", ".jpeg", ".png", ".JPG", ".JPEG", ".PNG")
_LEAST_BAR = 2  # pixels; less comes from rounding the copy's size
_JPEG_NOISE = 4  # grey levels from the bar's own shade, on average


def image_of(label_file: Path) -> Path | None:
    """It lies beside its labels, or at the same place under `images` as they have under `labels`."""
    folder = label_file.resolve().parent
    folders = [folder]
    for above in (folder, *folder.parents):
        if above.name == "labels":
            folders.append(above.with_name("images") / folder.relative_to(above))
            break
    for candidate in folders:
        for suffix in _SUFFIXES:
            path = candidate / (label_file.stem + suffix)
            if path.is_file():
                return path
    return None


def _bar(copy: Size, original: Size) -> tuple[int, int, int, int] | None:
    """The part of the copy that is padding, whether the original lies at its centre or its top left."""
    width, height = copy
    scale = min(width / original[0], height / original[1])
    bar_width = int((width - scale * original[0]) / 2)
    bar_height = int((height - scale * original[1]) / 2)
    if bar_height >= _LEAST_BAR:
        return 0, height - bar_height, width, height
    if bar_width >= _LEAST_BAR:
        return width - bar_width, 0, width, height
    return None


def _is_padded(path: Path, original: Size) -> bool:
    with Image.open(path, formats=("JPEG", "PNG")) as copy:
        bar = _bar(copy.size, original)
        if bar is None or copy.size[::-1] == original:  # the latter is a turned photograph
            return False
        shades = np.asarray(copy.crop(bar).convert("L"), dtype=float)
    spread = np.abs(shades - np.median(shades)).mean()
    return bool(spread <= _JPEG_NOISE)


def check_not_padded(path: Path, original_name: str, original: Size) -> None:
    try:
        is_padded = _is_padded(path, original)
    except (OSError, Image.DecompressionBombError):
        return  # the labels do not need this file, so one that cannot be read counts as absent
    if is_padded:
        raise InputError(
            f"{path}: has another shape than {original_name}, and a flat bar where padding would be, so its "
            "labels do not fit the original. Export without padding, or import the padded images. "
            "If they were only stretched, move them away."
        )
