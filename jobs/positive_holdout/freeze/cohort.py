"""Reads a frozen snapshot for an evaluation, and checks that its parts agree with one another."""

from collections.abc import Iterator
from dataclasses import dataclass

from jobs.formats.snapshot import MANIFEST, Declaration, Record, Snapshot
from jobs.positive_holdout.freeze.evidence import KEPT_CANDIDATES, evidence_faults
from jobs.positive_holdout.freeze.freeze_report import FREEZE_REPORT, FreezeReport, read_freeze_report
from jobs.positive_holdout.freeze.record_checks import record_faults
from jobs.positive_holdout.freeze.study import PROTOCOL
from jobs.positive_holdout.labels.crop_labels import Labels, labels_by_crop
from jobs.positive_holdout.labels.reviews import MAX_REVIEWS, read_reviews, review_file
from jobs.positive_holdout.labels.schemas import Review
from jobs.positive_holdout.protocol import pins
from jobs.positive_holdout.protocol.schema import DECLARATIONS, Protocol, read_protocol
from jobs.positive_holdout.rulings.reading import RULINGS, Rulings, read_rulings
from jobs.positive_holdout.rulings.reporting import report_rulings
from jobs.runtime import Inputs
from services.errors import GateError, InputError, JobsError, MismatchError, Problems

FROZEN = "frozen"  # the snapshot's folder, among an evaluation's inputs and in the combined job's bundle
FROZEN_PROTOCOL = "provenance/protocol.json"
FROZEN_RULINGS = f"provenance/{RULINGS}"

# The fields that the freeze report copies from the protocol.
_COPIED_FIELDS = (
    "candidate_dataset_fingerprint",
    "negative_holdout_dataset_fingerprint",
    "checkpoint_sha256",
    "minimum_positive_pixels",
    *DECLARATIONS,
)


@dataclass(frozen=True)
class Cohort:
    """A frozen snapshot as an evaluation sees it, whether it was frozen just now or long ago."""

    protocol: Protocol
    declaration: Declaration
    records: dict[str, Record]
    reviews: list[Review]
    report: FreezeReport
    report_sha256: str
    rulings: Rulings | None = None

    @property
    def eligible(self) -> list[Record]:
        return [self.records[crop] for crop in _eligible_ids(self.report)]

    def labels(self) -> dict[str, Labels]:
        """What the reviews say of each crop, the deferred ones too."""
        reviews = {}
        for index, review in enumerate(self.reviews):
            reviews[f"{FROZEN}/provenance/{review_file(index)}"] = review
        return labels_by_crop(list(self.records.values()), reviews, self.protocol, self.rulings)


def protocol_among(inputs: Inputs) -> Protocol:
    """The protocol of any of the three jobs' runs. An evaluation has it inside the frozen snapshot."""
    name = PROTOCOL if inputs.has(PROTOCOL) else f"{FROZEN}/{FROZEN_PROTOCOL}"
    return read_protocol(inputs, name)


def read_cohort(inputs: Inputs) -> Cohort:
    """Take the evidence and the eligible crops as inputs. A deferred crop's files are never touched.

    Each round of checks rests on the one before, and so runs only if that found nothing.
    """
    snapshot = Snapshot(inputs, FROZEN)
    report_file = snapshot.where(FREEZE_REPORT)
    if not snapshot.has(FREEZE_REPORT):
        raise InputError(f"{report_file}: no such file. Make the snapshot with freeze-positive-holdout.")
    report = read_freeze_report(snapshot)

    problems = Problems()
    problems.extend(_hash_faults(inputs, snapshot, report))
    problems.raise_any()

    protocol = read_protocol(inputs, snapshot.name(FROZEN_PROTOCOL))
    reviews = read_reviews(inputs, _review_names(snapshot), protocol)
    cohort = Cohort(
        protocol=protocol,
        declaration=snapshot.declaration,
        records=snapshot.records,
        reviews=list(reviews.values()),
        report=report,
        report_sha256=inputs.digest(snapshot.name(FREEZE_REPORT)),
        rulings=read_rulings(inputs, snapshot.name(FROZEN_RULINGS), protocol, reviews),
    )
    provenance = snapshot.name("provenance")
    was_frozen_by_us = report.rasterisation is not None
    problems.extend(_copy_faults(report, protocol, report_file))
    problems.extend(_ruling_faults(cohort, report_file))
    problems.extend(_gate_faults(report, protocol, report_file))
    problems.extend(evidence_faults(inputs, provenance, protocol, keeps_references=was_frozen_by_us))
    problems.raise_any()

    problems.extend(_manifest_faults(cohort, snapshot.where(MANIFEST)))
    candidates = Snapshot(inputs, f"{provenance}/{KEPT_CANDIDATES}")
    problems.extend(_no_data_faults(snapshot, candidates))
    problems.raise_any()

    for record in cohort.eligible:
        image = snapshot.name(record.image)
        mask = snapshot.name(record.mask)
        problems.extend(pins.raster_faults(inputs, image, record.image_sha256))
        problems.extend(pins.raster_faults(inputs, mask, record.mask_sha256))
    problems.raise_any()
    return cohort


def _eligible_ids(report: FreezeReport) -> list[str]:
    return [decision.id for decision in report.decisions if decision.eligible]


