"""The stage `score`: counts each model's pixels on one crop, and writes its prediction as a GeoTIFF."""

from pydantic import BaseModel

from jobs.formats.crops import BACKGROUND, IGNORED, TARGET, Pixels, Size, decode_mask
from jobs.formats.geotiff import encode_geotiff
from jobs.formats.snapshot import Georeference
from jobs.inference.predictions import Predictions
from jobs.positive_holdout.freeze.cohort import FROZEN, Cohort
from jobs.positive_holdout.protocol.pins import checkpoint_name
from jobs.positive_holdout.scoring.counts import Counts
from jobs.runtime import Stage
from services.blobs import Blobs
from services.digests import Digest


class PredictedCrop(BaseModel, frozen=True):
    id: str
    image: Digest
    mask_name: str  # for messages
    mask: Digest
    size: Size
    georeference: Georeference | None
    predictions: list[Digest]  # one for each model

    def read_mask(self, blobs: Blobs) -> Pixels:
        png = blobs.read(self.mask)
        return decode_mask(png, self.mask_name, self.size, (BACKGROUND, TARGET, IGNORED))

    def read_predictions(self, blobs: Blobs) -> list[Pixels]:
        where = f"A prediction for {self.id}"
        predictions = []
        for digest in self.predictions:
            png = blobs.read(digest)
            predictions.append(decode_mask(png, where, self.size, (BACKGROUND, TARGET)))
        return predictions


class Scored(BaseModel, frozen=True):
    counts: list[Counts]  # one for each model
    geotiffs: list[Digest]  # none for a crop with no georeference


def crops_to_score(cohort: Cohort, predictions: Predictions) -> list[PredictedCrop]:
    protocol = cohort.protocol
    masks_by_model = [predictions.masks[checkpoint_name(role)] for role in protocol.roles]
    shards = []
    for index, record in enumerate(cohort.eligible):
        shard = PredictedCrop(
            id=record.id,
            image=record.image_sha256,
            mask_name=f"{FROZEN}/{record.mask}",
            mask=record.mask_sha256,
            size=protocol.crop_size,
            georeference=record.georeference,
            predictions=[masks[index] for masks in masks_by_model],
        )
        shards.append(shard)
    return shards


def score_crop(shard: PredictedCrop, blobs: Blobs) -> Scored:
    mask = shard.read_mask(blobs)
    counts = []
    geotiffs = []
    for prediction in shard.read_predictions(blobs):
        counts.append(Counts.of(mask, prediction))
        if shard.georeference:
            geotiff = encode_geotiff(prediction, shard.georeference)
            geotiffs.append(blobs.put(geotiff))
    return Scored(counts=counts, geotiffs=geotiffs)


SCORE = Stage(
    name="score",
    version=1,
    arguments=PredictedCrop,
    result=Scored,
    compute=score_crop,
    label=lambda shard: shard.id,
)
