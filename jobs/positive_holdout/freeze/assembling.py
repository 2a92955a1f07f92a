"""Puts the frozen snapshot together from the study and its shards' results."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import tomli_w

from jobs.formats.documents import dump_json, dump_json_lines
from jobs.formats.snapshot import CENTRES, DECLARATION, MANIFEST, Centre, Declaration, Record, fingerprint
from jobs.positive_holdout.freeze.cohort import Cohort
from jobs.positive_holdout.freeze.findings import findings_of
from jobs.positive_holdout.freeze.freeze_report import FREEZE_REPORT
from jobs.positive_holdout.freeze.stage import FrozenCrop
from jobs.positive_holdout.freeze.study import REFERENCES, Study
from jobs.positive_holdout.separation.leakage import Separation
from jobs.runtime import Run
from services.digests import digest_bytes
from services.errors import GateError, Problems
from services.names import file_name

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
_DEGREE_DECIMALS = 8  # about a millimetre


@dataclass(frozen=True)
class Frozen:
    """A snapshot that was frozen just now. Its files are named by their paths in the bundle."""

    cohort: Cohort
    files: dict[str, bytes]
    blob_files: dict[str, str]


def assemble(
    run: Run, study: Study, crops: Sequence[FrozenCrop], separations: Sequence[Separation], prefix: str
) -> Frozen:
    """`prefix` is where the snapshot lies in its bundle: empty, or a folder's name and a slash."""
    _require_an_eligible_crop(study, crops)

    records = {}
    for record, crop in zip(study.selected, crops, strict=True):
        records[record.id] = _frozen_record(record, crop)
    declaration = _declaration(study)
    declaration_file = tomli_w.dumps(declaration.model_dump()).encode()
    manifest_file = dump_json_lines(records.values())
    dataset_fingerprint = fingerprint(
        _as_published(run, prefix + DECLARATION, declaration_file),
        _as_published(run, prefix + MANIFEST, manifest_file),
    )

    report = findings_of(run, study, dataset_fingerprint, crops, separations)
    report_file = dump_json(report)
    cohort = Cohort(
        protocol=study.protocol,
        declaration=declaration,
        records=records,
        reviews=list(study.reviews.values()),
        report=report,
        report_sha256=run.cite(prefix + FREEZE_REPORT, report_file),
        rulings=study.rulings,
    )
    files = {
        prefix + DECLARATION: declaration_file,
        prefix + MANIFEST: manifest_file,
        prefix + CENTRES: dump_json_lines(_centres(study)),
        prefix + FREEZE_REPORT: report_file,
    }
    return Frozen(cohort, files, _copies(run, study, cohort, prefix))


def _require_an_eligible_crop(study: Study, crops: Sequence[FrozenCrop]) -> None:
    if any(crop.eligible for crop in crops):
        return
    problems = Problems()
    problems.add(GateError("No crop is eligible, so nothing is published."))
    for record, crop in zip(study.selected, crops, strict=True):
        problems.add(GateError(f"{record.id}: {crop.deferral}"))
    problems.raise_any()


def _as_published(run: Run, name: str, content: bytes) -> bytes:
    """The file's bytes as the bundle holds them.

    For a verifier those may be spelled otherwise than `content`, with which it compares them by itself.
    The fingerprint must be that of the published bytes, since an evaluation will hash those.
    """
    cited = run.cite(name, content)
    if cited == digest_bytes(content):
        return content
    return run.blobs.read(cited)


def _frozen_record(record: Record, crop: FrozenCrop) -> Record:
    stem = file_name(record.id)
    suffix = PurePosixPath(record.image).suffix.lower()
    if suffix not in _IMAGE_SUFFIXES:
        suffix = ".img"
    changes = {
        "image": f"images/{stem}{suffix}",
        "mask": f"masks/{stem}.png",
        "mask_sha256": crop.mask,
        "split": "test" if crop.eligible else "unassigned",
        "annotation_status": "reviewed" if crop.eligible else "unreviewed",
    }
    return record.model_copy(update=changes)


def _declaration(study: Study) -> Declaration:
    """The imagery keeps its licence, and the new masks get the protocol's."""
    parent = study.candidates.declaration
    licence = {"annotation_license": study.protocol.annotation_license}
    sources = {}
    for name, source in parent.sources.items():
        sources[name] = source.model_copy(update=licence)

    ancestors = [study.candidates.fingerprint]
    if study.prior:
        ancestors.append(study.prior.fingerprint)
    return Declaration(
        schema_version=parent.schema_version,
        dataset_id=f"{parent.dataset_id[:400]}-positive-holdout",
        dataset_version=study.protocol.dataset_version,
        derived_from=ancestors,
        sources=sources,
        bands=parent.bands,
    )


def _centres(study: Study) -> list[Centre]:
    """Each placed crop's recorded centre, or else that of its georeference."""
    centres = []
    for crop in study.identities:
        if crop.place is None:
            continue
        degrees = study.candidates.recorded_centres.get(crop.id)
        if degrees is None:
            longitude = round(crop.place.longitude, _DEGREE_DECIMALS)
            latitude = round(crop.place.latitude, _DEGREE_DECIMALS)
            degrees = longitude, latitude
        centres.append(Centre(id=crop.id, approximate_center=degrees, center_crs="EPSG:4326"))
    return centres


def _copies(run: Run, study: Study, cohort: Cohort, prefix: str) -> dict[str, str]:
    """The digest of each file that is copied from a blob: the evidence, the images and the masks."""
    copies = {}
    for name, digest in study.evidence.items():
        copies[f"{prefix}provenance/{name}"] = digest
    for name in run.inputs.names(REFERENCES):
        copies[f"{prefix}provenance/{name}"] = run.inputs.digest(name)
    for record in cohort.records.values():
        copies[prefix + record.image] = record.image_sha256
        copies[prefix + record.mask] = record.mask_sha256
    return copies
