"""The stages that turn reviews into masks: once to freeze them, and again before a later evaluation."""

import numpy as np
from pydantic import BaseModel, Field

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
from jobs.formats.regions import flags_of
from jobs.positive_holdout.labels.consensus import Marks, agreement, consensus_mask, marks_of, rasteriser_of
from jobs.positive_holdout.labels.schemas import Sample
from jobs.runtime import Stage
from services.blobs import Blobs
from services.digests import Digest
from services.errors import MismatchError, Problems


class Opinion(BaseModel, frozen=True):
    review: str  # its input name, for messages
    reviewer: str
    sample: Sample = Field(union_mode="left_to_right")


class Labels(BaseModel, frozen=True):
    """All that decides a crop's mask, and whether it is deferred."""

    size: Size
    opinions: list[Opinion]
    minimum_positive_pixels: int
    complete: bool
    no_data: list[int] | None

    def marks(self) -> list[Marks]:
        problems, marks = Problems(), []
        for opinion in self.opinions:
            with problems.collect():
                marks.append(marks_of(opinion.sample, self.size, opinion.review, complete=self.complete))
        problems.raise_any()
        return marks

    def decide(self, marks: list[Marks]) -> tuple[Pixels, str | None]:
        """The mask, and the reason for a deferral."""
        mask = consensus_mask(marks)
        mask[flags_of(self.no_data, self.size)] = IGNORED
        pixels, minimum = int(np.count_nonzero(mask == TARGET)), self.minimum_positive_pixels
        if deferred_by := [each.reviewer for each in self.opinions if each.sample.decision == "defer"]:
            return np.full_like(mask, IGNORED), f"Deferred by {' and '.join(deferred_by)}."
        if pixels < minimum:
            return np.full_like(
                mask, IGNORED
            ), f"{pixels:,} consensus pixels, under the minimum of {minimum:,}."
        return mask, None


class ReviewedCrop(BaseModel, frozen=True):
    image_name: str
    image: Digest
    labels: Labels


class FrozenCrop(BaseModel, frozen=True):
    mask: Digest
    deferral: str | None
    positive_pixels: int
    background_pixels: int
    positive_agreement: float | None
    background_agreement: float | None
    library: str


def freeze_crop(shard: ReviewedCrop, blobs: Blobs) -> FrozenCrop:
    problems, labels = Problems(), shard.labels
    with problems.collect():
        decode_image(blobs.read(shard.image), shard.image_name, labels.size)
    with problems.collect():
        marks = labels.marks()
    problems.raise_any()
    mask, deferral = labels.decide(marks)
    return FrozenCrop(
        mask=blobs.put(encode_png(mask)),
        deferral=deferral,
        positive_pixels=int(np.count_nonzero(mask == TARGET)),
        background_pixels=int(np.count_nonzero(mask == BACKGROUND)),
        positive_agreement=agreement([each.positive for each in marks]),
        background_agreement=agreement([each.background for each in marks]),
        library=rasteriser_of(labels.opinions[0].sample),
    )


class ClaimedCrop(BaseModel, frozen=True):
    place: str  # for messages
    mask: Digest | None  # None if the freeze deferred the crop
    labels: Labels


class Confirmed(BaseModel, frozen=True):
    eligible: bool


def confirm_crop(shard: ClaimedCrop, blobs: Blobs) -> Confirmed:
    """A freeze report is only a claim. Dropping one hard crop from it would raise every figure."""
    mask, deferral = shard.labels.decide(shard.labels.marks())
    if shard.mask is None:
        if deferral is None:
            raise MismatchError(f"{shard.place}: is marked as deferred, but its reviews make it eligible.")
        return Confirmed(eligible=False)
    if deferral:
        raise MismatchError(f"{shard.place}: is marked as eligible, but its reviews defer it. {deferral}")
    frozen = decode_mask(
        blobs.read(shard.mask), shard.place, shard.labels.size, (BACKGROUND, TARGET, IGNORED)
    )
    if changed := np.count_nonzero(frozen != mask):
        raise MismatchError(
            f"{shard.place}: {changed:,} pixels of its mask differ from what its reviews give."
        )
    return Confirmed(eligible=True)


FREEZE_CROP = Stage(
    "freeze",
    1,
    ReviewedCrop,
    FrozenCrop,
    freeze_crop,
    label=lambda shard: shard.image_name,
    checks_input=True,
)
CONFIRM = Stage(
    "confirm", 1, ClaimedCrop, Confirmed, confirm_crop, label=lambda shard: shard.place, checks_input=True
)