def _review_names(snapshot: Snapshot) -> list[str]:
    names = []
    for index in range(MAX_REVIEWS):
        path = f"provenance/{review_file(index)}"
        if snapshot.has(path):
            names.append(snapshot.name(path))
    return names


def _hash_faults(inputs: Inputs, snapshot: Snapshot, report: FreezeReport) -> Iterator[JobsError]:
    """The manifest, the protocol, the reviews and the rulings must have the freeze report's hashes."""
    yield from pins.fingerprint_faults(snapshot, report.dataset_fingerprint, "its freeze report")
    pinned = {FROZEN_PROTOCOL: report.protocol_sha256}
    if isinstance(report.review_sha256, dict):
        for file, digest in report.review_sha256.items():
            pinned[f"provenance/{file}"] = str(digest)
    if report.rulings and report.rulings.sha256:
        pinned[FROZEN_RULINGS] = report.rulings.sha256
    for path, digest in pinned.items():
        found = inputs.digest(snapshot.name(path))
        yield from pins.differs(snapshot.where(path), "its SHA-256", found, digest, "the freeze report")


def _copy_faults(report: FreezeReport, protocol: Protocol, where: str) -> Iterator[JobsError]:
    """The freeze report repeats the protocol's pins, and each repeat must agree."""
    for field in _COPIED_FIELDS:
        if getattr(report, field) != getattr(protocol, field):
            yield MismatchError(f"{where}, {field}: differs from the protocol's.")

    found_and_expected = {
        "reference_dataset_fingerprints": (
            report.reference_dataset_fingerprints,
            protocol.reference_dataset_fingerprints,
        ),
        "selected_ids": (report.selected_ids, protocol.selected_ids),
        "decisions": ([decision.id for decision in report.decisions], protocol.selected_ids),
        "reviewed_evaluation_ids": (report.reviewed_evaluation_ids, _eligible_ids(report)),
    }
    for field, (found, expected) in found_and_expected.items():
        if sorted(found) != sorted(expected):
            yield MismatchError(f"{where}, {field}: does not list what the protocol and the decisions imply.")


def _ruling_faults(cohort: Cohort, where: str) -> Iterator[JobsError]:
    """The totals must be those of the crops, whose own counts the stage `confirm` derives again."""
    by_crop = [decision.rulings for decision in cohort.report.decisions]
    if cohort.report.rulings != report_rulings(cohort.protocol, cohort.rulings, by_crop):
        yield MismatchError(f"{where}, rulings: is not what the protocol, the log and the decisions imply.")


def _gate_faults(report: FreezeReport, protocol: Protocol, where: str) -> Iterator[JobsError]:
    """By its own account, the freeze must have kept its distance and found a crop to score."""
    observed = report.minimum_reference_distance_observed_m
    required = max(protocol.buffer_metres, report.minimum_reference_distance_required_m)
    needs_distance = protocol.reference_dataset_fingerprints and required > 0
    is_far_enough = observed is not None and observed >= round(required, 3)  # distances are to the millimetre
    if needs_distance and not is_far_enough:
        yield GateError(
            f"{where}: the nearest reference, at {observed} m, is inside the buffer of {required:,.1f} m."
        )
    if not _eligible_ids(report):
        yield GateError(f"{where}: no crop is eligible, so there is nothing to evaluate.")


def _deferred_by_reviewers(reviews: list[Review]) -> set[str]:
    deferred = set()
    for review in reviews:
        for sample in review.samples:
            if sample.decision == "defer":
                deferred.add(sample.id)
    return deferred


def _manifest_faults(cohort: Cohort, where: str) -> Iterator[JobsError]:
    """The manifest must hold the protocol's crops, each marked as the freeze decided."""
    protocol = cohort.protocol
    strays = cohort.records.keys() ^ set(protocol.selected_ids)
    if strays:
        stray = min(strays)
        yield MismatchError(f"{where}, sample {stray}: is in only one of the manifest and the protocol.")
        return

    deferred = _deferred_by_reviewers(cohort.reviews)
    for decision in cohort.report.decisions:
        record = cohort.records[decision.id]
        place = f"{where}, sample {decision.id}"
        yield from record_faults(record, protocol, where)

        status = f"{record.annotation_status}/{record.split}"
        expected = "reviewed/test" if decision.eligible else "unreviewed/unassigned"
        if status != expected:
            yield MismatchError(f"{place}: the freeze made it {expected}, and the manifest does not.")

        has_enough_pixels = decision.positive_pixels >= protocol.minimum_positive_pixels
        passes_gate = has_enough_pixels and decision.id not in deferred
        if decision.eligible and not passes_gate:
            yield MismatchError(f"{place}: is marked eligible, but does not pass the protocol's gate.")


def _no_data_faults(frozen: Snapshot, candidates: Snapshot) -> Iterator[JobsError]:
    """The protocol pins which pixels have no data, through the candidates' manifest.

    With fewer of them, padding would be scored as background. With more, a hard target could be hidden.
    """
    for candidate in candidates.stream():
        record = frozen.records.get(candidate.id)
        if record and record.no_data_runs != candidate.no_data_runs:
            yield MismatchError(
                f"{frozen.where(MANIFEST)}, sample {record.id}, no_data_runs: "
                f"differs from that in {candidates.where(MANIFEST)}."
            )
