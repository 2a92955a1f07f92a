"""The stage `freeze`: checks one crop's image, and turns its reviews into a consensus mask."""

import numpy as np
from pydantic import BaseModel, Field

from jobs.formats.bands import band_count
from jobs.formats.classes import pixels_by_class
from jobs.formats.crops import BACKGROUND, TARGET, Pixels, encode_png
from jobs.formats.schema_2 import needs_schema_2
from jobs.formats.stored_crops import read_crop
from jobs.notes import Note
from jobs.positive_holdout.freeze.study import Study
from jobs.positive_holdout.labels.consensus import Marks, agreement, class_agreement, rasteriser_of
from jobs.positive_holdout.labels.crop_labels import Labels, labels_by_crop
from jobs.positive_holdout.rulings.counts import RulingCounts, count_rulings
from jobs.runtime import Stage
from services.blobs import Blobs
from services.digests import Digest
from services.errors import Problems


class ReviewedCrop(BaseModel, frozen=True):
    image_name: str  # for messages
    image: Digest
    labels: Labels
    kept_bands: int | None = needs_schema_2(None)


class FrozenCrop(BaseModel, frozen=True):
    mask: Digest
    deferral: Note | None  # None if the crop is eligible
    positive_pixels: int
    background_pixels: int
    positive_agreement: float | None
    background_agreement: float | None
    library: str  # that drew the polygons, with its version
    # With classes, a positive pixel is one that has a class.
    class_pixels: dict[str, int] | None = Field(default=None, exclude_if=lambda pixels: pixels is None)
    rulings: RulingCounts | None = needs_schema_2(None)

    @property
    def eligible(self) -> bool:
        return self.deferral is None


def crops_to_freeze(study: Study) -> list[ReviewedCrop]:
    labels = labels_by_crop(study.selected, study.reviews, study.protocol, study.rulings)
    shards = []
    for record in study.selected:
        shard = ReviewedCrop(
            image_name=study.candidates.name(record.image),
            image=record.image_sha256,
            labels=labels[record.id],
            kept_bands=band_count(study.protocol.bands),
        )
        shards.append(shard)
    return shards


def freeze_crop(shard: ReviewedCrop, blobs: Blobs) -> FrozenCrop:
    labels = shard.labels
    problems = Problems()
    with problems.collect():
        # Only a check: an image that no model could read must not be frozen.
        read_crop(blobs, shard.image, shard.image_name, labels.size, shard.kept_bands)
    with problems.collect():
        marks = labels.marks()
    problems.raise_any()

    mask, deferral = labels.decide(marks)
    if labels.classes:
        return _frozen_classes(labels, marks, mask, deferral, blobs)
    return FrozenCrop(
        mask=blobs.put(encode_png(mask)),
        deferral=deferral,
        positive_pixels=int(np.count_nonzero(mask == TARGET)),
        background_pixels=int(np.count_nonzero(mask == BACKGROUND)),
        positive_agreement=agreement([marked.positive for marked in marks]),
        background_agreement=agreement([marked.background for marked in marks]),
        library=rasteriser_of(labels.opinions[0].sample),
        rulings=count_rulings(labels, marks),
    )


def _frozen_classes(
    labels: Labels, marks: list[Marks], mask: Pixels, deferral: Note | None, blobs: Blobs
) -> FrozenCrop:
    class_pixels = pixels_by_class(mask, labels.classes or {})
    return FrozenCrop(
        mask=blobs.put(encode_png(mask)),
        deferral=deferral,
        positive_pixels=sum(class_pixels.values()),
        background_pixels=0,
        positive_agreement=class_agreement(marks),
        background_agreement=None,
        library=rasteriser_of(labels.opinions[0].sample),
        class_pixels=class_pixels,
        rulings=count_rulings(labels, marks),
    )


FREEZE_CROP = Stage(
    name="freeze",
    version=2,
    arguments=ReviewedCrop,
    result=FrozenCrop,
    compute=freeze_crop,
    label=lambda shard: shard.image_name,
    checks_input=True,
)
