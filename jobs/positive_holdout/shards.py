"""The stages that separate, score and draw, on the `cpu` queue."""

from pydantic import BaseModel, TypeAdapter

from jobs.formats.crops import (
    BACKGROUND,
    IGNORED,
    TARGET,
    Pixels,
    Size,
    decode_image,
    decode_mask,
)
from jobs.formats.geotiff import encode_geotiff
from jobs.formats.snapshot import Georeference, Snapshot
from jobs.positive_holdout.report import overlays
from jobs.positive_holdout.scoring.counts import Counts
from jobs.positive_holdout.separation.leakage import Identity, Separation, check_separation
from jobs.runtime import Stage
from jobs.runtime.inputs import StoredInputs
from jobs.runtime.spec import Input
from services.blobs import Blobs
from services.digests import Digest

IDENTITIES = TypeAdapter(list[Identity])


class Reference(BaseModel, frozen=True):
    folder: str
    files: dict[str, Input]
    crops: Digest  # of their identities, as JSON
    buffer_metres: float


def separate(shard: Reference, blobs: Blobs) -> Separation:
    reference = Snapshot(StoredInputs(shard.files, blobs), shard.folder)
    return check_separation(IDENTITIES.validate_json(blobs.read(shard.crops)), reference, shard.buffer_metres)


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
SCORE = Stage("score", 1, PredictedCrop, Scored, score_crop, label=lambda shard: shard.id)
DRAW = Stage("draw", 1, PredictedCrop, Drawn, draw_crop, label=lambda shard: shard.id)
