"""`rate serve area`: puts the pixels of a map's sample to two raters and an adjudicator."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jobs.map_accuracy.serving.study import study_of_sample
from jobs.rating.study import RatingStudy
from services.errors import InputError


def _band_numbers(text: str) -> list[int]:
    parts = [part.strip() for part in text.split(",")]
    if len(parts) != 3 or not all(part.isdecimal() and len(part) < 5 and int(part) for part in parts):
        raise InputError(f"--bands {text[:80]}: give three bands, counted from 1, as in --bands 4,3,2.")
    return [int(part) for part in parts]


def describe(
    sample: Annotated[Path, Argument(metavar="SAMPLE", help="The bundle of `submit map-sample`.")],
    imagery: Annotated[
        list[Path], Option(metavar="RASTER", help="Raters see each one that covers a pixel, in this order.")
    ],
    rater: Annotated[list[str], Option(metavar="NAME", help="Each of the two raters.")],
    adjudicator: Annotated[str, Option(metavar="NAME", help="Who rules where they differ.")],
    bands: Annotated[
        str | None,
        Option(metavar="R,G,B", help="Default: true colour if the file tells, or the first three."),
    ] = None,
    extra_class: Annotated[
        list[str] | None, Option(metavar="NAME", help="A class to offer that the map lacks.")
    ] = None,
) -> RatingStudy:
    """Show raters each sampled pixel on its imagery, and never what the map says of it."""
    raters = [name.strip() for name in rater]
    extra_classes = [name.strip() for name in extra_class or []]
    shown = _band_numbers(bands) if bands else None
    return study_of_sample(sample, imagery, raters, adjudicator.strip(), shown, extra_classes)
