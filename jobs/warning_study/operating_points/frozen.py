"""`thresholds.json`, as later jobs read it: the thresholds, and what they were fitted under."""

from itertools import product
from typing import Any, Literal

from pydantic import BaseModel

from jobs.formats.documents import parse_json, validate
from jobs.runtime import Inputs
from jobs.warning_study.protocol import wordings
from jobs.warning_study.protocol.registration import Registration, settings_of
from jobs.warning_study.protocol.study import Study
from jobs.warning_study.streams.alerting import Thresholds
from jobs.warning_study.streams.exposure import Exposure
from services.digests import Digest, digest_json
from services.errors import InputError, Problems

MAX_BYTES = 16 << 20


class Frozen(BaseModel, frozen=True):
    """What the thresholds were fitted under. Later jobs check that none of it has changed."""

    study: dict[str, Any]  # study.toml without its defaults
    scores_digest: Digest
    thresholds_digest: Digest


class ThresholdsFile(BaseModel, frozen=True, allow_inf_nan=False):
    format: Literal[1] = 1
    thresholds: dict[str, dict[str, dict[str, float]]]  # by system, regime and point
    frozen: Frozen | None = None  # a file made elsewhere has none

    @property
    def digest(self) -> str:
        return digest_json(self.thresholds)

    def check(self, registration: Registration, exposure: Exposure) -> None:
        """Refuse a file that lacks a threshold, and record as breaches whatever has changed since."""
        self._check_points(registration, exposure)
        if self.frozen is None:
            return
        earlier = validate(self.frozen.study, Study, "thresholds, frozen.study")
        registration.check_hash(earlier.preregistration.sha256, source="thresholds")
        registration.check_settings(settings_of(earlier), source="thresholds")
        if self.frozen.scores_digest != exposure.scores.digest:
            registration.breach(wordings.SCORES_CHANGED())
        if self.frozen.thresholds_digest != self.digest:
            registration.breach(wordings.THRESHOLDS_EDITED())

    def _check_points(self, registration: Registration, exposure: Exposure) -> None:
        given: set[tuple[str, str, str]] = set()
        for system, by_regime in self.thresholds.items():
            for regime, by_point in by_regime.items():
                given.update((system, regime, point) for point in by_point)

        study = exposure.study
        wanted = list(product(study.systems, exposure.regimes, study.point_names))
        problems = Problems()
        for path in wanted:
            if path not in given:
                problems.add(InputError(f"thresholds, thresholds.{'.'.join(path)}: is missing."))
        problems.raise_any()

        unused = given.difference(wanted)
        if unused:
            system, regime, point = min(unused)
            registration.breach(wordings.THRESHOLD_LEFT_OUT(system=system, regime=regime, point=point))


def freeze(thresholds: Thresholds, exposure: Exposure) -> Frozen:
    study = exposure.study.model_dump(mode="json", exclude={"pins", "state"}, exclude_defaults=True)
    return Frozen(
        study=study,
        scores_digest=exposure.scores.digest,
        thresholds_digest=digest_json(thresholds),
    )


def read_thresholds(inputs: Inputs) -> ThresholdsFile:
    content = inputs.read("thresholds", MAX_BYTES)
    return parse_json(content, ThresholdsFile, inputs.where("thresholds"))
