"""The settings of a bootstrap: how many resamples, their seed, and the kind and level of the intervals."""

from dataclasses import dataclass
from typing import Literal, get_args

from services.errors import InputError

Method = Literal["korn-graubard", "rao-wu", "percentile"]

# For new runs and protocols. `BootstrapSettings` has another default, for stored ones that name no method.
DEFAULT_METHOD: Method = "korn-graubard"

MAX_RESAMPLES = 1_000_000
MAX_SEED = 2**53 - 1  # the largest whole number that JSON carries faithfully


@dataclass(frozen=True)
class BootstrapSettings:
    resamples: int = 2000
    seed: int = 0
    method: Method = "rao-wu"
    level: float = 0.95

    def __post_init__(self) -> None:
        if not 2 <= self.resamples <= MAX_RESAMPLES:
            raise InputError(f"resamples is {self.resamples}. Give a number from 2 to {MAX_RESAMPLES:,}.")
        if not 0 <= self.seed <= MAX_SEED:
            raise InputError(f"seed is {self.seed}. Give a whole number from 0 to {MAX_SEED}.")
        if self.method not in get_args(Method):
            raise InputError(f"method is {self.method!r}. Give korn-graubard, rao-wu or percentile.")
        if not 0 < self.level < 1:
            raise InputError(f"level is {self.level}. Give a fraction between 0 and 1, such as 0.95.")

    @property
    def drawing_method(self) -> Method:
        """Whose resamples are drawn. `korn-graubard` draws as `rao-wu` does, and so reuses its shards."""
        return "percentile" if self.method == "percentile" else "rao-wu"
