"""The bootstrap that a study registers, and its estimates as the study's tables and sentences give them."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Final, Self, TypeVar

from jobs.notes import Note, Wording
from jobs.resampling import resample
from jobs.runtime import Run
from jobs.stats import BootstrapSettings, Design, Estimand, Estimate, Method
from jobs.stats import wordings as of_stats
from jobs.warning_study.protocol import wordings
from jobs.warning_study.protocol.study import Study
from jobs.warning_study.protocol.unseen import widened

K = TypeVar("K", bound=Hashable)

# The registration fixes the method, so a study never follows the default of the other jobs.
REGISTERED_METHOD: Final = "percentile"
SHARE_METHOD: Final = "korn-graubard"  # for the figures that no earlier study can have registered

# Other jobs call an interval that cannot be trusted "descriptive". In a study that word is the name of a
# registered rule, which counts events, so such an interval is called fragile.
_FRAGILE = {
    of_stats.FEW_CLUSTERS.code: wordings.FRAGILE_FEW_DEVICES,
    of_stats.DOMINANT_WEIGHTS.code: wordings.FRAGILE_WEIGHTS,
    of_stats.ZERO_WIDTH.code: wordings.FRAGILE_ZERO_WIDTH,
}


@dataclass(frozen=True)
class Figure:
    """An estimate with its 95% interval. A figure that is undefined is None, and `warnings` says why."""

    estimate: float | None
    ci_low: float | None = None
    ci_high: float | None = None
    n: int | None = None  # clips
    devices: int | None = None
    effective_sample_size: float | None = None
    undefined_resamples: int | None = None
    verdict: str | None = None  # of a difference: above, below or matches
    is_fragile: bool = False  # too few devices, or too uneven, for the interval to hold its level
    warnings: tuple[Note, ...] = ()
    interval_method: Method | None = None

    @classmethod
    def of(cls, found: Estimate) -> Self:
        if not found.rows:  # a total over no clips is unknown, and not zero
            return cls(None, n=0, devices=0, warnings=(wordings.NO_LABELLED_CLIP(),))
        low, high = found.ci or (None, None)
        return cls(
            estimate=found.estimate,
            ci_low=low,
            ci_high=high,
            n=found.rows,
            devices=found.clusters,
            effective_sample_size=found.effective_sample_size,
            undefined_resamples=found.undefined_resamples,
            verdict=found.verdict,
            is_fragile=found.descriptive and found.ci is not None,
            warnings=tuple(map(_in_a_studys_words, found.warnings)),
            interval_method=(found.interval_method or REGISTERED_METHOD) if found.ci else None,
        )

    def allowing_for_unseen(self, ratio: float) -> Self:
        """See `jobs.warning_study.protocol.unseen`."""
        if self.estimate is None or self.ci is None:
            return self
        low, high = widened(self.estimate, self.ci, ratio)
        return replace(self, ci_low=low, ci_high=high)

    @property
    def ci(self) -> tuple[float, float] | None:
        if self.ci_low is None or self.ci_high is None:
            return None
        return self.ci_low, self.ci_high

    def interval(self, unit: Wording) -> Note:
        """`unit` is a wording with one value, such as `wordings.SHARE`."""
        if self.ci is None:
            return wordings.NO_INTERVAL()
        low = unit(value=self.ci_low)
        high = unit(value=self.ci_high)
        return wordings.INTERVAL(low=low, high=high)

    def in_words(self, unit: Wording) -> Note:
        if self.estimate is None:
            return wordings.UNDEFINED_FIGURE()
        wording = wordings.FRAGILE_FIGURE if self.is_fragile else wordings.FIGURE
        return wording(estimate=unit(value=self.estimate), interval=self.interval(unit))


def _in_a_studys_words(warning: Note) -> Note:
    if warning.code in _FRAGILE:
        return _FRAGILE[warning.code](**warning.values)
    return warning


def figures(
    run: Run,
    design: Design,
    estimands: Mapping[K, Estimand],
    study: Study,
    method: Method = REGISTERED_METHOD,
) -> dict[K, Figure]:
    """Each estimand's figure. All the intervals come from the same resamples of devices."""
    settings = BootstrapSettings(
        resamples=study.resamples,
        seed=study.seed,
        method=method,
    )
    names = {key: str(place) for place, key in enumerate(estimands)}
    by_name = {name: estimands[key] for key, name in names.items()}
    found = resample(run, design, by_name, settings)
    return {key: Figure.of(found[name]) for key, name in names.items()}
