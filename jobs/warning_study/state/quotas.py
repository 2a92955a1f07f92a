"""How many windows each stratum is to get."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from jobs.formats.documents import nearest
from jobs.stats.arrays import Integers
from jobs.warning_study.protocol.registration import STUDY
from jobs.warning_study.protocol.state_settings import State
from jobs.warning_study.state.frame import Frame
from services.errors import InputError

DEFAULT_TOP_UP = {"manual": 10}


def quotas_of(frame: Frame, settings: State) -> Integers:
    """A cell's windows go equally to its halves, and to the regimes of a half by their sizes."""
    strata, quotas = frame.strata, np.zeros(len(frame.strata), dtype=int)
    in_half: Counter[tuple[str, str]] = Counter()

    def within_a_cell(place: int) -> tuple[object, ...]:
        stratum = strata[place]
        claim = len(stratum.units) / (quotas[place] + 0.5)
        return in_half[stratum.cell, stratum.half], stratum.half, quotas[place] > 0, -claim

    def within_a_regime(place: int) -> tuple[object, ...]:
        return quotas[place], -len(strata[place].units)

    def with_room(places: Sequence[int]) -> list[int]:
        return [place for place in places if quotas[place] < len(strata[place].units)]

    for cell, windows in settings.allocation.items():
        own = [place for place, stratum in enumerate(strata) if stratum.cell == cell]
        for _ in range(windows):
            if places := with_room(own):
                neediest = min(places, key=within_a_cell)
                quotas[neediest] += 1
                in_half[cell, strata[neediest].half] += 1
    for regime, windows in sorted((DEFAULT_TOP_UP if settings.top_up is None else settings.top_up).items()):
        own = [
            place for place, stratum in enumerate(strata) if stratum.regime.casefold() == regime.casefold()
        ]
        if not own and settings.top_up:
            hint = nearest(regime, list(frame.regimes))
            raise InputError(f"{STUDY}, state.top_up: no cell has the regime {regime!r}.{hint}")
        for _ in range(windows):
            if places := with_room(own):
                quotas[min(places, key=within_a_regime)] += 1
    return quotas
