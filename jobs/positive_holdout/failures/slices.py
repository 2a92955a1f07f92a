"""Each model's figures in each registered slice of the crops.

A slice is a domain of the whole sample. Every cluster stays in the draw, and only the slice's crops count.
So a cluster may lie in several slices, and a slice's interval rests on the clusters that it touches.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from jobs.positive_holdout.failures.comparing import Compared, Key, compare
from jobs.positive_holdout.failures.crops import CountedCrop, class_names, pixels_of
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.scoring.class_figures import ACCURACY, MEAN_IOU, OVERALL_LABELS
from jobs.positive_holdout.scoring.intervals import pooled_rate, sample_of
from jobs.positive_holdout.scoring.rates import IOU, Confusion, Rate
from jobs.runtime import Run
from jobs.stats import Estimand, Sample
from jobs.stats.averages import average_of_defined


@dataclass(frozen=True)
class Figure:
    name: str
    class_name: str | None
    label: str


@dataclass(frozen=True)
class ScoredSlice:
    column: str
    value: str | None  # None for the crops that have no value
    crops: int
    deferred_crops: int

    def key(self, role: str, figure: Figure) -> Key:
        return Key(role, figure.name, figure.class_name, self.column, self.value)


@dataclass(frozen=True)
class Slices:
    protocol: Protocol
    by_column: dict[str, list[ScoredSlice]]
    figures: list[Figure]
    estimates: Compared


def measure_slices(
    run: Run, crops: Sequence[CountedCrop], protocol: Protocol, rates: Sequence[Rate]
) -> Slices:
    sample = sample_of([crop.record for crop in crops], protocol)
    figures = _figures(protocol, rates)
    pixels = {role: _pixels_by_class(crops, role, protocol) for role in protocol.roles}

    by_column: dict[str, list[ScoredSlice]] = {}
    estimands = {}
    for scored, domain in _domains(sample, crops, protocol):
        by_column.setdefault(scored.column, []).append(scored)
        for role in protocol.roles:
            in_order = _estimands(domain, pixels[role], protocol, rates)
            for figure, estimand in zip(figures, in_order, strict=True):
                estimands[scored.key(role, figure)] = estimand
    return Slices(protocol, by_column, figures, compare(run, sample.design, estimands, protocol))


def _domains(
    sample: Sample, crops: Sequence[CountedCrop], protocol: Protocol
) -> Iterator[tuple[ScoredSlice, Sample]]:
    for column, slices in protocol.slices.items():
        for registered in slices:
            members = set(registered.ids)
            is_member = [crop.record.id in members for crop in crops]
            count = sum(is_member)
            scored = ScoredSlice(column, registered.value, count, deferred_crops=len(members) - count)
            yield scored, sample.where(is_member)


def _pixels_by_class(
    crops: Sequence[CountedCrop], role: str, protocol: Protocol
) -> dict[str, list[Confusion]]:
    return {name: pixels_of(crops, role, index) for index, name in enumerate(class_names(protocol))}


def _figures(protocol: Protocol, rates: Sequence[Rate]) -> list[Figure]:
    """In the order of `_estimands`."""
    if not protocol.classes:
        return [Figure(rate.name, None, rate.label) for rate in rates]
    overall = [Figure(name, None, OVERALL_LABELS[name]) for name in (MEAN_IOU, ACCURACY)]
    return overall + [Figure(IOU.name, name, f"IoU of {name}") for name in protocol.classes]


def _estimands(
    domain: Sample, by_class: Mapping[str, Sequence[Confusion]], protocol: Protocol, rates: Sequence[Rate]
) -> list[Estimand]:
    if not protocol.classes:
        [pixels] = by_class.values()
        return [pooled_rate(domain, rate, pixels) for rate in rates]

    ious = []
    correct = np.zeros(len(domain.used), np.int64)
    scored = np.zeros_like(correct)
    for pixels in by_class.values():
        ious.append(pooled_rate(domain, IOU, pixels))
        correct += [crop.tp for crop in pixels]
        scored += [crop.tp + crop.fn for crop in pixels]
    accuracy = domain.where(scored > 0).ratio(correct, scored, unit=1)
    return [average_of_defined(ious), accuracy, *ious]
