"""A frozen snapshot: its freeze report, and reading one back for an evaluation."""

from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import BaseModel, JsonValue

from jobs.formats.documents import MAX_DOCUMENT_BYTES, parse_json
from jobs.formats.snapshot import MANIFEST, Declaration, Record, Sha256, Snapshot
from jobs.positive_holdout.freeze.evidence import evidence_faults
from jobs.positive_holdout.freeze.study import crop_faults
from jobs.positive_holdout.labels.reviews import MAX_REVIEWS, read_reviews, review_file
from jobs.positive_holdout.labels.schemas import Review
from jobs.positive_holdout.protocol import pins
from jobs.positive_holdout.protocol.schema import DECLARATIONS, No, Protocol, Yes, read_protocol
from jobs.runtime import Inputs
from services.errors import GateError, InputError, JobsError, MismatchError, Problems

FROZEN = "frozen"
FREEZE_REPORT = "provenance/positive-holdout-freeze.json"
FROZEN_PROTOCOL = "provenance/protocol.json"


class CropDecision(BaseModel, frozen=True):
    id: str
    eligible: bool
    positive_pixels: int
    background_pixels: int
    ignored_pixels: int
    nearest_reference_center_m: float | None
    reason: str | None = None  # for a deferral
    positive_agreement: float | None = None
    background_agreement: float | None = None


class FreezeReport(BaseModel, frozen=True):
    """Fields with defaults may be absent from a snapshot that another program froze."""

    format: int = 1
    ok: Yes
    purpose: str
    dataset_fingerprint: Sha256
    protocol_sha256: Sha256
    candidate_dataset_fingerprint: Sha256
    negative_holdout_dataset_fingerprint: Sha256 | None = None
    acquisition_protocol_sha256: Sha256 | None = None
    reference_dataset_fingerprints: list[Sha256]
    reference_coordinate_sha256: JsonValue
    reference_records: int
    selected_ids: list[str]
    reviewed_evaluation_ids: list[str]
    checkpoint_sha256: dict[str, Sha256]
    minimum_positive_pixels: int
    frozen_before_predictions: Yes
    model_predictions_used_for_labels: No
    human_review_claimed: bool
    training_use_allowed: No
    minimum_reference_distance_required_m: float
    minimum_reference_distance_observed_m: float | None
    reviewers: JsonValue
    reviewer_type: str | None = None
    review_sha256: JsonValue = None
    rasterisation: dict[str, str] | None = None
    candidate_records: int | None = None
    limitations: list[str] = []
    decisions: list[CropDecision]


@dataclass(frozen=True)
class Cohort:
    """A frozen snapshot as an evaluation sees it, whether it was frozen just now or long ago."""

    protocol: Protocol
    declaration: Declaration
    records: dict[str, Record]
    reviews: list[Review]
    report: FreezeReport
    report_sha256: str

    @property
    def eligible(self) -> list[Record]:
        return [self.records[each.id] for each in self.report.decisions if each.eligible]


def _report_faults(report: FreezeReport, protocol: Protocol, where: str) -> Iterator[JobsError]:
    """The freeze report repeats the protocol's pins, and each repeat must agree."""
    shared = (
        "candidate_dataset_fingerprint",
        "negative_holdout_dataset_fingerprint",
        "checkpoint_sha256",
        "minimum_positive_pixels",
        *DECLARATIONS,
    )
    for field in shared:
        if getattr(report, field) != getattr(protocol, field):
            yield MismatchError(f"{where}, {field}: differs from the protocol's.")
    eligible = [each.id for each in report.decisions if each.eligible]
    for field, found, expected in (
        (
            "reference_dataset_fingerprints",
            report.reference_dataset_fingerprints,
            protocol.reference_dataset_fingerprints,
        ),
        ("selected_ids", report.selected_ids, protocol.selected_ids),
        ("decisions", [each.id for each in report.decisions], protocol.selected_ids),
        ("reviewed_evaluation_ids", report.reviewed_evaluation_ids, eligible),
    ):
        if sorted(found) != sorted(expected):
            yield MismatchError(f"{where}, {field}: does not list what the protocol and the decisions imply.")
    observed = report.minimum_reference_distance_observed_m
    required = max(protocol.buffer_metres, report.minimum_reference_distance_required_m)
    if (
        protocol.reference_dataset_fingerprints
        and required
        and (observed is None or observed < round(required, 3))
    ):
        yield GateError(
            f"{where}: the nearest reference, at {observed} m, is inside the buffer of {required:,.1f} m."
        )
    if not eligible:
        yield GateError(f"{where}: no crop is eligible, so there is nothing to evaluate.")


