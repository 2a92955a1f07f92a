"""The sentences of a map's result files."""

from jobs.notes import Wording

NO_ESTIMATE_OF_AREA = Wording(
    "map-pixels-are-no-area",
    "Counting a map's pixels is no estimate of area. The model's misses and false alarms do not cancel, and "
    "the count has no interval. To estimate an area, label a random sample of the map.",
)
NO_ACCURACY = Wording(
    "map-has-no-accuracy",
    "No label was compared with this map, so it says nothing about how often the model is right.",
)
OTHER_RESOLUTION = Wording(
    "map-other-resolution",
    "A pixel is {metres:.4g} m on the ground, and the protocol's crops have {registered:.4g} m. "
    "The holdout's figures may not hold for this map.",
)
OTHER_WINDOW = Wording(
    "map-other-window",
    "The model saw windows of {size:,} pixels at a stride of {stride:,}, which is not how the protocol runs "
    "it. The holdout's figures may not hold for this map.",
)
OTHER_BANDS = Wording(
    "map-other-bands",
    "The raster's bands have other numbers or another type than those of the protocol's crops. "
    "Check that they are the same bands, in the same order and units.",
)
