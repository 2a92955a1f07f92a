"""The freeze report: the file in a frozen snapshot that says what was pinned, and what became of each crop.

It is read from snapshots that this release, release 0.1.0 or another program froze. Only the first has codes.
"""

from contextlib import suppress
from typing import Self

from pydantic import BaseModel, Field, JsonValue, model_validator

from jobs.formats import transformations
from jobs.formats.documents import MAX_DOCUMENT_BYTES, parse_json
from jobs.formats.schema_2 import needs_schema_2
from jobs.formats.snapshot import Sha256, Snapshot
from jobs.notes import Note, first_release
from jobs.positive_holdout import wordings
from jobs.positive_holdout.protocol.schema import No, Yes
from jobs.positive_holdout.rulings.counts import RulingCounts, RulingsReport
from jobs.positive_holdout.separation.overlaps import Overlap

FREEZE_REPORT = "provenance/positive-holdout-freeze.json"

# Every limitation that a freeze writes. An evaluation repeats them from its frozen snapshot.
_LIMITATIONS = (
    wordings.NO_REFERENCE,
    wordings.NO_BUFFER,
    wordings.NO_PRIOR,
    wordings.NO_ACQUISITION_RECORD,
    wordings.REPEATED_IMAGES,
    wordings.OVERLAPS_REFERENCE,
    wordings.CROPS_OVERLAP,
    transformations.GRID_MISSING,
    transformations.SHIFT_UNKNOWN,
)


class Code(BaseModel, frozen=True):
    """A note's code and values. A later release may have written one that this release does not know."""

    code: str
    values: dict[str, JsonValue]

    @classmethod
    def of(cls, note: Note) -> Self:
        return cls(**note.as_code())


class CropDecision(BaseModel, frozen=True):
    id: str
    eligible: bool
    positive_pixels: int
    background_pixels: int
    ignored_pixels: int
    nearest_reference_center_m: float | None
    reason: str | None = None  # for a deferral
    reason_code: Code | None = None
    positive_agreement: float | None = None
    background_agreement: float | None = None
    class_pixels: dict[str, int] | None = Field(default=None, exclude_if=lambda pixels: pixels is None)
    rulings: RulingCounts | None = needs_schema_2(None)


class ReferenceOverlap(Overlap, frozen=True):
    """A crop whose ground the images of one reference snapshot show too."""

    reference_dataset_fingerprint: Sha256


class Rasterisation(BaseModel, frozen=True):
    """How the reviews' polygons became pixels."""

    rule: str = ""
    rule_code: Code | None = None
    library: str = ""


class FreezeReport(BaseModel, frozen=True):
    """Fields with defaults may be absent from a snapshot that another program froze."""

    format: int = 1
    ok: Yes
    purpose: str
    dataset_fingerprint: Sha256
    protocol_sha256: Sha256
    candidate_dataset_fingerprint: Sha256
    negative_holdout_dataset_fingerprint: Sha256 | None = None
    acquisition_protocol_sha256: Sha256 | None = None
    reference_dataset_fingerprints: list[Sha256]
    reference_coordinate_sha256: JsonValue
    reference_records: int
    selected_ids: list[str]
    reviewed_evaluation_ids: list[str]
    checkpoint_sha256: dict[str, Sha256]
    minimum_positive_pixels: int
    frozen_before_predictions: Yes
    model_predictions_used_for_labels: No
    human_review_claimed: bool
    training_use_allowed: No
    minimum_reference_distance_required_m: float
    minimum_reference_distance_observed_m: float | None
    reference_overlaps: list[ReferenceOverlap] = []
    reviewers: JsonValue
    reviewer_type: str | None = None
    review_sha256: JsonValue = None
    rulings: RulingsReport | None = needs_schema_2(None)
    rasterisation: Rasterisation | None = None
    candidate_records: int | None = None
    limitations: list[str] = []
    limitation_codes: list[Code] | None = None
    decisions: list[CropDecision]

    @model_validator(mode="after")
    def _check_codes(self) -> Self:
        codes = self.limitation_codes
        if codes is not None and len(codes) != len(self.limitations):
            raise ValueError(
                f"has {len(self.limitations)} limitations and {len(codes)} limitation_codes. "
                "Restore the file, or freeze again"
            )
        return self

    def limitation_notes(self) -> list[Note]:
        """The limitations in this release's words, whichever release froze the snapshot."""
        notes = []
        for index, sentence in enumerate(self.limitations):
            if self.limitation_codes is None:
                note = first_release.recognise(sentence, _LIMITATIONS)
            else:
                note = _known_limitation(self.limitation_codes[index])
            notes.append(note or wordings.OTHER_FREEZE_LIMITATION(text=sentence))
        return notes


def _known_limitation(coded: Code) -> Note | None:
    for wording in _LIMITATIONS:
        if wording.code == coded.code:
            with suppress(KeyError, TypeError, ValueError):  # the values are not those of this code
                return wording(**coded.values)
    return None


def read_freeze_report(frozen: Snapshot) -> FreezeReport:
    data = frozen.read(FREEZE_REPORT, MAX_DOCUMENT_BYTES)
    return parse_json(data, FreezeReport, frozen.where(FREEZE_REPORT))
