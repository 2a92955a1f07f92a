"""How far a stratified total may lie from its estimate: a score interval's margin, on one side.

Estimate ± t · SE fails for a rare class. If the sample of a large stratum happens to hold none of it, that
stratum adds nothing to the standard error, though it may hide most of the class. So, as Wilson's interval
does for one share, this uses the variance that a stratum would have at the limit. A stratum is moved there
by replacing a fraction of its units with units at the far end of what is possible. Moving it costs
(shift / standard error)², and the margin is the largest shift of the total that costs t² over all strata.
"""

import numpy as np

from jobs.stats.arrays import Floats

STEPS = 64  # at which each stratum's shift is worked out. Between them it is taken as a straight line
# Where a shift makes the variance fall, Wilson's limit is too near: one hit would rule out an expected 0.17
# of a hit. With this part of the fall, the limit is close to the exact one of Clopper and Pearson.
PART_OF_A_FALL = 2 / 3


def reach(extents: Floats, rooms: Floats, variances: Floats, factors: Floats, quantile: float) -> float:
    """Each array has a value for each stratum.

    `extents` turn its mean into its total. `rooms` lie between its mean and the far end. `variances` are of
    its units, and `factors` turn them into that of its mean.
    """
    budget = quantile**2
    costs = budget * np.linspace(0, 1, STEPS + 1) ** 2
    allowed = np.outer(factors, costs)  # a row a stratum
    rooms, variances = rooms[:, np.newaxis], variances[:, np.newaxis]
    shifts = np.maximum(
        _shifts(rooms, variances, allowed, 1), _shifts(rooms, variances, allowed, PART_OF_A_FALL)
    )
    shifts = extents[:, np.newaxis] * np.minimum(shifts, rooms)

    # The budget goes to the steps that move the total most for their cost.
    gains = np.diff(shifts, axis=1).ravel()
    prices = np.tile(np.diff(costs), len(extents))
    best_first = np.argsort(-gains / prices, kind="stable")
    return float(np.interp(budget, np.cumsum(prices[best_first]), np.cumsum(gains[best_first])))


def _shifts(rooms: Floats, variances: Floats, allowed: Floats, part: float) -> Floats:
    """Solves shift² = allowed · (variance + part · change), where `change` is what the shift adds to it.

    Replacing a fraction shift / room of the units changes their variance by shift · slope − shift².
    """
    has_room = rooms > 0
    slopes = rooms - variances / np.where(has_room, rooms, 1)
    square = 1 + part * allowed
    linear = part * allowed * slopes
    constant = allowed * variances
    root = np.sqrt(linear**2 + 4 * square * constant)
    # Of the two forms of a quadratic's root, each loses its digits where the other does not.
    rising = (linear + root) / (2 * square)
    falling = 2 * constant / np.where(linear < 0, root - linear, 1)
    return np.where(linear < 0, falling, rising)
