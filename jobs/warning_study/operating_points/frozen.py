"""`thresholds.json`, as later jobs read it."""

from typing import Any, Literal

from pydantic import BaseModel

from jobs.formats.documents import parse_json, validate
from jobs.runtime import Inputs
from jobs.warning_study.protocol.registration import Registration, settings_of
from jobs.warning_study.protocol.study import Study
from jobs.warning_study.streams.exposure import Exposure, Thresholds
from services.digests import Digest, digest_json
from services.errors import InputError, Problems

MAX_BYTES = 16 << 20


class Frozen(BaseModel, frozen=True):
    """What the thresholds were fitted under. Later jobs hold the study to it."""

    study: dict[str, Any]  # study.toml without its defaults
    scores_digest: Digest
    thresholds_digest: Digest


class ThresholdsFile(BaseModel, frozen=True, allow_inf_nan=False):
    format: Literal[1] = 1
    thresholds: dict[str, dict[str, dict[str, float]]]
    frozen: Frozen | None = None  # a file made elsewhere has none

    @property
    def digest(self) -> str:
        return digest_json(self.thresholds)

    def hold(self, registration: Registration, exposure: Exposure) -> None:
        """Refuse a file that lacks a threshold, and note whatever has changed since it was written."""
        points = [point.name for point in exposure.study.points]
        wanted = [(*case, point) for case in exposure.cases for point in points]
        given = [
            (system, regime, point)
            for system, regimes in self.thresholds.items()
            for regime, values in regimes.items()
            for point in values
        ]
        problems = Problems()
        for path in (each for each in wanted if each not in given):
            problems.add(InputError(f"thresholds, thresholds.{'.'.join(path)}: is missing."))
        problems.raise_any()
        if unused := sorted(set(given) - set(wanted)):
            registration.breach(f"The study leaves out {'.'.join(unused[0])}, which has a frozen threshold.")
        if self.frozen is None:
            return
        earlier = validate(self.frozen.study, Study, "thresholds, frozen.study")
        registration.hold_to_hash(earlier.preregistration.sha256, "the thresholds")
        registration.hold_to_settings(settings_of(earlier), "the thresholds")
        if self.frozen.scores_digest != exposure.scores.digest:
            registration.breach("The scores differ from those that the thresholds were fitted on.")
        if self.frozen.thresholds_digest != self.digest:
            registration.breach("The thresholds were edited after they were frozen.")


def freeze(thresholds: Thresholds, exposure: Exposure) -> Frozen:
    return Frozen(
        study=exposure.study.model_dump(mode="json", exclude={"pins", "state"}, exclude_defaults=True),
        scores_digest=exposure.scores.digest,
        thresholds_digest=digest_json(thresholds),
    )


def read_thresholds(inputs: Inputs) -> ThresholdsFile:
    return parse_json(inputs.read("thresholds", MAX_BYTES), ThresholdsFile, inputs.where("thresholds"))
