"""Keeping a reserved holdout out of a training set. Only declarations are read, and never a raster."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from jobs.formats.documents import MAX_DOCUMENT_BYTES, load_json, parse_json
from jobs.formats.snapshot import DECLARATION, Snapshot
from jobs.positive_holdout.freeze.cohort import FROZEN
from jobs.positive_holdout.freeze.freeze_report import FREEZE_REPORT, FreezeReport
from jobs.positive_holdout.freeze.offering import open_snapshot
from jobs.positive_holdout.separation.leakage import Identity, check_separation, identity_of
from services.errors import GateError, InputError, MismatchError, Problems

ACQUISITION = "provenance/acquisition"


@dataclass(frozen=True)
class Reserved:
    folder: Path
    fingerprints: set[str]  # of the holdout, and of the snapshots that hold its candidates
    crops: list[Identity]
    unplaced: list[Identity]  # more candidates, which the freeze neither selected nor could place
    buffer_metres: float


@dataclass(frozen=True)
class Clearance:
    records: int
    nearest_metres: float | None  # None if a place is unknown, which a buffer of 0 allows


def read_reserved(folder: Path) -> Reserved:
    """All the acquired candidates are reserved, whether or not they were selected or scored."""
    folder = folder / FROZEN if (folder / FROZEN / FREEZE_REPORT).exists() else folder
    if not (folder / FREEZE_REPORT).exists():
        raise InputError(f"{folder}: is not a frozen holdout, because it has no {FREEZE_REPORT}.")
    frozen = open_snapshot(folder)
    report = parse_json(
        frozen.read(FREEZE_REPORT, MAX_DOCUMENT_BYTES), FreezeReport, frozen.where(FREEZE_REPORT)
    )
    acquired = open_snapshot(folder / ACQUISITION)
    for snapshot, pinned in (
        (frozen, report.dataset_fingerprint),
        (acquired, report.candidate_dataset_fingerprint),
    ):
        if snapshot.fingerprint != pinned:
            raise MismatchError(f"{snapshot.files.where(snapshot.folder)}: has changed since it was frozen.")
    fingerprints = {
        frozen.fingerprint,
        acquired.fingerprint,
        *filter(None, [report.negative_holdout_dataset_fingerprint]),
    }
    crops, unplaced, selected = list[Identity](), list[Identity](), set(report.selected_ids)
    for record in acquired.records.values():
        crop = identity_of(record, acquired)
        (crops if crop.place or crop.id in selected else unplaced).append(crop)
    return Reserved(folder, fingerprints, crops, unplaced, report.minimum_reference_distance_required_m)


def _fingerprints_in(value: object, is_wanted: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fingerprints_in(inner, key.lower().endswith("dataset_fingerprint"))
    elif isinstance(value, list):
        for inner in value:
            yield from _fingerprints_in(inner, is_wanted)
    elif is_wanted and isinstance(value, str):
        yield value.strip().lower()


def lineage(folder: Path, dataset: Snapshot) -> dict[str, str]:
    """Each fingerprint that the dataset is or descends from, with the file that declares it."""
    found = dict.fromkeys(
        [dataset.fingerprint, *dataset.declaration.derived_from], dataset.where(DECLARATION)
    )
    for path in sorted((folder / "provenance").rglob("*")):
        if path.suffix.lower() == ".json" and path.is_file():
            document = load_json(
                dataset.read(path.relative_to(folder).as_posix(), MAX_DOCUMENT_BYTES), str(path)
            )
            found |= dict.fromkeys(_fingerprints_in(document), str(path))
    return found


def guard(folder: Path, holdouts: list[Reserved]) -> Clearance:
    """Raise a `GateError` that names each leak."""
    dataset, problems = open_snapshot(folder), Problems()
    declared, separations = lineage(folder, dataset), []
    for holdout in holdouts:
        for fingerprint in sorted(holdout.fingerprints & declared.keys()):
            leak = f"has the reserved holdout {holdout.folder} in its lineage, as {fingerprint}"
            problems.add(GateError(f"{declared[fingerprint]}: {leak}."))
    for holdout in holdouts:
        if holdout.unplaced:
            with problems.collect():
                check_separation(holdout.unplaced, dataset, buffer_metres=0)
        with problems.collect():
            separations.append(check_separation(holdout.crops, dataset, holdout.buffer_metres))
    problems.raise_any()
    distances = [each.nearest_metres for each in separations]
    return Clearance(separations[0].records, min(map(min, distances)) if all(distances) else None)
