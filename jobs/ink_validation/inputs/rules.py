"""From stored values to scores in [0, 1], ink labels and masks. Scaling and comparing are in float32."""

import numpy as np
from numpy.typing import NDArray

from jobs.formats.maps import Map, Values
from jobs.ink_validation.spec import LabelScale, MaskRule, PredictionScale
from jobs.stats.arrays import Flags
from services.errors import InputError

Scores = NDArray[np.float32]

FULL_SCALE = {"unit": 1, "uint8": 255, "uint16": 65535}
PREDICTION_SCALE_FLAG = "--prediction-scale"
NOT_A_NUMBER = "is not a number. Replace it, even where it lies outside the mask."


def _refuse_nan(source: Map, values: Values, top: int) -> None:
    source.refuse_any(np.isnan(values), values, top, NOT_A_NUMBER)


class Scaled:
    """A map of values from 0 to `full`, which stands for 1. `flag` is the option that declares its scale."""

    def __init__(self, source: Map, scale: PredictionScale, flag: str = PREDICTION_SCALE_FLAG) -> None:
        self._source = source
        self._flag = flag
        self.is_integer = source.dtype.kind != "f"
        self.scale = self._resolve(scale)
        self.full = FULL_SCALE[self.scale]
        self.peak: float = 0  # the largest stored value so far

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
                f"{where}: holds {dtype} values, whose scale cannot be inferred. "
                f"Pass {self._flag} unit, uint8 or uint16, or save it as one of those."
            )
        return dtype.name

    @property
    def _advised(self) -> str:
        if self._flag == PREDICTION_SCALE_FLAG:
            return "auto"
        return "uint8" if self.is_integer else "unit"

    def read(self, top: int, bottom: int, width: int) -> Values:
        """Checked values, still on their stored scale: integers as they are, and floats as float32."""
        values = self._source.read(top, bottom)[:, :width]
        if not self.is_integer:
            with np.errstate(over="ignore"):
                values = values.astype(np.float32, copy=False)
        low = values.min().item()
        high = values.max().item()
        if not 0 <= low <= high <= self.full:  # which NaN fails too
            self._refuse_outside(values, top)
        self.peak = max(self.peak, high)
        return values

    def _refuse_outside(self, values: Values, top: int) -> None:
        _refuse_nan(self._source, values, top)
        is_outside = (values < 0) | (values > self.full)
        problem = (
            f"is outside [0, {self.full}], and nothing is rescaled silently. Give the file's true scale "
            f"with {self._flag} (unit, uint8 or uint16), or save probabilities: logits need a sigmoid."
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


class Binary:
    """A map of 0 and 1, or of 0 and 255. `fix` says how to declare any other."""

    def __init__(self, source: Map, fix: str) -> None:
        self._source = source
        self._fix = fix
        self._on: int | None = None  # 1 or 255, once a pixel that is not 0 has been seen

    def read(self, top: int, bottom: int, width: int) -> Flags:
        values = self._source.read(top, bottom)[:, :width]
        is_on: Flags = values != 0
        if not is_on.any():
            return is_on
        if self._on is None:
            first = values.flat[is_on.argmax()]
            self._on = 1 if first == 1 else 255
        is_wrong = is_on & (values != self._on)
        if is_wrong.any():
            _refuse_nan(self._source, values, top)
            problem = f"is not allowed in a binary map, which holds 0 and 1, or 0 and 255. {self._fix}"
            self._source.refuse_any(is_wrong, values, top, problem)
        return is_on


class Mask:
    def __init__(self, source: Map, rule: MaskRule) -> None:
        self._source = source
        self._rule = rule
        self._binary = Binary(source, "If every value above 0 is inside the mask, pass --mask-rule positive.")

    def read(self, top: int, bottom: int) -> Flags:
        """Whole rows, since what lies beyond the evaluated area matters too."""
        if self._rule == "binary":
            return self._binary.read(top, bottom, self._source.width)
        values = self._source.read(top, bottom)
        if values.dtype.kind == "f":
            _refuse_nan(self._source, values, top)
        return values > 0


class Labels:
    def __init__(self, source: Map, scale: LabelScale, threshold: float | None) -> None:
        likely = source.dtype.name if source.dtype.name in FULL_SCALE else "unit"
        fix = f"For soft or anti-aliased labels, pass --label-scale {likely} --label-threshold 0.5."
        self._binary = Binary(source, fix)
        self._soft = None if scale == "binary" else Scaled(source, scale, "--label-scale")
        self._threshold = np.float32(threshold or 0)

    def read(self, top: int, bottom: int, width: int) -> Flags:
        if self._soft is None:
            return self._binary.read(top, bottom, width)
        values = self._soft.read(top, bottom, width)
        return self._soft.to_unit(values) > self._threshold

    def finish(self) -> None:
        if self._soft:
            self._soft.finish()
