"""From stored values to ink labels and masks. A pixel without data may hold any value, and is in no mask."""

import numpy as np

from jobs.formats.maps import Map, Rows, Values
from jobs.ink_validation.inputs.advice import MAX_CLASS_NUMBER, advise, take_census
from jobs.ink_validation.inputs.scales import Scaled, refuse_nan
from jobs.ink_validation.spec import VALIDATION_MASK, LabelScale, MaskRule, Shape
from jobs.stats.arrays import Flags
from services.errors import InputError

FAINT = 32  # of 255. JPEG's noise around a white shape stays below it
FEWEST_SPECKLES = 10
SPECKLED_SHARE = 0.05  # of the faint pixels. A soft edge has almost no speckles
STRAY_SHARE = 0.01  # of the marked pixels: so few low values are slips of the brush, and no class


class Everywhere(Map):
    """The validation mask of a segment that has none."""

    def __init__(self, shape: Shape) -> None:
        super().__init__(VALIDATION_MASK, *shape, np.dtype(bool))

    def _decode(self, top: int, bottom: int) -> Rows:
        return Rows(np.ones((bottom - top, self.width), bool))


class Binary:
    """A map of 0 and 1, or of 0 and 255."""

    def __init__(self, source: Map) -> None:
        self._source = source
        self._mark: int | None = None  # 1 or 255, once a pixel that is not 0 has been seen

    def check(self, rows: Rows, top: int) -> Flags:
        """Which pixels are not 0."""
        is_nonzero: Flags = rows.values != 0
        is_marked = rows.with_data(is_nonzero)
        if not is_marked.any():
            return is_nonzero
        if self._mark is None:
            first = rows.values.flat[is_marked.argmax()]
            self._mark = 1 if first == 1 else 255

        is_wrong = is_marked & (rows.values != self._mark)
        if is_wrong.any():
            refuse_nan(self._source, rows, top)
            problem = "is not allowed in a binary map, which holds 0 and 1, or 0 and 255."
            self._source.refuse_any(is_wrong, rows.values, top, f"{problem} {advise(self._source)}")
        return is_nonzero


class Mask:
    """With a `threshold`, the mask is whatever passes that share of its largest value. Nodata is outside."""

    def __init__(self, source: Map, rule: MaskRule, threshold: float | None) -> None:
        self._source = source
        self._binary = None
        self._cut = 0.0
        self._counts_faint = rule == "positive" and source.dtype == np.uint8
        self._faint_pixels = 0
        self._speckles = 0
        self._has_white = False
        self._has_off_white = False
        if threshold is not None:
            # A share of the type's range would empty a mask of 0 and 1 that is given beside a grey one.
            self._cut = threshold * max(0, take_census(source).peak)
        elif rule == "binary":
            self._binary = Binary(source)

    def read(self, top: int, bottom: int) -> Flags:
        """Whole rows, since what lies beyond the evaluated area matters too."""
        rows = self._source.rows(top, bottom)
        if self._binary:
            return rows.with_data(self._binary.check(rows, top))
        if rows.values.dtype.kind == "f":
            refuse_nan(self._source, rows, top)
        is_inside = rows.values > self._cut if self._cut else rows.values > 0
        is_inside = rows.with_data(is_inside)
        if self._counts_faint:
            self._count_faint(rows.values, is_inside)
        return is_inside

    def _count_faint(self, values: Values, is_inside: Flags) -> None:
        is_white = is_inside & (values > 255 - FAINT)
        self._has_white = self._has_white or bool(is_white.any())
        self._has_off_white = self._has_off_white or bool((is_white & (values < 255)).any())
        is_faint = is_inside & (values < FAINT)
        if not is_faint.any():
            return
        self._faint_pixels += int(np.count_nonzero(is_faint))
        # A speckle has black on its left and its right, or above and below it.
        is_black = ~is_inside
        across = is_faint[:, 1:-1] & is_black[:, :-2] & is_black[:, 2:]
        down = is_faint[1:-1] & is_black[:-2] & is_black[2:]
        self._speckles += int(np.count_nonzero(across) + np.count_nonzero(down))

    @property
    def is_speckled(self) -> bool:
        """Whether the rows read so far ring as JPEG does: with speckles in the black, and in the white."""
        enough = max(FEWEST_SPECKLES, SPECKLED_SHARE * self._faint_pixels)
        return self._has_off_white and self._speckles >= enough

    @property
    def noise_pixels(self) -> int:
        """Of those read so far, the nearly black pixels that the `positive` rule took into a white mask."""
        return self._faint_pixels if self._has_white else 0


class Labels:
    def __init__(self, source: Map, scale: LabelScale, threshold: float | None) -> None:
        self._source = source
        self._binary = Binary(source)
        self._soft = None if scale == "binary" else Scaled(source, scale, "--label-scale")
        self._threshold = np.float32(threshold or 0)
        # Until a grey is seen, these might be class numbers, with the full scale for unlabelled pixels.
        self._has_greys = False
        self._zeros = 0
        self._marked = 0
        self._marked_as_background = 0

    def read(self, top: int, bottom: int, width: int) -> Flags:
        if self._soft is None:
            rows = self._source.rows(top, bottom).first_columns(width)
            return self._binary.check(rows, top)
        values = self._soft.read(top, bottom, width)
        is_ink = self._soft.to_unit(values) > self._threshold
        if not self._has_greys and self._soft.full > 1:
            self._look_for_classes(values, is_ink, self._soft.full)
        return is_ink

    def _look_for_classes(self, values: Values, is_ink: Flags, full: int) -> None:
        marked = int(np.count_nonzero(values))
        self._zeros += values.size - marked
        self._marked += marked
        self._marked_as_background += marked - int(np.count_nonzero(is_ink))
        large = np.count_nonzero(values > MAX_CLASS_NUMBER)
        self._has_greys = bool(large > np.count_nonzero(values == full))

    def finish(self) -> None:
        if self._soft is None:
            return
        self._soft.finish()
        holds_classes = not self._has_greys and self._zeros > 0 and self._soft.peak == self._soft.full
        if holds_classes and self._marked_as_background > STRAY_SHARE * self._marked:
            raise InputError(
                f"{self._source.where}: are not soft labels, and the threshold would make background of "
                f"their low values. Drop --label-scale and --label-threshold. {advise(self._source)}"
            )
