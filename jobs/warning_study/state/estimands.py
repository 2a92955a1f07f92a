"""Every row of a state validation's results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jobs.stats import Estimand, Sample
from jobs.stats.arrays import Flags, Floats
from jobs.warning_study.protocol.manifest import Clip
from jobs.warning_study.protocol.state_settings import POSITIVE, State
from jobs.warning_study.protocol.values import POOLED
from jobs.warning_study.state.ratings import Window, reading

MAIN = "main"


class Key(NamedTuple):
    estimand: str
    definition: str  # or a field, for its kappa
    state: str
    regime: str
    variant: str


@dataclass(frozen=True)
class Columns:
    """A value for each window."""

    states: np.ndarray
    human: dict[str, Floats]  # by definition; NaN where it is unsure, disputed or unrated
    raters: dict[str, tuple[np.ndarray, np.ndarray]]  # the first two raters' answers; empty where unusable

    def is_in(self, state: str, settings: State) -> Flags:
        return np.isin(self.states, settings.positive if state == POSITIVE else [state])


def columns_of(states: Sequence[str], windows: Sequence[Window], settings: State) -> Columns:
    def answer(window: Window, rater: int, name: str) -> str:
        if len(window.ratings) < 2:
            return ""
        if name not in settings.definitions:
            return window.ratings[rater][name]
        return {True: "yes", False: "no", None: ""}[
            reading(window.ratings[rater], settings.definitions[name])
        ]

    def answers(rater: int, name: str) -> np.ndarray:
        return np.array([answer(window, rater, name) for window in windows])

    human = {
        name: np.array([window.verdict(definition).value for window in windows], dtype=float)
        for name, definition in settings.definitions.items()
    }
    return Columns(
        np.array(states), human, {name: (answers(0, name), answers(1, name)) for name in settings.kappa}
    )


def _rows(
    weighted: Sample, plain: Sample, columns: Columns, settings: State
) -> Iterator[tuple[str, str, str, Estimand]]:
    is_positive = columns.is_in(POSITIVE, settings)
    known = {name: weighted.where(~np.isnan(answers)) for name, answers in columns.human.items()}
    for name in dict.fromkeys([*settings.truths, *settings.blind_spots]):
        human = columns.human[name]
        if name in settings.truths:
            yield "precision", name, POSITIVE, known[name].where(is_positive).mean(human)
        yield "recall", name, POSITIVE, known[name].where(human == 1).mean(is_positive)
    for name, states in settings.shares.items():
        for state in states:
            yield (
                "share",
                name,
                state,
                known[name].where(columns.is_in(state, settings)).mean(columns.human[name]),
            )
    truth = settings.truths[0]
    for state in settings.states:
        for estimand, answer in (("confusion_yes", 1), ("confusion_no", 0)):
            is_counted = (columns.states == state) & (columns.human[truth] == answer)
            yield estimand, truth, state, known[truth].mean(is_counted)
    for name, (first, second) in columns.raters.items():
        for estimand, sample in (("kappa", plain), ("kappa_weighted", weighted)):
            yield estimand, name, "", sample.where((first != "") & (second != "")).kappa(first, second)


def plan_estimands(
    clips: Sequence[Clip], columns: Columns, plain: Sample, settings: State
) -> dict[Key, Estimand]:
    weighted = Sample.numbered(plain.design, plain.clusters, [1 / (clip.pi or 1) for clip in clips])
    regimes = np.array([clip.regime for clip in clips])
    variants = {
        MAIN: np.ones(len(clips), dtype=bool),
        "without_calibration": np.array([not clip.calibration for clip in clips]),
        "valid_states_only": ~np.isin(columns.states, settings.invalid),
    }
    planned = {}
    for variant, kept in variants.items():
        for regime in (POOLED, *sorted(set(regimes.tolist()))):
            rows = kept & ((regimes == regime) | (regime == POOLED))
            for estimand, name, state, each in _rows(
                weighted.where(rows), plain.where(rows), columns, settings
            ):
                if variant != "valid_states_only" or estimand == "recall":
                    planned[Key(estimand, name, state, regime, variant)] = each
    return planned
