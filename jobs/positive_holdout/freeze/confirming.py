"""The stage `confirm`: builds one crop's mask again from its reviews, and compares it with the frozen one.

A freeze report is only a claim. Dropping one hard crop from it would raise every figure.
"""

import numpy as np
from pydantic import BaseModel

from jobs.formats.classes import mask_values
from jobs.formats.schema_2 import needs_schema_2
from jobs.formats.stored_crops import read_mask
from jobs.positive_holdout.freeze.cohort import FROZEN, Cohort
from jobs.positive_holdout.freeze.freeze_report import FREEZE_REPORT
from jobs.positive_holdout.labels.crop_labels import Labels
from jobs.positive_holdout.rulings.counts import RulingCounts, count_rulings
from jobs.runtime import Stage
from services.blobs import Blobs
from services.digests import Digest
from services.errors import MismatchError


class ClaimedCrop(BaseModel, frozen=True):
    place: str  # for messages
    mask: Digest | None  # None if the freeze deferred the crop
    labels: Labels
    rulings: RulingCounts | None = needs_schema_2(None)


class Confirmed(BaseModel, frozen=True):
    eligible: bool


def crops_to_confirm(cohort: Cohort) -> list[ClaimedCrop]:
    labels = cohort.labels()
    masks = {record.id: record.mask_sha256 for record in cohort.eligible}
    rulings = {decision.id: decision.rulings for decision in cohort.report.decisions}

    shards = []
    for record in cohort.records.values():
        shard = ClaimedCrop(
            place=f"{FROZEN}/{FREEZE_REPORT}, sample {record.id}",
            mask=masks.get(record.id),
            labels=labels[record.id],
            rulings=rulings[record.id],
        )
        shards.append(shard)
    return shards


def confirm_crop(shard: ClaimedCrop, blobs: Blobs) -> Confirmed:
    labels = shard.labels
    place = shard.place
    marks = labels.marks()
    if shard.rulings != count_rulings(labels, marks):
        raise MismatchError(f"{place}, rulings: its counts differ from what the reviews and the log give.")
    mask, deferral = labels.decide(marks)
    if shard.mask is None:
        if deferral is None:
            raise MismatchError(f"{place}: is marked as deferred, but its reviews make it eligible.")
        return Confirmed(eligible=False)
    if deferral is not None:
        raise MismatchError(f"{place}: is marked as eligible, but its reviews defer it. {deferral}")

    classes = labels.classes or {}
    frozen = read_mask(blobs, shard.mask, place, labels.size, mask_values(classes.values()))
    changed = np.count_nonzero(frozen != mask)
    if changed:
        raise MismatchError(f"{place}: {changed:,} pixels of its mask differ from what its reviews give.")
    return Confirmed(eligible=True)


CONFIRM = Stage(
    name="confirm",
    version=1,
    arguments=ClaimedCrop,
    result=Confirmed,
    compute=confirm_crop,
    label=lambda shard: shard.place,
    checks_input=True,
)
