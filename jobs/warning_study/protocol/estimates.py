"""The registered bootstrap, and how its estimates become cells of a table."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Self, TypeVar

from jobs.reports.figures import Format
from jobs.resampling import resample
from jobs.runtime import Run
from jobs.stats import BootstrapSettings, Design, Estimand, Estimate
from jobs.warning_study.protocol.study import Study

K = TypeVar("K", bound=Hashable)


@dataclass(frozen=True)
class Figure:
    estimate: float | None
    ci_low: float | None = None
    ci_high: float | None = None
    n: int | None = None
    devices: int | None = None
    effective_sample_size: float | None = None
    undefined_resamples: int | None = None
    verdict: str | None = None
    is_fragile: bool = False  # too few devices, or too uneven, for the interval to hold its level
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, found: Estimate) -> Self:
        if not found.rows:  # a total over no clips is unknown, and not zero
            return cls(None, n=0, devices=0, warnings=("There is no estimate: no labelled clip enters it.",))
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
            # In a study, "descriptive" is the name of a registered rule, which counts events.
            warnings=tuple(each.replace("Descriptive:", "Fragile:") for each in found.warnings),
        )

    @property
    def ci(self) -> tuple[float, float] | None:
        return None if self.ci_low is None or self.ci_high is None else (self.ci_low, self.ci_high)

    def interval(self, show: Format) -> str:
        return f"95% CI {show(self.ci[0])} to {show(self.ci[1])}" if self.ci else "no interval"

    def text(self, show: Format) -> str:
        if self.estimate is None:
            return "undefined"
        return f"{show(self.estimate)} ({self.interval(show)}{'; fragile' if self.is_fragile else ''})"


def figures(run: Run, design: Design, estimands: Mapping[K, Estimand], study: Study) -> dict[K, Figure]:
    """Percentile intervals, all from the same resamples of devices."""
    settings = BootstrapSettings(resamples=study.resamples, seed=study.seed, method="percentile")
    found = resample(
        run, design, {str(place): each for place, each in enumerate(estimands.values())}, settings
    )
    return {key: Figure.of(found[str(place)]) for place, key in enumerate(estimands)}
