"""The interval for shares that stands beside each registered one.

The registered percentile interval of a recall is too narrow where few windows stand for the rows in which
misses lie. This one is Korn and Graubard's, and a recall's lower limit allows for misses that were not drawn.
"""

from collections.abc import Mapping

import numpy as np

from jobs.runtime import Run
from jobs.stats import Design, Estimand
from jobs.warning_study.protocol.estimates import SHARE_METHOD, Figure, figures
from jobs.warning_study.protocol.state_settings import POSITIVE
from jobs.warning_study.protocol.study import Study
from jobs.warning_study.protocol.unseen import unseen_ratio
from jobs.warning_study.state.columns import Columns
from jobs.warning_study.state.estimands import Key, windows_of


def share_figures(
    run: Run, design: Design, estimands: Mapping[Key, Estimand], columns: Columns, study: Study
) -> dict[Key, Figure]:
    """Every figure but the kappas, which are no shares."""
    shares = {key: estimand for key, estimand in estimands.items() if estimand.shares}
    if not shares:
        return {}
    found = figures(run, design, shares, study, SHARE_METHOD)
    for key, figure in found.items():
        if key.estimand == "recall":
            found[key] = figure.allowing_for_unseen(_unseen_misses(key, columns))
    return found


def _unseen_misses(key: Key, columns: Columns) -> float:
    """Any window that is not in a positive state could have been a miss."""
    human = columns.human[key.definition]
    is_used = windows_of(key.variant, key.regime, columns) & ~np.isnan(human)
    heaviest = columns.weights[is_used & ~columns.in_state(POSITIVE)].max(initial=0)
    total = columns.weights[is_used & (human == 1)].sum()
    return unseen_ratio(float(heaviest), float(total))
