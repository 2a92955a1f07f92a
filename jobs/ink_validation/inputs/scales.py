"""From stored values to scores in [0, 1]. Scaling and comparing are in float32.

A pixel without data may hold any value. It is never refused, and no stage scores it.
"""

import math

import numpy as np
from numpy.typing import NDArray

from jobs.formats.maps import Map, Rows, Values
from jobs.ink_validation.spec import FULL_SCALE, PREDICTION, PredictionScale, role_of, typed_name
from jobs.stats.arrays import Flags
from services.errors import InputError

Scores = NDArray[np.float32]

PREDICTION_SCALE_FLAG = "--prediction-scale"

# A map that never passes this value was probably saved on the next smaller scale.
SMALLER_SCALE = {"uint8": "unit", "uint16": "uint8"}
USUAL_TOPS = {"uint8": (100,), "uint16": (100, 1000, 1023, 4095, 10_000, 32_767)}
NEARLY = 0.9
# A map that is cut at half of its true top finds this share of the ink, and is right this often.
FAIR_RECALL = 0.5
GOOD_PRECISION = 0.75


def fits_smaller_scale(scale: str, peak: float) -> bool:
    if scale not in SMALLER_SCALE:
        return False
    return 0 < peak <= FULL_SCALE[SMALLER_SCALE[scale]]


def usual_top(scale: str, peak: float) -> int | None:
    """What seems to stand for 1 in a map whose scores rise nearly to a usual top, such as 100, and stop."""
    for top in USUAL_TOPS.get(scale, ()):
        if NEARLY * top <= peak <= top:
            return top
    return None


def possible_top(scale: str, peak: float) -> int | None:
    """The lowest usual top that the scores stay under, if they pass half of it."""
    for top in USUAL_TOPS.get(scale, ()):
        if top / 2 < peak <= top:
            return top
    return None


def marks_ink_from(score: float, bin_starts: Scores, counts: NDArray[np.int64]) -> bool:
    """Whether the pixels from this score up are the ink. `counts` is by class, then by bin.

    Scores that are truly low would be hesitant there: most pixels that score 0.3 are not ink.
    """
    background, ink = counts
    passes = bin_starts >= np.float32(score)
    found = int(ink[passes].sum())
    invented = int(background[passes].sum())
    finds_the_ink = found > FAIR_RECALL * ink.sum() and found >= GOOD_PRECISION * (found + invented)
    return bool(finds_the_ink and invented < background.sum() / 2)


def has_other_scaling(source: Map, full: int) -> bool:
    """Whether the file's tags give its values another scale than that on which `full` stands for 1."""
    factor, offset = source.scaling
    agrees = factor == 1 or math.isclose(factor * full, 1, rel_tol=0.01)
    return offset != 0 or not agrees


def refuse_nan(source: Map, rows: Rows, top: int) -> None:
    problem = (
        f"is not a number. If it marks pixels without data, pass --nodata {typed_name(source.where)}=nan. "
        "Otherwise replace it, even where it lies outside the mask."
    )
    source.refuse_any(rows.with_data(np.isnan(rows.values)), rows.values, top, problem)


