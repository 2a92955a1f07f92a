"""Precision, recall, F1 and accuracy, from each row's label and prediction."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from jobs.bootstrap.definitions import Definition
from jobs.formats.documents import nearest
from jobs.formats.tables.cells import as_numbers
from jobs.stats import Estimand, Sample
from jobs.stats.arrays import Flags
from services.errors import InputError

CLASSES_NAMED = 5


def classified(definition: Definition, labels: pl.Series, predictions: pl.Series, used: Flags) -> list[Flags]:
    """For accuracy, which rows are right. Otherwise, which are positive by label, and which by prediction."""
    known = labels.filter(used).unique().sort()
    predicted = predictions.filter(used).unique().sort()
    _refuse_scores(definition, known, predicted)
    if definition.kind == "accuracy" and definition.positive is None:
        return [_flags(labels == predictions)]

    positive = _positive_class(definition, pl.concat([known, predicted]).unique().sort())
    is_labelled = _flags(labels == positive)
    is_predicted = _flags(predictions == positive)
    if definition.kind == "accuracy":
        return [is_labelled == is_predicted]
    return [is_labelled, is_predicted]


def classification_rate(kind: str, sample: Sample, columns: list[NDArray[Any]]) -> Estimand:
    """Each rate rests only on the rows in its denominator, so the others earn it no clusters."""
    if kind == "accuracy":
        return sample.mean(columns[0])
    is_labelled, is_predicted = columns
    is_hit = is_labelled & is_predicted
    if kind == "recall":
        return sample.where(is_labelled).mean(is_hit)
    if kind == "precision":
        return sample.where(is_predicted).mean(is_hit).with_false_alarms()
    wholes = is_labelled.astype(float) + is_predicted
    f1 = sample.where(wholes > 0).ratio(2.0 * is_hit, wholes, unit=2)  # a hit counts twice
    return f1.with_false_alarms()


def _flags(comparison: pl.Series) -> Flags:
    return comparison.fill_null(False).to_numpy()


def _refuse_scores(definition: Definition, known: pl.Series, predicted: pl.Series) -> None:
    """A score of 0.73 would simply be wrong in every row."""
    if predicted.dtype == pl.String:
        return
    scores = np.setdiff1d(predicted.filter(predicted != predicted.round()), known)
    if len(scores):
        raise InputError(
            f"The prediction {definition.prediction!r} gives {scores[0]:g}, which is no class of "
            f"{definition.label!r}. If it is a score, give its threshold: '{definition.prediction} >= 0.5'."
        )


def _positive_class(definition: Definition, classes: pl.Series) -> str | float:
    """`classes` are those that the label or the prediction has."""
    are_numbers = classes.dtype != pl.String
    names = [f"{each:g}" if are_numbers else each for each in classes]
    listing = ", ".join(name[:40] for name in names[:CLASSES_NAMED])
    both = f"{definition.label!r} and {definition.prediction!r}"
    if definition.positive is None:
        if are_numbers and set(classes) <= {0, 1}:
            return 1.0
        raise InputError(
            f"{both} have classes other than 0 and 1, such as {listing}. Name the one that counts as "
            "positive, with --positive CLASS, or with positive in an estimates file."
        )

    positive: str | float = definition.positive
    if are_numbers:
        numbers, _ = as_numbers(pl.Series([definition.positive]), decimal_mark=".")
        positive = numbers[0]
    if len(classes) and positive not in classes.to_list():
        raise InputError(
            f"No row of {both} has the positive class {definition.positive!r}. "
            f"They have classes such as {listing}.{nearest(definition.positive, names)}"
        )
    return positive
