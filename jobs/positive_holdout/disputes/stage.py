"""The stage `disputes`: counts the pixels of one crop on which the reviewers disagree.

A pixel is *marked* if any reviewer called it the target, or gave it a class. It is *disputed* if the
consensus and any ruling left it unscored, although one reviewer called it the target or two gave it
different classes. Pixels on which the image has no data are not counted.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from jobs.formats.crops import IGNORED, TARGET, Pixels
from jobs.formats.regions import Flags, flags_of
from jobs.positive_holdout.freeze.cohort import Cohort
from jobs.positive_holdout.labels.crop_labels import Labels
from jobs.positive_holdout.rulings.regions import is_contested
from jobs.positive_holdout.scoring.stage import PredictedCrop
from jobs.runtime import Stage
from services.blobs import Blobs


class ReviewedPrediction(BaseModel, frozen=True):
    id: str
    labels: Labels
    crop: PredictedCrop | None  # None if it has too few agreed pixels to be scored


class Tally(NamedTuple):
    """Of the marked pixels, those that every reviewer marked alike, and those that are disputed."""

    marked: int = 0
    agreed: int = 0
    disputed: int = 0


class Undecided(NamedTuple):
    """The disputed pixels, as one model's figures for one class see them."""

    predicted: int = 0  # some reviewer gave them the class, and the model does
    unpredicted: int = 0  # some reviewer did, and the model does not
    false_positives: int = 0  # no reviewer did, and the model does
    true_negatives: int = 0  # no reviewer did, and the model does not


class Disputed(BaseModel, frozen=True):
    """A list by class has one item where there is one target."""

    of_all: Tally
    by_class: list[Tally]
    undecided: list[list[Undecided]]  # by model, and then by class


def crops_to_dispute(cohort: Cohort, crops: Sequence[PredictedCrop]) -> list[ReviewedPrediction]:
    """The scored crops, and after them those that only the minimum of agreed pixels deferred.

    A crop on which the reviewers disagree most is the likeliest to fall under that minimum.
    """
    unscored = cohort.labels()
    shards = []
    for crop in crops:
        shards.append(ReviewedPrediction(id=crop.id, labels=unscored.pop(crop.id), crop=crop))
    for crop_id, labels in unscored.items():
        if not labels.deferring_reviewers:
            shards.append(ReviewedPrediction(id=crop_id, labels=labels, crop=None))
    return shards


def count_disputes(labels: Labels, predictions: Sequence[Pixels]) -> Disputed:
    marks = labels.marks()
    has_data = ~flags_of(labels.no_data, labels.size)
    is_marked = np.logical_or.reduce([each.positive for each in marks]) & has_data

    # From here on, each array has only the marked pixels. `votes` has a row for each reviewer.
    votes = np.stack([each.votes[is_marked] for each in marks])
    is_agreed = (votes == votes[0]).all(axis=0)
    is_disputed = labels.settled_mask(marks)[is_marked] == IGNORED
    is_disputed &= is_contested(votes, has_classes=bool(labels.classes))

    values = list(labels.classes.values()) if labels.classes else [TARGET]
    agreed_votes = votes[0, is_agreed]
    other_votes = votes[:, ~is_agreed]
    other_is_disputed = is_disputed[~is_agreed]
    by_class = []
    for value in values:
        agreed = _count(agreed_votes == value)
        by_some = (other_votes == value).any(axis=0)
        disputed = _count(by_some & other_is_disputed)
        by_class.append(Tally(agreed + _count(by_some), agreed, disputed))

    predicted = [prediction[is_marked][is_disputed] for prediction in predictions]
    return Disputed(
        of_all=Tally(_count(is_marked), _count(is_agreed), _count(is_disputed)),
        by_class=by_class,
        undecided=_undecided(votes[:, is_disputed], predicted, values),
    )


def _count(flags: Flags) -> int:
    return int(np.count_nonzero(flags))


def _undecided(votes: Pixels, models: Sequence[Pixels], values: Sequence[int]) -> list[list[Undecided]]:
    """`votes` has a column for each disputed pixel, and each of `models` a prediction for it."""
    if not models:
        return []
    predicted = np.stack(models)
    could_be_scored = (predicted != IGNORED).all(axis=0)
    votes = votes[:, could_be_scored]
    predicted = predicted[:, could_be_scored]

    by_model: list[list[Undecided]] = [[] for _ in predicted]
    for value in values:
        by_some = (votes == value).any(axis=0)
        for of_model, prediction in zip(by_model, predicted, strict=True):
            by_it = prediction == value
            undecided = Undecided(
                predicted=_count(by_some & by_it),
                unpredicted=_count(by_some & ~by_it),
                false_positives=_count(~by_some & by_it),
                true_negatives=_count(~by_some & ~by_it),
            )
            of_model.append(undecided)
    return by_model


def dispute_crop(shard: ReviewedPrediction, blobs: Blobs) -> Disputed:
    predictions = shard.crop.read_predictions(blobs) if shard.crop else []
    return count_disputes(shard.labels, predictions)


DISPUTES = Stage(
    name="disputes",
    version=1,
    arguments=ReviewedPrediction,
    result=Disputed,
    compute=dispute_crop,
    label=lambda shard: shard.id,
)
