"""Holding the snapshots, the evidence and the checkpoints to what the protocol pins."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from pydantic import BaseModel, Field

from jobs.formats.crops import MAX_CROP_BYTES
from jobs.formats.documents import parse_json
from jobs.formats.snapshot import CENTRES, MANIFEST, MAX_DECLARATION_BYTES, Sha256, Snapshot
from jobs.positive_holdout.protocol.schema import Protocol, Yes
from jobs.runtime import Inputs
from services.digests import digest_bytes
from services.errors import GateError, InputError, JobsError, MismatchError

ACQUISITION_PROTOCOL = "provenance/protocol.json"
ACQUISITION_REPORT = "candidate-report.json"
PRIOR_FREEZE = "provenance/negative-holdout-freeze.json"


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


class _PriorFreeze(BaseModel):
    ok: Yes
    dataset_fingerprint: Sha256
    candidate_dataset_fingerprint: Sha256
    reviewed_evaluation_ids: list[str] = []


def differs(
    where: str, what: str, found: str | None, pinned: str | None, by: str = "the protocol"
) -> Iterator[JobsError]:
    if found != pinned:
        yield MismatchError(
            f"{where}: {what} is {found or 'absent'}, but {by} pins {pinned or 'no such file'}."
        )


def fingerprint_faults(snapshot: Snapshot, pinned: str, by: str = "the protocol") -> Iterator[JobsError]:
    return differs(snapshot.files.where(snapshot.folder), "its fingerprint", snapshot.fingerprint, pinned, by)


def raster_faults(inputs: Inputs, name: str, pinned: str) -> Iterator[JobsError]:
    """Take a raster as an input, and compare its hash with the manifest's."""
    try:
        found = inputs.take(name)
    except InputError as error:
        yield error
        return
    if found.size > MAX_CROP_BYTES:
        yield InputError(f"{inputs.where(name)}: larger than the limit of {MAX_CROP_BYTES >> 20} MiB.")
    yield from differs(inputs.where(name), "its SHA-256", found.sha256, pinned, "the manifest")


def reference_faults(references: Sequence[Snapshot], protocol: Protocol) -> Iterator[JobsError]:
    pinned, given = set(protocol.reference_dataset_fingerprints), {each.fingerprint for each in references}
    for reference in references:
        if reference.fingerprint not in pinned:
            yield MismatchError(
                f"{reference.files.where(reference.folder)}: its fingerprint is {reference.fingerprint}, "
                "which the protocol's reference_dataset_fingerprints does not list."
            )
    for missing in sorted(pinned - given):
        yield InputError(f"The protocol pins the reference snapshot {missing}. Give it with --exclude.")


def coordinate_faults(snapshots: Sequence[Snapshot], protocol: Protocol) -> Iterator[JobsError]:
    """Recorded centres win over a georeference, so a file of them that was absent must stay so."""
    for snapshot in snapshots:
        if snapshot.fingerprint in protocol.coordinate_sha256:
            pinned = protocol.coordinate_sha256[snapshot.fingerprint]
            yield from differs(snapshot.where(CENTRES), "its SHA-256", snapshot.coordinate_hash, pinned)


def acquired_buffer(candidates: Snapshot) -> float:
    if not candidates.has(ACQUISITION_PROTOCOL):
        return 0
    data, where = (
        candidates.read(ACQUISITION_PROTOCOL, MAX_DECLARATION_BYTES),
        candidates.where(ACQUISITION_PROTOCOL),
    )
    return parse_json(data, _AcquisitionProtocol, where).min_reference_distance_m


