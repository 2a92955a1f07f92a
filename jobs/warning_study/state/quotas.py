"""How many windows each stratum is to get. A stratum is a cell, a regime and a half.

A cell's allocation is split equally between its halves. Within a half, each regime gets one window, and the
rest go in proportion to the regimes' rows. For example, a cell of 30 windows gives 15 to each half. If a
half has 800 rows in the engaged regime and 400 in the manual one, they get 10 and 5.

A regime's top-up then goes, a window at a time, to whichever of its strata has the fewest.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jobs.formats.documents import nearest
from jobs.stats.arrays import Integers
from jobs.warning_study.protocol.registration import STUDY
from jobs.warning_study.protocol.state_settings import State
from jobs.warning_study.state.frame import Frame, Stratum
from services.errors import InputError

DEFAULT_TOP_UP = {"manual": 10}


@dataclass
class _Quota:
    stratum: Stratum
    windows: int = 0

    @property
    def rows(self) -> int:
        return len(self.stratum.units)


def quotas_of(frame: Frame, settings: State) -> Integers:
    """In the order of the frame's strata."""
    quotas = [_Quota(stratum) for stratum in frame.strata]
    for cell, windows in settings.allocation.items():
        own = [quota for quota in quotas if quota.stratum.cell == cell]
        _share_within_cell(own, windows)

    top_up = DEFAULT_TOP_UP if settings.top_up is None else settings.top_up
    for regime, windows in sorted(top_up.items()):
        own = [quota for quota in quotas if quota.stratum.regime.casefold() == regime.casefold()]
        if not own and settings.top_up:
            hint = nearest(regime, list(frame.regimes))
            raise InputError(f"{STUDY}, state.top_up: no cell has the regime {regime!r}.{hint}")
        _top_up(own, windows)
    return np.array([quota.windows for quota in quotas], dtype=int)


def _share_within_cell(quotas: Sequence[_Quota], windows: int) -> None:
    in_half: Counter[str] = Counter()

    def turn(quota: _Quota) -> tuple[object, ...]:
        half = quota.stratum.half
        claim = quota.rows / (quota.windows + 0.5)  # Webster's rule favours neither large nor small
        return in_half[half], half, quota.windows > 0, -claim

    for _ in range(windows):
        with_room = _with_room(quotas)
        if not with_room:
            return
        chosen = min(with_room, key=turn)
        chosen.windows += 1
        in_half[chosen.stratum.half] += 1


def _top_up(quotas: Sequence[_Quota], windows: int) -> None:
    for _ in range(windows):
        with_room = _with_room(quotas)
        if not with_room:
            return
        chosen = min(with_room, key=lambda quota: (quota.windows, -quota.rows))
        chosen.windows += 1


def _with_room(quotas: Sequence[_Quota]) -> list[_Quota]:
    return [quota for quota in quotas if quota.windows < quota.rows]
