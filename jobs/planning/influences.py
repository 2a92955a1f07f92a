"""How far each of a pilot's clusters moves a figure, so that a new draw of them can simply be added up."""

import numpy as np

from jobs.stats import Design, Estimand
from jobs.stats.arrays import Floats
from jobs.stats.engine import Evaluation
from jobs.stats.quantiles import Quantile
from jobs.stats.statistics import Measure, Total, measures_in, values_of
from services.errors import InputError

MAX_RANKED_CLUSTERS = 10_000  # the cost of an AUROC's influences grows with their square
CLUSTERS_AT_ONCE = 100


def influences_of(design: Design, estimand: Estimand) -> Floats:
    """What the figure loses without each cluster, as in a jackknife."""
    if any(isinstance(measure, Quantile) for measure in measures_in(estimand.statistic)):
        raise InputError(
            "A median or a quantile moves in steps, so a pilot cannot foretell its margin. "
            "Plan for the share of rows below the pilot's quantile instead, or for the mean."
        )
    values = values_of(estimand.statistic, lambda measure: _without_each(measure, design.clusters))
    in_pilot, without_each = values[-1], values[:-1]
    if np.isnan(values).any():
        raise InputError("Without one of the pilot's clusters the figure is undefined. Label a larger pilot.")
    influences: Floats = in_pilot - without_each
    return influences


def _without_each(measure: Measure, clusters: int) -> Floats:
    """The measure without each cluster in turn, and last with all of them."""
    if isinstance(measure, Total):
        remaining: Floats = measure.by_cluster.sum() - np.append(measure.by_cluster, 0)
        return remaining
    if clusters > MAX_RANKED_CLUSTERS:
        raise InputError(f"A pilot of an AUROC may have {MAX_RANKED_CLUSTERS:,} clusters, not {clusters:,}.")
    evaluate = Evaluation([measure], np.ones(clusters))
    values = []
    for start in range(0, clusters + 1, CLUSTERS_AT_ONCE):
        rows = min(CLUSTERS_AT_ONCE, clusters + 1 - start)
        multiplicities = 1 - np.eye(rows, clusters, k=start)
        values.append(evaluate(multiplicities)[0])
    return np.concatenate(values)
