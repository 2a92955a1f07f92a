"""Reads and checks the inputs of a freeze. The submission and the plan both come through here."""

from collections.abc import Iterator
from dataclasses import dataclass

from jobs.formats.snapshot import MANIFEST, Record, Snapshot
from jobs.positive_holdout.freeze.evidence import KEPT_CANDIDATES, KEPT_PRIOR
from jobs.positive_holdout.freeze.record_checks import band_faults, record_faults
from jobs.positive_holdout.labels.reviews import read_reviews
from jobs.positive_holdout.labels.schemas import Review
from jobs.positive_holdout.protocol import pins
from jobs.positive_holdout.protocol.acquisition import acquired_buffer, acquisition_faults
from jobs.positive_holdout.protocol.prior import prior_faults
from jobs.positive_holdout.protocol.schema import Protocol, read_protocol
from jobs.positive_holdout.rulings.reading import RULINGS, Rulings, read_rulings
from jobs.positive_holdout.separation.identity import Identity, identity_of
from jobs.runtime import Inputs
from services.errors import InputError, JobsError, Problems
from services.names import file_name

# The names of a freeze's inputs.
PROTOCOL = "protocol.json"
CANDIDATES = "candidates"
PRIOR = "prior"
REFERENCES = "references"
REVIEWS = "reviews"


@dataclass(frozen=True)
class Selection:
    """All of a study that exists before its reviews."""

    protocol: Protocol
    candidates: Snapshot
    prior: Snapshot | None
    references: list[Snapshot]
    selected: list[Record]
    identities: list[Identity]  # of the selected crops, in the same order
    buffer_metres: float


@dataclass(frozen=True)
class Study(Selection):
    reviews: dict[str, Review]  # by input name
    rulings: Rulings | None
    evidence: dict[str, str]  # digests, by where the frozen snapshot keeps each file below `provenance/`


def read_study(inputs: Inputs, reference_count: int) -> Study:
    protocol = read_protocol(inputs, PROTOCOL)
    problems = Problems()
    with problems.collect():
        selection = read_selection(inputs, protocol, reference_count)
    with problems.collect():
        reviews = read_reviews(inputs, inputs.names(REVIEWS), protocol)
    problems.raise_any()
    rulings = read_rulings(inputs, RULINGS, protocol, reviews)
    evidence = _evidence_to_keep(inputs, selection)
    return Study(**vars(selection), reviews=reviews, rulings=rulings, evidence=evidence)


def snapshots_of(inputs: Inputs, reference_count: int) -> tuple[Snapshot, Snapshot | None, list[Snapshot]]:
    """The candidates, the prior holdout and the references."""
    candidates = Snapshot(inputs, CANDIDATES)
    prior = None
    if inputs.has(f"{PRIOR}/{MANIFEST}"):
        prior = Snapshot(inputs, PRIOR)
    references = []
    for number in range(1, reference_count + 1):
        references.append(Snapshot(inputs, f"{REFERENCES}/{number}"))
    return candidates, prior, references


def read_selection(inputs: Inputs, protocol: Protocol, reference_count: int) -> Selection:
    candidates, prior, references = snapshots_of(inputs, reference_count)
    problems = Problems()

    selected = []
    with problems.collect():
        records = candidates.records
        problems.extend(pins.fingerprint_faults(candidates, protocol.candidate_dataset_fingerprint))
        problems.extend(_selection_faults(candidates, protocol))
        problems.extend(band_faults(candidates, protocol))
        problems.extend(prior_faults(prior, candidates, protocol))
        if not problems:  # a selection that is in doubt may name an image that must stay unopened
            selected = [records[crop] for crop in protocol.selected_ids]

    identities = []
    for record in selected:
        image = candidates.name(record.image)
        problems.extend(pins.raster_faults(inputs, image, record.image_sha256))
        with problems.collect():
            identities.append(identity_of(record, candidates))

    with problems.collect():
        problems.extend(pins.reference_faults(references, protocol))
        problems.extend(pins.coordinate_faults([candidates, *references], protocol))
        acquisition_pin = protocol.acquisition_protocol_sha256
        if acquisition_pin:
            problems.extend(acquisition_faults(candidates, references, acquisition_pin))
    problems.raise_any()

    return Selection(
        protocol=protocol,
        candidates=candidates,
        prior=prior,
        references=references,
        selected=selected,
        identities=identities,
        buffer_metres=max(protocol.buffer_metres, acquired_buffer(candidates)),
    )


def _selection_faults(candidates: Snapshot, protocol: Protocol) -> Iterator[JobsError]:
    where = candidates.where(MANIFEST)
    by_file_name: dict[str, str] = {}
    for crop in protocol.selected_ids:
        record = candidates.records.get(crop)
        if record is None:
            yield InputError(f"{where}: has no sample {crop}, which the protocol selects.")
            continue
        place = f"{where}, sample {crop}"
        if record.split in ("train", "val"):
            yield InputError(f"{place}: its split is {record.split!r}, so it is not held out.")

        # Ids become file names, and some file systems ignore letter case.
        first = by_file_name.setdefault(file_name(crop).casefold(), crop)
        if first != crop:
            yield InputError(f"{place}: differs from {first} only in letter case. Rename one.")
        yield from record_faults(record, protocol, where)


def _evidence_to_keep(inputs: Inputs, selection: Selection) -> dict[str, str]:
    kept = {PROTOCOL: inputs.digest(PROTOCOL)}
    for name in inputs.names(REVIEWS):
        file = name.removeprefix(f"{REVIEWS}/")
        kept[file] = inputs.digest(name)
    if inputs.has(RULINGS):
        kept[RULINGS] = inputs.digest(RULINGS)

    snapshots = {KEPT_CANDIDATES: selection.candidates}
    if selection.prior:
        snapshots[KEPT_PRIOR] = selection.prior
    for folder, snapshot in snapshots.items():
        for path in pins.evidence_paths(inputs, snapshot):
            kept[f"{folder}/{path}"] = inputs.digest(snapshot.name(path))
    return kept
