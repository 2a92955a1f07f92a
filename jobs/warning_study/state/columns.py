"""The rated windows as columns: each one's automatic state, its weight, and what the raters found."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from jobs.runtime import Inputs
from jobs.stats.arrays import Flags, Floats
from jobs.warning_study.protocol.clip import Clip
from jobs.warning_study.protocol.manifest import Manifest
from jobs.warning_study.protocol.registration import Registration
from jobs.warning_study.protocol.state_settings import POSITIVE, State, state_of
from jobs.warning_study.protocol.values import POOLED
from jobs.warning_study.state.ratings import Ratings, Window, read_ratings, reading

NO_ANSWER = ""
_WORDS = {True: "yes", False: "no", None: NO_ANSWER}


@dataclass(frozen=True)
class Columns:
    """Every array here has one value for each clip of the manifest."""

    settings: State
    manifest: Manifest
    states: np.ndarray
    ratings: Ratings

    @classmethod
    def read(cls, inputs: Inputs, manifest: Manifest, registration: Registration) -> Self:
        settings = registration.study.state
        states = _states(manifest, settings)
        return cls(settings, manifest, states, read_ratings(inputs, manifest, registration))

    @property
    def clips(self) -> list[Clip]:
        return self.manifest.clips

    @property
    def windows(self) -> Sequence[Window]:
        return self.ratings.windows

    @cached_property
    def weights(self) -> Floats:
        return np.array([clip.inverse_pi for clip in self.clips])

    @cached_property
    def regimes(self) -> np.ndarray:
        return np.array([clip.regime for clip in self.clips])

    @cached_property
    def human(self) -> dict[str, Floats]:
        """By definition: 1 where the raters say yes, 0 for no, and NaN if unsure, disputed or unrated."""
        human = {}
        for name, definition in self.settings.definitions.items():
            verdicts = [window.verdict(definition).value for window in self.windows]
            human[name] = np.array(verdicts, dtype=float)
        return human

    def in_state(self, state: str) -> Flags:
        states = self.settings.positive if state == POSITIVE else [state]
        return np.isin(self.states, states)

    def in_regime(self, regime: str) -> Flags:
        if regime == POOLED:
            return np.ones(len(self.clips), dtype=bool)
        flags: Flags = self.regimes == regime
        return flags

    def answers_of(self, rater: int, name: str) -> np.ndarray:
        """What each window's first (0) or second (1) rater says to a field or a definition."""
        definition = self.settings.definitions.get(name)
        answers = []
        for window in self.windows:
            if len(window.ratings) < 2:
                answers.append(NO_ANSWER)
            elif definition:
                answers.append(_WORDS[reading(window.ratings[rater], definition)])
            else:
                answers.append(window.ratings[rater][name])
        return np.array(answers)


def _states(manifest: Manifest, settings: State) -> np.ndarray:
    spellings = {state.casefold(): state for state in settings.states}
    written = [state_of(clip.cell).casefold() for clip in manifest.clips]
    states = np.array([spellings.get(state, "") for state in written])
    complaint = f"does not start with one of the states {', '.join(settings.states)}."
    manifest.table.refuse(states == "", "cell", complaint)
    return states