class Scaled:
    """A map of values from 0 to `full`, which stands for 1. `flag` is the option that declares its scale."""

    def __init__(self, source: Map, scale: PredictionScale, flag: str = PREDICTION_SCALE_FLAG) -> None:
        self._source = source
        self._flag = flag
        self._is_inferred = scale == "auto"
        self.is_integer = source.dtype.kind != "f"
        self.scale = self._resolve(scale)
        self.full = FULL_SCALE[self.scale]
        self.peak: float = 0  # the largest stored value so far
        if self._is_inferred and self.is_integer and has_other_scaling(source, self.full):
            factor, offset = source.scaling
            raise InputError(
                f"{source.where}: its tags say that a score is {factor:g} times the stored value, plus "
                f"{offset:g}, and not the value over {self.full:,}. Save the scores as floats. If the tags "
                f"are left over, pass {flag} {self.scale}."
            )

    def _resolve(self, scale: PredictionScale) -> str:
        where = self._source.where
        dtype = self._source.dtype
        if dtype.kind == "b":
            return "unit"
        if scale == "uint16" and dtype.itemsize == 1:
            raise InputError(f"{where}: holds 8-bit values, not uint16. Pass {self._flag} {self._advised}.")
        if scale != "auto":
            return scale
        if dtype.kind == "f":
            return "unit"
        if dtype.name not in FULL_SCALE:
            raise InputError(
                f"{where}: holds {dtype} values, whose scale cannot be inferred. Pass {self._flag} unit if "
                "they run to 1, uint8 if to 255, or uint16 if to 65,535. Or save it as one of those."
            )
        return dtype.name

    @property
    def _advised(self) -> str:
        if self._flag == PREDICTION_SCALE_FLAG:
            return "auto"
        return "uint8" if self.is_integer else "unit"

    def read(self, top: int, bottom: int, width: int) -> Values:
        """Checked values, still on their stored scale: integers as they are, and floats as float32."""
        rows = self._source.rows(top, bottom).first_columns(width)
        values = rows.values
        if not self.is_integer:
            with np.errstate(over="ignore"):
                values = values.astype(np.float32, copy=False)

        # Nodata is 0 for the checks. It keeps its own value only where that lies on the scale.
        checked = values
        if rows.missing is not None:
            zero = values.dtype.type(0)
            checked = np.where(rows.missing, zero, values)
            values = np.where(self._is_on_scale(values), values, zero)

        low = checked.min().item()
        high = checked.max().item()
        if not 0 <= low <= high <= self.full:  # which NaN fails too
            self._refuse_outside(checked, top)
        self.peak = max(self.peak, high)
        return values

    def _is_on_scale(self, values: Values) -> Flags:
        is_on_scale: Flags = (values >= 0) & (values <= self.full)
        return is_on_scale

    def _refuse_outside(self, values: Values, top: int) -> None:
        refuse_nan(self._source, Rows(values), top)
        is_outside = ~self._is_on_scale(values)
        value = values.flat[is_outside.argmax()]
        problem = (
            f"is outside [0, {self.full}], and nothing is rescaled silently. "
            f"If it marks pixels without data, pass --nodata {typed_name(self._source.where)}={value!s}. "
            f"If the values run to 255, pass {self._flag} uint8. "
            f"If they run to 65,535, pass {self._flag} uint16. "
            "Otherwise save them from 0 to 1: percentages need dividing by 100, and logits a sigmoid."
        )
        self._source.refuse_any(is_outside, values, top, problem)

    def to_unit(self, values: Values) -> Scores:
        if self.full == 1:
            return values.astype(np.float32, copy=False)
        scores: Scores = np.divide(values, np.float32(self.full), dtype=np.float32)
        return scores

    def finish(self) -> None:
        """Refuse probabilities that were declared as integers, which would all shrink to nearly 0."""
        if not self.is_integer and self.full > 1 and 0 < self.peak <= 1:
            raise InputError(
                f"{self._source.where}: holds floats within [0, 1], not {self.scale} values. "
                f"Pass {self._flag} {self._advised}."
            )

    def check_inferred_scale(self, threshold: float, bin_starts: Scores, counts: NDArray[np.int64]) -> None:
        """Refuse a prediction of 0 and 1, or in percent, that its type would shrink. Controls may be dark.

        `counts` has the scored pixels by class, then by bin.
        """
        name = self._source.where
        if not self._is_inferred or role_of(name) != PREDICTION or self.peak / self.full >= threshold:
            return
        top = usual_top(self.scale, self.peak)
        possible = possible_top(self.scale, self.peak)
        if not top and possible and marks_ink_from(possible / 2 / self.full, bin_starts, counts):
            top = possible
        if top:
            raise InputError(
                f"{name}: is {self.scale}, but its largest value is {self.peak:g}, so no pixel would be "
                f"predicted as ink. If its scores run to {top:,}, divide them by that and save them as "
                f"floats. If they do run to {self.full:,}, pass {self._flag} {self.scale}."
            )
        if fits_smaller_scale(self.scale, self.peak):
            smaller = SMALLER_SCALE[self.scale]
            raise InputError(
                f"{name}: is {self.scale}, but its largest value is {self.peak:g}, so no pixel would "
                f"be predicted as ink. If its scores run to {FULL_SCALE[smaller]}, pass {self._flag} "
                f"{smaller}, or save it as the controls are. If they do run to {self.full:,}, pass "
                f"{self._flag} {self.scale}."
            )
