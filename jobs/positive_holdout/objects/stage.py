"""The stage `objects`: matches each model's objects with the labelled ones, on one crop."""

from collections.abc import Sequence

from pydantic import BaseModel

from jobs.formats.crops import TARGET, Pixels
from jobs.formats.objects import Object, connected_parts, visible_pieces
from jobs.formats.regions import Flags, flags_of
from jobs.inference.pinning import checkpoint_name
from jobs.inference.predictions import Predictions
from jobs.inference.saved.coco_stage import PredictedObjects
from jobs.positive_holdout.freeze.cohort import Cohort
from jobs.positive_holdout.labels.consensus import reviewers_needed
from jobs.positive_holdout.labels.crop_labels import Labels
from jobs.positive_holdout.objects.counting import LabelCounts, ModelCounts, count_objects, truth_of
from jobs.positive_holdout.objects.labelled import agree_on_objects, drawn_objects
from jobs.positive_holdout.protocol.objects import ObjectRules
from jobs.positive_holdout.scoring.stage import PredictedCrop, crops_to_score, scored_mask
from jobs.runtime import Stage
from services.blobs import Blobs
from services.digests import Digest


class ObjectCrop(BaseModel, frozen=True):
    crop: PredictedCrop
    labels: Labels
    rules: ObjectRules
    instances: list[Digest | None]  # one for each model. None where its mask is all there is


class ClassObjects(BaseModel, frozen=True):
    labelled: LabelCounts
    by_model: list[ModelCounts]


class CropObjects(BaseModel, frozen=True):
    by_class: list[ClassObjects]  # one item, where there is one target


def crops_to_match(cohort: Cohort, predictions: Predictions, rules: ObjectRules) -> list[ObjectCrop]:
    labels = cohort.labels()
    by_model = [predictions.instances.get(checkpoint_name(role)) for role in cohort.protocol.roles]
    shards = []
    for index, crop in enumerate(crops_to_score(cohort, predictions)):
        instances = [digests[index] if digests else None for digests in by_model]
        shards.append(ObjectCrop(crop=crop, labels=labels[crop.id], rules=rules, instances=instances))
    return shards


def match_crop(shard: ObjectCrop, blobs: Blobs) -> CropObjects:
    predictions = shard.crop.read_predictions(blobs)
    instances = [PredictedObjects.read(digest, blobs) if digest else None for digest in shard.instances]
    return count_crop(shard.labels, predictions, instances, shard.rules)


def count_crop(
    labels: Labels,
    predictions: Sequence[Pixels],
    instances: Sequence[PredictedObjects | None],
    rules: ObjectRules,
) -> CropObjects:
    # What nobody marked counts against a match even with partial labels.
    # Otherwise a prediction of the whole crop would fit a lone object perfectly.
    labels = labels.model_copy(update={"complete": True})
    # A ruling does not say which pixels make one object. It may be why the crop passed the minimum, though.
    labels = labels.model_copy(update={"rulings": {}, "minimum_positive_pixels": 0})
    consensus, _ = labels.decide(labels.marks())
    mask = scored_mask(consensus, predictions)
    has_data = ~flags_of(labels.no_data, labels.size)
    needed = reviewers_needed(len(labels.opinions), labels.consensus)

    by_class = []
    for name, value in _counted_values(labels, rules).items():
        drawn = [drawn_objects(opinion, name, labels.size, has_data) for opinion in labels.opinions]
        truth = truth_of(agree_on_objects(drawn, needed), mask, value, rules)
        by_model = []
        for prediction, own_instances in zip(predictions, instances, strict=True):
            predicted = _predicted_objects(prediction, own_instances, value, has_data)
            by_model.append(count_objects(truth, predicted, rules))
        by_class.append(ClassObjects(labelled=truth.counts, by_model=by_model))
    return CropObjects(by_class=by_class)


def _counted_values(labels: Labels, rules: ObjectRules) -> dict[str | None, int]:
    """The value in a mask of each class that is counted. One target has no name."""
    if labels.classes and rules.classes:
        return {name: labels.classes[name] for name in rules.classes}
    return {None: TARGET}


def _predicted_objects(
    prediction: Pixels, instances: PredictedObjects | None, value: int, has_data: Flags
) -> list[Object]:
    if instances is None:
        return connected_parts((prediction == value) & has_data)
    on_the_image = []
    for pixels in instances.with_value(value):
        on_the_image += visible_pieces(pixels, has_data)
    return on_the_image


MATCH_OBJECTS = Stage(
    name="objects",
    version=1,
    arguments=ObjectCrop,
    result=CropObjects,
    compute=match_crop,
    label=lambda shard: shard.crop.id,
)
