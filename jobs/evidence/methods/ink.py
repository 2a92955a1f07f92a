"""What each method version of the ink validation added, and what an earlier one got wrong."""

from jobs.evidence.methods.addition import Addition, Additions
from jobs.evidence.methods.erratum import Erratum

_CODE_FIELDS = [
    "purpose_code",
    "inputs.prediction.conversion_codes",
    "inputs.labels.conversion_codes",
    "inputs.validation_mask.conversion_codes",
    "inputs.training_mask.conversion_codes",
    "inputs.controls.*.conversion_codes",
    "readiness_reason_codes",
    "measured_training_overlap.reason_code",
    "intervals.binning_code",
    "intervals.prediction.metrics.*.warning_codes",
    "intervals.controls.*.metrics.*.warning_codes",
    "intervals.controls.*.primary_minus_control.*.warning_codes",
    "undefined_codes",
    "warning_codes",
]

_NODATA_FIELDS = [
    "nodata",
    "inputs.prediction.nodata",
    "inputs.labels.nodata",
    "inputs.validation_mask.nodata",
    "inputs.training_mask.nodata",
    "inputs.controls.*.nodata",
]

_INTERVAL_FIELDS = [
    "intervals.prediction.metrics.recall",
    "intervals.prediction.metrics.precision",
    "intervals.prediction.metrics.iou",
    "intervals.controls.*.metrics.recall",
    "intervals.controls.*.metrics.precision",
    "intervals.controls.*.metrics.iou",
    "intervals.controls.*.primary_minus_control.recall",
    "intervals.controls.*.primary_minus_control.precision",
    "intervals.controls.*.primary_minus_control.iou",
]

_NEW_CODES = [
    "ink-unscored",
    "ink-tagged-mark",
    "ink-turned-alone",
    "ink-mostly-ink",
    "ink-inverted-scores",
    "ink-mask-noise",
    "ink-nothing-passes",
    "ink-better-fit",
    "ink-absent-chunks",
    # The changes that it can name.
    "ink-as-given",
    "ink-resized",
    "ink-scaled",
    "ink-centred",
    "ink-at-far-corner",
    "ink-at-other-offset",
    "ink-upside-down",
    "ink-mirrored",
    "ink-turned",
    "ink-transposed",
    "ink-transverse",
    # Conversions.
    "map-alpha-as-nodata",
    "map-alpha-as-paint",
    "map-turned",
    "map-not-turned",
    "map-full-resolution",
    "map-absent-chunks",
    "ink-positioned",
]

# `ink-ranking` began at method version 2. Its fields of codes are listed, so that their words may change.
_RANKING = Addition(
    fields={
        "ranking.json": [
            "answer_codes",
            "ranking.*.note_codes",
            "controls.*.note_codes",
            "inputs.*.conversion_codes",
            "limitation_codes",
            "warning_codes",
        ],
        "ranking.csv": ["note_codes"],
        "controls.csv": ["note_codes"],
    },
    codes=[
        "ranking-clear-winner",
        "ranking-open-contest",
        "ranking-lone-model",
        "ranking-none-pooled",
        "ranking-no-auc",
        "ranking-these-segments",
        "ranking-winner-flattered",
        "ranking-no-readiness",
        "ranking-pooling",
        "ranking-lacks-segment",
        "ranking-not-pooled",
        "ranking-on-segment",
        "ranking-of-model",
        "ranking-other-leader",
        "ranking-trained-on",
        "ranking-control-not-beaten",
        "ranking-control-not-pooled",
        "ranking-same-labels",
        "ranking-same-prediction",
        "ranking-cropped",
        "ranking-ignored-columns",
    ],
)

ADDITIONS: Additions = {
    "ink-ranking": {2: _RANKING},
    "ink-validation": {
        2: Addition(
            fields={"ink-validation.json": [*_CODE_FIELDS, *_NODATA_FIELDS, *_INTERVAL_FIELDS]},
            codes=_NEW_CODES,
            parameters=["method", "mask_threshold", "readings", "plain"],
        ),
    },
}

_IN_VERSION_2 = {"ink-validation": 2}

ERRATA = [
    Erratum(
        name="ink-nodata-scored",
        corrected_in=_IN_VERSION_2,
        figures=r"ink-validation\.json|run\.json\W+unmet_gates|.*(which it tags as nodata|is nodata in)",
        why="Pixels that a TIFF marks as nodata, by its tag or its mask band, were scored as data.",
        touches="jobs.ink_validation.errata:scored_nodata",
    ),
    Erratum(
        name="ink-misplaced-map",
        corrected_in=_IN_VERSION_2,
        figures=r".*(does not lie on the labels|would cut off is not blank)",
        why="--align top-left cropped a map that was at another scale, transposed or shifted, so that every "
        "figure compared the wrong pixels.",
        touches="jobs.ink_validation.errata:cropped_unequal_maps",
    ),
    Erratum(
        name="ink-wrong-way-round",
        corrected_in=_IN_VERSION_2,
        figures=r"prediction: is the wrong way round",
        why="A mirrored, turned or transposed prediction was scored as it was, so that every figure "
        "compared the wrong pixels.",
        touches="jobs.ink_validation.errata:assumed_alignment",
    ),
    Erratum(
        name="ink-prediction-shrunk",
        corrected_in=_IN_VERSION_2,
        figures=r"prediction: .*so no pixel would be predicted as ink",
        why="A prediction of 0 and 1 in 8 bits, of 0 to 255 in 16, or in percent, was divided by its type's "
        "range. No pixel passed the threshold, so every figure but the ROC AUC was that of an empty map.",
        touches="jobs.ink_validation.errata:shrank_the_prediction",
    ),
    Erratum(
        name="ink-scale-tag-ignored",
        corrected_in=_IN_VERSION_2,
        figures=r".*its tags say that a score is",
        why="A GeoTIFF's scale and offset were ignored, so every figure but the ROC AUC used wrong scores.",
        touches="jobs.ink_validation.errata:ignored_scale_tags",
    ),
    Erratum(
        name="ink-label-one-dropped",
        corrected_in=_IN_VERSION_2,
        figures=r"labels: .*would make background of their low values",
        why="In labels such as 0, 1 and 255, the threshold made background of each 1 and ink of each 255.",
        touches="jobs.ink_validation.errata:thresholded_classes",
    ),
    Erratum(
        name="ink-mask-noise-scored",
        corrected_in=_IN_VERSION_2,
        figures=r"validation_mask: .*speckled as by JPEG",
        why="--mask-rule positive took JPEG's noise into the mask, so pixels outside it were scored.",
        touches="jobs.ink_validation.errata:scored_mask_noise",
    ),
]
