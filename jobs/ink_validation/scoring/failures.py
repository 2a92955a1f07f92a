"""How far each figure would move if the model only guessed on one more heavy tile.

A sample of tiles may have missed a map's rare failures. The interval of a difference allows for that.
"""

from dataclasses import replace

from jobs.stats import Estimand
from jobs.stats.arrays import Floats

GUESSING = 0.5  # the AUC, the recall, the false-positive rate and the mean score of such a tile


def may_fail(estimand: Estimand, better: int = 1) -> Estimand:
    """For a figure made of shares of the ink or of the background. `better` is −1 if lower is better."""
    shares = estimand.shares
    if not shares or not all(share.wholes.any() for share in shares):
        return estimand
    heavy_tile = max(_heavy_tile(share.wholes) for share in shares)

    failing = []
    for share in shares:
        figure = share.parts.sum() / share.wholes.sum()
        failing.append(replace(share, failure_pull=float(heavy_tile * (GUESSING - figure))))
    change = sum(share.coefficient * share.failure_pull for share in failing)
    if better * change >= 0:  # it is no better than guessing, as most controls are, and has nothing to lose
        return estimand
    return replace(estimand, shares=tuple(failing))


def may_find_false_ink(estimand: Estimand, background: Floats) -> Estimand:
    """For precision, F1 and IoU. Half of the tile's background joins their whole, if that does more harm."""
    estimand = may_fail(estimand)
    if not estimand.shares or not estimand.shares[0].wholes.any() or not background.any():
        return estimand
    (share,) = estimand.shares
    false_ink = GUESSING * _heavy_tile(background) * background.sum()
    part = share.parts.sum()
    whole = share.wholes.sum()
    pull = float(part / (whole + false_ink) - part / whole)
    return replace(estimand, shares=(replace(share, failure_pull=min(pull, share.failure_pull)),))


def _heavy_tile(pixels: Floats) -> float:
    """Its share of these pixels: a mean in which each tile counts by the square of its own."""
    weights = pixels / pixels.sum()
    squares = weights * weights
    return float((squares * weights).sum() / squares.sum())
