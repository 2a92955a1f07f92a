"""The object figures of an evaluation: in all, by size and by class, with intervals and differences."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jobs.formats.snapshot import Record, name_key
from jobs.notes import Note, Wording
from jobs.positive_holdout.objects import wordings
from jobs.positive_holdout.objects.counting import SIZES, LabelCounts, Tally
from jobs.positive_holdout.objects.stage import CropObjects
from jobs.positive_holdout.protocol.objects import ObjectRules
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.stats import Design, Estimand, Estimate, Sample, difference


@dataclass(frozen=True)
class Figure:
    """A count, or with a denominator a rate. Both parts add up over crops."""

    name: str
    label: str
    numerator: Callable[[Tally], int]
    denominator: Callable[[Tally], int] | None = None
    needs_complete_labels: bool = False
    undefined_because: Wording = wordings.NONE_AT_ALL
    object_weight: int = 1  # the most that one object or match adds to the denominator

    def of(self, tally: Tally) -> float | None:
        if self.denominator is None:
            return self.numerator(tally)
        whole = self.denominator(tally)
        return self.numerator(tally) / whole if whole else None


FIGURES = [
    Figure("true_positives", "Found (TP)", lambda tally: tally.tp),
    Figure("false_positives", "False (FP)", lambda tally: tally.fp, needs_complete_labels=True),
    Figure("false_negatives", "Missed (FN)", lambda tally: tally.fn),
    Figure(
        name="precision",
        label="Precision",
        numerator=lambda tally: tally.tp,
        denominator=lambda tally: tally.tp + tally.fp,
        needs_complete_labels=True,
        undefined_because=wordings.NONE_PREDICTED,
    ),
    Figure(
        name="recall",
        label="Recall",
        numerator=lambda tally: tally.tp,
        denominator=lambda tally: tally.tp + tally.fn,
        undefined_because=wordings.NONE_LABELLED,
    ),
    Figure(
        name="f1",
        label="F1",
        numerator=lambda tally: 2 * tally.tp,
        denominator=lambda tally: 2 * tally.tp + tally.fp + tally.fn,
        needs_complete_labels=True,
        object_weight=2,
    ),
]


class Subset(NamedTuple):
    """The objects of one size, or of one class. With neither, all of them."""

    size: str | None = None
    class_name: str | None = None


ALL = Subset()


@dataclass(frozen=True)
class ObjectCounts:
    """What the shards counted. `crops` has an item for each of the `records`."""

    protocol: Protocol
    rules: ObjectRules
    records: Sequence[Record]
    crops: Sequence[CropObjects]

    @property
    def subsets(self) -> list[Subset]:
        by_size = [Subset(size=size) for size in SIZES]
        by_class = [Subset(class_name=name) for name in self.rules.classes or []]
        return [ALL, *by_size, *by_class]

    def allows(self, figure: Figure) -> bool:
        return self.protocol.complete_labels or not figure.needs_complete_labels

    @property
    def figures(self) -> list[Figure]:
        return [figure for figure in FIGURES if self.allows(figure)]

    @cached_property
    def _table(self) -> NDArray[np.int64]:
        """Its axes are the crop, the class, the model, the size, and the fields of a tally."""
        rows = []
        for crop in self.crops:
            for of_class in crop.by_class:
                rows.append([counts.by_size for counts in of_class.by_model])
        shape = len(self.crops), -1, len(self.protocol.roles), len(SIZES), len(Tally._fields)
        return np.array(rows, dtype=np.int64).reshape(shape)

    def _by_crop(self, role: str, subset: Subset) -> NDArray[np.int64]:
        table = self._table[:, :, self.protocol.roles.index(role)]
        if subset.class_name and self.rules.classes:
            table = table[:, [self.rules.classes.index(subset.class_name)]]
        if subset.size:
            table = table[:, :, [list(SIZES).index(subset.size)]]
        return np.asarray(table.sum(axis=(1, 2)))

    def by_crop(self, role: str, subset: Subset) -> list[Tally]:
        return [Tally(*row) for row in self._by_crop(role, subset).tolist()]

    def total(self, role: str, subset: Subset) -> Tally:
        return Tally(*self._by_crop(role, subset).sum(axis=0).tolist())

    def values(self, tally: Tally) -> dict[str, float | None]:
        values = {}
        for figure in FIGURES:
            values[figure.name] = figure.of(tally) if self.allows(figure) else None
        return values

    def undefined(self, tally: Tally) -> dict[str, Note]:
        reasons = {}
        for figure in FIGURES:
            if not self.allows(figure):
                reasons[figure.name] = wordings.NEEDS_COMPLETE_LABELS()
            elif figure.of(tally) is None:
                reasons[figure.name] = figure.undefined_because()
        return reasons

    @cached_property
    def labelled(self) -> LabelCounts:
        counts = []
        for crop in self.crops:
            counts += [of_class.labelled for of_class in crop.by_class]
        columns = zip(*counts, strict=True)
        return LabelCounts(*map(sum, columns))

    def left_out(self, role: str) -> dict[str, int]:
        """The model's objects that are neither found nor false."""
        model = self.protocol.roles.index(role)
        too_small = 0
        unscored = 0
        for crop in self.crops:
            for of_class in crop.by_class:
                too_small += of_class.by_model[model].too_small
                unscored += of_class.by_model[model].unscored
        return {"too_small": too_small, "unscored": unscored}


def _key(role: str, subset: Subset, figure: Figure, *, is_change: bool) -> str:
    return repr((role, *subset, figure.name, is_change))


def object_estimands(counts: ObjectCounts) -> tuple[Design, dict[str, Estimand]]:
    protocol = counts.protocol
    clusters = [name_key(getattr(record, protocol.bootstrap.cluster)) for record in counts.records]
    sample = Sample.of(clusters)
    baseline = protocol.roles[0]
    estimands = {}
    for role in protocol.roles:
        for subset in counts.subsets:
            tallies = counts.by_crop(role, subset)
            for figure in counts.figures:
                estimand = _estimand(sample, figure, tallies)
                estimands[_key(role, subset, figure, is_change=False)] = estimand
                if role != baseline:
                    of_baseline = estimands[_key(baseline, subset, figure, is_change=False)]
                    estimands[_key(role, subset, figure, is_change=True)] = difference(estimand, of_baseline)
    return sample.design, estimands


def _estimand(sample: Sample, figure: Figure, tallies: Sequence[Tally]) -> Estimand:
    parts = [figure.numerator(tally) for tally in tallies]
    if figure.denominator is None:
        return sample.total(parts)
    wholes = [figure.denominator(tally) for tally in tallies]
    # A crop with no denominator says nothing of the rate, so it earns no degree of freedom.
    informative = sample.where([whole > 0 for whole in wholes])
    share = informative.ratio(parts, wholes, unit=figure.object_weight)
    return share.with_false_alarms() if figure.needs_complete_labels else share


@dataclass(frozen=True)
class ObjectEstimates:
    by_key: dict[str, Estimate]

    def interval(self, role: str, subset: Subset, figure: Figure) -> Estimate:
        return self.by_key[_key(role, subset, figure, is_change=False)]

    def change(self, role: str, subset: Subset, figure: Figure) -> Estimate:
        """The model's figure minus the baseline's."""
        return self.by_key[_key(role, subset, figure, is_change=True)]
