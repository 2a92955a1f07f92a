"""Checks that the rest of a protocol fits its classes, or its having none."""

from collections.abc import Mapping

from jobs.inference.spec import Declared, Entry


def check_labels_fit_classes(review_schema: str, complete_labels: bool, minimum_pixels: int) -> None:
    if review_schema == "1.0":
        raise ValueError("a review of schema 1.0 cannot hold classes. Register the review schema 2.0")
    if minimum_pixels:
        raise ValueError("with classes every crop counts, so minimum_positive_pixels must be 0")
    if not complete_labels:
        raise ValueError("with classes every scored pixel has one, so complete_labels must be true")


def check_predictions_fit(models: Mapping[str, Entry], classes: Mapping[str, int] | None) -> None:
    for role, entry in models.items():
        if not isinstance(entry, Declared):
            continue
        if classes is None:
            if entry.values == "classes":
                raise ValueError(f"the predictions of {role} are classes. Name each with --class NAME=VALUE")
            continue
        if entry.values != "classes":
            raise ValueError(
                f"the predictions of {role} are {entry.values}, but with classes a pixel must hold its "
                "class's value. Save them so, and leave out --prediction-values"
            )
        for name, value in classes.items():
            if entry.nodata == value:
                raise ValueError(f"in the predictions of {role}, {value} cannot be both {name!r} and no data")
