"""Small pictures of the masked area. They show every nth pixel, so each dot is a real pixel's outcome."""

import io
import math

import numpy as np
from PIL import Image, ImageColor
from pydantic import BaseModel, Field

from jobs.formats.maps import Values
from jobs.ink_validation.inputs.scales import Scores
from jobs.ink_validation.inputs.truth import TruthReader
from jobs.reports.textures import Texture, textured
from jobs.stats.arrays import Flags

MAX_SIDE = 640
OPAQUE = 255
OUTSIDE = "#b9c1cc"
# In the order of twice the label plus the decision. The two errors differ in lightness as well as in hue.
OUTCOMES = {
    "True background": "#ffffff",
    "False positive": "#e66100",
    "Missed ink": "#56b4e9",
    "Found ink": "#1c2430",
}
OUTCOME_TEXTURES: dict[str, Texture] = {"False positive": "dotted", "Missed ink": "striped"}


class View(BaseModel, frozen=True):
    """The box around the mask, and the step between the pixels that are shown."""

    top: int
    bottom: int
    left: int
    right: int
    dots: int = Field(MAX_SIDE, exclude_if=lambda dots: dots == MAX_SIDE)  # along the longer side, at most

    @property
    def step(self) -> int:
        longer_side = max(self.bottom - self.top, self.right - self.left)
        return math.ceil(longer_side / self.dots)

    @property
    def rows(self) -> range:
        return range(self.top, self.bottom, self.step)

    @property
    def columns(self) -> range:
        return range(self.left, self.right, self.step)

    def sample(self, strip: Values, top: int) -> Values:
        """The shown pixels of a strip that starts at the row `top`."""
        rows = np.arange(self.top, self.bottom, self.step) - top
        is_in_strip = (rows >= 0) & (rows < len(strip))
        return strip[rows[is_in_strip], self.left : self.right : self.step]

    def sample_truth(self, truth: TruthReader) -> tuple[Flags, Flags]:
        """The shown pixels of the labels and of the mask."""
        labels = []
        mask = []
        for row in self.rows:
            labels.append(self.sample(truth.labels(row, row + 1), row))
            mask.append(self.sample(truth.mask(row, row + 1), row))
        return np.concatenate(labels), np.concatenate(mask)


def draw_labels(labels: Flags, mask: Flags) -> bytes:
    indices = np.where(mask, labels, 2)
    return _png(indices, _palette(["#000000", "#ffffff", OUTSIDE]))


def draw_scores(scores: Scores) -> bytes:
    return _png(np.rint(255 * scores))


def draw_errors(predicted: Flags, labels: Flags, mask: Flags) -> bytes:
    outcomes = 2 * labels + predicted
    indices = np.where(mask, outcomes, len(OUTCOMES))
    textures = [OUTCOME_TEXTURES.get(name, "plain") for name in OUTCOMES]
    palette = _palette([*OUTCOMES.values(), OUTSIDE])
    return _png(*textured(indices.astype(np.uint8), palette, textures))


def _palette(colours: list[str]) -> list[int]:
    palette: list[int] = []
    for colour in colours:
        palette += [*ImageColor.getrgb(colour), OPAQUE]
    return palette


def _png(pixels: Values, palette: list[int] | None = None) -> bytes:
    image = Image.fromarray(pixels.astype(np.uint8))
    if palette:
        image.putpalette(palette, "RGBA")
    stream = io.BytesIO()
    image.save(stream, "PNG")
    return stream.getvalue()
