"""The options that both ink jobs have: how to read the maps, and how to resample them."""

from typing import Annotated

from typer import Option

from jobs.ink_validation import spec

PredictionScale = Annotated[
    spec.PredictionScale, Option(help="What stands for 1 in the prediction and the controls.")
]
LabelScale = Annotated[spec.LabelScale, Option(help="The scale of soft labels.")]
LabelThreshold = Annotated[float | None, Option(help="A soft label above this is ink.")]
MaskRule = Annotated[spec.MaskRule, Option(help="With positive, any value above 0 is in.")]
MaskThreshold = Annotated[
    float | None, Option(help="A grey mask is whatever passes this share of its largest value.")
]
Nodata = Annotated[
    list[str] | None,
    Option(metavar="INPUT=VALUE", help="What is not scored: a number, nan, alpha or none. Repeat it."),
]
PaintInAlpha = Annotated[
    list[str] | None, Option(metavar="INPUT", help="Read labels or a mask from their opacity. Repeat it.")
]
IgnoreOrientation = Annotated[bool, Option(help="Read images as stored, whatever Exif says.")]
IgnoreGeoreference = Annotated[
    bool, Option(help="The maps correspond pixel for pixel, wherever their files say they lie.")
]
MapScale = Annotated[
    list[str] | None,
    Option(
        metavar="[INPUT=]FACTOR",
        help="The labels' pixels along one pixel of the scores: 2 for a map of half their size.",
    ),
]
MapOffset = Annotated[
    list[str] | None,
    Option(metavar="[INPUT=]Y,X", help="The labels' row and column at the top-left corner of the scores."),
]
Threshold = Annotated[float, Option(help="A score at or above this predicts ink.")]
Align = Annotated[spec.Alignment | None, Option(help="Crop unequal maps to their common area.")]
Resamples = Annotated[int, Option(help="Bootstrap resamples.")]
Seed = Annotated[int, Option(help="The bootstrap's seed.")]
