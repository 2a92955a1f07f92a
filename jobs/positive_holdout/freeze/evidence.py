"""Holding the evidence in a frozen snapshot to the protocol, and its files to their bundle's listing."""

from collections.abc import Iterator
from pathlib import Path

from jobs.formats.snapshot import MANIFEST, Snapshot
from jobs.positive_holdout.protocol import pins
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.runtime import Inputs
from jobs.runtime.inputs import LocalInputs
from services.bundles.sums import MAX_SUMS_BYTES, SUMS, parse_sums
from services.errors import JobsError, MismatchError


def evidence_faults(
    inputs: Inputs, provenance: str, protocol: Protocol, *, keeps_references: bool
) -> Iterator[JobsError]:
    """A snapshot that another program froze may lack the references' declarations."""
    for folder, pinned in (
        ("acquisition", protocol.candidate_dataset_fingerprint),
        ("negative-parent", protocol.negative_holdout_dataset_fingerprint),
    ):
        kept = Snapshot(inputs, f"{provenance}/{folder}")
        if pinned and kept.has(MANIFEST):
            yield from pins.fingerprint_faults(kept, pinned)
        elif pinned:
            yield MismatchError(f"{kept.where(MANIFEST)}: is missing, and the protocol pins that snapshot.")
    if pinned := protocol.acquisition_protocol_sha256:
        folder = f"{provenance}/acquisition"
        if pinned not in [
            inputs.digest(name) for name in inputs.names(folder) if name.endswith("protocol.json")
        ]:
            yield MismatchError(
                f"{inputs.where(folder)}: lacks the protocol.json that is pinned as {pinned}."
            )

    folder = f"{provenance}/references"
    manifests = [name for name in inputs.names(folder) if name.endswith(f"/{MANIFEST}")]
    references = [Snapshot(inputs, name.removesuffix(f"/{MANIFEST}")) for name in manifests]
    if references or keeps_references:
        for lost in sorted(
            set(protocol.reference_dataset_fingerprints) - {each.fingerprint for each in references}
        ):
            yield MismatchError(f"{inputs.where(folder)}: lacks the reference that is pinned as {lost}.")
        yield from pins.coordinate_faults(references, protocol)


def listing_faults(inputs: LocalInputs, bundle: Path) -> Iterator[JobsError]:
    """Only the files that were taken are compared, so a deferred image stays unopened."""
    if not (bundle / SUMS).is_file():
        return
    with (bundle / SUMS).open("rb") as stream:
        sums = parse_sums(stream.read(MAX_SUMS_BYTES + 1))
    for name, taken in inputs.taken.items():
        listed = sums.get(inputs.location(name).relative_to(bundle).as_posix())
        yield from pins.differs(inputs.where(name), "its SHA-256", taken.sha256, listed, str(bundle / SUMS))
