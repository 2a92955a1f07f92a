"""The inputs of a freeze, read and checked. The submitter and the plan both come through here."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from jobs.formats import ground
from jobs.formats.regions import runs_fault
from jobs.formats.snapshot import MANIFEST, Record, Snapshot
from jobs.positive_holdout.labels.reviews import read_reviews
from jobs.positive_holdout.labels.schemas import Review
from jobs.positive_holdout.protocol import pins
from jobs.positive_holdout.protocol.schema import GSD_TOLERANCE, Protocol, read_protocol
from jobs.positive_holdout.separation.leakage import Identity, identity_of
from jobs.runtime import Inputs
from services.errors import InputError, JobsError, Problems
from services.names import file_name

PROTOCOL, CANDIDATES, PRIOR, REFERENCES, REVIEWS = (
    "protocol.json",
    "candidates",
    "prior",
    "references",
    "reviews",
)


@dataclass(frozen=True)
class Selection:
    """All of a study that exists before its reviews."""

    protocol: Protocol
    candidates: Snapshot
    prior: Snapshot | None
    references: list[Snapshot]
    selected: list[Record]
    identities: list[Identity]
    buffer_metres: float


@dataclass(frozen=True)
class Study(Selection):
    reviews: dict[str, Review]
    evidence: dict[str, str]  # digests, by where the frozen snapshot keeps each file


def crop_faults(record: Record, protocol: Protocol, where: str) -> Iterator[JobsError]:
    """Is the crop the image, the size, the resolution and the CRS that the protocol says?"""
    place = f"{where}, sample {record.id}"
    yield from pins.differs(
        place, "image_sha256", record.image_sha256, protocol.selected_image_sha256[record.id]
    )
    if (record.width, record.height) != protocol.crop_size:
        expected = "×".join(map(str, protocol.crop_size))
        yield InputError(
            f"{place}: is {record.width}×{record.height}, but the protocol's crop_size is {expected}."
        )
    if not math.isclose(record.gsd_m, protocol.gsd_m, rel_tol=protocol.gsd_tolerance):
        yield InputError(f"{place}, gsd_m: is {record.gsd_m:g}, but the protocol's is {protocol.gsd_m:g}.")
    if fault := runs_fault(record.no_data_runs, (record.width, record.height)):
        yield InputError(f"{place}, no_data_runs: {fault}")
    if record.georeference is None:
        return
    try:
        crs = record.georeference.crs
        if crs not in protocol.systems and ground.parse_crs(crs) not in map(
            ground.parse_crs, protocol.systems
        ):
            allowed = " or ".join(protocol.systems)[:80] or "empty"
            raise InputError(f"the CRS is {crs[:80]}, but the protocol's crs is {allowed}.")
        across, down = ground.pixel_metres(record.georeference, record.width, record.height)
        if not math.isclose(math.sqrt(across * down), record.gsd_m, rel_tol=GSD_TOLERANCE):
            raise InputError(
                f"a pixel is {across:.4g} by {down:.4g} m on the ground, but gsd_m is {record.gsd_m:g}."
            )
    except InputError as error:
        yield InputError(f"{place}, georeference: {error}")


def _selection_faults(candidates: Snapshot, protocol: Protocol) -> Iterator[JobsError]:
    where = candidates.where(MANIFEST)
    by_file_name: dict[str, str] = {}
    for crop in protocol.selected_ids:
        record = candidates.records.get(crop)
        if record is None:
            yield InputError(f"{where}: has no sample {crop}, which the protocol selects.")
            continue
        if record.split in ("train", "val"):
            yield InputError(f"{where}, sample {crop}: its split is {record.split!r}, so it is not held out.")
        if (twin := by_file_name.setdefault(file_name(crop).casefold(), crop)) != crop:
            yield InputError(f"{where}, sample {crop}: differs from {twin} only in letter case. Rename one.")
        yield from crop_faults(record, protocol, where)


def _evidence(inputs: Inputs, candidates: Snapshot, prior: Snapshot | None) -> dict[str, str]:
    kept = {PROTOCOL: inputs.digest(PROTOCOL)}
    kept |= {name.removeprefix(f"{REVIEWS}/"): inputs.digest(name) for name in inputs.names(REVIEWS)}
    for folder, snapshot in (("acquisition", candidates), ("negative-parent", prior)):
        for path in pins.evidence_paths(inputs, snapshot) if snapshot else ():
            assert snapshot
            kept[f"{folder}/{path}"] = inputs.digest(snapshot.name(path))
    return kept


def snapshots_of(inputs: Inputs, reference_count: int) -> tuple[Snapshot, Snapshot | None, list[Snapshot]]:
    """The candidates, the prior holdout and the references."""
    prior = Snapshot(inputs, PRIOR) if inputs.has(f"{PRIOR}/{MANIFEST}") else None
    references = [Snapshot(inputs, f"{REFERENCES}/{index}") for index in range(1, reference_count + 1)]
    return Snapshot(inputs, CANDIDATES), prior, references


def read_selection(inputs: Inputs, protocol: Protocol, reference_count: int) -> Selection:
    candidates, prior, references = snapshots_of(inputs, reference_count)
    problems, selected, identities = Problems(), [], []
    with problems.collect():
        records = candidates.records
        problems.extend(pins.fingerprint_faults(candidates, protocol.candidate_dataset_fingerprint))
        problems.extend(_selection_faults(candidates, protocol))
        problems.extend(pins.prior_faults(prior, candidates, protocol))
        if not problems:  # a selection that is in doubt may name an image that must stay unopened
            selected = [records[crop] for crop in protocol.selected_ids]
    for record in selected:
        problems.extend(pins.raster_faults(inputs, candidates.name(record.image), record.image_sha256))
        with problems.collect():
            identities.append(identity_of(record, candidates))
    with problems.collect():
        problems.extend(pins.reference_faults(references, protocol))
        problems.extend(pins.coordinate_faults([candidates, *references], protocol))
        if pinned := protocol.acquisition_protocol_sha256:
            problems.extend(pins.acquisition_faults(candidates, references, pinned))
    problems.raise_any()
    buffer_metres = max(protocol.buffer_metres, pins.acquired_buffer(candidates))
    return Selection(protocol, candidates, prior, references, selected, identities, buffer_metres)


def read_study(inputs: Inputs, reference_count: int) -> Study:
    protocol, problems = read_protocol(inputs, PROTOCOL), Problems()
    with problems.collect():
        selection = read_selection(inputs, protocol, reference_count)
    with problems.collect():
        reviews = read_reviews(inputs, inputs.names(REVIEWS), protocol)
    problems.raise_any()
    evidence = _evidence(inputs, selection.candidates, selection.prior)
    return Study(**vars(selection), reviews=reviews, evidence=evidence)
