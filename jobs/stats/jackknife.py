"""The jackknife variance of a share, or of a sum of shares, with one imagined cluster added.

The jackknife leaves out each cluster in turn, and scales up the rest of its stratum to make up for it.
With n clusters in the stratum, each change of the estimate adds (n − 1) / n · change² to the variance.
The imagined cluster belongs to no stratum, and adds its own change².

With a population size, each real cluster's addition is multiplied by the share of its stratum that was not
sampled. The imagined cluster shrinks likewise, since it stands for what was not seen.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jobs.stats.arrays import Floats
from jobs.stats.design import Design
from jobs.stats.shares import Share


@dataclass(frozen=True, eq=False)
class Term:
    """A share, rescaled so that its wholes add up to 1. Units and the scale of the weights drop out."""

    coefficient: float
    trials: float
    estimate: float
    unsampled: float  # the share of the whole that lies outside the sample: 1 in an infinite population
    typical_size: float  # by which the imagined cluster is measured
    pulls: Floats  # how far each cluster pulls the estimate up
    # What the two sums lose when each cluster is left out.
    parts_lost: Floats
    wholes_lost: Floats

    @classmethod
    def of(cls, design: Design, share: Share, is_paired: bool) -> "Term":
        part = share.parts.sum()
        whole = share.wholes.sum()
        estimate = float(part / whole)
        parts = share.parts / whole
        wholes = share.wholes / whole

        typical_size = share.typical_size
        if is_paired:
            typical_size = max(typical_size, share.paired_size)
        unsampled = 1.0
        if design.populations:
            unsampled = float((wholes * design.unsampled_of_each).sum())
        return cls(
            coefficient=share.coefficient,
            trials=share.trials / unsampled if unsampled else math.inf,
            unsampled=unsampled,
            estimate=estimate,
            typical_size=typical_size,
            pulls=parts - estimate * wholes,
            parts_lost=_lost_without_each(design, parts),
            wholes_lost=_lost_without_each(design, wholes),
        )


@dataclass(frozen=True)
class Imagined:
    """The imagined cluster, as one term sees it."""

    size: float  # relative to the sum of the real clusters' wholes
    share: float  # 0 or 1


@dataclass(frozen=True)
class Moments:
    """An estimate and its variance, with the imagined cluster counted in."""

    estimate: float
    variance: float


def jackknife(
    design: Design, terms: Sequence[Term], imagined: Sequence[Imagined], effect: float = 1.0
) -> Moments:
    """`effect` multiplies the real clusters' variance, for what calibration or replicate weights do to it."""
    estimate = 0.0
    imagined_change = 0.0  # of the estimate, without the imagined cluster
    changes = np.zeros(design.clusters)  # and without each real one
    for term, added in zip(terms, imagined, strict=True):
        part = term.estimate + added.size * added.share
        whole = 1 + added.size
        share = part / whole
        # This is (part − lost) / (whole − lost) − share, in a form that keeps a small change's digits.
        excess = share * term.wholes_lost - term.parts_lost
        change = excess / (whole - term.wholes_lost)

        coefficient = term.coefficient
        estimate += coefficient * share
        imagined_change += coefficient * (term.estimate - share)
        changes += coefficient * change

    n = design.stratum_size_of_each
    contributions = (n - 1) / n * np.square(changes)
    if design.populations:
        contributions *= design.unsampled_of_each
    variance = effect * contributions.sum() + imagined_change**2
    return Moments(estimate, float(variance))


def linearised_variance(design: Design, terms: Sequence[Term]) -> float:
    """The variance of the sum of the terms, to first order, with the weights held fixed."""
    pulls = np.zeros(design.clusters)
    for term in terms:
        pulls += term.coefficient * term.pulls
    n = design.stratum_size_of_each
    changes = _lost_without_each(design, pulls)
    return float(((n - 1) / n * np.square(changes) * design.unsampled_of_each).sum())


def _lost_without_each(design: Design, totals: Floats) -> Floats:
    """A stratum's total T becomes (T − own) · n / (n − 1), and so loses (n · own − T) / (n − 1)."""
    n = design.stratum_size_of_each
    by_stratum = np.add.reduceat(totals, design.first_clusters)
    stratum_total = np.repeat(by_stratum, design.sizes)
    lost: Floats = (n * totals - stratum_total) / np.maximum(n - 1, 1)  # a lone cluster cannot be left out
    return lost
