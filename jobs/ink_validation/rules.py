"""From stored values to scores in [0, 1], ink labels and masks. Scaling and comparing are in float32."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from jobs.formats.maps import Map, Values, open_map
from jobs.ink_validation.spec import LabelScale, MaskRule, PredictionScale, Source, describe_shape
from jobs.stats.arrays import Flags
from services.blobs import Blobs
from services.errors import InputError, MismatchError

Scores = NDArray[np.float32]

FULL_SCALE = {"unit": 1, "uint8": 255, "uint16": 65535}
NOT_A_NUMBER = "is not a number. Replace it, even where it lies outside the mask."


@contextmanager
def open_source(source: Source, blobs: Blobs, *, categorical: bool = False) -> Iterator[Map]:
    with open_map(blobs.path(source.sha256), source.name, categorical=categorical) as opened:
        if opened.shape != source.shape:
            raise MismatchError(
                f"{source.name}: has {describe_shape(opened.shape)}, and the run records "
                f"{describe_shape(source.shape)}. Submit again."
            )
        yield opened


class Scaled:
    """A map of values from 0 to `full`, which stands for 1. `flag` is the option that declares its scale."""

    def __init__(self, source: Map, scale: PredictionScale, flag: str) -> None:
        self._source, self._flag = source, flag
        self.is_integer = source.dtype.kind != "f"
        self.scale = self._resolve(scale)
        self.full = FULL_SCALE[self.scale]
        self.peak: float = 0  # the largest stored value so far

    def _resolve(self, scale: PredictionScale) -> str:
        where, dtype = self._source.where, self._source.dtype
        if dtype.kind == "b" or (scale == "auto" and dtype.kind == "f"):
            return "unit"
        if scale == "auto" and dtype.name not in FULL_SCALE:
            raise InputError(
                f"{where}: holds {dtype} values, whose scale cannot be inferred. "
                f"Pass {self._flag} unit, uint8 or uint16, or save it as one of those."
            )
        if scale == "uint16" and dtype.itemsize == 1:
            raise InputError(f"{where}: holds 8-bit values, not uint16. Pass {self._flag} {self._advised}.")
        return dtype.name if scale == "auto" else scale

    @property
    def _advised(self) -> str:
        return "auto" if self._flag == "--prediction-scale" else "unit" if not self.is_integer else "uint8"

    def read(self, top: int, bottom: int, width: int) -> Values:
        """Checked values, still on their stored scale: integers as they are, and floats as float32."""
        values = self._source.read(top, bottom)[:, :width]
        if not self.is_integer:
            with np.errstate(over="ignore"):
                values = values.astype(np.float32, copy=False)
        low, high = values.min().item(), values.max().item()
        if not 0 <= low <= high <= self.full:
            self._source.refuse_any(np.isnan(values), values, top, NOT_A_NUMBER)
            self._source.refuse_any(
                (values < 0) | (values > self.full),
                values,
                top,
                f"is outside [0, {self.full}], and nothing is rescaled silently. Give the file's true scale "
                f"with {self._flag} (unit, uint8 or uint16), or save probabilities: logits need a sigmoid.",
            )
        self.peak = max(self.peak, high)
        return values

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
        self._source, self._fix = source, fix
        self._on: float | None = None

    def read(self, top: int, bottom: int, width: int) -> Flags:
        values = self._source.read(top, bottom)[:, :width]
        is_on: Flags = values != 0
        if is_on.any():
            if self._on is None:
                self._on = 1 if values.flat[is_on.argmax()].item() == 1 else 255
            if (is_wrong := is_on & (values != self._on)).any():
                self._source.refuse_any(np.isnan(values), values, top, NOT_A_NUMBER)
                problem = f"is not allowed in a binary map, which holds 0 and 1, or 0 and 255. {self._fix}"
                self._source.refuse_any(is_wrong, values, top, problem)
        return is_on


class Mask:
    def __init__(self, source: Map, rule: MaskRule) -> None:
        self._source = source
        fix = "If every value above 0 is inside the mask, pass --mask-rule positive."
        self._binary = Binary(source, fix) if rule == "binary" else None

    def read(self, top: int, bottom: int) -> Flags:
        """Whole rows, since what lies beyond the evaluated area matters too."""
        if self._binary:
            return self._binary.read(top, bottom, self._source.width)
        values = self._source.read(top, bottom)
        if values.dtype.kind == "f":
            self._source.refuse_any(np.isnan(values), values, top, NOT_A_NUMBER)
        return values > 0


class Labels:
    def __init__(self, source: Map, scale: LabelScale, threshold: float | None) -> None:
        likely = source.dtype.name if source.dtype.name in FULL_SCALE else "unit"
        fix = f"For soft or anti-aliased labels, pass --label-scale {likely} --label-threshold 0.5."
        self._values = Binary(source, fix) if scale == "binary" else Scaled(source, scale, "--label-scale")
        self._threshold = np.float32(threshold or 0)

    def read(self, top: int, bottom: int, width: int) -> Flags:
        values = self._values.read(top, bottom, width)
        return self._values.to_unit(values) > self._threshold if isinstance(self._values, Scaled) else values

    def finish(self) -> None:
        if isinstance(self._values, Scaled):
            self._values.finish()
