"""What a job family gives, so that two of its bundles can be compared on the same resamples."""

from collections.abc import Mapping
from dataclasses import dataclass

from jobs.stats import BootstrapSettings, Design, Estimand


class UnpairedError(Exception):
    """There can be no paired interval. Its text says why."""


@dataclass(frozen=True)
class Pairable:
    # All that says which items it looked at, and in which clusters. Two bundles are paired only if every
    # value is equal. Each key is the sentence that says so, if it is not.
    items: Mapping[str, object]
    design: Design
    settings: BootstrapSettings
    estimands: Mapping[str, Mapping[str, Estimand]]  # by model, and then by the figure's title
    main_model: str = ""
