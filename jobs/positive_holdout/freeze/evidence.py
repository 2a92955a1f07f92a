"""Checks that a frozen snapshot's files have the hashes that the protocol and the bundle list."""

from collections.abc import Iterator
from pathlib import Path

from jobs.formats.snapshot import MANIFEST, Snapshot
from jobs.positive_holdout.protocol import pins
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.runtime import Inputs
from jobs.runtime.inputs import LocalInputs
from services.bundles.sums import MAX_SUMS_BYTES, SUMS, parse_sums
from services.errors import JobsError, MismatchError

# The folders below `provenance/` in which a freeze keeps the text files of the snapshots that it was given.
KEPT_CANDIDATES = "acquisition"
KEPT_PRIOR = "negative-parent"
KEPT_REFERENCES = "references"


def evidence_faults(
    inputs: Inputs, provenance: str, protocol: Protocol, *, keeps_references: bool
) -> Iterator[JobsError]:
    """A snapshot that another program froze may lack the references' declarations."""
    candidates = Snapshot(inputs, f"{provenance}/{KEPT_CANDIDATES}")
    yield from _kept_snapshot_faults(candidates, protocol.candidate_dataset_fingerprint)

    if protocol.negative_holdout_dataset_fingerprint:
        prior = Snapshot(inputs, f"{provenance}/{KEPT_PRIOR}")
        yield from _kept_snapshot_faults(prior, protocol.negative_holdout_dataset_fingerprint)

    if protocol.acquisition_protocol_sha256:
        yield from _acquisition_faults(inputs, candidates.folder, protocol.acquisition_protocol_sha256)

    folder = f"{provenance}/{KEPT_REFERENCES}"
    references = _snapshots_in(inputs, folder)
    if references or keeps_references:
        kept = {reference.fingerprint for reference in references}
        lost = set(protocol.reference_dataset_fingerprints) - kept
        for fingerprint in sorted(lost):
            yield MismatchError(
                f"{inputs.where(folder)}: lacks the reference that is pinned as {fingerprint}."
            )
        yield from pins.coordinate_faults(references, protocol)


def _kept_snapshot_faults(kept: Snapshot, pinned: str) -> Iterator[JobsError]:
    if kept.has(MANIFEST):
        yield from pins.fingerprint_faults(kept, pinned)
    else:
        yield MismatchError(f"{kept.where(MANIFEST)}: is missing, and the protocol pins that snapshot.")


def _acquisition_faults(inputs: Inputs, folder: str, pinned: str) -> Iterator[JobsError]:
    """Programs differ in where below the folder they keep the acquisition's protocol."""
    digests = []
    for name in inputs.names(folder):
        if name.endswith("protocol.json"):
            digests.append(inputs.digest(name))
    if pinned not in digests:
        yield MismatchError(f"{inputs.where(folder)}: lacks the protocol.json that is pinned as {pinned}.")


def _snapshots_in(inputs: Inputs, folder: str) -> list[Snapshot]:
    snapshots = []
    for name in inputs.names(folder):
        parent, _, file = name.rpartition("/")
        if file == MANIFEST:
            snapshots.append(Snapshot(inputs, parent))
    return snapshots


def listing_faults(inputs: LocalInputs, bundle: Path) -> Iterator[JobsError]:
    """Only the files that were taken are compared, so a deferred image stays unopened."""
    listing = bundle / SUMS
    if not listing.is_file():
        return
    with listing.open("rb") as stream:
        sums = parse_sums(stream.read(MAX_SUMS_BYTES + 1))
    for name, taken in inputs.taken.items():
        path = inputs.location(name).relative_to(bundle)
        listed = sums.get(path.as_posix())
        yield from pins.differs(inputs.where(name), "its SHA-256", taken.sha256, listed, str(listing))
