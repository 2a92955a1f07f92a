"""The stages on the `cpu` queue."""

import numpy as np
from pydantic import BaseModel, Field, TypeAdapter

from jobs.formats.crops import (
    BACKGROUND,
    IGNORED,
    TARGET,
    Pixels,
    Size,
    decode_image,
    decode_mask,
    encode_png,
)
from jobs.formats.geotiff import encode_geotiff
from jobs.formats.regions import flags_of
from jobs.formats.snapshot import Georeference, Snapshot
from jobs.positive_holdout import overlays
from jobs.positive_holdout.consensus import agreement, consensus_mask, marks_of, rasteriser_of
from jobs.positive_holdout.counts import Counts
from jobs.positive_holdout.review_schemas import Sample
from jobs.positive_holdout.separation import Identity, Separation, check_separation
from jobs.runtime import Stage
from jobs.runtime.inputs import StoredInputs
from jobs.runtime.spec import Input
from services.blobs import Blobs
from services.digests import Digest
from services.errors import Problems

IDENTITIES = TypeAdapter(list[Identity])


class Reference(BaseModel, frozen=True):
    folder: str
    files: dict[str, Input]
    crops: Digest  # of their identities, as JSON
    buffer_metres: float


def separate(shard: Reference, blobs: Blobs) -> Separation:
    reference = Snapshot(StoredInputs(shard.files, blobs), shard.folder)
    return check_separation(IDENTITIES.validate_json(blobs.read(shard.crops)), reference, shard.buffer_metres)


class Opinion(BaseModel, frozen=True):
    review: str  # its input name, for messages
    reviewer: str
    sample: Sample = Field(union_mode="left_to_right")


class ReviewedCrop(BaseModel, frozen=True):
    image_name: str
    image: Digest
    size: Size
    opinions: list[Opinion]
    minimum_positive_pixels: int
    complete_labels: bool
    no_data: list[int] | None


class FrozenCrop(BaseModel, frozen=True):
    mask: Digest
    deferral: str | None
    positive_pixels: int
    background_pixels: int
    positive_agreement: float | None
    background_agreement: float | None
    library: str


def _deferral(shard: ReviewedCrop, positive_pixels: int) -> str | None:
    if deferred_by := [each.reviewer for each in shard.opinions if each.sample.decision == "defer"]:
        return f"Deferred by {' and '.join(deferred_by)}."
    if positive_pixels < shard.minimum_positive_pixels:
        return (
            f"{positive_pixels:,} consensus pixels, under the minimum of {shard.minimum_positive_pixels:,}."
        )
    return None


def freeze_crop(shard: ReviewedCrop, blobs: Blobs) -> FrozenCrop:
    problems, marks = Problems(), []
    with problems.collect():
        decode_image(blobs.read(shard.image), shard.image_name, shard.size)
    for opinion in shard.opinions:
        with problems.collect():
            marks.append(marks_of(opinion.sample, shard.size, opinion.review, complete=shard.complete_labels))
    problems.raise_any()

    mask = consensus_mask(marks)
    mask[flags_of(shard.no_data, shard.size)] = IGNORED
    if deferral := _deferral(shard, int(np.count_nonzero(mask == TARGET))):
        mask[:] = IGNORED
    return FrozenCrop(
        mask=blobs.put(encode_png(mask)),
        deferral=deferral,
        positive_pixels=int(np.count_nonzero(mask == TARGET)),
        background_pixels=int(np.count_nonzero(mask == BACKGROUND)),
        positive_agreement=agreement([each.positive for each in marks]),
        background_agreement=agreement([each.background for each in marks]),
        library=rasteriser_of(shard.opinions[0].sample),
    )


class PredictedCrop(BaseModel, frozen=True):
    id: str
    image: Digest
    mask_name: str
    mask: Digest
    size: Size
    georeference: Georeference | None
    predictions: list[Digest]  # one for each model

    def pixels(self, blobs: Blobs) -> tuple[Pixels, list[Pixels]]:
        mask = decode_mask(blobs.read(self.mask), self.mask_name, self.size, (BACKGROUND, TARGET, IGNORED))
        where = f"A prediction for {self.id}"
        return mask, [decode_mask(blobs.read(each), where, self.size, (0, 1)) for each in self.predictions]


class Scored(BaseModel, frozen=True):
    counts: list[Counts]
    geotiffs: list[Digest]  # none for a crop with no georeference


def score_crop(shard: PredictedCrop, blobs: Blobs) -> Scored:
    mask, predictions = shard.pixels(blobs)
    place = shard.georeference
    return Scored(
        counts=[Counts.of(mask, prediction) for prediction in predictions],
        geotiffs=[blobs.put(encode_geotiff(prediction, place)) for prediction in predictions]
        if place
        else [],
    )


class Drawn(BaseModel, frozen=True):
    photograph: Digest
    overlays: list[Digest]


def draw_crop(shard: PredictedCrop, blobs: Blobs) -> Drawn:
    mask, predictions = shard.pixels(blobs)
    return Drawn(
        photograph=blobs.put(
            overlays.photograph(decode_image(blobs.read(shard.image), shard.id, shard.size))
        ),
        overlays=[blobs.put(overlays.overlay(mask, prediction)) for prediction in predictions],
    )


SEPARATE = Stage(
    "separate", 1, Reference, Separation, separate, label=lambda shard: shard.folder, checks_input=True
)
FREEZE_CROP = Stage(
    "freeze",
    1,
    ReviewedCrop,
    FrozenCrop,
    freeze_crop,
    label=lambda shard: shard.image_name,
    checks_input=True,
)
SCORE = Stage("score", 1, PredictedCrop, Scored, score_crop, label=lambda shard: shard.id)
DRAW = Stage("draw", 1, PredictedCrop, Drawn, draw_crop, label=lambda shard: shard.id)
