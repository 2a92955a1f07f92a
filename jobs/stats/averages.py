"""The plain mean of several shares, such as the IoUs of a study's classes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jobs.stats.arrays import Floats
from jobs.stats.estimands import SHARE, Estimand, formula, mixture


def average_of_defined(shares: Sequence[Estimand]) -> Estimand:
    """Over the shares that are defined, in the sample and likewise in each resample.

    It rests on every cluster that any share does. One share from a single cluster would otherwise leave the
    mean with no interval, and one from two clusters with one degree of freedom.
    """
    defined = [share for share in shares if share.support.rows]
    if not defined:
        return shares[0]
    weighted = mixture(defined, [1 / len(defined)] * len(defined))
    clusters = int(weighted.support.holds_rows.sum())
    return replace(
        formula(_mean_without_nan, *defined, bounds=SHARE),
        support=replace(weighted.support, fewest_clusters=clusters, dominated_by=None),
        # The imagined cluster fails in every class at once, which is far enough without enlarging it.
        shares=tuple(replace(term, is_averaged=True, paired_size=0.0) for term in weighted.shares),
    )


def _mean_without_nan(*parts: Floats) -> Floats:
    total = np.zeros_like(parts[0])
    count = np.zeros_like(parts[0])
    for part in parts:
        is_defined = ~np.isnan(part)
        total += np.where(is_defined, part, 0.0)
        count += is_defined
    return total / count