def _decision_faults(cohort: Cohort, where: str) -> Iterator[JobsError]:
    protocol = cohort.protocol
    if strays := sorted(cohort.records.keys() ^ set(protocol.selected_ids)):
        yield MismatchError(f"{where}, sample {strays[0]}: is in only one of the manifest and the protocol.")
        return
    deferred = {each.id for review in cohort.reviews for each in review.samples if each.decision == "defer"}
    for decision in cohort.report.decisions:
        record, place = cohort.records[decision.id], f"{where}, sample {decision.id}"
        yield from crop_faults(record, protocol, where)
        expected = ("reviewed", "test") if decision.eligible else ("unreviewed", "unassigned")
        if (record.annotation_status, record.split) != expected:
            yield MismatchError(
                f"{place}: the freeze made it {'/'.join(expected)}, and the manifest does not."
            )
        if decision.eligible and (
            decision.id in deferred or decision.positive_pixels < protocol.minimum_positive_pixels
        ):
            yield MismatchError(f"{place}: is marked eligible, but does not pass the protocol's gate.")


def read_cohort(inputs: Inputs) -> Cohort:
    """Take the evidence and the eligible crops as inputs. A deferred crop's files are never touched."""
    snapshot = Snapshot(inputs, FROZEN)
    where = snapshot.where(FREEZE_REPORT)
    if not snapshot.has(FREEZE_REPORT):
        raise InputError(f"{where}: no such file. Make the snapshot with freeze-positive-holdout.")
    report = parse_json(snapshot.read(FREEZE_REPORT, MAX_DOCUMENT_BYTES), FreezeReport, where)
    protocol_name = snapshot.name(FROZEN_PROTOCOL)
    review_names = [snapshot.name(f"provenance/{review_file(index)}") for index in range(MAX_REVIEWS)]

    problems = Problems()
    problems.extend(pins.fingerprint_faults(snapshot, report.dataset_fingerprint, "its freeze report"))
    pinned = {protocol_name: report.protocol_sha256}
    if isinstance(report.review_sha256, dict):
        pinned |= {
            snapshot.name(f"provenance/{name}"): str(each) for name, each in report.review_sha256.items()
        }
    for name, digest in pinned.items():
        problems.extend(
            pins.differs(inputs.where(name), "its SHA-256", inputs.digest(name), digest, "the freeze report")
        )
    problems.raise_any()

    protocol = read_protocol(inputs, protocol_name)
    reviews = read_reviews(inputs, [name for name in review_names if inputs.has(name)], protocol)
    report_sha256 = inputs.digest(snapshot.name(FREEZE_REPORT))
    cohort = Cohort(
        protocol, snapshot.declaration, snapshot.records, list(reviews.values()), report, report_sha256
    )
    problems.extend(_report_faults(report, protocol, where))
    is_ours = report.rasterisation is not None
    problems.extend(evidence_faults(inputs, snapshot.name("provenance"), protocol, keeps_references=is_ours))
    problems.raise_any()
    problems.extend(_decision_faults(cohort, snapshot.where(MANIFEST)))
    problems.raise_any()
    for record in cohort.eligible:
        problems.extend(pins.raster_faults(inputs, snapshot.name(record.image), record.image_sha256))
        problems.extend(pins.raster_faults(inputs, snapshot.name(record.mask), record.mask_sha256))
    problems.raise_any()
    return cohort
