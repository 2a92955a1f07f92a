"""Each crop's counts in one form for a target and for classes, and `crops.csv`, which lists them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from jobs.formats.snapshot import Record
from jobs.formats.tables import write_csv
from jobs.notes import codes_cell, joined
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.protocol.slices import values_by_crop
from jobs.positive_holdout.scoring.class_crops import ClassCrop
from jobs.positive_holdout.scoring.counts import Counts
from jobs.positive_holdout.scoring.crops import ScoredCrop
from jobs.positive_holdout.scoring.rates import Confusion, Rate, rates_for
from jobs.positive_holdout.scoring.stage import PredictedCrop
from jobs.runtime import Run

CROPS_FILE = "crops.csv"


@dataclass(frozen=True)
class CountedCrop:
    record: Record
    shard: PredictedCrop
    counts: dict[str, list[Counts]]  # by role, in the order of `class_names`

    @classmethod
    def of_target(cls, crop: ScoredCrop) -> Self:
        counts = {role: [of_role] for role, of_role in crop.counts.items()}
        return cls(crop.record, crop.shard, counts)

    @classmethod
    def of_classes(cls, crop: ClassCrop) -> Self:
        counts = {}
        for role, matrix in crop.matrices.items():
            counts[role] = list(matrix.counts().values())
        return cls(crop.record, crop.shard, counts)


def class_names(protocol: Protocol) -> list[str]:
    """A study of one target has that as its only class."""
    if protocol.classes:
        return list(protocol.classes)
    return [protocol.target or "target"]


def pixels_of(crops: Sequence[CountedCrop], role: str, class_index: int) -> list[Confusion]:
    return [crop.counts[role][class_index].confusion for crop in crops]


def rates_of(run: Run, protocol: Protocol) -> list[Rate]:
    """Those of the run's method version. A later one would add rows, which a verifier cannot take out."""
    allowed = rates_for(protocol.complete_labels)
    return [rate for rate in allowed if rate.added_in <= run.spec.method_version]


def crops_table(crops: Sequence[CountedCrop], protocol: Protocol, rates: Sequence[Rate]) -> bytes:
    """A row for each crop, model and class."""
    slice_values = [values_by_crop(slices) for slices in protocol.slices.values()]
    names = class_names(protocol)

    rows = []
    for crop in crops:
        record = crop.record
        in_slices = [values[record.id] for values in slice_values]
        for role in protocol.roles:
            for name, counts in zip(names, crop.counts[role], strict=True):
                rows.append([record.id, record.spatial_group, role, name, *in_slices, *_cells(counts, rates)])

    columns = ["id", "spatial_group", "model", "class"]
    columns += [f"slice_{column}" for column in protocol.slices]
    columns += Counts.model_fields
    columns += [rate.name for rate in rates]
    return write_csv([*columns, "reasons", "reason_codes"], rows)


def _cells(counts: Counts, rates: Sequence[Rate]) -> list[object]:
    """The counts, the rates, and why any rate is empty."""
    pixels = counts.confusion
    cells: list[object] = list(counts.model_dump().values())
    reasons = []
    for rate in rates:
        value = rate.of(pixels)
        cells.append(value)
        if value is None and rate.undefined_because() not in reasons:
            reasons.append(rate.undefined_because())
    return [*cells, joined(reasons), codes_cell(reasons)]
