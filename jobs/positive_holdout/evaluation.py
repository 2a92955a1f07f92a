"""From each crop's counts to the figures of an evaluation, and its JSON files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from jobs.formats.documents import dump_json
from jobs.formats.snapshot import Record
from jobs.inference.stages import Loaded
from jobs.positive_holdout.counts import BACKGROUND_RATE, RECALL, Counts, Figures, add_up, delta, totals
from jobs.positive_holdout.frozen import Cohort
from jobs.positive_holdout.limitations import limitations
from jobs.positive_holdout.shards import PredictedCrop, Scored
from jobs.stats import Design, Estimand, Estimate, Sample, difference
from services.digests import digest_bytes
from services.errors import MismatchError, Problems
from services.names import file_name

REPORT_FILE = "positive-evaluation-report.json"
SAMPLES_FILE = "samples.json"
RATES_WITH_INTERVALS = (RECALL, BACKGROUND_RATE)


@dataclass(frozen=True)
class ScoredCrop:
    record: Record
    shard: PredictedCrop
    counts: dict[str, Counts]  # by role

    def prediction_path(self, role: str) -> str:
        return f"predictions/{role}/{file_name(self.record.id)}.png"

    @property
    def predictions(self) -> dict[str, str]:
        return dict(zip(self.counts, self.shard.predictions, strict=True))


def scored_crops(
    cohort: Cohort, shards: Sequence[PredictedCrop], results: Sequence[Scored]
) -> list[ScoredCrop]:
    """Pair the counts with their crops, and hold each mask to the pixel counts of its freeze."""
    decisions = {decision.id: decision for decision in cohort.report.decisions}
    problems, crops = Problems(), []
    for shard, result in zip(shards, results, strict=True):
        found = result.counts[0].supervised_positive_pixels, result.counts[0].supervised_background_pixels
        frozen = decisions[shard.id].positive_pixels, decisions[shard.id].background_pixels
        if found != frozen:
            message = f"has {found[0]:,} positive and {found[1]:,} background pixels"
            problems.add(
                MismatchError(
                    f"{shard.mask_name}: {message}; its freeze had {frozen[0]:,} and {frozen[1]:,}."
                )
            )
        counts = dict(zip(cohort.protocol.roles, result.counts, strict=True))
        crops.append(ScoredCrop(cohort.records[shard.id], shard, counts))
    problems.raise_any()
    return crops


def worst_first(crops: Sequence[ScoredCrop], role: str) -> list[ScoredCrop]:
    def badness(crop: ScoredCrop) -> tuple[float, int, int, str]:
        counts = crop.counts[role]
        recall = counts.true_positive_pixels / counts.supervised_positive_pixels
        return recall, -counts.false_negative_pixels, -counts.false_positive_pixels, crop.record.id

    return sorted(crops, key=badness)


def estimands(cohort: Cohort, crops: Sequence[ScoredCrop]) -> tuple[Design, dict[str, Estimand]]:
    """Each model's rates as `ROLE RATE`, and their differences from the baseline as `ROLE RATE change`."""
    protocol = cohort.protocol
    sample = Sample.of([getattr(crop.record, protocol.bootstrap.cluster) for crop in crops])
    found = {}
    for role in protocol.roles:
        for rate in RATES_WITH_INTERVALS:
            parts, wholes = zip(*(crop.counts[role].fractions()[rate] for crop in crops), strict=True)
            # A crop with no denominator says nothing of the rate, so it earns no degree of freedom.
            found[f"{role} {rate}"] = sample.where([whole > 0 for whole in wholes]).ratio(parts, wholes)
            if role != protocol.roles[0]:
                baseline = found[f"{protocol.roles[0]} {rate}"]
                found[f"{role} {rate} change"] = difference(found[f"{role} {rate}"], baseline)
    return sample.design, found


