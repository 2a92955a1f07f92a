"""Checks that snapshots and their files have the hashes that the protocol and their manifests pin."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from jobs.formats.crops import MAX_CROP_BYTES
from jobs.formats.snapshot import CENTRES, MANIFEST, Snapshot
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.runtime import Inputs
from services.errors import InputError, JobsError, MismatchError

ACQUISITION_REPORT = "candidate-report.json"

# How the name of a snapshot's top file or folder starts, if it is evidence.
_NOTICES = ("license", "licence", "notice", "attribution", "copying", "readme")
_EVIDENCE = (*_NOTICES, "provenance", "dataset.toml", MANIFEST, ACQUISITION_REPORT)
_TEXT_SUFFIXES = ("", ".csv", ".geojson", ".json", ".jsonl", ".md", ".toml", ".txt", ".xml")


def folder_of(snapshot: Snapshot) -> str:
    """What messages call the snapshot."""
    return snapshot.files.where(snapshot.folder)


def differs(
    where: str, what: str, found: str | None, pinned: str | None, by: str = "the protocol"
) -> Iterator[JobsError]:
    """One fault if the two hashes differ, and else none."""
    if found != pinned:
        yield MismatchError(
            f"{where}: {what} is {found or 'absent'}, but {by} pins {pinned or 'no such file'}."
        )


def fingerprint_faults(snapshot: Snapshot, pinned: str, by: str = "the protocol") -> Iterator[JobsError]:
    return differs(folder_of(snapshot), "its fingerprint", snapshot.fingerprint, pinned, by)


def raster_faults(inputs: Inputs, name: str, pinned: str) -> Iterator[JobsError]:
    """Takes a raster as an input, and compares its hash with the manifest's."""
    try:
        found = inputs.take(name)
    except InputError as error:
        yield error
        return
    where = inputs.where(name)
    if found.size > MAX_CROP_BYTES:
        yield InputError(f"{where}: larger than the limit of {MAX_CROP_BYTES >> 20} MiB.")
    yield from differs(where, "its SHA-256", found.sha256, pinned, by="the manifest")


def reference_faults(references: Sequence[Snapshot], protocol: Protocol) -> Iterator[JobsError]:
    pinned = set(protocol.reference_dataset_fingerprints)
    for reference in references:
        if reference.fingerprint not in pinned:
            yield MismatchError(
                f"{folder_of(reference)}: its fingerprint is {reference.fingerprint}, "
                "which the protocol's reference_dataset_fingerprints does not list."
            )
    given = {reference.fingerprint for reference in references}
    for missing in sorted(pinned - given):
        yield InputError(f"The protocol pins the reference snapshot {missing}. Give it with --exclude.")


def coordinate_faults(snapshots: Sequence[Snapshot], protocol: Protocol) -> Iterator[JobsError]:
    """Recorded centres win over a georeference, so a file of them that was absent must stay so."""
    for snapshot in snapshots:
        if snapshot.fingerprint in protocol.coordinate_sha256:
            pinned = protocol.coordinate_sha256[snapshot.fingerprint]
            yield from differs(snapshot.where(CENTRES), "its SHA-256", snapshot.coordinate_hash, pinned)


def evidence_paths(inputs: Inputs, snapshot: Snapshot) -> list[str]:
    """A snapshot's declarations, centres, evidence and notices: its text, and none of its rasters."""
    rasters = set()
    for record in snapshot.records.values():
        rasters |= {record.image, record.mask}

    paths = []
    for name in inputs.names(snapshot.folder):
        path = PurePosixPath(name).relative_to(snapshot.folder)
        if _is_evidence(path) and str(path) not in rasters:
            paths.append(str(path))
    return paths


def _is_evidence(path: PurePosixPath) -> bool:
    is_text = path.suffix.lower() in _TEXT_SUFFIXES
    is_hidden = path.name.startswith(".")
    top = path.parts[0].lower()
    return is_text and not is_hidden and top.startswith(_EVIDENCE)
