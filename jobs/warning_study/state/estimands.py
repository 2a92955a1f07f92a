"""Every row of a state validation's results.

A window weighs w = 1/π. With P for "its automatic state is positive" and Y for "the raters say yes":

    precision   Σ w P Y / Σ w P
    recall      Σ w P Y / Σ w Y
    share       Σ w Y / Σ w, over the windows of one state
    confusion   the share of all the weight that has one state and one answer

Each sum is over the windows that have a verdict under the definition.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jobs.stats import Estimand, Sample
from jobs.stats.arrays import Flags
from jobs.warning_study.protocol.state_settings import POSITIVE
from jobs.warning_study.protocol.values import POOLED
from jobs.warning_study.state.columns import NO_ANSWER, Columns

MAIN = "main"
NO_CALIBRATION = "without_calibration"
VALID_STATES = "valid_states_only"  # of recall, in which an invalid state is otherwise a miss


class Key(NamedTuple):
    estimand: str
    definition: str  # or a field, for its kappa
    state: str = POSITIVE
    regime: str = POOLED
    variant: str = MAIN


Row = tuple[Key, Estimand]


def plan_estimands(columns: Columns, everyone: Sample) -> dict[Key, Estimand]:
    """`everyone` is the unweighted sample of all windows, clustered by device."""
    weighted = Sample.numbered(everyone.design, everyone.clusters, columns.weights)
    regimes = sorted({clip.regime for clip in columns.clips})

    planned = {}
    for variant in (MAIN, NO_CALIBRATION, VALID_STATES):
        for regime in (POOLED, *regimes):
            rows = windows_of(variant, regime, columns)
            for key, estimand in _rows(weighted.where(rows), everyone.where(rows), columns):
                if variant != VALID_STATES or key.estimand == "recall":
                    planned[key._replace(regime=regime, variant=variant)] = estimand
    return planned


def windows_of(variant: str, regime: str, columns: Columns) -> Flags:
    rows = columns.in_regime(regime)
    if variant == NO_CALIBRATION:
        rows = rows & np.array([not clip.calibration for clip in columns.clips])
    if variant == VALID_STATES:
        rows = rows & ~np.isin(columns.states, columns.settings.invalid)
    return rows


def _rows(weighted: Sample, unweighted: Sample, columns: Columns) -> Iterator[Row]:
    yield from _precisions_and_recalls(weighted, columns)
    yield from _shares(weighted, columns)
    yield from _confusion(weighted, columns)
    yield from _kappas(weighted, unweighted, columns)


def _with_verdict(sample: Sample, columns: Columns, definition: str) -> Sample:
    return sample.where(~np.isnan(columns.human[definition]))


def _precisions_and_recalls(sample: Sample, columns: Columns) -> Iterator[Row]:
    """A blind spot has only a recall."""
    settings = columns.settings
    is_positive = columns.in_state(POSITIVE)
    for name in dict.fromkeys([*settings.truths, *settings.blind_spots]):
        human = columns.human[name]
        known = _with_verdict(sample, columns, name)
        if name in settings.truths:
            yield Key("precision", name), known.where(is_positive).mean(human)
        yield Key("recall", name), known.where(human == 1).mean(is_positive)


def _shares(sample: Sample, columns: Columns) -> Iterator[Row]:
    for name, states in columns.settings.shares.items():
        known = _with_verdict(sample, columns, name)
        for state in states:
            in_state = known.where(columns.in_state(state))
            yield Key("share", name, state), in_state.mean(columns.human[name])


def _confusion(sample: Sample, columns: Columns) -> Iterator[Row]:
    truth = columns.settings.truths[0]
    human = columns.human[truth]
    known = _with_verdict(sample, columns, truth)
    for state in columns.settings.states:
        in_state = columns.states == state
        yield Key("confusion_yes", truth, state), known.mean(in_state & (human == 1))
        yield Key("confusion_no", truth, state), known.mean(in_state & (human == 0))


def _kappas(weighted: Sample, unweighted: Sample, columns: Columns) -> Iterator[Row]:
    for name in columns.settings.kappa:
        first = columns.answers_of(0, name)
        second = columns.answers_of(1, name)
        has_both = (first != NO_ANSWER) & (second != NO_ANSWER)
        for estimand, sample in (("kappa", unweighted), ("kappa_weighted", weighted)):
            yield Key(estimand, name, state=""), sample.where(has_both).kappa(first, second)
