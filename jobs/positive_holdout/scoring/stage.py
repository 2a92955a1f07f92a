"""The stage `score`: counts each model's pixels on one crop, and writes its prediction as a GeoTIFF."""

from collections.abc import Sequence
from typing import cast

from pydantic import BaseModel

from jobs.formats.bands import KeptBands, band_count
from jobs.formats.classes import mask_values
from jobs.formats.crops import IGNORED, Pixels, Size
from jobs.formats.false_colour import picture_of
from jobs.formats.geotiff import encode_geotiff
from jobs.formats.schema_2 import needs_schema_2
from jobs.formats.snapshot import Georeference
from jobs.formats.stored_crops import read_crop, read_mask
from jobs.inference.pinning import checkpoint_name
from jobs.inference.predictions import Predictions
from jobs.positive_holdout.freeze.cohort import FROZEN, Cohort
from jobs.positive_holdout.scoring.counts import Counts
from jobs.positive_holdout.scoring.unpredicted import Unpredicted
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
    class_values: tuple[int, ...] | None = needs_schema_2(None)
    bands: KeptBands | None = needs_schema_2(None)  # of the image, for drawing it

    def read_photograph(self, blobs: Blobs) -> Pixels:
        values = read_crop(blobs, self.image, self.id, self.size, band_count(self.bands))
        if self.bands is None:
            return cast(Pixels, values)
        return picture_of(values, self.bands)

    def read_mask(self, blobs: Blobs) -> Pixels:
        return read_mask(blobs, self.mask, self.mask_name, self.size, mask_values(self.class_values))

    def read_predictions(self, blobs: Blobs) -> list[Pixels]:
        where = f"A prediction for {self.id}"
        values = mask_values(self.class_values)
        return [read_mask(blobs, digest, where, self.size, values) for digest in self.predictions]

    def put_geotiffs(self, predictions: Sequence[Pixels], blobs: Blobs) -> list[Digest]:
        """None for a crop with no georeference."""
        if not self.georeference:
            return []
        geotiffs = []
        for prediction in predictions:
            has_no_data = prediction == IGNORED
            nodata = IGNORED if has_no_data.any() else None
            geotiff = encode_geotiff(prediction, self.georeference, nodata)
            geotiffs.append(blobs.put(geotiff))
        return geotiffs


def scored_mask(mask: Pixels, predictions: Sequence[Pixels]) -> Pixels:
    """The labels, with every pixel ignored on which any model's prediction has no data."""
    scored = mask.copy()
    for prediction in predictions:
        scored[prediction == IGNORED] = IGNORED
    return scored


class Scored(BaseModel, frozen=True):
    counts: list[Counts]  # one for each model
    geotiffs: list[Digest]  # none for a crop with no georeference
    # Results that were stored without these two had no such pixels.
    unpredicted: Unpredicted = Unpredicted()  # by any model
    unpredicted_by_model: list[Unpredicted] = []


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
            size=protocol.size_of(record.id),
            georeference=record.georeference,
            bands=protocol.bands,
            predictions=[masks[index] for masks in masks_by_model],
            class_values=protocol.class_values,
        )
        shards.append(shard)
    return shards


def score_crop(shard: PredictedCrop, blobs: Blobs) -> Scored:
    labels = shard.read_mask(blobs)
    predictions = shard.read_predictions(blobs)
    mask = scored_mask(labels, predictions)
    counts = []
    unpredicted_by_model = []
    for prediction in predictions:
        has_no_data = prediction == IGNORED
        counts.append(Counts.of(mask, prediction))
        unpredicted_by_model.append(Unpredicted.of(labels, has_no_data))
    return Scored(
        counts=counts,
        geotiffs=shard.put_geotiffs(predictions, blobs),
        unpredicted=Unpredicted.of(labels, mask == IGNORED),
        unpredicted_by_model=unpredicted_by_model,
    )


SCORE = Stage(
    name="score",
    version=1,
    arguments=PredictedCrop,
    result=Scored,
    compute=score_crop,
    label=lambda shard: shard.id,
)
