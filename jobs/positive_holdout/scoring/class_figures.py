"""One model's confusion matrix, and the figures that follow from it.

A class's figures are those of one target, with every other class as its background.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Self

from jobs.formats.crops import IGNORED
from jobs.notes import Note
from jobs.positive_holdout import wordings
from jobs.positive_holdout.scoring.class_stage import Cell
from jobs.positive_holdout.scoring.counts import Counts, Figures
from jobs.positive_holdout.scoring.rates import IOU, Confusion

# The figures of all classes together, by their names in the result files.
MEAN_IOU = "mean_iou"
ACCURACY = "pixel_accuracy"
OVERALL_LABELS = {MEAN_IOU: "Mean IoU", ACCURACY: "Pixel accuracy"}


@dataclass(frozen=True)
class ConfusionMatrix:
    classes: Mapping[str, int]
    cells: Sequence[Cell]

    @classmethod
    def total(cls, classes: Mapping[str, int], crops: Iterable[Self]) -> Self:
        sums: Counter[tuple[int, int]] = Counter()
        for crop in crops:
            for cell in crop.cells:
                sums[cell.label, cell.predicted] += cell.pixels
        cells = [Cell(*pair, pixels) for pair, pixels in sorted(sums.items())]
        return cls(classes, cells)

    @cached_property
    def scored_cells(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.label != IGNORED]

    @cached_property
    def scored_pixels(self) -> int:
        return sum(cell.pixels for cell in self.scored_cells)

    @cached_property
    def correct_pixels(self) -> int:
        return sum(cell.pixels for cell in self.scored_cells if cell.label == cell.predicted)

    @cached_property
    def ignored_pixels(self) -> int:
        return sum(cell.pixels for cell in self.cells if cell.label == IGNORED)

    def rows(self) -> list[list[int]]:
        """A row for each labelled class, and a column for each predicted one."""
        places = {value: place for place, value in enumerate(self.classes.values())}
        rows = [[0] * len(places) for _ in places]
        for cell in self.scored_cells:
            rows[places[cell.label]][places[cell.predicted]] = cell.pixels
        return rows

    def named_cells(self) -> list[tuple[str, str, int]]:
        """The label, the prediction and the pixels of each scored cell that has any."""
        names = {value: name for name, value in self.classes.items()}
        return [(names[cell.label], names[cell.predicted], cell.pixels) for cell in self.scored_cells]

    def errors(self) -> list[tuple[str, str, int]]:
        """The named cells off the diagonal, largest first."""
        wrong = [cell for cell in self.named_cells() if cell[0] != cell[1]]
        return sorted(wrong, key=lambda cell: -cell[2])

    def by_class(self) -> dict[str, Confusion]:
        hits: Counter[int] = Counter()
        misses: Counter[int] = Counter()
        false_alarms: Counter[int] = Counter()
        for cell in self.scored_cells:
            if cell.label == cell.predicted:
                hits[cell.label] += cell.pixels
            else:
                misses[cell.label] += cell.pixels
                false_alarms[cell.predicted] += cell.pixels

        by_name = {}
        for name, value in self.classes.items():
            tp, fn, fp = hits[value], misses[value], false_alarms[value]
            by_name[name] = Confusion(tp, fn, fp, tn=self.scored_pixels - tp - fn - fp)
        return by_name

    def counts(self) -> dict[str, Counts]:
        """By class, in the form that one target's have."""
        on_ignored = {cell.predicted: cell.pixels for cell in self.cells if cell.label == IGNORED}
        by_name = {}
        for name, pixels in self.by_class().items():
            by_name[name] = Counts(
                true_positive_pixels=pixels.tp,
                false_negative_pixels=pixels.fn,
                false_positive_pixels=pixels.fp,
                true_negative_pixels=pixels.tn,
                supervised_positive_pixels=pixels.tp + pixels.fn,
                supervised_background_pixels=pixels.fp + pixels.tn,
                ignored_pixels=self.ignored_pixels,
                predicted_pv_pixels_in_ignored_region_unscored=on_ignored.get(self.classes[name], 0),
            )
        return by_name

    @cached_property
    def ious(self) -> dict[str, float]:
        """Of each class that is labelled or predicted on a scored pixel."""
        ious = {name: IOU.of(pixels) for name, pixels in self.by_class().items()}
        return {name: iou for name, iou in ious.items() if iou is not None}

    @property
    def mean_iou(self) -> float | None:
        return fmean(self.ious.values()) if self.ious else None

    @property
    def accuracy(self) -> float | None:
        return self.correct_pixels / self.scored_pixels if self.scored_pixels else None

    def totals(self) -> Figures:
        return {
            "scored_pixels": self.scored_pixels,
            "correct_pixels": self.correct_pixels,
            "ignored_pixels": self.ignored_pixels,
            "classes_in_mean_iou": len(self.ious),
            MEAN_IOU: self.mean_iou,
            ACCURACY: self.accuracy,
        }

    def undefined(self) -> dict[str, Note]:
        """The reason for each of the totals that is null."""
        if self.scored_pixels:
            return {}
        return dict.fromkeys(OVERALL_LABELS, wordings.NOTHING_SCORED())
