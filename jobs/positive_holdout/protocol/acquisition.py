"""Checks the record of how the candidates were acquired against the protocol and the snapshots."""

from collections.abc import Iterator, Sequence

from pydantic import BaseModel, Field

from jobs.formats.documents import parse_json
from jobs.formats.snapshot import CENTRES, MAX_DECLARATION_BYTES, Sha256, Snapshot
from jobs.positive_holdout.protocol.pins import ACQUISITION_REPORT, differs, folder_of
from jobs.positive_holdout.protocol.schema import Yes
from services.digests import digest_bytes
from services.errors import JobsError, MismatchError

ACQUISITION_PROTOCOL = "provenance/protocol.json"


class _AcquisitionProtocol(BaseModel, allow_inf_nan=False):
    min_reference_distance_m: float = Field(default=0, ge=0)


class _AcquiredReference(BaseModel):
    dataset_fingerprint: Sha256
    coordinate_sha256: Sha256


class _AcquisitionReport(BaseModel):
    ok: Yes
    dataset_fingerprint: Sha256
    protocol_sha256: Sha256
    references: list[_AcquiredReference]


def acquired_buffer(candidates: Snapshot) -> float:
    """The distance from the references, in metres, that the acquisition promised."""
    if not candidates.has(ACQUISITION_PROTOCOL):
        return 0
    data = candidates.read(ACQUISITION_PROTOCOL, MAX_DECLARATION_BYTES)
    protocol = parse_json(data, _AcquisitionProtocol, candidates.where(ACQUISITION_PROTOCOL))
    return protocol.min_reference_distance_m


def acquisition_faults(
    candidates: Snapshot, references: Sequence[Snapshot], pinned: str
) -> Iterator[JobsError]:
    data = candidates.read(ACQUISITION_PROTOCOL, MAX_DECLARATION_BYTES)
    yield from differs(candidates.where(ACQUISITION_PROTOCOL), "its SHA-256", digest_bytes(data), pinned)

    where = candidates.where(ACQUISITION_REPORT)
    data = candidates.read(ACQUISITION_REPORT, MAX_DECLARATION_BYTES)
    report = parse_json(data, _AcquisitionReport, where)
    yield from differs(where, "protocol_sha256", report.protocol_sha256, pinned)
    yield from differs(
        where, "dataset_fingerprint", report.dataset_fingerprint, candidates.fingerprint, by="the snapshot"
    )
    yield from _reference_faults(report, references, where)


def _reference_faults(
    report: _AcquisitionReport, references: Sequence[Snapshot], where: str
) -> Iterator[JobsError]:
    """The acquisition must have kept away from just these references, with these very centres."""
    unmatched = {each.dataset_fingerprint: each.coordinate_sha256 for each in report.references}
    for reference in references:
        acquired = unmatched.pop(reference.fingerprint, None)
        if acquired is None:
            yield MismatchError(f"{where}, references: lacks {folder_of(reference)}.")
        else:
            centres = reference.where(CENTRES)
            yield from differs(centres, "its SHA-256", reference.coordinate_hash, acquired, by=where)
    for fingerprint in unmatched:
        yield MismatchError(f"{where}, references: lists {fingerprint}, which no --exclude gives.")
