"""Estimates each model's figures and their paired differences from the baseline's, in the same resamples."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from jobs.positive_holdout.protocol.schema import Protocol
from jobs.resampling import resample
from jobs.runtime import Run
from jobs.stats import Design, Estimand, Estimate, difference


class Key(NamedTuple):
    role: str
    figure: str  # its name in the result files
    class_name: str | None = None  # None for a figure of all classes together
    column: str | None = None  # of a slice
    value: str | None = None


@dataclass(frozen=True)
class Compared:
    results: dict[Key, Estimate]
    differences: dict[Key, Estimate]  # where the baseline has the same figure


def compare(run: Run, design: Design, estimands: Mapping[Key, Estimand], protocol: Protocol) -> Compared:
    baseline = protocol.roles[0]
    changes = {}
    for key, estimand in estimands.items():
        of_baseline = estimands.get(key._replace(role=baseline))
        if key.role != baseline and of_baseline:
            changes[key] = difference(estimand, of_baseline)

    named = {f"result {key}": estimand for key, estimand in estimands.items()}
    named |= {f"change {key}": change for key, change in changes.items()}
    estimates = resample(run, design, named, protocol.bootstrap.settings)
    return Compared(
        results={key: estimates[f"result {key}"] for key in estimands},
        differences={key: estimates[f"change {key}"] for key in changes},
    )
