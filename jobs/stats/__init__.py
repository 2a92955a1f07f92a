"""Weighted estimates and their cluster bootstrap: arrays in, figures out.

    sample = Sample.of(clusters=device_of_row, weights=1 / pi)
    events = sample.where(is_event)
    recall_a, recall_b = events.mean(hit_a), events.mean(hit_b)
    estimands = {"a": recall_a, "b": recall_b, "gain": difference(recall_a, recall_b)}
    estimates = estimate(sample.design, estimands, BootstrapSettings())

A job calls `jobs.resampling.resample` in place of `estimate`, and gets the same bits from its workers.
For a fixed list of clusters, some of which have no rows, pass `design=Design.from_ids(devices)` to
`Sample.of`. For rows that are clusters already, such as tiles, use `Sample.of_clusters(count)`.
`mixture` pools estimands, and `formula` makes a statistic of a job's own from any of them.
"""

from jobs.stats.design import Design
from jobs.stats.engine import estimate, share_interval
from jobs.stats.estimands import Estimand, difference, formula, mixture
from jobs.stats.intervals import Estimate
from jobs.stats.sample import Sample
from jobs.stats.settings import DEFAULT_METHOD, BootstrapSettings, Method

__all__ = [
    "DEFAULT_METHOD",
    "BootstrapSettings",
    "Design",
    "Estimand",
    "Estimate",
    "Method",
    "Sample",
    "difference",
    "estimate",
    "formula",
    "mixture",
    "share_interval",
]
