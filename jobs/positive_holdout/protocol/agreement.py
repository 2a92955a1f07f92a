"""Checks that a protocol's keys agree with one another, once each is valid by itself."""

import math
from collections import Counter
from typing import TYPE_CHECKING

from jobs.formats.documents import nearest
from jobs.formats.schema_2 import keys_needing_schema_2
from jobs.inference.normalisation import entry_fault
from jobs.positive_holdout.protocol.classes import check_labels_fit_classes, check_predictions_fit
from jobs.positive_holdout.protocol.coco import check_coco_entries
from jobs.positive_holdout.protocol.slices import check_slice_figures, check_slices

if TYPE_CHECKING:
    from jobs.positive_holdout.protocol.schema import Protocol


def check_keys_agree(protocol: "Protocol") -> None:
    """Raises ValueError at the first fault, as a validator of pydantic's does."""
    _check_schema_version(protocol)
    _check_selection(protocol)
    _check_sizes(protocol)
    _check_roles(protocol)
    _check_bands(protocol)
    _check_minimum_area(protocol)
    _check_reviewer_type(protocol)
    _check_classes(protocol)
    _check_curves_and_slices(protocol)
    _check_adjudication(protocol)
    _check_design(protocol)
    _check_gate(protocol)


def _check_schema_version(protocol: "Protocol") -> None:
    newer_keys = list(keys_needing_schema_2(protocol))
    if newer_keys and protocol.schema_version == "1.0":
        raise ValueError(f'schema_version is "1.0", which has no {", ".join(newer_keys)}. Make it "2.0"')


def _check_selection(protocol: "Protocol") -> None:
    for crop, times in Counter(protocol.selected_ids).items():
        if times > 1:
            raise ValueError(f"selected_ids lists {crop!r} {times} times")
        if crop not in protocol.selected_image_sha256:
            raise ValueError(f"selected_image_sha256 lacks {crop!r}")
    unselected = protocol.selected_image_sha256.keys() - set(protocol.selected_ids)
    if unselected:
        raise ValueError(f"selected_image_sha256 has {min(unselected)!r}, which selected_ids lacks")


def _check_sizes(protocol: "Protocol") -> None:
    if protocol.other_crop_sizes and not protocol.window:
        raise ValueError("other_crop_sizes needs a window, in which models are run on crops of any size")
    unselected = protocol.other_crop_sizes.keys() - set(protocol.selected_ids)
    if unselected:
        raise ValueError(f"other_crop_sizes has {min(unselected)!r}, which selected_ids lacks")


def _check_roles(protocol: "Protocol") -> None:
    folded = {role.casefold() for role in protocol.roles}
    if len(folded) < len(protocol.roles):
        raise ValueError("checkpoint_sha256 has roles that differ only in letter case")
    for role in protocol.models:
        if role not in protocol.roles:
            raise ValueError(
                f"models has {role!r}, which checkpoint_sha256 lacks.{nearest(role, protocol.roles)}"
            )


def _check_bands(protocol: "Protocol") -> None:
    for role in protocol.roles:
        if fault := entry_fault(protocol.models.get(role), protocol.bands):
            raise ValueError(f"models.{role} {fault}")


def _check_minimum_area(protocol: "Protocol") -> None:
    area = protocol.minimum_positive_pixels * protocol.gsd_m**2
    stated = protocol.minimum_positive_area_m2
    if stated is not None and not math.isclose(stated, area, rel_tol=0.005):
        raise ValueError(
            f"minimum_positive_area_m2 is {stated:g}, but {protocol.minimum_positive_pixels} pixels "
            f"of {protocol.gsd_m:g} m cover {area:g} m²"
        )


def _check_reviewer_type(protocol: "Protocol") -> None:
    if protocol.human_review_claimed and protocol.annotation_schema.reviewer_type != "human":
        raise ValueError("human_review_claimed is true, but annotation_schema.reviewer_type is 'ai'")


def _check_classes(protocol: "Protocol") -> None:
    if protocol.classes:
        review_schema = protocol.annotation_schema.review_schema_version
        check_labels_fit_classes(review_schema, protocol.complete_labels, protocol.minimum_positive_pixels)
    check_predictions_fit(protocol.models, protocol.classes)
    check_coco_entries(protocol.models, protocol.selected_ids, protocol.class_values)
    if protocol.objects:
        protocol.objects.check_classes(protocol.classes)


def _check_curves_and_slices(protocol: "Protocol") -> None:
    if protocol.curves and not protocol.roles_with_scores:
        raise ValueError("curves is true, but no model is a network or a folder of probabilities")
    check_slices(protocol.slices, protocol.selected_ids)
    check_slice_figures(protocol.slices, len(protocol.roles), protocol.classes, protocol.bootstrap.resamples)


def _check_adjudication(protocol: "Protocol") -> None:
    if protocol.adjudication and protocol.single_reviewer:
        raise ValueError("adjudication needs two reviews or more, and single_reviewer is true")


def _check_design(protocol: "Protocol") -> None:
    if protocol.design:
        unweighted = [key for key in ("curves", "slices", "objects") if getattr(protocol, key)]
        protocol.design.check(protocol.selected_ids, protocol.complete_labels, unweighted)


def _check_gate(protocol: "Protocol") -> None:
    if protocol.complete_labels and protocol.minimum_positive_pixels:
        raise ValueError("with complete_labels every crop counts, so minimum_positive_pixels must be 0")
    if not protocol.complete_labels and not protocol.minimum_positive_pixels:
        raise ValueError("minimum_positive_pixels must be 1 or more, unless complete_labels is true")
