"""Checks that a training set is apart from reserved holdouts. It reads declarations, and never a raster."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from jobs.formats.documents import MAX_DOCUMENT_BYTES, load_json
from jobs.formats.snapshot import DECLARATION, Snapshot
from jobs.positive_holdout.freeze.cohort import FROZEN
from jobs.positive_holdout.freeze.evidence import KEPT_CANDIDATES
from jobs.positive_holdout.freeze.freeze_report import FREEZE_REPORT, read_freeze_report
from jobs.positive_holdout.freeze.offering import open_snapshot
from jobs.positive_holdout.separation.identity import Identity, identity_of
from jobs.positive_holdout.separation.leakage import Separation, check_separation
from jobs.positive_holdout.separation.overlaps import Overlap
from services.errors import GateError, InputError, MismatchError, Problems


@dataclass(frozen=True)
class Reserved:
    """A frozen holdout. All its acquired candidates are reserved, whether or not they were scored."""

    folder: Path
    fingerprints: set[str]  # of the holdout, and of the snapshots that hold its candidates
    crops: list[Identity]
    unplaced: list[Identity]  # more candidates, which the freeze neither selected nor could place
    buffer_metres: float


@dataclass(frozen=True)
class Clearance:
    records: int
    nearest_metres: float | None  # None if a place is unknown, which a buffer of 0 allows
    overlaps: dict[Path, list[Overlap]]  # by holdout, whose buffer allows them


def read_reserved(folder: Path) -> Reserved:
    """`folder` is a frozen snapshot, or the combined job's bundle that holds one."""
    if (folder / FROZEN / FREEZE_REPORT).exists():
        folder = folder / FROZEN
    if not (folder / FREEZE_REPORT).exists():
        raise InputError(f"{folder}: is not a frozen holdout, because it has no {FREEZE_REPORT}.")
    frozen = open_snapshot(folder)
    report = read_freeze_report(frozen)
    acquired = open_snapshot(folder / "provenance" / KEPT_CANDIDATES)
    _check_unchanged(frozen, report.dataset_fingerprint)
    _check_unchanged(acquired, report.candidate_dataset_fingerprint)

    fingerprints = {frozen.fingerprint, acquired.fingerprint}
    if report.negative_holdout_dataset_fingerprint:
        fingerprints.add(report.negative_holdout_dataset_fingerprint)

    selected = set(report.selected_ids)
    crops = []
    unplaced = []
    for record in acquired.records.values():
        crop = identity_of(record, acquired)
        if crop.place or crop.id in selected:
            crops.append(crop)
        else:
            unplaced.append(crop)
    return Reserved(folder, fingerprints, crops, unplaced, report.minimum_reference_distance_required_m)


def _check_unchanged(snapshot: Snapshot, pinned: str) -> None:
    if snapshot.fingerprint != pinned:
        where = snapshot.files.where(snapshot.folder)
        raise MismatchError(f"{where}: has changed since it was frozen.")


def guard(folder: Path, holdouts: list[Reserved]) -> Clearance:
    """Raise a `GateError` that names each leak of the dataset in `folder`."""
    dataset = open_snapshot(folder)
    problems = Problems()

    declared_in = lineage(folder, dataset)
    for holdout in holdouts:
        for fingerprint in sorted(holdout.fingerprints & declared_in.keys()):
            leak = f"has the reserved holdout {holdout.folder} in its lineage, as {fingerprint}"
            problems.add(GateError(f"{declared_in[fingerprint]}: {leak}."))

    separations = []
    for holdout in holdouts:
        if holdout.unplaced:
            with problems.collect():
                check_separation(holdout.unplaced, dataset, buffer_metres=0)
        with problems.collect():
            separations.append(check_separation(holdout.crops, dataset, holdout.buffer_metres))
    problems.raise_any()

    overlaps = {}
    for holdout, separation in zip(holdouts, separations, strict=True):
        if separation.overlaps:
            overlaps[holdout.folder] = separation.overlaps
    return Clearance(separations[0].records, _nearest(separations), overlaps)


def _nearest(separations: list[Separation]) -> float | None:
    distances = []
    for separation in separations:
        if not separation.nearest_metres:
            return None
        distances += separation.nearest_metres
    return min(distances)


def lineage(folder: Path, dataset: Snapshot) -> dict[str, str]:
    """Each fingerprint that the dataset is or descends from, with the file that declares it."""
    declared_in = {}
    for fingerprint in (dataset.fingerprint, *dataset.declaration.derived_from):
        declared_in[fingerprint] = dataset.where(DECLARATION)

    for path in sorted((folder / "provenance").rglob("*")):
        if path.suffix.lower() != ".json" or not path.is_file():
            continue
        inside = path.relative_to(folder).as_posix()
        document = load_json(dataset.read(inside, MAX_DOCUMENT_BYTES), str(path))
        for fingerprint in _fingerprints_in(document):
            declared_in[fingerprint] = str(path)
    return declared_in


def _fingerprints_in(value: object, key: str = "") -> Iterator[str]:
    """Every text in a JSON document, however deep, whose key ends in `dataset_fingerprint`."""
    if isinstance(value, dict):
        for inner_key, inner in value.items():
            yield from _fingerprints_in(inner, inner_key)
    elif isinstance(value, list):
        for item in value:
            yield from _fingerprints_in(item, key)
    elif isinstance(value, str) and key.lower().endswith("dataset_fingerprint"):
        yield value.strip().lower()
