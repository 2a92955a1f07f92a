"""What to tell the user about labels or a mask that hold more than two values.

The right flag depends on the values. A threshold of one half suits JPEG noise, but in labels of 0, 1 and 255
it would turn the ink into background and the unlabelled pixels into ink.
"""

from dataclasses import dataclass

import numpy as np

from jobs.formats.maps import Map, strips
from jobs.ink_validation.spec import FULL_SCALE, LABELS, role_of, typed_name

FEW_VALUES = 8
MAX_CLASS_NUMBER = 16


@dataclass(frozen=True)
class Census:
    """Of the finite values that are not nodata."""

    values: list[float] | None  # the distinct ones in rising order, if they are few
    low: float
    peak: float

    @property
    def unlabelled_value(self) -> float | None:
        """The one value that stands apart, such as 255 or −9999 beside 0 and 1, or 255 beside classes."""
        if self.values is None:
            return None
        for mark in (1, 255):
            others = set(self.values) - {0, mark}
            if len(others) == 1 and mark in self.values:
                return others.pop()
        if self.holds_classes and len(self.values) > 2 and self.peak > MAX_CLASS_NUMBER:
            return self.peak
        return None

    @property
    def holds_classes(self) -> bool:
        """Whether the values look like class numbers, and not like shades of grey."""
        if self.values is None or self.low < 0:
            return False
        marks = [value for value in self.values if value > 0]
        if len(marks) == 1:
            return True
        are_whole = all(value.is_integer() for value in marks)
        return are_whole and self.low == 0 and min(marks, default=0) <= MAX_CLASS_NUMBER


def take_census(source: Map) -> Census:
    distinct: set[float] = set()
    low = np.inf
    peak = -np.inf
    for top, bottom in strips(0, source.height, source.width):
        values = source.read(top, bottom)
        values = values[np.isfinite(values) & ~source.missing(top, bottom)]
        if values.size == 0:
            continue
        low = min(low, float(values.min()))
        peak = max(peak, float(values.max()))
        if len(distinct) <= FEW_VALUES:
            distinct.update(map(float, np.unique(values)[: FEW_VALUES + 1]))
    few = sorted(distinct) if len(distinct) <= FEW_VALUES else None
    return Census(values=few, low=low, peak=peak)


def advise(source: Map) -> str:
    """It reads the whole map again, so call it only to refuse one."""
    census = take_census(source)
    name = source.where
    sentences = []
    if census.values:
        listed = ", ".join(f"{value:g}" for value in census.values)
        sentences.append(f"Its values are {listed}.")
    if census.unlabelled_value is not None:
        value = f"{census.unlabelled_value:g}"
        sentences.append(f"If {value} marks pixels without data, pass --nodata {typed_name(name)}={value}.")

    if role_of(name) == LABELS:
        sentences.append(_label_advice(census, source))
    else:
        sentences.append(_mask_advice(census))
    return " ".join(sentences)


def _mask_advice(census: Census) -> str:
    if census.holds_classes or (census.values and census.low < 0):
        return "If every value above 0 is inside the mask, pass --mask-rule positive."
    return (
        "If its greys come from JPEG or from resizing, pass --mask-threshold 0.5. "
        "Only if even the faintest is inside the mask, pass --mask-rule positive."
    )


def _label_advice(census: Census, source: Map) -> str:
    scale = _likely_scale(census, source)
    if scale is None:
        return "No scale holds all its values, so cut them half way yourself, into 1 for ink and 0."
    if census.holds_classes:
        return f"If every value above 0 is ink, pass --label-scale {scale} --label-threshold 0."

    # Blurred ink ends half way between the background's shade and its own, which need not be white.
    middle = (census.low + census.peak) / 2 / FULL_SCALE[scale]
    threshold = 0.5 if 0.45 <= middle <= 0.55 else middle
    return (
        "For soft labels, or greys from anti-aliasing, JPEG or resizing, "
        f"pass --label-scale {scale} --label-threshold {threshold:.3g}."
    )


def _likely_scale(census: Census, source: Map) -> str | None:
    if census.low < 0:
        return None
    if source.dtype.name in FULL_SCALE:
        return source.dtype.name
    if source.dtype.kind == "f" and 1 < census.peak < 2:  # 0 to 1, with the overshoot of a cubic resize
        return None
    for scale, full in FULL_SCALE.items():
        if census.peak <= full:
            return scale
    return None