def acquisition_faults(
    candidates: Snapshot, references: Sequence[Snapshot], pinned: str
) -> Iterator[JobsError]:
    found = digest_bytes(candidates.read(ACQUISITION_PROTOCOL, MAX_DECLARATION_BYTES))
    yield from differs(candidates.where(ACQUISITION_PROTOCOL), "its SHA-256", found, pinned)
    where = candidates.where(ACQUISITION_REPORT)
    report = parse_json(candidates.read(ACQUISITION_REPORT, MAX_DECLARATION_BYTES), _AcquisitionReport, where)
    yield from differs(where, "protocol_sha256", report.protocol_sha256, pinned)
    yield from differs(
        where, "dataset_fingerprint", report.dataset_fingerprint, candidates.fingerprint, "the snapshot"
    )
    coordinates = {each.dataset_fingerprint: each.coordinate_sha256 for each in report.references}
    for reference in references:
        if acquired := coordinates.pop(reference.fingerprint, None):
            yield from differs(
                reference.where(CENTRES), "its SHA-256", reference.coordinate_hash, acquired, where
            )
        else:
            yield MismatchError(f"{where}, references: lacks {reference.files.where(reference.folder)}.")
    for fingerprint in coordinates:
        yield MismatchError(f"{where}, references: lists {fingerprint}, which no --exclude gives.")


def prior_faults(prior: Snapshot | None, candidates: Snapshot, protocol: Protocol) -> Iterator[JobsError]:
    pinned = protocol.negative_holdout_dataset_fingerprint
    if prior is None or pinned is None:
        if pinned:
            yield InputError(f"The protocol pins the prior holdout {pinned}. Give it with --prior.")
        if prior:
            yield InputError(f"{prior.files.where(prior.folder)}: the protocol pins no prior holdout.")
        return
    yield from fingerprint_faults(prior, pinned)
    where = prior.where(PRIOR_FREEZE)
    freeze = parse_json(prior.read(PRIOR_FREEZE, MAX_DECLARATION_BYTES), _PriorFreeze, where)
    yield from differs(where, "dataset_fingerprint", freeze.dataset_fingerprint, pinned)
    found = freeze.candidate_dataset_fingerprint
    yield from differs(where, "candidate_dataset_fingerprint", found, protocol.candidate_dataset_fingerprint)
    yield from _selection_faults(prior, set(freeze.reviewed_evaluation_ids), candidates, protocol)


def _selection_faults(
    prior: Snapshot, evaluated: set[str], candidates: Snapshot, protocol: Protocol
) -> Iterator[JobsError]:
    """The selection must be exactly what the prior holdout left unassigned."""
    where, selected = prior.where(MANIFEST), protocol.selected_image_sha256
    selected_by_image = {image: crop for crop, image in selected.items()}
    for crop in sorted(prior.records.keys() ^ candidates.records.keys()):
        yield InputError(f"{where}, sample {crop}: is in only one of the prior holdout and the candidates.")
    for record in prior.records.values():
        place = f"{where}, sample {record.id}"
        if acquired := candidates.records.get(record.id):
            yield from differs(
                place, "image_sha256", record.image_sha256, acquired.image_sha256, "the candidate"
            )
        if record.split == "unassigned" and record.id not in evaluated:
            if record.id not in selected:
                yield InputError(f"{place}: was left unassigned, so the protocol must select it.")
        elif record.id in selected or record.image_sha256 in selected_by_image:
            again = record.id if record.id in selected else selected_by_image[record.image_sha256]
            yield GateError(f"{place}: the prior holdout used it already, so {again} cannot be selected.")


def checkpoint_name(role: str) -> str:
    return f"models/{role}"


_NOTICES = ("license", "licence", "notice", "attribution", "copying", "readme")
_TEXT_SUFFIXES = ("", ".csv", ".geojson", ".json", ".jsonl", ".md", ".toml", ".txt", ".xml")


def evidence_paths(inputs: Inputs, snapshot: Snapshot) -> list[str]:
    """A snapshot's declarations, centres, evidence and notices: its text, and none of its rasters."""
    rasters = {path for record in snapshot.records.values() for path in (record.image, record.mask)}
    paths = (PurePosixPath(name).relative_to(snapshot.folder) for name in inputs.names(snapshot.folder))
    return [
        str(path)
        for path in paths
        if path.suffix.lower() in _TEXT_SUFFIXES
        and str(path) not in rasters
        and not path.name.startswith(".")
        and path.parts[0]
        .lower()
        .startswith((*_NOTICES, "provenance", "dataset.toml", MANIFEST, ACQUISITION_REPORT))
    ]
