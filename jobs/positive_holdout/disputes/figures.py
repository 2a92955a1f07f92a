"""A study's disputed share and agreement with their intervals, and the range of each model's figures."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from jobs.positive_holdout.disputes.ranges import Range, accuracy_range, mean_iou_range, rate_range
from jobs.positive_holdout.disputes.stage import Disputed, Tally, Undecided
from jobs.positive_holdout.freeze.cohort import Cohort
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.rulings.counts import RulingsReport
from jobs.positive_holdout.scoring.class_figures import ACCURACY, MEAN_IOU
from jobs.positive_holdout.scoring.intervals import sample_of
from jobs.positive_holdout.scoring.rates import Confusion, rates_for
from jobs.stats import Estimate, Sample, estimate

Ranges = dict[str, Range | None]  # by the figure's name in the result files
Counted = TypeVar("Counted", Tally, Undecided)


@dataclass(frozen=True)
class Disagreement:
    pixels: Tally
    disputed_share: Estimate
    agreement: Estimate


@dataclass(frozen=True)
class Disputes:
    of_all: Disagreement
    under_the_minimum: list[Tally]  # for each crop that was deferred for too few agreed pixels
    ranges: dict[str, Ranges]  # by role
    # These two are empty where there is one target.
    by_class: dict[str, Disagreement]
    class_ranges: dict[str, dict[str, Ranges]]  # by role, and then by class
    rulings: RulingsReport | None = None

    @property
    def deferred_pixels(self) -> Tally:
        return _added_up(self.under_the_minimum, Tally)


def disputes_of(
    cohort: Cohort, results: Sequence[Disputed], scored: Mapping[str, Sequence[Confusion]]
) -> Disputes | None:
    """`scored` has each role's counts by class, or those of the one target. None for a single review."""
    if not results:
        return None
    eligible = len(cohort.eligible)
    crops = results[:eligible]
    deferred = [crop.of_all for crop in results[eligible:]]
    protocol = cohort.protocol
    names = list(protocol.classes or {})
    tallies = [[crop.of_all for crop in crops]]
    for index in range(len(names)):
        tallies.append([crop.by_class[index] for crop in crops])
    of_all, *by_class = _disagreements(sample_of(cohort.eligible, protocol), tallies, protocol)

    ranges: dict[str, Ranges] = {}
    class_ranges = {}
    for index, role in enumerate(protocol.roles):
        by_crop = [crop.undecided[index] for crop in crops]
        undecided = [_added_up(of_class, Undecided) for of_class in zip(*by_crop, strict=True)]
        of_rates = _rate_ranges(scored[role], undecided, protocol)
        if names:
            class_ranges[role] = dict(zip(names, of_rates, strict=True))
            ranges[role] = {
                MEAN_IOU: mean_iou_range(scored[role], undecided),
                ACCURACY: accuracy_range(scored[role], undecided),
            }
        else:
            [ranges[role]] = of_rates
    by_name = dict(zip(names, by_class, strict=True))
    return Disputes(of_all, deferred, ranges, by_name, class_ranges, cohort.report.rulings)


def _added_up(crops: Iterable[Counted], kind: type[Counted]) -> Counted:
    sums = [sum(counts) for counts in zip(*crops, strict=True)]
    return kind(*sums)


def _rate_ranges(
    scored: Sequence[Confusion], undecided: Sequence[Undecided], protocol: Protocol
) -> list[Ranges]:
    rates = rates_for(protocol.complete_labels)
    by_class = []
    for pixels, open_pixels in zip(scored, undecided, strict=True):
        by_class.append({rate.name: rate_range(rate, pixels, open_pixels) for rate in rates})
    return by_class


def _disagreements(
    sample: Sample, tallies: Sequence[Sequence[Tally]], protocol: Protocol
) -> list[Disagreement]:
    """Each item of `tallies` has a tally for every crop."""
    estimands = {}
    for index, crops in enumerate(tallies):
        marked, agreed, disputed = zip(*crops, strict=True)
        informative = sample.where([pixels > 0 for pixels in marked])
        estimands[f"disputed {index}"] = informative.ratio(disputed, marked, unit=1)
        estimands[f"agreed {index}"] = informative.ratio(agreed, marked, unit=1)
    # So few totals are resampled here, on the same draws as the rates, faster than a stage could start.
    estimates = estimate(sample.design, estimands, protocol.bootstrap.settings)

    found = []
    for index, crops in enumerate(tallies):
        disagreement = Disagreement(
            pixels=_added_up(crops, Tally),
            disputed_share=estimates[f"disputed {index}"],
            agreement=estimates[f"agreed {index}"],
        )
        found.append(disagreement)
    return found
