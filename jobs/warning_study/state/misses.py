"""A bootstrap cannot see a miss that was never drawn, so recall's interval may be far too narrow."""

from collections.abc import Sequence

import numpy as np

from jobs.warning_study.protocol.manifest import Clip
from jobs.warning_study.protocol.state_settings import POSITIVE, State
from jobs.warning_study.state.estimands import Columns

NOTABLE_FALL = 0.1


def miss_cautions(clips: Sequence[Clip], columns: Columns, settings: State) -> list[str]:
    weights = np.array([1 / (clip.pi or 1) for clip in clips])
    is_positive, cautions = columns.is_in(POSITIVE, settings), []
    for name in settings.truths:
        human = columns.human[name]
        found, total = weights[(human == 1) & is_positive].sum(), weights[human == 1].sum()
        heaviest = weights[(human == 0) & ~is_positive].max(initial=0)
        if total and found / total - found / (total + heaviest) > NOTABLE_FALL:
            cautions.append(
                f"Recall of {name} may be too high, and its interval too narrow: one more missed window "
                f"could take it from {found / total:.0%} to {found / (total + heaviest):.0%}."
            )
    return cautions