@dataclass(frozen=True)
class Evaluation:
    cohort: Cohort
    crops: list[ScoredCrop]
    loaded: Loaded
    estimates: Mapping[str, Estimate]

    def interval(self, role: str, rate: str) -> Estimate:
        return self.estimates[f"{role} {rate}"]

    def change(self, role: str, rate: str) -> Estimate:
        return self.estimates[f"{role} {rate} change"]

    @cached_property
    def totals(self) -> dict[str, Figures]:
        return {
            role: totals([crop.counts[role] for crop in self.crops]) for role in self.cohort.protocol.roles
        }

    @cached_property
    def pooled(self) -> Counts:
        """The baseline's sums. What they say of the labels holds for every model."""
        return add_up([crop.counts[self.cohort.protocol.roles[0]] for crop in self.crops])

    @property
    def coverage(self) -> dict[str, float]:
        width, height = self.cohort.protocol.crop_size
        pixels = len(self.crops) * width * height
        return {
            "supervised_positive_coverage": self.pooled.supervised_positive_pixels / pixels,
            "supervised_background_coverage": self.pooled.supervised_background_pixels / pixels,
            "ignored_coverage": self.pooled.ignored_pixels / pixels,
        }

    def other_warnings(self) -> list[str]:
        """The warnings of the other intervals that the headline's do not cover."""
        headline = self.interval(self.cohort.protocol.headline_role, RECALL).warnings
        found = []
        for name, estimate in self.estimates.items():
            role, rate, *change = name.split(" ")
            title = (
                f"{'Recall' if rate == RECALL else 'False alarms'}, {role}{', difference' if change else ''}"
            )
            found += [f"{title}. {warning}" for warning in estimate.warnings if warning not in headline]
        return found

    def prediction_files(self) -> dict[str, str]:
        return {
            crop.prediction_path(role): each for crop in self.crops for role, each in crop.predictions.items()
        }

    def json_files(self) -> dict[str, bytes]:
        samples = dump_json([_sample(crop) for crop in self.crops])
        return {SAMPLES_FILE: samples, REPORT_FILE: dump_json(self._report(digest_bytes(samples)))}

    def _intervals(self) -> dict[str, object]:
        protocol = self.cohort.protocol
        changes = {
            role: {rate: self.change(role, rate).as_json() for rate in RATES_WITH_INTERVALS}
            for role in protocol.roles[1:]
        }
        return {
            **protocol.bootstrap.model_dump(),
            "level": protocol.bootstrap.settings.level,
            "results": {
                role: {rate: self.interval(role, rate).as_json() for rate in RATES_WITH_INTERVALS}
                for role in protocol.roles
            },
            "delta": changes.get(protocol.headline_role),
            "differences": changes,
        }

    def _report(self, samples_sha256: str) -> dict[str, object]:
        protocol, freeze = self.cohort.protocol, self.cohort.report
        baseline = protocol.roles[0]
        differences = {role: delta(self.totals[role], self.totals[baseline]) for role in protocol.roles[1:]}
        return {
            "format": 1,
            "ok": True,
            "samples": len(self.crops),
            "deferred_samples": len(freeze.decisions) - len(self.crops),
            "dataset_fingerprint": freeze.dataset_fingerprint,
            "protocol_sha256": freeze.protocol_sha256,
            "freeze_report_sha256": self.cohort.report_sha256,
            "samples_sha256": samples_sha256,
            "reviewer_type": protocol.annotation_schema.reviewer_type,
            "threshold": protocol.threshold,
            "device": self.loaded.machine.device,
            "package_versions": self.loaded.package_versions,
            "batch_size": protocol.batch_size,
            **self.coverage,
            "results": {
                role: {"checkpoint_sha256": protocol.checkpoint_sha256[role], "totals": self.totals[role]}
                for role in protocol.roles
            },
            "baseline": baseline,
            "delta": differences.get(protocol.headline_role),
            "differences": differences,
            "intervals": self._intervals(),
            "undefined": self.pooled.undefined() | ({} if differences else {"delta": "There is one model."}),
            "limitations": limitations(self.cohort),
        }


def _sample(crop: ScoredCrop) -> dict[str, object]:
    record = crop.record
    by_role = {
        role: {
            **counts.figures(),
            "prediction": crop.prediction_path(role),
            "prediction_sha256": crop.predictions[role],
        }
        for role, counts in crop.counts.items()
    }
    return {
        "id": record.id,
        "image_sha256": record.image_sha256,
        "mask_sha256": record.mask_sha256,
        "spatial_group": record.spatial_group,
        **by_role,
        "undefined": next(iter(crop.counts.values())).undefined(),
    }
